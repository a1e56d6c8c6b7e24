import type { DataType } from "../../../runtime/plan/index.js";
import type { Code } from "../../sql/index.js";

/** Whether a timestamp's text may end in an offset. `Z` is always allowed. */
export type OffsetRule = "refused" | "required" | "allowed";

/** The part of a dialect that reads, converts and records values. Any method may repeat its operand. */
export interface ValueDialect {
  /** A bronze column as a value of `bronzeType(type)`. Without a type, it is taken on trust and read as text. */
  readBronze(column: Code, type: DataType | undefined): Code;
  /** A column of a reject's `raw`, as `readBronze` can take it. */
  restoreBronze(raw: Code, column: string, type: DataType | undefined): Code;
  toText(value: Code, type: DataType): Code;
  toVariant(value: Code, type: DataType): Code;
  /** Strict text as an `int`, `decimal` or `bool`; null for anything else, and for what does not fit. */
  parseScalar(text: Code, type: DataType): Code;
  /** Trimmed text of a real ISO 8601 date or timestamp, as a UTC `timestamp`; null for anything else. */
  parseIso(text: Code, offset: OffsetRule): Code;
  /** Null for malformed JSON where the engine can tell beforehand; otherwise that is an error. */
  parseJson(text: Code): Code;
  /** A number as an `int` or a `decimal`, rounded half away from zero; null if it does not fit. */
  narrow(value: Code, type: DataType): Code;
  /** The value at a path inside a `variant`. A missing key or a JSON null gives null. */
  jsonAt(value: Code, path: readonly string[], as: "text" | "variant"): Code;
  /** Of columns as they are stored, so that `restoreBronze` can read them back. */
  jsonObject(members: readonly (readonly [name: string, column: Code, type: DataType | undefined])[]): Code;
  /** A zone's wall clock as UTC's. */
  toUtc(timestamp: Code, zone: string): Code;
  /** Null where nothing matches. Group 0 is the whole match. */
  regexExtract(text: Code, regex: string, group: number): Code;
  /** Lowercase hex, of the text's UTF-8. */
  sha256(text: Code): Code;
  /** Stops the query with `ferryc: <message>` and the text, unless the text is null: then it is a null of the type. */
  raise(message: string, text: Code, type: DataType): Code;
  /** The names, in order, of those whose condition is true. It is empty rather than null. */
  namesWhere(names: readonly (readonly [name: string, condition: Code])[]): Code;
  hasAnyName(names: Code, wanted: readonly string[]): Code;
  hasNoName(names: Code): Code;
}
