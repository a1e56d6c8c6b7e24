import type { DataType } from "../../../runtime/plan/index.js";
import { bracketed, call, type Code, code, integer, type Sql, sql } from "../../sql/index.js";
import { decimal } from "../types/index.js";
import type { Dialect } from "./dialect.js";
import { engineDialect } from "./engine-dialect.js";
import { binding, jsonPath, plainString, scalarName } from "./engine.js";
import { commaList, whenThen } from "./value-layout.js";

function typeName(type: DataType): Sql {
  if (type.kind === "list") return type.vector ? sql`FLOAT[]` : sql`VARCHAR[]`;
  return scalarName(type);
}

// With `s`, a dot takes a line break too.
function matches(text: Code, regex: string): Code {
  return code`regexp_matches(${text}, ${plainString(regex)}, 's')`;
}

export const duckdb: Dialect = engineDialect({
  name: "duckdb",
  reservedWords: `anti asof at by columns describe generated glob lambda map pivot pivot_longer pivot_wider positional
    qualify semi show struct summarize try_cast unpack unpivot`,
  fail: sql`error`,
  typeName,
  hugeInt: sql`HUGEINT`,
  trunc: sql`trunc`,
  wholeQuotient: (dividend, divisor) => code`(${dividend} // ${divisor})`,
  bind: binding(
    (row, key) => sql`${row}.${key}`,
    (row, values, body) => {
      const packed = call(sql`struct_pack`, ...values.map(([key, value]) => code`${key} := ${value}`));
      return code`${call(sql`list_transform`, code`[${packed}]`, code`lambda ${row}: ${body}`)}[1]`;
    },
  ),
  repeated(times, start, step) {
    const pair = (values: readonly Code[]): Code => bracketed(values, sql`[`, sql`]`);
    const turns = call(sql`list_transform`, code`range(${times} + 1)`, code`lambda _turn: ${pair(start)}`);
    return code`${call(sql`list_reduce`, turns, code`lambda _pair, _next: ${pair(step(sql`_pair[1]`, sql`_pair[2]`))}`)}[1]`;
  },
  matches,
  addDays: (date, days) => code`(${date} + CAST(${days} AS INTEGER))`,
  daysOfYears(first, last, column) {
    const days = code`generate_series(make_date(${integer(first)}, 1, 1), make_date(${integer(last)}, 12, 31), INTERVAL 1 DAY)`;
    return code`SELECT CAST(days.midnight AS DATE) AS ${column} FROM ${days} AS days (midnight)`;
  },
  toText(value, type) {
    // A decimal with no room for a whole digit is written without its `0`.
    const scale = type.kind === "decimal" ? type.digits?.scale : undefined;
    return code`CAST(${scale === undefined ? value : code`CAST(${value} AS ${typeName(decimal(38, scale))})`} AS VARCHAR)`;
  },
  wallClock: (instant) => code`timezone('UTC', ${instant})`,
  instant: (wallClock) => code`timezone('UTC', ${wallClock})`,
  toUtc: (timestamp, zone) => code`timezone('UTC', timezone(${plainString(zone)}, ${timestamp}))`,
  tryTimestamp(text) {
    const roundsUp = code`CAST(${matches(text, "[.][0-9]{6}[5-9]")} AS INTEGER)`;
    return code`(TRY_CAST(${text} AS TIMESTAMP) + to_microseconds(${roundsUp}))`;
  },
  parseJson: (text) => code`TRY_CAST(${text} AS JSON)`,
  toJson: (value) => code`to_json(${value})`,
  jsonAt(value, path, as) {
    const text = code`json_extract_string(${value}, ${jsonPath(path)})`;
    return as === "text"
      ? text
      : whenThen([[code`${text} IS NOT NULL`, code`json_extract(${value}, ${jsonPath(path)})`]]);
  },
  objectOf: (pairs) => call(sql`json_object`, ...pairs.map(commaList)),
  // Without a match, regexp_extract gives ''.
  regexExtract: (text, regex, group) =>
    code`regexp_extract_all(${text}, ${plainString(regex)}, ${integer(group)}, 's')[1]`,
  sha256: (text) => code`sha256(${text})`,
  present: (texts) => bracketed(texts, sql`list_filter([`, sql`], lambda _name: _name IS NOT NULL)`),
  hasAnyName: (names, wanted) => code`list_has_any(${names}, [${commaList(wanted.map(plainString))}])`,
  hasNoName: (names) => code`len(${names}) = 0`,
});
