// A range is `{from?, to?}`: the rows whose rowid is from `from` up to but not including `to`. A table without rowids is
// cut by the first column of its key. A bound is a storage class and a value, such as `integer 7` or `text 6162`.
import type { Partitioning, Range } from "../../records/index.js";
import type { DatabaseFile } from "./database-file.js";
import type { Value } from "./driver.js";
import type { Table } from "./tables.js";

export function cutRanges(file: DatabaseFile, { sql, hasRowid, order: [first] }: Table, rows: number): Partitioning {
  if (first === undefined) return { ranges: [{}] };
  const estimatedRecords = Number(file.value(`SELECT count(*) FROM ${sql} NOT INDEXED`));
  const step = (filter: string, skipped: number): string =>
    `SELECT ${first} FROM ${sql} ${filter} ORDER BY ${first} LIMIT 1 OFFSET ${skipped}`;
  const found = new Set<string>();
  let bound = estimatedRecords > rows ? file.value(step("", rows)) : null;
  // Text that the driver had to mend may sort before the bound that it follows.
  while (bound !== null && !(typeof bound === "string" && bound.includes("\uFFFD"))) {
    // In a key that is out of order, as when its collation has been redefined, this would never end.
    if (found.has(writeBound(bound)))
      throw new Error("its rows are not in the order of its key; `PRAGMA integrity_check` says where");
    found.add(writeBound(bound));
    bound = file.value(step(`WHERE ${first} > ?`, rows - 1), bound);
  }
  const bounds = [...found];
  const ranges = [undefined, ...bounds].map((from, at) => ({
    ...(from && { from }),
    ...(bounds[at] && { to: bounds[at] }),
  }));
  return { ranges, estimatedRecords, needsCount: !hasRowid && ranges.length > 1 };
}

/** What follows the table's name in a `SELECT` of a range, and the values of its parameters. */
export function rangeClauses({ order }: Table, { from, to }: Range): { clauses: string; values: Value[] } {
  const limits = [
    ...(typeof from === "string" ? [{ test: `${order[0]} >= ?`, value: readBound(from) }] : []),
    ...(typeof to === "string" ? [{ test: `${order[0]} < ?`, value: readBound(to) }] : []),
  ];
  const filter = limits.length > 0 ? `WHERE ${limits.map(({ test }) => test).join(" AND ")}` : "";
  const sorting = order.length > 0 ? `ORDER BY ${order.join(", ")}` : "";
  return { clauses: `${filter} ${sorting}`, values: limits.map(({ value }) => value) };
}

function writeBound(value: NonNullable<Value>): string {
  if (typeof value === "bigint") return `integer ${value}`;
  if (typeof value === "number") return `real ${value}`;
  return typeof value === "string" ? `text ${Buffer.from(value).toString("hex")}` : `blob ${value.toString("hex")}`;
}

function readBound(bound: string): Value {
  const [storage, text = ""] = bound.split(" ");
  if (storage === "integer") return BigInt(text);
  if (storage === "real") return Number(text);
  return storage === "text" ? Buffer.from(text, "hex").toString() : Buffer.from(text, "hex");
}
