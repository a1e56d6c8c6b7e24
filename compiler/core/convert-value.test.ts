import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { asText, check, compile, createEvaluator, parse } from "../../test/support/expressions.js";
import { createDatabase, postgresUrl } from "../../test/support/postgres.js";
import { checkDefault } from "./check/index.js";
import { convertValue } from "./coercions/index.js";
import { parseType } from "./types/parse-type.js";

const NO = "rejected";
const UUID = "00112233-4455-6677-8899-aabbccddeeff";
const BYTES = "\\x00112233445566778899aabbccddeeff";
const tagged = (subType) => `{"$binary": {"base64": "ABEiM0RVZneImaq7zN3u/w==", "subType": "${subType}"}}`;

// Each row has the two types, and what becomes of some values.
const SAFE = [
  ["int32", "int64", { "-2147483648": "-2147483648" }],
  ["uint8", "int16", { 255: "255" }],
  ["uint32", "uint64", { 4294967295: "4294967295" }],
  ["int32", "decimal(12,2)", { 2147483647: "2147483647.00" }],
  ["int64", "decimal", { "9007199254740993": "9007199254740993" }],
  ["int32", "float64", { 2147483647: "2147483647" }],
  ["int16", "float32", { 32767: "32767" }],
  ["decimal(10,2)", "decimal(12,4)", { "1.05": "1.0500" }],
  ["decimal(10,2)", "decimal", { "1.10": "1.10" }],
  ["float32", "float64", { 0.5: "0.5", NaN: "NaN" }],
  ["date", "timestamp", { "2026-03-01": "2026-03-01 00:00:00" }],
  ["date", "timestamp(Europe/Oslo)", { "2026-03-01": "2026-02-28 23:00:00+00" }],
  ["timestamp(UTC)", "timestamp(Asia/Tokyo)", { "2026-03-01 10:00Z": "2026-03-01 10:00:00+00" }],
  ["uuid", "binary", { [UUID]: BYTES }],
  ["bool", "utf8", { t: "true" }],
  ["float64", "utf8", { "0.30000000000000004": "0.30000000000000004" }],
  ["timestamp(UTC)", "utf8", { "2026-03-01 11:00+01": "2026-03-01T10:00:00.000000Z", infinity: "infinity" }],
  ["timestamp", "utf8", { "0001-01-01 BC": "0001-01-01T00:00:00.000000 BC" }],
  ["json", "utf8", { '"a"': "a", '{"$oid": "0f"}': "0f", "[1]": "[1]", "3.0": "3", null: null, [tagged("04")]: UUID }],
  ["native(interval)", "utf8", { "8 hours": "08:00:00" }],
  ["utf8", "native(inet)", { "10.0.0.1": "10.0.0.1" }],
  ["utf8", "native(varchar(2))", { "a ": "a ", abc: NO, "ab ": NO }],
  ["int64", "json", { "9007199254740993": "9007199254740993" }],
  ["float64", "json", { 1.5: "1.5", NaN: '{"$numberDouble": "NaN"}', "-0": '{"$numberDouble": "-0.0"}' }],
  ["decimal", "json", { "1.10": "1.10", "-Infinity": '{"$numberDecimal": "-Infinity"}' }],
  ["binary", "json", { [BYTES]: tagged("00") }],
  [
    "timestamp(UTC)",
    "json",
    {
      "2026-03-01 10:00Z": '{"$date": "2026-03-01T10:00:00Z"}',
      "2026-03-01 10:00:00.25Z": '{"$date": "2026-03-01T10:00:00.250Z"}',
      "1969-12-31 23:59:59Z": '{"$date": {"$numberLong": "-1000"}}',
    },
  ],
  ["list(int32)", "list(int64)", { "{{1,2},{3,NULL}}": "{{1,2},{3,NULL}}" }],
  [
    "list(float64)",
    "json",
    { "{1,NULL,NaN}": '[1, null, {"$numberDouble": "NaN"}]', "{}": "[]", "{{1},{2}}": "[[1], [2]]" },
  ],
];

