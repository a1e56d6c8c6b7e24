// Any column may hold any storage class. A value becomes a cell only if the locked type holds it as it is.
import type { Field } from "../../plan/index.js";
import { type Cell, Misfit } from "../../records/rows/index.js";
import type { Value } from "./driver.js";
import type { Table } from "./tables.js";

export interface CellReader {
  /** The `SELECT` of these fields, up to the table's name. */
  readonly select: string;
  /** Turns a row of it into cells. */
  readonly cellsOf: (row: readonly Value[]) => Cell[];
}

export function cellReader(table: Table, fields: readonly Field[], encoding: string): CellReader {
  const columns = fields.map(({ name }) => {
    const column = table.columns.find((each) => each.name === name);
    if (!column) throw new Error(`column \`${name}\` is gone`);
    return column;
  });
  // The driver would mend text that is not UTF-8, so text comes as bytes. The class that is not expected comes as hex.
  const selected = columns.map(({ sql }, at) =>
    fields[at]!.type.kind === "binary"
      ? `CASE typeof(${sql}) WHEN 'text' THEN hex(${sql}) ELSE ${sql} END`
      : `CASE typeof(${sql}) WHEN 'text' THEN CAST(${sql} AS BLOB) WHEN 'blob' THEN hex(${sql}) ELSE ${sql} END`,
  );
  const readers = fields.map((field) => valueReader(field, encoding));
  const nulls = columns.map((column) => (table.key.includes(column) ? new Misfit("it is null, and in the key") : null));
  return {
    select: `SELECT ${selected.join(", ") || "NULL"} FROM ${table.sql}`,
    cellsOf: (row) => readers.map((read, at) => (row[at] === null ? nulls[at]! : read(row[at]!))),
  };
}

function valueReader({ type: { kind } }: Field, encoding: string): (value: NonNullable<Value>) => Cell {
  const textOf = encoding === "UTF-8" ? (bytes: Buffer) => bytes : (bytes: Buffer) => fromUtf16(bytes, encoding);
  if (kind === "binary") {
    return (value) => {
      if (typeof value === "string") return textOf(Buffer.from(value, "hex"));
      return Buffer.isBuffer(value) ? value : new Misfit("it is a number", value);
    };
  }
  const isNumber = kind === "int" || kind === "float" || kind === "decimal" || kind === "bool";
  return (value) => {
    if (typeof value === "bigint") return value;
    if (typeof value === "number") return isNumber ? value : realText(value);
    if (typeof value === "string") return new Misfit("it is a blob", Buffer.from(value, "hex"));
    const text = textOf(value);
    return isNumber && !(text instanceof Misfit) ? new Misfit("it is text", text) : text;
  };
}

/** With a point, as SQLite prints it, but with every digit that it needs. */
function realText(value: number): string {
  const text = Object.is(value, -0) ? "-0" : String(value);
  return /^-?\d+$/.test(text) ? `${text}.0` : text;
}

function fromUtf16(bytes: Buffer, encoding: string): Buffer | Misfit {
  const isWhole = bytes.length % 2 === 0;
  const text = (isWhole && encoding === "UTF-16be" ? Buffer.from(bytes).swap16() : bytes).toString("utf16le");
  return isWhole && !/\p{Surrogate}/u.test(text) ? Buffer.from(text) : new Misfit("it is not valid UTF-16", bytes);
}
