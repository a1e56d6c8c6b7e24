import { createHash } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { check, compile, createEvaluator } from "../../test/support/expressions.js";
import { createDatabase, postgresUrl } from "../../test/support/postgres.js";
import { oneLine } from "../sql/index.js";
import { valuesLetGo } from "./lower/index.js";
import { unchecked } from "./typed/index.js";
import { parseType } from "./types/parse-type.js";

const struct = (fields) => ({
  kind: "struct",
  fields: Object.entries(fields).map(([name, type]) => ({
    name,
    type: typeof type === "string" ? parseType(type) : type,
    nullable: true,
  })),
});
const OID = "60000000aaaaaaaaaaaaaaaa";
const LINE = struct({ sku: "utf8", qty: "int32", at: "timestamp(UTC)", bins: "list(int32)" });

const RECORD = {
  n: ["int64", "7"],
  max: ["int64", "9223372036854775807"],
  small: ["int32", "2147483647"],
  zero: ["int32", "0"],
  none: ["int64", null],
  unseen: [{ kind: "null" }, null],
  f: ["float64", "2.5"],
  single: ["float32", "0.1"],
  d: ["decimal", "1.10"],
  s: ["utf8", "Äb"],
  at: ["timestamp(UTC)", "2026-03-01 23:30Z"],
  wall: ["timestamp", "2026-03-01 23:30"],
  day: ["date", "2026-03-01"],
  id: ["uuid", "00112233-4455-6677-8899-aabbccddeeff"],
  span: ["native(interval)", "1 day"],
  tags: ["list(utf8)", "[5:6]={a,b}"],
  lines: [
    { kind: "list", element: LINE },
    '[{"sku": "p", "qty": 2, "at": {"$date": "2026-03-01T23:30:00Z"}, "bins": [1, 2]}, {"bins": [3]}]',
  ],
  nothing: ["json", "null"],
  j: [
    "json",
    `{"n": 7.0, "s": "7", "yes": true, "null": null, "d": {"$numberDecimal": "7.00"}, "oid": {"$oid": "${OID}"},
      "at": {"$date": {"$numberLong": "1772407800000"}}, "big": 9007199254740994.0, "a": [1, "x"]}`,
  ],
};
const FIELDS = Object.fromEntries(Object.entries(RECORD).map(([name, [type]]) => [name, type]));
const ROW = Object.fromEntries(Object.entries(RECORD).map(([name, [, value]]) => [name, value]));
const rejected = (text) => ({ rejected: text });

