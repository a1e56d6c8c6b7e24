import type { Range } from "../../../records/index.js";
import type { Cell, Misfit } from "../../../records/rows/index.js";
import { type Column, isPaddedInIndexOnly } from "../catalog/index.js";
import { quoteBytes, quoteText } from "../connect/index.js";

// A range is `{from?, to?}`: keys from `from` up to but not including `to`. Each is a list of the key's first columns, as
// their text in hex. Only the server ever compares them, so every collation is cut in its own order.

export type KeyCell = Exclude<Cell, Misfit | null>;

const NUMBER = /^-?\d+(\.\d+)?(e[+-]?\d+)?$/i;

/** A cell as SQL that compares with its column in the column's own type. One that no row can have is null. */
export function literalOf({ field: { type }, dataType, holdsUtf8 }: Column, cell: KeyCell): string {
  const bytes = Buffer.isBuffer(cell) ? cell : Buffer.from(String(cell));
  const text = bytes.toString();
  if (dataType === "bit") return /^[01]+$/.test(text) ? String(BigInt(`0b${text}`)) : "NULL";
  // Without an exponent it would be a decimal, which has too few digits for some.
  if (type.kind === "float")
    return NUMBER.test(text) && Number.isFinite(Number(text)) ? Number(text).toExponential() : "NULL";
  // As a string, a large number would be compared as a double.
  if (type.kind === "int" || type.kind === "decimal") return NUMBER.test(text) ? text : "NULL";
  if (type.kind === "binary") return quoteBytes(bytes);
  if (type.kind === "timestamp") return quoteText(text.replace("T", " ").replace(/\+00:00$/, ""));
  return holdsUtf8 ? `_latin1 ${quoteBytes(bytes)}` : quoteText(bytes);
}

/** The condition that these columns have one of the keys. */
export function keyFilter(columns: readonly Column[], keys: readonly (readonly KeyCell[])[]): string {
  const [first] = columns;
  if (!first || keys.length === 0) return "FALSE";
  if (columns.length === 1) return `${first.sql} IN (${keys.map(([cell]) => literalOf(first, cell!)).join(", ")})`;
  const equals = (key: readonly KeyCell[]) =>
    columns.map((column, at) => `${column.sql} = ${literalOf(column, key[at]!)}`);
  return keys.map((key) => `(${equals(key).join(" AND ")})`).join(" OR ");
}

export function rangeFilter(columns: readonly Column[], { from, to }: Range): string {
  const cells = (bound: readonly unknown[]) => bound.map((hex) => Buffer.from(String(hex), "hex"));
  const conditions = [
    ...(Array.isArray(from) ? [compared(columns, ">=", cells(from))] : []),
    ...(Array.isArray(to) ? [compared(columns, "<", cells(to))] : []),
  ];
  return conditions.join(" AND ") || "TRUE";
}

/** Spelt out column by column, since the server uses no index for `(a, b) > (1, 2)`. */
export function compared(columns: readonly Column[], operator: ">" | ">=" | "<", bound: readonly KeyCell[]): string {
  const [column, value] = [columns[0]!.sql, literalOf(columns[0]!, bound[0]!)];
  if (bound.length === 1) return `${column} ${operator} ${value}`;
  const rest = compared(columns.slice(1), operator, bound.slice(1));
  return `(${column} ${operator[0]} ${value} OR (${column} = ${value} AND ${rest}))`;
}

/** The rows whose `columns` lie in a range of another table's `key`. Where they are not ordered as that key is, it is all rows. */
export function joinedFilter(columns: readonly Column[], key: readonly Column[], range: Range): string {
  const family = ({ field: { type }, dataType, collation, holdsUtf8 }: Column): string =>
    (type.kind === "int" && dataType !== "year") || type.kind === "decimal"
      ? "number"
      : `${dataType.replace(/^var/, "")} ${collation} ${holdsUtf8}`;
  const isAlike = key.every(
    (part, at) =>
      columns[at] &&
      family(columns[at]) === family(part) &&
      isPaddedInIndexOnly(columns[at]) === isPaddedInIndexOnly(part),
  );
  return isAlike ? rangeFilter(columns, range) : "TRUE";
}
