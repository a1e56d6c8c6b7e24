import type { DataType } from "../../../runtime/plan/index.js";
import { type Code, ident, integer, join, type Sql, sql, trusted } from "../../sql/index.js";
import type { Dialect } from "./dialect.js";

/** What DuckDB and Trino each say in their own way. The rest of their dialects is built from it. */
export interface Engine
  extends Pick<
    Dialect,
    | "name"
    | "typeName"
    | "divide"
    | "matches"
    | "addDays"
    | "daysOfYears"
    | "toText"
    | "parseJson"
    | "jsonAt"
    | "toUtc"
    | "regexExtract"
    | "sha256"
    | "hasAnyName"
    | "hasNoName"
  > {
  /** Those that Postgres does not reserve too, with a space between each two. */
  readonly reservedWords: string;
  /** The function that stops a query with a message. */
  readonly fail: Code;
  /** An instant as UTC's wall clock, and back. */
  wallClock(instant: Code): Code;
  instant(wallClock: Code): Code;
  /** `YYYY-MM-DD[ HH:MM[:SS[.f]]]`, rounded to microseconds; null if there is no such day. */
  tryTimestamp(text: Code): Code;
  /** Text, a number, a bool or a list as JSON. */
  toJson(value: Code): Code;
  /** Its values are JSON. */
  objectOf(pairs: readonly (readonly [name: Code, value: Code])[]): Code;
  /** A list of the texts that are not null. */
  present(texts: readonly Code[]): Code;
}

const SCALAR_NAMES: Partial<Record<DataType["kind"], Sql>> = {
  int: sql`BIGINT`,
  bool: sql`BOOLEAN`,
  date: sql`DATE`,
  timestamp: sql`TIMESTAMP`,
  json: sql`JSON`,
};

/** Neither engine has an unbounded decimal, so one is held to the digits here. */
export function scalarName(type: DataType): Sql {
  if (type.kind !== "decimal") return SCALAR_NAMES[type.kind] ?? sql`VARCHAR`;
  const { precision, scale } = type.digits ?? { precision: 38, scale: 12 };
  return sql`DECIMAL(${integer(precision)},${integer(scale)})`;
}

/** A standard SQL string, on one line: a control character is spelled by its number. */
export function plainString(text: string): Sql {
  const parts = text
    .split(/([\p{Cc}\u2028\u2029])/u)
    .map((part, at) => (at % 2 === 1 ? `chr(${part.charCodeAt(0)})` : `'${part.replaceAll("'", "''")}'`));
  return parts.length === 1 ? trusted(parts.join("")) : sql`(${join(parts.map(trusted), " || ")})`;
}

export function identOf({ reservedWords }: Engine): Dialect["ident"] {
  const reserved = new Set(reservedWords.split(/\s+/));
  return (name) => (reserved.has(name) ? trusted(`"${name}"`) : ident(name));
}

/** The JSON path of keys that are plain words. */
export function jsonPath(path: readonly string[]): Sql {
  return plainString(["$", ...path].join("."));
}
