import type { DataType } from "../../../runtime/plan/index.js";
import { bracketed, call, type Code, code, integer, type Sql, sql } from "../../sql/index.js";
import type { Dialect } from "./dialect.js";
import { engineDialect } from "./engine-dialect.js";
import { binding, jsonPath, plainString, scalarName } from "./engine.js";
import { commaList } from "./value-layout.js";

function typeName(type: DataType): Sql {
  if (type.kind === "list") return type.vector ? sql`ARRAY(REAL)` : sql`ARRAY(VARCHAR)`;
  return type.kind === "timestamp" ? sql`TIMESTAMP(6)` : scalarName(type);
}

/** In Java's patterns a dot stops at a line break, `$` matches before a last one, and `[` and `&&` mean more in a class. */
function pattern(regex: string): Code {
  const exact = regex.replace(/\\.|\[(?:\\.|[^\]\\])*\]|\$/gsu, (token) => {
    if (token === "$") return String.raw`\z`;
    return token.replace(/\\.|(?!^)[[&]/gsu, (inner) => (inner.length === 1 ? `\\${inner}` : inner));
  });
  return plainString(`(?s)${exact}`);
}

function wallClock(instant: Code): Code {
  return code`CAST(at_timezone(${instant}, 'UTC') AS TIMESTAMP(6))`;
}

export const trino: Dialect = engineDialect({
  name: "trino",
  reservedWords: `alter by cube current_path deallocate delete describe drop escape execute insert json_array
    json_exists json_object json_query json_table json_value listagg prepare recursive rollup skip uescape unnest`,
  fail: sql`fail`,
  typeName,
  hugeInt: sql`DECIMAL(38,0)`,
  trunc: sql`truncate`,
  wholeQuotient: (dividend, divisor) => code`((${dividend} - ${dividend} % ${divisor}) / ${divisor})`,
  bind: binding(
    (row, _, nth) => sql`${row}[${integer(nth)}]`,
    (row, values, body) => {
      const packed = call(sql`ROW`, ...values.map(([, value]) => value));
      return code`${call(sql`transform`, code`ARRAY[${packed}]`, code`${row} -> ${body}`)}[1]`;
    },
  ),
  repeated(times, start, step) {
    const pair = (values: readonly Code[]): Code => bracketed(values, sql`ARRAY[`, sql`]`);
    const next = code`(_pair, _turn) -> ${pair(step(sql`_pair[1]`, sql`_pair[2]`))}`;
    return call(sql`reduce`, code`sequence(1, ${times})`, pair(start), next, sql`_pair -> _pair[1]`);
  },
  matches: (text, regex) => code`regexp_like(${text}, ${pattern(regex)})`,
  addDays: (date, days) => code`date_add('day', ${days}, ${date})`,
  daysOfYears(first, last, column) {
    // A sequence holds at most 10,000 values, so there is one for the years and one for each year's days.
    const day = (rest: string): Code => code`CAST(format(${plainString(`%04d-${rest}`)}, years.number) AS DATE)`;
    const years = code`UNNEST(sequence(${integer(first)}, ${integer(last)})) AS years (number)`;
    return code`SELECT days.${column} FROM ${years} CROSS JOIN UNNEST(sequence(${day("01-01")}, ${day("12-31")})) AS days (${column})`;
  },
  toText(value, type) {
    if (type.kind !== "timestamp") return code`CAST(${value} AS VARCHAR)`;
    return code`rtrim(rtrim(CAST(CAST(${value} AS TIMESTAMP(6)) AS VARCHAR), '0'), '.')`;
  },
  wallClock,
  instant: (timestamp) => code`with_timezone(${timestamp}, 'UTC')`,
  toUtc: (timestamp, zone) => wallClock(code`with_timezone(${timestamp}, ${plainString(zone)})`),
  tryTimestamp: (text) => code`TRY_CAST(${text} AS TIMESTAMP(6))`,
  parseJson: (text) => code`TRY(json_parse(${text}))`,
  toJson: (value) => code`CAST(${value} AS JSON)`,
  jsonAt(value, path, as) {
    const found = code`NULLIF(json_extract(${value}, ${jsonPath(path)}), json_parse('null'))`;
    return as === "text"
      ? code`COALESCE(json_extract_scalar(${value}, ${jsonPath(path)}), json_format(${found}))`
      : found;
  },
  // json_object gives text, and takes no JSON value.
  objectOf: (pairs) =>
    bracketed(
      pairs.map((pair) => call(sql`ROW`, ...pair)),
      sql`CAST(map_from_entries(ARRAY[`,
      sql`]) AS JSON)`,
    ),
  regexExtract: (text, regex, group) => code`regexp_extract(${text}, ${pattern(regex)}, ${integer(group)})`,
  sha256: (text) => code`lower(to_hex(sha256(to_utf8(${text}))))`,
  present: (texts) => bracketed(texts, sql`filter(ARRAY[`, sql`], _name -> _name IS NOT NULL)`),
  hasAnyName: (names, wanted) => code`arrays_overlap(${names}, ARRAY[${commaList(wanted.map(plainString))}])`,
  hasNoName: (names) => code`cardinality(${names}) = 0`,
});
