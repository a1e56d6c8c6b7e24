import type { DataType } from "../../../runtime/plan/index.js";
import { integer, join, sql, type Sql } from "../../sql/index.js";
import { DECIMAL, decimal } from "../types/index.js";
import type { Dialect } from "./dialect.js";
import { engineDialect } from "./engine-dialect.js";
import { jsonPath, plainString, scalarName } from "./engine.js";
import { caseOf, listOf } from "./sql-layout.js";

function typeName(type: DataType): Sql {
  if (type.kind === "list") return type.vector ? sql`FLOAT[]` : sql`VARCHAR[]`;
  return scalarName(type);
}

// With `s`, a dot takes a line break too.
function matches(text: Sql, regex: string): Sql {
  return sql`regexp_matches(${text}, ${plainString(regex)}, 's')`;
}

/** DuckDB divides through a float. So the whole part is taken first, and the float has only the exact rest to divide. */
function divide(dividend: Sql, divisor: Sql): Sql {
  const whole = sql`CAST(_pair.a / _pair.b AS DECIMAL(38,0))`;
  const quotient = sql`${whole} + CAST((_pair.a - ${whole} * _pair.b) / _pair.b AS ${typeName(DECIMAL)})`;
  const pair = sql`struct_pack(a := ${dividend}, b := NULLIF(${divisor}, 0))`;
  return sql`list_transform([${pair}], lambda _pair: ${quotient})[1]`;
}

export const duckdb: Dialect = engineDialect({
  name: "duckdb",
  reservedWords: `anti asof at by columns describe generated glob lambda map pivot pivot_longer pivot_wider positional
    qualify semi show struct summarize try_cast unpack unpivot`,
  fail: sql`error`,
  typeName,
  divide,
  matches,
  addDays: (date, days) => sql`(${date} + CAST(${days} AS INTEGER))`,
  daysOfYears(first, last, column) {
    const days = sql`generate_series(make_date(${integer(first)}, 1, 1), make_date(${integer(last)}, 12, 31), INTERVAL 1 DAY)`;
    return sql`SELECT CAST(days.midnight AS DATE) AS ${column} FROM ${days} AS days (midnight)`;
  },
  toText(value, type) {
    // A decimal with no room for a whole digit is written without its `0`.
    const scale = type.kind === "decimal" ? type.digits?.scale : undefined;
    return sql`CAST(${scale === undefined ? value : sql`CAST(${value} AS ${typeName(decimal(38, scale))})`} AS VARCHAR)`;
  },
  wallClock: (instant) => sql`timezone('UTC', ${instant})`,
  instant: (wallClock) => sql`timezone('UTC', ${wallClock})`,
  toUtc: (timestamp, zone) => sql`timezone('UTC', timezone(${plainString(zone)}, ${timestamp}))`,
  tryTimestamp(text) {
    const roundsUp = sql`CAST(${matches(text, "[.][0-9]{6}[5-9]")} AS INTEGER)`;
    return sql`(TRY_CAST(${text} AS TIMESTAMP) + to_microseconds(${roundsUp}))`;
  },
  parseJson: (text) => sql`TRY_CAST(${text} AS JSON)`,
  toJson: (value) => sql`to_json(${value})`,
  jsonAt(value, path, as) {
    const text = sql`json_extract_string(${value}, ${jsonPath(path)})`;
    return as === "text" ? text : caseOf([[sql`${text} IS NOT NULL`, sql`json_extract(${value}, ${jsonPath(path)})`]]);
  },
  objectOf: (pairs) =>
    listOf(
      sql`json_object(`,
      pairs.map((pair) => join(pair)),
      sql`)`,
    ),
  // Without a match, regexp_extract gives ''.
  regexExtract: (text, regex, group) =>
    sql`regexp_extract_all(${text}, ${plainString(regex)}, ${integer(group)}, 's')[1]`,
  sha256: (text) => sql`sha256(${text})`,
  present: (texts) => listOf(sql`list_filter([`, texts, sql`], lambda _name: _name IS NOT NULL)`),
  hasAnyName: (names, wanted) => sql`list_has_any(${names}, [${join(wanted.map(plainString))}])`,
  hasNoName: (names) => sql`len(${names}) = 0`,
});