const LOSSY = [
  ["int64", "int8", { 127: "127", 128: NO, "-129": NO }],
  ["int32", "uint32", { 0: "0", "-1": NO }],
  ["uint64", "int64", { "9223372036854775807": "9223372036854775807", "9223372036854775808": NO }],
  ["int64", "decimal(4,2)", { 99: "99.00", 100: NO }],
  ["decimal(6,2)", "decimal(4,2)", { "-99.99": "-99.99", 100: NO }],
  ["int64", "float64", { "9007199254740993": "9.007199254740992e+15" }],
  ["int32", "float32", { 16777217: "1.6777216e+07" }],
  ["decimal", "float64", { 0.1: "0.1", "1e-400": "0", "1e400": NO, NaN: "NaN" }],
  ["float64", "float32", { "0.123456789": "0.12345679", "1e39": NO, "1e-50": "0", Infinity: "Infinity" }],
  ["float64", "int32", { 2.9: "2", "-2.9": "-2", "3e9": NO, NaN: NO }],
  [
    "float64",
    "int64",
    { "1152921504606846976": "1152921504606846976", "-9223372036854775808": "-9223372036854775808" },
  ],
  ["decimal", "int64", { "-1.5": "-1", "1e19": NO, NaN: NO }],
  ["decimal", "decimal(12,2)", { 1.005: "1.01", "-1.005": "-1.01", "9999999999.995": NO, "1e6144": NO }],
  ["float64", "decimal(4,2)", { 2.675: "2.68", Infinity: NO }],
  ["float64", "decimal", { "0.30000000000000004": "0.30000000000000004" }],
  ["timestamp(Europe/Oslo)", "timestamp", { "2026-07-01 10:00Z": "2026-07-01 12:00:00" }],
  ["timestamp", "timestamp(Europe/Oslo)", { "2026-07-01 12:00": "2026-07-01 10:00:00+00" }],
  ["timestamp(Europe/Oslo)", "date", { "2026-03-01 23:30Z": "2026-03-02" }],
  ["timestamp", "date", { "2026-03-01 23:30": "2026-03-01" }],
  ["utf8", "int16", { "+007": "7", "3.0": NO, " 3": NO, "0x1F": NO, "1_0": NO, "3\n": NO, "٣": NO, 40000: NO }],
  ["utf8", "int64", { "-9223372036854775808": "-9223372036854775808", "9223372036854775808": NO, "": NO }],
  ["utf8", "float64", { "-1e3": "-1000", NaN: NO, Infinity: NO, "1e999": NO }],
  ["utf8", "decimal(4,2)", { 1.5: "1.50", "1,5": NO, 100: NO }],
  ["utf8", "bool", { true: "t", false: "f", yes: NO, t: NO }],
  ["utf8", "uuid", { [UUID.toUpperCase()]: UUID, [`{${UUID}}`]: NO }],
  ["utf8", "date", { "2000-02-29": "2000-02-29", "1900-02-29": NO, "2026-04-31": NO, "0000-01-01": NO, today: NO }],
  [
    "utf8",
    "timestamp(Europe/Oslo)",
    {
      "2026-07-01T12:00:00": "2026-07-01 10:00:00+00",
      "2026-07-01 12:00:00.5-0330": "2026-07-01 15:30:00.5+00",
      "2026-07-01T12:00:00.0000001Z": NO,
      "2026-07-01T24:00:00Z": NO,
      now: NO,
    },
  ],
  ["utf8", "timestamp", { "2026-07-01": "2026-07-01 00:00:00", "2026-07-01T12:00+02:00": "2026-07-01 10:00:00" }],
  ["utf8", "json", { '{"a":1}': '{"a": 1}', "{": NO, '"\\u0000"': NO }],
  ["json", "int32", { "3.0": "3", '"7"': "7", '{"$numberDecimal": "12.00"}': "12", 3.5: NO, true: NO, null: null }],
  ["json", "decimal(4,2)", { "1.50": "1.50", 1.005: NO, "[1]": NO }],
  ["json", "float64", { 0.1: "0.1", '{"$numberDouble": "-0.0"}': "-0", "5e-324": "5e-324", "9007199254740993": NO }],
  ["json", "float32", { 0.1: "0.1", "0.123456789": NO }],
  ["json", "bool", { true: "t", '"false"': "f", 1: NO }],
  ["json", "uuid", { [tagged("04")]: UUID, [`"${UUID}"`]: UUID, [tagged("03")]: NO }],
  ["json", "binary", { [tagged("03")]: BYTES, '"a"': NO }],
  ["json", "date", { '"2026-03-01"': "2026-03-01", '{"$date": "2026-03-01T23:00:00Z"}': "2026-03-01", 5: NO }],
  [
    "json",
    "timestamp(UTC)",
    {
      '{"$date": {"$numberLong": "253402300800001"}}': "10000-01-01 00:00:00.001+00",
      '{"$date": {"$numberLong": "-62167219200000"}}': "0001-01-01 00:00:00+00 BC",
      '{"$date": {"$numberLong": "9223372036854775807"}}': NO,
    },
  ],
  ["json", "list(int32)", { '[1, null, "2"]': "{1,NULL,2}", "[]": "{}", "[1.5]": NO, 1: NO }],
  ["json", "list(list(int8))", { '[["1"], null]': "[[1], null]", "[[300]]": NO }],
  ["list(utf8)", "list(int8)", { "{2,NULL,1}": "{2,NULL,1}", "{1,x}": NO, "{{1},{2}}": NO }],
  ["binary", "utf8", { "\\xc3a9": "é", "\\x61c328": NO, "\\x00": NO }],
  ["binary", "uuid", { [BYTES]: UUID, "\\x00": NO }],
];

