import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { compile, createEvaluator } from "../../test/support/expressions.js";
import { createDatabase, postgresUrl } from "../../test/support/postgres.js";
import { literal } from "../sql/sql.js";
import { checkPattern } from "./functions/check-pattern.js";
import { arity, FUNCTIONS } from "./functions/function-table.js";

const seed = Number(process.env.FERRYC_TEST_SEED ?? 1);
const numRuns = Number(process.env.FERRYC_TEST_RUNS ?? 400);

const DIRTY = {
  i: ["int64", "0", "1", "-1", "7", "9223372036854775807", "-9223372036854775808", "2147483648"],
  small: ["int32", "0", "-1", "3", "2147483647", "-2147483648"],
  huge: ["uint64", "0", "18446744073709551615"],
  f: ["float64", "0", "-0", "2.5", "NaN", "Infinity", "-Infinity", "5e-324", "1.7976931348623157e308", "-1e19"],
  single: ["float32", "0.1", "NaN", "3.4e38", "1e-45"],
  d: ["decimal", "0", "1.005", "-3.0", "NaN", "Infinity", "1e400", "1e-400", "9223372036854775808"],
  s: [
    "utf8",
    "",
    " 3",
    "-7",
    "1e999",
    "0x1F",
    "NaN",
    "2026-02-30",
    "2026-03-01T10:00:00Z",
    "a,b\\",
    "ß語%",
    "{",
    "true",
  ],
  b: ["bool", "t", "f"],
  t: ["timestamp(UTC)", "2026-03-29 01:30:00+00", "infinity", "0001-01-01 BC", "287168-01-01"],
  wall: ["timestamp", "2026-03-29 02:30:00", "-infinity"],
  day: ["date", "2024-02-29", "infinity", "0044-03-15 BC"],
  id: ["uuid", "00000000-0000-0000-0000-000000000000"],
  bytes: ["binary", "\\x", "\\x00ff", "\\x41414141414141414141414141414141"],
  tags: ["list(utf8)", "{}", '{1,NULL,"x y"}', "{{a,b},{c,d}}", "[0:1]={5,6}"],
  sizes: ["list(float64)", "{NaN,1.5,NULL}", "{}", "{1e308,1e308}", "{Infinity,-Infinity}", "{5e-324,0,0}"],
  counts: ["list(int64)", "{9223372036854775807,1}", "{NULL}", "{{1,1},{2,3}}"],
  flags: ["list(bool)", "{t,NULL,f}", "{}"],
  j: [
    "json",
    "null",
    "3",
    "3.5",
    '"7"',
    '""',
    "true",
    "[]",
    "[1e400, null, 2.5]",
    "[true, null]",
    '[1, "a", null, [2]]',
    '{"a": [{"b": [1]}, 2]}',
    "1e400",
    '{"$oid": "60000000aaaaaaaaaaaaaaaa"}',
    '{"$numberDouble": "NaN"}',
    '{"$numberDecimal": "1E+6144"}',
    '{"$date": "2026-03-01T10:00:00Z"}',
    '{"$date": {"$numberLong": "9223372036854775807"}}',
    '{"$date": 1}',
    '{"$binary": {"base64": "AA==", "subType": "04"}}',
    '{"$binary": {"base64": "===="}}',
    '{"$numberDecimal": []}',
  ],
};
const FIELDS = Object.fromEntries(Object.entries(DIRTY).map(([name, [type]]) => [name, type]));
const row = fc.record(
  Object.fromEntries(Object.entries(DIRTY).map(([name, [, ...values]]) => [name, fc.constantFrom(null, ...values)])),
);
const ROWS = fc.sample(row, { seed, numRuns: 60 });

const PATHS = "j j s j.a j[0] j.a[*].b j.a[*].b[*] tags[1]";
const CONSTANTS =
  "null true 0 -1 2 1.5 1e400 9223372036854775807 -9223372036854775808 '' 'x' '7' '2026-03-01' '2026-02-30'";
const LEAVES = [...Object.keys(DIRTY), ...PATHS.split(" "), ...CONSTANTS.split(" ")];
const TYPES = [
  ...new Set(Object.values(FIELDS)),
  "int8",
  "decimal(4,2)",
  "list(int32)",
  "list(json)",
  "list(list(utf8))",
];
const OPERATORS = "+ - * / % || == != < >= and or like ilike".split(" ");
const QUOTED = {
  unit: ["'day'", "'s'", "'ms'", "'epoch'", "'dow'", "'year'", "'hour'"],
  sample: ["'1.234,5'", "'1,234.5'"],
  form: ["'local'", "'offset'"],
  tag: ["'user'"],
  pattern: ["'(\\w)+'"],
  format: ["'%F'", "'%y%j %z'"],
};

