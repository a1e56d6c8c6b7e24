import type { DataType } from "../../../runtime/plan/index.js";
import type { Sql } from "../../sql/index.js";

/** Whether a timestamp's text may end in an offset. `Z` is always allowed. */
export type OffsetRule = "refused" | "required" | "allowed";

/** The part of a dialect that reads, converts and records values. Any method may repeat its operand. */
export interface ValueDialect {
  /** A bronze column as a value of `bronzeType(type)`. Without a type, it is taken on trust and read as text. */
  readBronze(column: Sql, type: DataType | undefined): Sql;
  /** A column of a reject's `raw`, as `readBronze` can take it. */
  restoreBronze(raw: Sql, column: string, type: DataType | undefined): Sql;
  toText(value: Sql, type: DataType): Sql;
  toVariant(value: Sql, type: DataType): Sql;
  /** Strict text as an `int`, `decimal` or `bool`; null for anything else, and for what does not fit. */
  parseScalar(text: Sql, type: DataType): Sql;
  /** Trimmed text of a real ISO 8601 date or timestamp, as a UTC `timestamp`; null for anything else. */
  parseIso(text: Sql, offset: OffsetRule): Sql;
  /** Null for malformed JSON where the engine can tell beforehand; otherwise that is an error. */
  parseJson(text: Sql): Sql;
  /** A number as an `int` or a `decimal`, rounded half away from zero; null if it does not fit. */
  narrow(value: Sql, type: DataType): Sql;
  /** The value at a path inside a `variant`. A missing key or a JSON null gives null. */
  jsonAt(value: Sql, path: readonly string[], as: "text" | "variant"): Sql;
  /** Of columns as they are stored, so that `restoreBronze` can read them back. */
  jsonObject(members: readonly (readonly [name: string, column: Sql, type: DataType | undefined])[]): Sql;
  /** A zone's wall clock as UTC's. */
  toUtc(timestamp: Sql, zone: string): Sql;
  /** Null where nothing matches. Group 0 is the whole match. */
  regexExtract(text: Sql, regex: string, group: number): Sql;
  /** Lowercase hex, of the text's UTF-8. */
  sha256(text: Sql): Sql;
  /** Stops the query with `ferryc: <message>` and the text, unless the text is null: then it is a null of the type. */
  raise(message: string, text: Sql, type: DataType): Sql;
  /** The names, in order, of those whose condition is true. It is empty rather than null. */
  namesWhere(names: readonly (readonly [name: string, condition: Sql])[]): Sql;
  hasAnyName(names: Sql, wanted: readonly string[]): Sql;
  hasNoName(names: Sql): Sql;
  /** Ends a subquery whose columns the engine would otherwise compute again at each use. */
  readonly fence?: Sql;
}