const EXACT = [
  ["int64", "int8", { 127: "127", 128: NO }],
  ["int64", "float64", { "1152921504606846976": "1.152921504606847e+18", "9007199254740993": NO }],
  ["int32", "float32", { 16777216: "1.6777216e+07", 16777217: NO }],
  ["decimal", "float64", { 0.1: "0.1", "1e-400": NO, "0.10000000000000000001": NO, NaN: "NaN" }],
  ["float64", "float32", { 0.5: "0.5", "0.123456789": NO, "1e-50": NO }],
  ["float64", "int32", { 2: "2", 2.9: NO, "3e9": NO, NaN: NO }],
  ["decimal", "int64", { "3.00": "3", "-1.5": NO }],
  ["decimal", "decimal(12,2)", { "1.500": "1.50", 1.005: NO, "1e11": NO }],
  ["float64", "decimal(4,2)", { 2.67: "2.67", 2.675: NO }],
  ["timestamp(Europe/Oslo)", "date", { "2026-03-01 23:00Z": "2026-03-02", "2026-03-01 00:00Z": NO }],
  ["timestamp", "date", { "2026-03-01": "2026-03-01", "2026-03-01 00:00:00.001": NO }],
  ["timestamp", "timestamp(Europe/Oslo)", { "2026-07-01 12:00": "2026-07-01 10:00:00+00", "2026-03-29 02:30": NO }],
  ["timestamp(Europe/Oslo)", "timestamp", { "2026-10-25 01:30Z": "2026-10-25 02:30:00", "2026-10-25 00:30Z": NO }],
  ["utf8", "decimal(4,2)", { 1.5: "1.50", 0.5: "0.50", 1.005: NO, "01.5": NO, x: NO }],
  ["utf8", "int32", { 0: "0", "-70": "-70", "01230": NO, "+49": NO }],
  ["utf8", "float64", { 0.1: "0.1", "9007199254740993": NO }],
  ["utf8", "timestamp(Europe/Oslo)", { "2026-03-29 02:30Z": "2026-03-29 02:30:00+00", "2026-03-29 02:30": NO, x: NO }],
  ["utf8", "json", { '{"a":"\\""}': '{"a": "\\""}', '{"a":1,"a":2}': NO }],
  ["utf8", "native(time(0))", { "10:00:01": "10:00:01", "10:00:01.5": NO }],
  [
    "json",
    "date",
    { '"2026-03-01"': "2026-03-01", '{"$date": 0}': "1970-01-01", '{"$date": "2026-03-01T23:00:00Z"}': NO, null: null },
  ],
  ["json", "timestamp(Europe/Oslo)", { '{"$date": 0}': "1970-01-01 00:00:00+00", '"2026-03-29 02:30"': NO }],
  ["list(float64)", "list(int32)", { "{1,NULL}": "{1,NULL}", "{1,1.5}": NO }],
];