const RESULTS = {
  arithmetic: [
    ["1 + 2 * 3 - -4 % 3", "8"],
    ["10 - (4 - 3) - 2 * (1 + 1)", "5"],
    ["-n / 2", "-3"],
    ["- -n", "7"],
    ["small * small", "4611686014132420609"],
    ["2147483647 + 1", "2147483648"],
    ["d * 3", "3.30"],
    ["0.1 + 0.2 == 0.3", "t"],
    ["f * 2 + d", "6.1"],
    ["f % 1", "0.5"],
    ["none / 0", null],
    ["max + 1 - 1", rejected("max + 1: overflows int64: 9223372036854775807")],
    ["n / zero", rejected("n / zero: division by zero, or overflow: 7, 0")],
    ["d % 0", rejected("d % 0: division by zero: 1.10")],
    ["f * 1e308", rejected(expect.stringContaining("overflows float64"))],
    ["-9223372036854775808 / -1", rejected(expect.stringContaining("overflow"))],
    ["int(round(d * 1e19))", rejected("int(round(d * 1e19)): not an int64: 11000000000000000000")],
    ["int(round(100 * d * 1e17))", rejected(expect.stringContaining("not an int64"))],
    ["round(float('0.49999999999999994'))", "0"],
    ["round(-f)", "-3"],
    ["round(float('2.675'), 2)", "2.68"],
    ["power(1.1, 20)", "6.72749994932560009201"],
  ],
  "parts that are not reached": [
    ["case when n > 0 then 1 else int('x') / 0 end", "1"],
    ["case n when 7 then 1 when int(s) then 2 end", "1"],
    ["case when none > 0 then 1 else n / 0 end", rejected("n / 0: division by zero: 7")],
    ["case none when 1 then 1 when int(s) then 2 end", rejected("int(s): not an int64: Äb")],
    ["n < 0 and int(s) > 0", "f"],
    ["n > 0 or int(s) > 0", "t"],
    ["none > 0 and int(s) > 0", rejected("int(s): not an int64: Äb")],
    ["coalesce(none, n, int(s))", "7"],
    ["coalesce(none, none, int(s))", rejected("int(s): not an int64: Äb")],
    ["false and (true or 1 / 0 > 0 or 9223372036854775807 + 1 > 0)", "f"],
  ],
  nulls: [
    ["none == null and null = none and n != null", "t"],
    ["none == none", null],
    ["n not in (1, null)", null],
    ["none is not distinct from null and n is distinct from none", "t"],
    ["(none > 0) is not true", "t"],
    ["nothing == null and coalesce(nothing, 1) == 1", "t"],
    ["lower(unseen) || unseen + 1", null],
    ["coalesce(unseen, 'x')", "x"],
    ["split('a', string(none))", null],
  ],
  comparisons: [
    ["'B' < 'a' and s > 'z' and 'B' between 'A' and 'Z' and 'a' not between 'A' and 'Z'", "t"],
    ["single == 0.1 and f == 2.5 and d == 1.1 and n == 7.0", "t"],
    ["max == float(max)", "f"],
    ["at < '2026-03-02' and at == '2026-03-02T00:30+01:00' and wall == '2026-03-01 23:30'", "t"],
    ["day < '2026-03-01T00:00:01' and day < at and day in ('2026-03-01')", "t"],
    ["id == '00112233-4455-6677-8899-AABBCCDDEEFF' and span == '24 hours'", "t"],
    ["s ilike 'ä_' and s not like 'ä%' and '5%' like '5!%' escape '!'", "t"],
    ["'a' like s || '\\'", rejected(expect.stringContaining("ends with its escape character"))],
    ["'id: ' || n || ' ' || at", "id: 7 2026-03-01T23:30:00.000000Z"],
  ],
  json: [
    ["j.n == 7 and j.d == 7 and j.n == j.d and j.s == '7' and j.at == at", "t"],
    [`j.oid == '${OID}'`, "t"],
    ["j.s == 7 or j.n == '7' or j.a == 1 or j.yes in (1, 'true')", "f"],
    ["j.s != 7", "t"],
    ["j.null == 7", null],
    ["nullif(j.d, 7)", null],
    ["nullif(j.s, 7)", '"7"'],
    ["j.d + 1", "8.00"],
    ["j.yes and j.n > 6 and j.s < 'a' and j.at <= at and j.n <= j.d", "t"],
    ["j.s + 1", rejected('j.s: not a number: "7"')],
    ["lower(j.n)", rejected("j.n: not text: 7.0")],
    ["not j.n", rejected("j.n: not a bool: 7.0")],
    ["j.n < j.s", rejected('j.n < j.s: cannot be ordered: 7.0, "7"')],
    ["int(j.s) + int(j.n) + int(j.yes)", "15"],
    ["int(j.big)", rejected("int(j.big): not an int64: 9007199254740994.0")],
    ["oid_time(j.oid)", "2021-01-14 08:25:36+00"],
    ["entries(j.oid)", rejected(expect.stringContaining("not an object"))],
    ["entries(without(j, 'n', 's', 'yes', 'null', 'd', 'oid', 'at', 'big'))", '[{"k": "a", "v": [1, "x"]}]'],
    [
      "concat_ws(' ', type_of(j.d), type_of(j.oid), type_of(j.at), type_of(j.null), type_of(j.n.x))",
      "number objectid date null missing",
    ],
  ],
  paths: [
    ["tags[0] || tags[1]", "ab"],
    ["missing(tags[2]) and not missing(tags[1]) and tags[2] == null", "t"],
    ["lines[0].qty + 1", "3"],
    ["lines[0].at", "2026-03-01 23:30:00+00"],
    ["lines[*].sku", "{p,NULL}"],
    ["lines[*].bins", "[[1, 2], [3]]"],
    ["lines[*].bins[*]", "{1,2,3}"],
    ["j.a[1]", '"x"'],
    ["j.n[0]", null],
    ["j.n[*]", null],
  ],
  aggregates: [
    ["sum(lines[*].qty) + sum(lines[*].bins[*])", "8"],
    ["concat_ws(' ', count(lines), count(lines[*].sku), count(tags), count(j.a), count(nothing))", "2 1 2 2 0"],
    ["avg(lines[*].bins[*]) == 6.0 / 3", "t"],
    ["max(lines[*].at)", "2026-03-01 23:30:00+00"],
    ["min(array('a', s, 'B')) || max(array('z', s))", "BÄb"],
    ["max(array(id, null)) == id and not min(array(true, false))", "t"],
    ["sum(array(j.n, j.d, j.null))", "14.00"],
    ["sum(array(max, max, -max))", "9223372036854775807"],
    ["sum(array(max, 1))", rejected("sum(array(max, 1)): overflows int64: 9223372036854775808")],
    ["sum(array(float(1e308), 1e308))", rejected(expect.stringContaining("overflows float64"))],
    ["sum(j.a)", rejected('j.a: not a list of numbers: [1, "x"]')],
    ["max(j.n)", rejected("j.n: not a list: 7.0")],
    ["any(array(j.yes, j.null)) and all(array(j.yes, j.null))", "t"],
    ["coalesce(sum(nothing), avg(unseen), max(array(none)))", null],
  ],
  "lists and objects": [
    ["array_distinct(array('b', 'a', 'B', 'b'))", "{b,a,B}"],
    [
      "array_distinct(array(j.s, j.n, j.d, j.null, j.zip, j.at, at))",
      '["7", 7.0, null, {"$date": {"$numberLong": "1772407800000"}}]',
    ],
    ["array_distinct(array(lines[1], lines[1]))", '[{"bins": [3]}]'],
    ["array_distinct(split('', ','))", "{}"],
    ["array_distinct(nothing)", null],
    [
      "object('at', at, 'o', object(), 't', tags)",
      '{"o": {}, "t": ["a", "b"], "at": {"$date": "2026-03-01T23:30:00Z"}}',
    ],
    ["object(s, none, 'Äb', 1)", rejected(expect.stringContaining("a key is null or repeated"))],
    ...["'k'", "s"].map((first) => [
      `count(entries(object(${first}, 0, ${Array.from({ length: 120 }, (_, nth) => `'k${nth}', n`).join(", ")})))`,
      "121",
    ]),
  ],
  "time arithmetic": [
    ["date_add(at, -1, 'Quarters', 'Europe/Oslo')", "2025-12-01 23:30:00+00"],
    ["date_add(at, 672, 'hour', 'Europe/Oslo')", "2026-03-29 23:30:00+00"],
    ["date_add(at, 4, 'week', 'Europe/Oslo')", "2026-03-29 22:30:00+00"],
    ["date_add(wall, 4, 'week', 'Europe/Oslo')", "2026-03-29 23:30:00"],
    ["date_add('2026-10-25T00:30Z', zero, 'day', 'Europe/Oslo')", "2026-10-25 00:30:00+00"],
    ["date_add(j.at, f, 'millisecond')", "2026-03-01 23:30:00.0025+00"],
    ["date_add(day, none, 'day')", null],
    ["date_add(day, d, 'day')", rejected(expect.stringContaining("not whole days"))],
    ...["year", "week", "hour"].map((unit) => [
      `date_add(at, small + small, '${unit}')`,
      rejected(expect.stringContaining("out of range")),
    ]),
    ["date_diff(date '2026-02-28', date '2026-01-31', 'month')", "0"],
    ["date_diff(day, '2027-02-28', 'quarter')", "-3"],
    ["date_diff('2026-03-29T22:30Z', at, 'week', 'Europe/Oslo') - date_diff('2026-03-29T22:30Z', at, 'week')", "1"],
    ["date_diff(at, day, 'minute', 'Europe/Oslo')", "1470"],
    ["date_diff(wall, '2026-03-01 23:29:58.5', 'millisecond')", "1500"],
  ],
  try: [
    ["coalesce(try(int(s)), try(int(j.s)))", "7"],
    ["try(concat('x', int(s)))", null],
    ["try(concat(n, try(concat('x', int(s))), int(j.s)))", "77"],
    ["try(int(s)) + n / zero", rejected(expect.stringContaining("division by zero"))],
    ["try(int(round(d * 1e19)))", null],
  ],
  "time formats": [
    ["parse_date('1/7/26', '%d/%m/%y')", "2026-07-01"],
    ["parse_date('69', '%y')", "1969-01-01"],
    ["parse_date('2024366', '%Y%j')", "2024-12-31"],
    ["parse_date('Sunday, MARCH  1 2026', '%A, %B %e %Y')", "2026-03-01"],
    ["parse_date('2026-03-01 23:30-0800', '%F %R%z')", "2026-03-01"],
    ["parse_timestamp('2026-03-01 12:00:01.25 am', '%F %I:%M:%S%.f %p', 'UTC')", "2026-03-01 00:00:01.25+00"],
    ["parse_timestamp('2026-03-01T10:00Z', '%FT%R%z', 'Asia/Tokyo')", "2026-03-01 10:00:00+00"],
    ...[
      "'2026366', '%Y%j'",
      "'202631', '%Y%m%d'",
      "'Mon 2026-03-01', '%a %F'",
      "'2026-03-01 ', '%F'",
      "'2026x03', '%Y.%m'",
    ].map((args) => [`parse_date(${args})`, rejected(expect.stringContaining("not a date of that format"))]),
  ],
};

