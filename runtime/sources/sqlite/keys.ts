import type { DatabaseFile } from "./database-file.js";
import type { Statement, Value } from "./driver.js";
import { isRefusedStatement } from "./errors.js";
import type { Table } from "./tables.js";

/** `select` for the rows that may have a key. It takes the `storedForms` of each of the key's cells. */
export function keyStatement(file: DatabaseFile, { key }: Table, select: string): Statement {
  const prepare = (collation: string): Statement =>
    file.prepare(`${select} WHERE ${key.map(({ sql }) => `${sql} ${collation} IN (?, ?)`).join(" AND ")}`);
  try {
    return prepare("");
  } catch (error) {
    if (!isRefusedStatement(error)) throw error;
    // The key's index has a collation that only its application knows, so each key takes a scan.
    return prepare("COLLATE BINARY");
  }
}

/** The two stored values that a key's cell may stand for: text, and a number or a blob. */
export function storedForms(cell: NonNullable<Value>): [Value, Value] {
  const text = cell.toString();
  if (Buffer.isBuffer(cell)) return [text, cell];
  const isInteger = /^-?\d{1,19}$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);
  return [text, isInteger ? BigInt(text) : Number.isNaN(Number(text)) ? null : Number(text)];
}
