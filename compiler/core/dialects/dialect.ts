import type { DataType } from "../../../runtime/plan/index.js";
import type { Code, DialectName, Sql } from "../../sql/index.js";
import type { Place } from "../../syntax/diagnostics/index.js";
import type { ValueDialect } from "./value-dialect.js";

export interface Value {
  readonly sql: Code;
  readonly type: DataType;
}

export type Period = "day" | "week" | "month" | "quarter" | "year";
export const PERIODS: readonly Period[] = ["day", "week", "month", "quarter", "year"];

export const TIME_UNITS: readonly TimeUnit[] = ["second", "minute", "hour", ...PERIODS];
export type TimeUnit = Period | "hour" | "minute" | "second";

/**
 * All that differs between engines. Its SQL stands alone, whatever the connection's time zone or collation.
 * Operands must be whole (a name, a call, or in parentheses); so is every result, but for conditions, which are safe
 * beside `AND`.
 */
export interface Dialect extends ValueDialect {
  readonly name: DialectName;
  ident(name: string): Sql;
  string(text: string): Sql;
  /** `text` is a valid value of `type`: digits, `true`, an ISO date or a UTC timestamp without an offset. */
  literal(text: string, type: DataType): Sql;
  /** That of a column. */
  typeName(type: DataType): Sql;
  /** For a value that is known to fit. Its operand need not be whole. */
  cast(value: Code, type: DataType): Code;
  /** Like `cast`, to the type of a column, where an unbounded decimal keeps all the places of a quotient. */
  stored(value: Code, type: DataType): Code;
  /** The value as `<`, `min` and `ORDER BY` need it: text goes by code point. */
  ordered(value: Code, type: DataType): Code;
  /** `type` is the product's. */
  multiply(left: Value, right: Value, type: DataType): Code;
  /** Decimal division, of ints too. Null on a zero divisor. If only so many `places` are wanted, it may round to them. */
  divide(dividend: Code, divisor: Code, places?: number): Code;
  /** Equal, or both null, in a form that the engine can join on without comparing every pair of rows. */
  sameKey(left: Code, right: Code, type: DataType): Code;
  /** Whether the text has a match of a pattern in the portable subset. */
  matches(text: Code, regex: string): Code;
  /** The start of the period, as a `timestamp` or a `date`. Weeks start on Monday. */
  truncate(unit: string, value: Code, type: DataType): Code;
  /** That many units later, or earlier if negative. `time` is a `date` unless `type` says otherwise. */
  addPeriods(time: Code, count: number, unit: TimeUnit, type?: DataType): Code;
  addDays(date: Code, days: Code): Code;
  daysBetween(from: Code, to: Code): Code;
  /** A `SELECT` of every `date` from the first year's start to the last one's end, in one column. */
  daysOfYears(first: number, last: number, column: Code): Code;
  /** Is told of each call that the engine cannot compute as Postgres does, so that it can be refused. */
  lacks?(call: { readonly name: string; readonly place: Place; readonly isThroughFloat: boolean }): void;
  /** The engine's clock, as a `timestamp`. */
  readonly now: Sql;
}