const messages = (from, to, allowLossy) => compile("x", { x: from }, to, allowLossy).diagnostics.map((d) => d.message);

test.each(SAFE)("%s to %s needs no opt-in", (from, to) => expect(messages(from, to, false)).toEqual([]));

test.each(LOSSY)("%s to %s needs allow_lossy", (from, to) => {
  expect(messages(from, to, false)).toEqual([expect.stringContaining("is lossy")]);
});

test.each([
  ["bool", "timestamp"],
  ["bool", "int64"],
  ["int64", "bool"],
  ["int64", "date"],
  ["utf8", "binary"],
  ["utf8", "list(utf8)"],
  ["list(int64)", "int64"],
  ["list(bool)", "list(date)"],
  ["native(inet)", "int64"],
])("%s to %s is impossible", (from, to) => {
  expect(messages(from, to, true)).toEqual([`${from} cannot be converted to ${to}`]);
});

test.each([
  ["-5", "int8", "-5"],
  ["1.50", "decimal(3,1)", "1.50"],
  ["'it''s'", "utf8", "'it''s'"],
  ["'2026-03-01T12:00+02:00'", "timestamp(UTC)", "'2026-03-01 10:00:00+00'::timestamptz"],
  ["'[]'", "list(utf8)", "'{}'::text[]"],
  ["'{}'", "json", "'{}'::jsonb"],
  ["300", "int8", undefined],
  ["1.55", "decimal(3,1)", undefined],
  ["'2026-03-01T12:00'", "date", undefined],
  ["'x'", "int64", undefined],
  ["1 + 1", "int64", undefined],
])("the default %s of %s is %s", (text, type, sql) => {
  const { value } = checkDefault(parse(text).expr, parseType(type));
  expect(value && asText(value).sql).toBe(sql);
});

describe.skipIf(!postgresUrl)("on Postgres", () => {
  let database;
  let evaluate;
  beforeAll(async () => {
    database = await createDatabase();
    evaluate = createEvaluator(database.client);
  });
  afterAll(() => database.drop());

  test.each([...SAFE, ...LOSSY])("%s to %s", (from, to, expected) => converts(from, to, expected, true));
  test.each(EXACT)("%s to %s, exactly", (from, to, expected) => converts(from, to, expected, "exactly"));

  async function converts(from, to, expected, allowLossy) {
    const inputs = Object.keys(expected);
    const [ofNull, ...results] = await evaluate(compile("x", { x: from }, to, allowLossy).value, { x: from }, [
      {},
      ...inputs.map((x) => ({ x })),
    ]);
    expect(ofNull).toBeNull();
    expect(Object.fromEntries(results.map((result, at) => [inputs[at], result?.rejected ? NO : result]))).toEqual(
      expected,
    );
  }

  test("bytes from a document have no known order, and make no UUID", async () => {
    const bytes = { ...check("x", { x: "binary" }).value, fromBson: true };
    const value = asText(convertValue(bytes, parseType("uuid"), "x"));
    expect(await evaluate(value, { x: "binary" }, [{ x: BYTES }])).toEqual([{ rejected: `x: not a uuid: ${BYTES}` }]);
  });
});