// Worked out from the documented bytes, without Postgres.
function documentedUuid(...parts) {
  const bytes = createHash("sha256")
    .update(parts.map((part) => `${Buffer.byteLength(part)}:${part}`).join(""))
    .digest();
  bytes[6] = (bytes[6] & 0x0f) | 0x80;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return bytes.toString("hex", 0, 16).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

RESULTS.uuid_of = [
  ...["n", "7.00", "float(7)", "'7'", "j.n", "j.d", "j.s"].map((x) => [`uuid_of('k', ${x})`, documentedUuid("k", "7")]),
  ["uuid_of('k', j.oid)", documentedUuid("k", OID)],
  ["uuid_of('k', s, '', j.yes)", documentedUuid("k", "Äb", "", "true")],
  ...["at", "j.at"].map((x) => [`uuid_of('k', ${x})`, documentedUuid("k", "2026-03-01T23:30:00.000000Z")]),
  ["uuid_of('k', 'a', 'bc') == uuid_of('k', 'ab', 'c')", "f"],
  ["uuid_of('k', 1, nothing)", null],
];

describe.skipIf(!postgresUrl)("on Postgres", () => {
  let database;
  let evaluate;
  beforeAll(async () => {
    // A locale in which `a` sorts before `B`.
    database = await createDatabase("TEMPLATE template0 ENCODING UTF8 LOCALE 'C' LOCALE_PROVIDER icu ICU_LOCALE 'en'");
    evaluate = createEvaluator(database.client);
  });
  afterAll(() => database.drop());

  describe.each(Object.entries(RESULTS))("%s", (_topic, cases) => {
    test.each(cases)("%s", async (text, expected) => {
      const { value, diagnostics } = compile(text, FIELDS);
      expect(diagnostics).toEqual([]);
      expect(await evaluate(value, FIELDS, [ROW])).toEqual([expected]);
    });
  });

  test("a `try` lets a value go only where evaluation reaches it, and not through a part that is unchecked", async () => {
    const { value } = check("coalesce(try(int(a)), try(1 + try(int(b)) / 0), try(1))", { a: "utf8", b: "utf8" });
    const rows = [{ a: "1", b: "x" }, { a: "x", b: "x" }, { b: "2" }, {}];
    const letGo = {};
    for (const { text, when } of valuesLetGo(value)) {
      const condition = { type: { kind: "bool" }, checks: [], sql: `(${oneLine(when.code)}) IS TRUE` };
      letGo[text] = (await evaluate(condition, { a: "utf8", b: "utf8" }, rows)).join("");
    }
    expect(letGo).toEqual({ "try(int(a))": "ftff", "try(int(b))": "ftff", "try(1 + try(int(b)) / 0)": "fftf" });
    expect(valuesLetGo(unchecked(value))).toEqual([]);
  });
});

test.each([
  ["n < null", "F0111", "null", "`x == null`"],
  ["s == 1", "F0111", "s == 1", "cannot compare utf8 with int64"],
  ["at < wall", "F0111", "at < wall", "cannot compare timestamp(UTC) with timestamp"],
  ["at < '2026-02-30'", "F0111", "'2026-02-30'", "ISO 8601"],
  ["span < span", "F0111", "span", "cannot order native(interval)"],
  ["1 + lower(n) * 2", "F0111", "n", "`lower` needs text, but `n` is an int64"],
  ["case when n then 1 end", "F0111", "n", "needs a bool"],
  ["coalesce(n, 'x')", "F0111", "'x'", "cannot mix int64 and utf8"],
  ["round(d, 1, 2)", "F0111", "round(d, 1, 2)", "round(x[, digits])"],
  ["left(s, 1.5)", "F0111", "1.5", "whole number"],
  ["missing(n + 1)", "F0111", "n + 1", "takes a field"],
  ["n::intt64", "F0111", "n::intt64", "did you mean `int64`"],
  ["lowr(s)", "F0110", "lowr(s)", "did you mean `lower`"],
  ["constructor(s)", "F0110", "constructor(s)", "unknown function"],
  ["sum(n)", "F0111", "n", "`sum(items[*].qty)`"],
  ["min(n, 2)", "F0111", "min(n, 2)", "`least(a, b)`"],
  ["sum(lines)", "F0111", "lines", "`sum(lines[*].qty)`"],
  ["max(lines[*].bins)", "F0111", "lines[*].bins", "`max(lines[*].bins[*])`"],
  ["any(tags)", "F0111", "tags", "needs bools"],
  ["object('a', 1, 'a', 2)", "F0111", "'a'", "twice"],
  ["object('a', 1, 'b')", "F0111", "'b'", "no value"],
  ["object(n, 1)", "F0111", "n", "needs text"],
  ["date_add(day, 1.5, 'day')", "F0111", "1.5", "whole days"],
  ["date_add(day, 1, 'moth')", "F0110", "'moth'", "did you mean `month`"],
  ["date_diff(at, wall, 'day')", "F0111", "date_diff(at, wall, 'day')", "cannot mix"],
  ["id_of('user', n)", "F0111", "id_of('user', n)", "cannot be used here"],
  ["now()", "F0110", "now()", "no clock"],
  ["lines[0].skew", "F0110", "lines[0].skew", "expected one of `sku`"],
  ["lines.sku", "F0110", "lines.sku", "[*].sku"],
  ["regexp_like(s, s)", "F0111", "s", "single quotes"],
  ["regexp_like(s, '(a')", "F0110", "'(a'", "unterminated group"],
  ["regexp_like(s, '\\p{L}')", "F0110", "'\\p{L}'", "not supported"],
  ["parse_timestamp(s, '%F')", "F0111", "parse_timestamp(s, '%F')", "needs the zone"],
  ["parse_date(s, '%Y-%M-%d')", "F0110", "'%Y-%M-%d'", "`%m` is the month"],
  ["date(at, '+02:00')", "F0110", "'+02:00'", "not a time zone"],
  ["date_trunc('moth', at)", "F0110", "'moth'", "did you mean `month`"],
])("%s is refused", (text, code, pointsAt, says) => {
  const { value, diagnostics } = compile(text, FIELDS);
  expect(value).toBeUndefined();
  expect(diagnostics.map((found) => [found.code, text.slice(found.span.start, found.span.end)])).toEqual([
    [code, pointsAt],
  ]);
  expect(`${diagnostics[0].message} ${diagnostics[0].help}`).toContain(says);
});

test.each([
  ["small + 1", "small::bigint + 1"],
  ["n / 2", "n / 2"],
  ["try(int(s) / 2)", "pg_temp.text_to_int(s) / 2"],
  ["count(tags)", "(SELECT count(_element) FROM unnest(tags) AS _element)"],
  ["d * (n % 3)", "d * (n % 3)"],
  ["nullif(d, 0)", "nullif(d, 0)"],
  ["s in ('a', 'b') and not (n > 1 or f > 1)", "s IN ('a', 'b') AND NOT (n > 1 OR f > 1)"],
  ["trim(lower(s))", "btrim(pg_temp.lower(s))"],
])("%s needs no check, and reads as %s", (text, sql) => {
  const { value } = compile(text, FIELDS);
  expect([value.sql.replaceAll("given.", ""), value.checks]).toEqual([sql, []]);
});

test.each([
  "nullif(@, 1.5)",
  "cardinality(as_array(@))",
  "(@) in (1, j)",
  "coalesce(@, n)",
  "int(@)",
  "try(concat(int(@)))",
])("nesting %s does not double the SQL", (form) => {
  const nested = Array.from({ length: 20 }).reduce((inner) => form.replace("@", inner), "j.n");
  expect(compile(nested, FIELDS).value.sql.length).toBeLessThan(10_000);
});
