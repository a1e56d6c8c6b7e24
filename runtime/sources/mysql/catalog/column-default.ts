import type { ColumnDefault, DataType } from "../../../plan/index.js";
import { type Column, unquoted } from "./columns.js";
import { zeroOf } from "./discover.js";

const NOW = /^\(?(current_timestamp|now)(\(\d?\))?\)?$/i;
const NUMBER = /^-?\d+(\.\d+)?$/;

/** What a column's default is for a target of this type: `none`, or nothing if a flow cannot state it. */
export function defaultOf(column: Column, type: DataType, isMariadb: boolean): ColumnDefault | "none" | undefined {
  const written = column.default;
  if (written === null || (isMariadb && written === "NULL")) return "none";
  const isTime = type.kind === "date" || type.kind === "timestamp";
  if (isTime && NOW.test(written)) return { kind: "now" };
  const text = literalOf(written, column, isMariadb);
  if (text === undefined) return undefined;
  // A zero stands for no value.
  if (isTime) return text === zeroOf(column) ? "none" : isInCalendar(text) ? { kind: "text", text } : undefined;
  if (type.kind === "bool") return /^[01]$/.test(text) ? { kind: "bool", text: String(text === "1") } : undefined;
  if (type.kind === "int" || type.kind === "decimal" || type.kind === "float") {
    return NUMBER.test(text) ? { kind: "number", text: text.replace(/^0+(?=\d)/, "") } : undefined;
  }
  // The catalog shows a character beyond 16 bits as `?`.
  const isText = type.kind === "utf8" || type.kind === "enum" || column.dataType === "time";
  return isText && !/[?\0]/.test(text) ? { kind: "text", text } : undefined;
}

/** MariaDB prints a default as SQL. MySQL prints the value itself, and marks an expression. */
function literalOf(written: string, { dataType, extra }: Column, isMariadb: boolean): string | undefined {
  if (dataType === "bit") return /^b'([01])'$/.exec(written)?.[1];
  if (!isMariadb) return extra.includes("DEFAULT_GENERATED") ? undefined : written;
  const quoted = /^'((?:[^'\\]|''|\\.)*)'$/s.exec(written)?.[1];
  return quoted !== undefined ? unquoted(quoted) : NUMBER.test(written) ? written : undefined;
}

function isInCalendar(text: string): boolean {
  const day = text.slice(0, 10);
  return !day.startsWith("0000") && new Date(day).toJSON()?.startsWith(day);
}
