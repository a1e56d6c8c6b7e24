import { type Code, code, ident, literal, sql, trusted } from "../../sql/index.js";
import { DATE, isNumber, postgresType, WALL_CLOCK } from "../types/index.js";
import type { Dialect } from "./dialect.js";
import { cast, POSTGRES_VALUES } from "./postgres-values.js";

export const postgres: Dialect = {
  ...POSTGRES_VALUES,
  name: "postgres",
  ident,
  string: literal,
  literal(text, type) {
    if (type.kind === "utf8") return literal(text);
    if (type.kind === "bool") return text === "true" ? sql`true` : sql`false`;
    if (isNumber(type) && /^\d+(\.\d+)?$/.test(text)) return trusted(text);
    if (isNumber(type) && /^-\d+(\.\d+)?$/.test(text)) return trusted(`(${text})`);
    return sql`${postgresType(type)} ${literal(text)}`;
  },
  typeName: postgresType,
  cast,
  stored: cast,
  ordered: (value, type) => (type.kind === "utf8" ? code`${value} COLLATE "C"` : value),
  multiply: (left, right) => code`(${left.sql} * ${right.sql})`,
  divide: (dividend, divisor) => code`(CAST(${dividend} AS numeric) / NULLIF(${divisor}, 0))`,
  // IS NOT DISTINCT FROM can be neither hashed nor merged. Arrays can, and their nulls are equal.
  sameKey: (left, right) => code`ARRAY[${left}] = ARRAY[${right}]`,
  matches: (text, regex) => code`${text} ~ ${literal(regex)}`,
  truncate(unit, value, type) {
    // date_trunc would read a date as an instant in the connection's zone.
    const start = code`date_trunc(${literal(unit)}, ${cast(value, WALL_CLOCK)})`;
    return type.kind === "date" ? cast(unit === "day" ? value : start, DATE) : start;
  },
  addPeriods(time, count, unit, type = DATE) {
    const interval = unit === "quarter" ? `${count * 3} month` : `${count} ${unit}`;
    return cast(code`${time} + interval ${literal(interval)}`, type);
  },
  addDays: (date, days) => code`(${date} + CAST(${days} AS integer))`,
  daysBetween: (from, to) => code`CAST(${to} - ${from} AS bigint)`,
  now: sql`(current_timestamp AT TIME ZONE 'UTC')`,
  daysOfYears(first, last, column) {
    const day = (year: number, rest: string): Code => literal(`${String(year).padStart(4, "0")}-${rest}`);
    const days = code`generate_series(timestamp ${day(first, "01-01")}, timestamp ${day(last, "12-31")}, interval '1 day')`;
    return code`SELECT CAST(days.at AS date) AS ${column} FROM ${days} AS days (at)`;
  },
};
