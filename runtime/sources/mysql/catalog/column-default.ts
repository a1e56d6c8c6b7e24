import type { ColumnDefault, DataType } from "../../../plan/index.js";
import { jsonFault } from "../../../records/rows/index.js";
import type { Session } from "../connect/index.js";
import { type Column, unquoted } from "./columns.js";
import { zeroOf } from "./discover.js";
import type { Table } from "./tables.js";

const NOW = /^\(?(current_timestamp|now)(\(\d?\))?\)?$/i;
const NUMBER = /^-?\d+(\.\d+)?$/;

/** The catalog rounds a `FLOAT`'s default to six digits, and MySQL's shows a `TIMESTAMP`'s in the zone of whoever declared it. */
export async function withExactDefault(session: Session, table: Table, column: Column): Promise<Column> {
  const time = session.isMariadb ? undefined : table.timestampDefaults.get(column.name);
  if (time !== undefined) return { ...column, default: time };
  if (column.dataType !== "float" || !NUMBER.test(column.default ?? "") || column.extra.includes("DEFAULT_GENERATED"))
    return column;
  // Without a row, the server tells only the default of a column that may be null.
  const [[exact] = []] = await session.query(
    `SELECT DEFAULT(own.${column.sql}) * 1e0 FROM (SELECT 1) AS one LEFT JOIN ${table.sql} AS own ON TRUE LIMIT 1`,
  );
  return exact && Number(exact) !== Math.fround(Number(column.default)) ? { ...column, default: exact } : column;
}

/** Whether a row that is given no value gets the zero date. */
export function defaultsToZero(column: Column): boolean {
  return zeroOf(column) !== undefined && /^'?0000-00-00[ 0:.]*'?$/.test(column.default ?? "");
}

/** What a column's default is for a target of this type: `none`, or nothing if a flow cannot state it. */
export function defaultOf(column: Column, type: DataType, isMariadb: boolean): ColumnDefault | "none" | undefined {
  const written = column.default;
  if (written === null || (isMariadb && written === "NULL")) return "none";
  const isTime = type.kind === "date" || type.kind === "timestamp";
  if (isTime && NOW.test(written)) return { kind: "now" };
  const text = literalOf(written, column, isMariadb);
  if (text === undefined) return undefined;
  if (isTime) return isInCalendar(text) ? { kind: "text", text } : undefined;
  if (type.kind === "bool") return /^[01]$/.test(text) ? { kind: "bool", text: String(text === "1") } : undefined;
  if (type.kind === "int" || type.kind === "decimal" || type.kind === "float") {
    return NUMBER.test(text) ? { kind: "number", text: text.replace(/^0+(?=\d)/, "") } : undefined;
  }
  // The catalog shows a character beyond 16 bits as `?`.
  const isText =
    type.kind === "utf8" ||
    type.kind === "enum" ||
    column.dataType === "time" ||
    (type.kind === "json" && jsonFault(text) === undefined);
  return isText && !/[?\0]/.test(text) ? { kind: "text", text } : undefined;
}

/** MariaDB prints a default as SQL. MySQL prints the value itself, and marks an expression. */
function literalOf(written: string, { dataType, extra }: Column, isMariadb: boolean): string | undefined {
  if (dataType === "bit") return /^b'([01])'$/.exec(written)?.[1];
  const isExpression = isMariadb || extra.includes("DEFAULT_GENERATED");
  if (!isExpression) return written;
  if (dataType === "json" && /^json_(array|object)\(\)$/.test(written)) return written.includes("array") ? "[]" : "{}";
  // MySQL takes the default of a `text` or a `json` only as an expression, and prints that faithfully only if it is plain ASCII.
  if (!isMariadb) return /^_(?:utf8\w*|latin1|ascii)\\'([ -&(-[\]-~]*)\\'$/.exec(written)?.[1];
  const quoted = /^'((?:[^'\\]|''|\\.)*)'$/s.exec(written)?.[1];
  return quoted !== undefined ? unquoted(quoted) : NUMBER.test(written) ? written : undefined;
}

function isInCalendar(text: string): boolean {
  const day = text.slice(0, 10);
  return !day.startsWith("0000") && new Date(day).toJSON()?.startsWith(day);
}