// Each operand comes from expressions that have already compiled, so that deep ones are well typed.
function expressionOver(pool) {
  const operand = fc.oneof(fc.constantFrom(...LEAVES), fc.constantFrom(...pool)).map((text) => `(${text})`);
  const call = fc.constantFrom(...FUNCTIONS).chain(([name, spec]) => {
    const args = Object.entries(spec.parameters).map(([parameter, kind]) =>
      kind === "zone"
        ? fc.constant("'Europe/Oslo'")
        : kind === "literal"
          ? fc.constantFrom(...QUOTED[parameter])
          : operand,
    );
    const count = fc.integer({ min: arity(spec)[0], max: args.length });
    return fc.tuple(fc.tuple(...args), count).map(([all, length]) => `${name}(${all.slice(0, length).join(", ")})`);
  });
  const form = fc
    .tuple(operand, operand, operand, fc.constantFrom(...OPERATORS), fc.constantFrom(...TYPES))
    .chain(([a, b, c, operator, type]) =>
      fc.constantFrom(
        `${a} ${operator} ${b}`,
        `${b} ${operator} ${c}`,
        `${a}::${type}`,
        `${b}::${type}`,
        `-${a}`,
        `not ${a}`,
        `${a} in (${b}, ${c})`,
        `${a} between ${b} and ${c}`,
        `${a} is distinct from ${b}`,
        `${a} is null`,
        `object('k', ${a}, ${b}, ${c})`,
        `case when ${a} then ${b} else ${c} end`,
        `case ${a} when ${b} then ${c} end`,
      ),
    );
  return fc.oneof(call, form);
}

describe.skipIf(!postgresUrl)("on Postgres", () => {
  let database;
  beforeAll(async () => {
    database = await createDatabase();
    await database.client.query("SET jit = off");
  });
  afterAll(() => database.drop());

  test("a well-typed expression over dirty values gives a value of its type or a rejection, which `try` makes null", async () => {
    const evaluate = createEvaluator(database.client);
    const pool = [...LEAVES];
    const failures = [];
    for (let round = 0; round < 4; round += 1) {
      for (const text of fc.sample(expressionOver([...pool]), { seed: seed + round, numRuns })) {
        const { value } = compile(text, FIELDS);
        if (!value) continue;
        try {
          const results = await evaluate(value, FIELDS, ROWS);
          pool.push(text);
          if (!results.some((result) => result?.rejected)) continue;
          const tried = await evaluate(compile(`try(${text})`, FIELDS).value, FIELDS, ROWS);
          expect(tried).toEqual(results.map((result) => (result?.rejected ? null : result)));
        } catch (failure) {
          failures.push(`${text}: ${failure.message}`);
        }
      }
    }
    expect(failures).toEqual([]);
    expect(pool.length).toBeGreaterThan(numRuns);
  });

  test("functions of lists and times, and exact conversions, take every field, at the ends of its range too", async () => {
    const evaluate = createEvaluator(database.client);
    const ends = [
      { t: "294276-12-31 23:59Z", wall: "294276-12-31 23:59", day: "5874897-12-31" },
      { t: "4714-11-24 00:00Z BC", wall: "4714-11-24 BC", day: "4714-11-24 BC" },
    ];
    const rows = [...ROWS, ...ends.flatMap((end) => ROWS.slice(0, 10).map((one) => ({ ...one, ...end })))];
    const names = Object.keys(DIRTY);
    const ofLists = "count sum avg min max any all array_distinct".split(" ");
    const ofTimes = ["t", "wall", "day"].flatMap((time) =>
      ["'year'", "'week'", "'hour'"].flatMap((unit) => [
        ...["i", "small", "f", "d"].map((n) => `date_add(${time}, ${n}, ${unit}, 'Europe/Oslo')`),
        ...["t", "day"].map((other) => `date_diff(${time}, ${other}, ${unit}, 'Europe/Oslo')`),
      ]),
    );
    const texts = [...ofLists.flatMap((fn) => names.map((name) => `${fn}(${name})`)), ...ofTimes];
    const compiled = [
      ...texts.map((text) => [compile(text, FIELDS), rows]),
      ...names.flatMap((name) => TYPES.map((type) => [compile(name, FIELDS, type, "exactly"), ROWS.slice(0, 25)])),
    ].filter(([{ value }]) => value);
    for (const [{ value }, given] of compiled) await evaluate(value, FIELDS, given);
    expect(compiled.length).toBeGreaterThan(200);
  });

  test("a pattern that compiles is one that Postgres takes", async () => {
    const piece = fc.constantFrom(
      ..."a z 1 - ^ $ . * + ? | ( ) (?: (?= (?<! (?i) [ ] [^ { } {2} {3,1} {1, , [:alpha:] \\ \\b \\d \\1 \\x41 \\W é".split(
        " ",
      ),
    );
    const patterns = fc.sample(fc.array(piece, { maxLength: 7, size: "max" }), { seed, numRuns: numRuns * 5 });
    const taken = patterns.map((pieces) => checkPattern(pieces.join(""))).filter((checked) => !checked.problem);
    const failures = [];
    for (const { pattern } of taken) {
      await database.client
        .query(`SELECT 'a' ~ ${literal(pattern)}`)
        .catch(({ message }) => failures.push(`${pattern}: ${message}`));
    }
    expect(failures).toEqual([]);
    expect(taken.length).toBeGreaterThan(numRuns / 2);
  });
});
