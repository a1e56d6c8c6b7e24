import type { DataType } from "../../../runtime/plan/index.js";
import { type Code, ident, integer, join, type Sql, sql, trusted } from "../../sql/index.js";
import type { Dialect } from "./dialect.js";

/** Neither engine has an unbounded decimal. One that is read keeps so many places, and one that is computed so many. */
export const READ_PLACES = 12;
export const COMPUTED_PLACES = 20;

type Bind = <Key extends string>(
  name: string,
  values: Record<Key, Code>,
  body: (bound: Record<Key, Code>) => Code,
) => Code;

/** A `Bind` through a list of one row. `member` reads the row's nth value, and `over` maps the list. */
export function binding(
  member: (row: Sql, key: Sql, nth: number) => Sql,
  over: (row: Sql, values: readonly (readonly [Sql, Code])[], body: Code) => Code,
): Bind {
  return (name, values, body) => {
    const entries = Object.entries<Code>(values).map(([key, value]) => [ident(key), value] as const);
    const bound = Object.fromEntries(entries.map(([key], nth) => [key, member(ident(name), key, nth + 1)]));
    return over(ident(name), entries, body({ ...values, ...bound }));
  };
}

/** What DuckDB and Trino each say in their own way. The rest of their dialects is built from it. */
export interface Engine
  extends Pick<
    Dialect,
    | "name"
    | "typeName"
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
  /** Its type for a whole number of 38 digits, and its function that drops digits. */
  readonly hugeInt: Sql;
  readonly trunc: Sql;
  /** Of two `hugeInt`s, toward zero. */
  wholeQuotient(dividend: Code, divisor: Code): Code;
  /** Evaluates each value once, however often `body` reads it. */
  readonly bind: Bind;
  /** The first of a pair, after `step` has been applied to the pair so many times. */
  repeated(times: Code, start: readonly Code[], step: (first: Code, second: Code) => readonly Code[]): Code;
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

export function scalarName(type: DataType): Sql {
  if (type.kind !== "decimal") return SCALAR_NAMES[type.kind] ?? sql`VARCHAR`;
  const { precision, scale } = type.digits ?? { precision: 38, scale: READ_PLACES };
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
