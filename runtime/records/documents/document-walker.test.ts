import { BSON } from "bson";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseType } from "../../../compiler/core/types/parse-type.js";
import { postgresType } from "../../../compiler/core/types/postgres-type.js";
import { anyDocument, anyValue, serialize, values } from "../../../test/support/documents.js";
import { createDatabase, postgresUrl } from "../../../test/support/postgres.js";
import { copyIn } from "../../postgres/copy-in.js";
import { DOCUMENT, DocumentError } from "../bson/bson.js";
import { checkDocument } from "../bson/check-document.js";
import { parseExtendedJson } from "../json/parse-extended-json.js";
import { RowWriter } from "../row-writer.js";
import { DocumentWalker } from "./document-walker.js";
import { inferSchema } from "./infer-schema.js";
import { storeRecord } from "./stored-record.js";

const each = { each: true };
const column = (name, type, path = [name], more = {}) => ({
  name,
  path,
  typedSteps: path.length,
  read: "value",
  type: typeof type === "string" ? parseType(type) : type,
  ...more,
});
const table = (name, columns, arrays = [], more = {}) => ({ table: name, columns, arrays, ...more });
const array = (path, staging) => ({ name: path.join("."), path, typedSteps: path.length, staging });
const sample = (arbitrary, numRuns = 400) => fc.sample(arbitrary, { seed: 7, numRuns });

function encode(staging, documents) {
  const walker = new DocumentWalker(staging, ["_id"]);
  const out = RowWriter.for({ shape: "documents", staging });
  return out.encode(() => {
    for (const [index, document] of documents.entries()) {
      const bytes = typeof document === "string" ? parseExtendedJson(Buffer.from(document)) : document;
      walker.writeRow(out, index, bytes, DOCUMENT, 0);
    }
  });
}

describe.skipIf(!postgresUrl)("staged in Postgres", () => {
  let database;
  beforeAll(async () => {
    database = await createDatabase();
  });
  afterAll(() => database.drop());

  async function create({ table: name, columns, arrays }, depth) {
    const indexes = Array.from({ length: depth }, (_, level) => `_index${level} integer`);
    const typed = columns.map((entry) => `"${entry.name}" ${postgresType(entry.type)}`);
    const all = ["_record integer", ...indexes, "_unfit jsonb", ...typed];
    await database.client.query(`DROP TABLE IF EXISTS ${name}; CREATE TEMP TABLE ${name} (${all.join()})`);
    for (const { staging } of arrays) await create(staging, depth + 1);
  }

  async function stage(staging, documents) {
    await create(staging, 0);
    for (const { table: name, data } of encode(staging, documents)) {
      await copyIn(database.client, `COPY ${name} FROM STDIN (FORMAT binary)`, data);
    }
  }

  test("NULs are dropped from the columns that ask for it, at any depth, and nothing else is let through", async () => {
    const clean = (name, type) => column(name, type, [name], { withoutNul: true });
    const columns = [clean("s", "utf8"), clean("l", "list(utf8)"), clean("j", "json"), column("raw", "utf8", ["s"])];
    const split = BSON.serialize({ s: "x\0y" });
    split.set([0xc3, 0, 0xa9], split.indexOf("x"));
    await stage(table("t", columns), [
      String.raw`{"s":"\u0000é\u0000\u0000b\u0000","l":["a",null,"\u0000"],"j":{"a":[1,"x\u0000"],"b":true}}`,
      String.raw`{"l":["\u0000",1],"j":{"a\u0000":"\u0000"}}`,
      Buffer.from(split),
    ]);
    const unfit = "(SELECT string_agg(key, ' ' ORDER BY key) FROM jsonb_each(_unfit))";
    expect(await database.rows(`SELECT concat_ws(' | ', s, l, j, ${unfit}) FROM t ORDER BY _record`)).toEqual([
      'éb | {a,NULL,""} | {"a": [1, "x"], "b": true} | raw',
      "j l",
      "raw s",
    ]);
  });

  /** Each value, in Extended JSON, as Postgres prints it once staged as `type`; or why it does not fit. */
  async function staged(type, ...texts) {
    await stage(
      table("t", [column("v", type)]),
      texts.map((text) => `{"v":${text}}`),
    );
    return database.rows("SELECT coalesce('! ' || (_unfit ->> 'v'), v::text) FROM t ORDER BY _record");
  }

  const hex = (binary) => `\\x${binary.toString("hex")}`;
  const double = ({ value }) => (Object.is(value, -0) ? "-0" : String(value));
  const instant = (date) => {
    const year = date.getUTCFullYear();
    const rest = date.toISOString().replace(/^[+-]?\d+/, "");
    return `${String(year > 0 ? year : 1 - year).padStart(4, "0")}${rest}${year > 0 ? "" : " BC"}`;
  };

  test.each([
    ["bool", "bool", String],
    ["string", "utf8", String],
    ["objectId", "utf8", String],
    ["int32", "int32", String],
    ["int32", "int64", String],
    ["int32", "float64", String],
    ["int32", "decimal", String],
    ["int64", "int64", String],
    ["int64", "decimal", String],
    ["double", "float64", double],
    ["decimal", "decimal", String],
    ["date", "timestamp(UTC)", instant],
    ["uuid", "uuid", String],
    ["uuid", "binary", hex],
    ["binary", "binary", hex],
  ])("any %s as %s, alone or in a list, is what Postgres reads from its text", async (kind, type, textOf) => {
    const generated = sample(values[kind]);
    const scalar = column("v", type);
    await stage(
      table("t", [scalar, column("l", `list(${type})`)]),
      generated.map((v) => serialize({ v, l: [v, null] })),
    );
    const { rows } = await database.client.query(
      `SELECT v::text AS got, l::text AS list, wanted::text, ARRAY[wanted, NULL]::text AS wanted_list
       FROM t JOIN unnest($1::${postgresType(scalar.type)}[]) WITH ORDINALITY AS w (wanted, n) ON n = _record + 1`,
      [generated.map((value) => textOf(value))],
    );
    expect(rows).toHaveLength(generated.length);
    expect(rows.map(({ got, list }) => [got, list])).toEqual(rows.map((row) => [row.wanted, row.wanted_list]));
  });

  test("any value as json comes back from jsonb with its type and every digit", async () => {
    const generated = sample(
      anyValue.filter((value) => value !== null),
      600,
    );
    await stage(
      table("t", [column("v", "json")]),
      generated.map((v) => serialize({ v })),
    );
    // Relaxed Extended JSON does not say how wide an integer was.
    const canonical = (bytes) =>
      JSON.parse(
        BSON.EJSON.stringify(BSON.deserialize(bytes, { promoteValues: false, bsonRegExp: true }), {
          relaxed: false,
        }).replaceAll("$numberLong", "$numberInt"),
      );
    const stored = await database.rows("SELECT jsonb_build_object('v', v) FROM t ORDER BY _record");
    expect(stored.map((text) => canonical(parseExtendedJson(Buffer.from(text))))).toEqual(
      generated.map((v) => canonical(serialize({ v }))),
    );
  });

  test("json keeps doubles apart from integers, and tags what JSON has no number for", async () => {
    const tagged = ["NaN", "-Infinity", "-0.0"].map((value) => `{"$numberDouble": "${value}"}`);
    expect(await staged("json", "3", "3.0", "-1.5e21", "9007199254740993", ...tagged)).toEqual([
      "3",
      "3.0",
      "-1500000000000000000000.0",
      "9007199254740993",
      ...tagged,
    ]);
  });

  test("dates fit to the last millisecond of Postgres's range, and are never clamped", async () => {
    const dates = ["253402300800000", "-62167219200000", "9224318015999999", "9224318016000000", "-210866803200001"];
    expect(await staged("timestamp(UTC)", ...dates.map((ms) => `{"$date":{"$numberLong":"${ms}"}}`))).toEqual([
      "10000-01-01 00:00:00+00",
      "0001-01-01 00:00:00+00 BC",
      "294276-12-31 23:59:59.999+00",
      expect.stringMatching(/^! v is .*9224318016000000.*294276$/),
      expect.stringMatching(/^! v is .*-210866803200001/),
    ]);
  });

  test.each([
    ["int8", "-128", "-128", "128"],
    ["uint8", "255", "255", "-1"],
    ["uint16", "65535", "65535", "65536"],
    ["int32", '{"$numberLong":"7"}', "7", "2147483648"],
    ["uint32", "4294967295", "4294967295", "4294967296"],
    ["uint64", "9223372036854775807", "9223372036854775807", "-1"],
    ["int64", "-9223372036854775808", "-9223372036854775808", '{"$numberDouble":"NaN"}'],
    ["float32", "0.5", "0.5", "0.1"],
    ["float64", "9007199254740994", "9.007199254740994e+15", "9007199254740993"],
    ["decimal(4,2)", '{"$numberDecimal":"99.9900"}', "99.99", '{"$numberDecimal":"1.005"}'],
    ["decimal(4,2)", '{"$numberDecimal":"0E+9"}', "0.00", "100"],
    ["decimal", "1", "1", "0.1"],
    ["date", '{"$date":"1999-12-31T00:00:00Z"}', "1999-12-31", '{"$date":"1999-12-31T00:00:01Z"}'],
    ["uuid", "null", "∅", '{"$binary":{"base64":"ABEiM0RVZneImaq7zN3u/w==","subType":"03"}}'],
    ["utf8", '""', "", "5"],
    ["list(int32)", "[]", "{}", "5"],
    ["list(json)", '[1,"a"]', '[1, "a"]', "{}"],
  ])("%s takes %s as %s, and not %s", async (type, fitting, printed, unfit) => {
    expect(await staged(type, fitting, unfit)).toEqual([printed, expect.stringMatching(/^! v is .*, not /)]);
  });

  test("a decimal of few digits keeps them all, on either side of each limit of the short way", async () => {
    const texts =
      "0 0.00 -0.0001 0.00001 19.90 -10000.5 99999999 100000000 21474836.47 21474836.48 42949672.97 NaN".split(" ");
    expect(await staged("decimal", ...texts.map((text) => `{"$numberDecimal":"${text}"}`))).toEqual(texts);
  });

  test("what Postgres cannot store is named by its path", async () => {
    const long = "x".repeat(100);
    expect(
      await staged("utf8", '"a\\u0000b"', `"${long}\\u0000"`, '"\\ud83d"', `"${long}\\udc00"`, '"a","v":"b"'),
    ).toEqual([
      ...Array(2).fill("! v holds a NUL character, which Postgres cannot store"),
      ...Array(2).fill("! v is not valid UTF-8"),
      "! v appears twice in its document",
    ]);
    const wide = Array.from({ length: 40 }, (_, index) => `"k${index}":0`).join();
    expect(
      await staged("json", '{"a b":[0,"\\ud83d"]}', '{"k\\u0000":1}', '{"a":{"a":1},"a":2}', `{${wide},"k39":1}`),
    ).toEqual([
      '! v."a b"[1] is not valid UTF-8',
      "! v has a field whose name holds a NUL character, which Postgres cannot store",
      "! v.a appears twice in its document",
      "! v.k39 appears twice in its document",
    ]);
  });

  test("an origin is the type and bytes of the first `_id`, wherever it stands", async () => {
    await stage(table("ships", [column("origin", "binary", [], { read: "origin" })]), [
      '{"_id":1}',
      '{"_idea":0,"i":{"_id":2},"_id":{"$numberDouble":"1.0"},"_id":3}',
      '{"_id":null}',
      '{"_id":{"b":true,"2":null}}',
      '{"id":1}',
    ]);
    expect(await database.rows("SELECT origin::text, _unfit FROM ships")).toEqual([
      "\\x1001000000|∅",
      "\\x01000000000000f03f|∅",
      "\\x0a|∅",
      "\\x030c000000086200010a320000|∅",
      "∅|∅",
    ]);
  });

  test("arrays get a row for each element, with every index on the way down", async () => {
    const bins = table("bins", [column("bin", "int32", [])]);
    const aisles = table("aisles", [column("n", "utf8")], [array(["bins"], bins)]);
    await stage(table("shops", [column("id", "utf8", [], { read: "key" })], [array(["floor", "aisles"], aisles)]), [
      '{"_id":1,"floor":{"aisles":[{"n":"a","bins":[5,null]},null,{"bins":[6,"x"]},7]}}',
      '{"floor":{"aisles":{"n":"b"}}}',
      '{"_id":{"b":1,"2":0},"floor":null}',
    ]);
    expect(
      await database.rows("TABLE shops; SELECT _record, _index0, _unfit -> 'n', n FROM aisles; TABLE bins"),
    ).toEqual([
      "0|∅|[1]",
      '1|{"floor.aisles": "floor.aisles is an object, not an array"}|∅',
      '2|∅|[{"b":1,"2":0}]',
      "0|0|∅|a",
      "0|1|∅|∅",
      "0|2|∅|∅",
      '0|3|"floor.aisles[3] is the number 7, not an object"|∅',
      "0|0|0|∅|5",
      "0|0|1|∅|∅",
      "0|2|0|∅|6",
      '0|2|1|{"bin": "floor.aisles[2].bins[1] is the string \\"x\\", not an int32"}|∅',
    ]);
  });

  test("paths index, gather and tell missing from null; inside json a wrong turn is only missing", async () => {
    const columns = [
      column("second", "int32", ["a", 1, "n"]),
      column("all", "list(int32)", ["a", each, "n"]),
      column("deep", "list(list(int32))", ["a", each, "m", each]),
      column("loose", "json", ["j", "k"], { typedSteps: 1 }),
      column("kind", "utf8", ["j"], { read: "kind" }),
    ];
    await stage(table("t", columns), [
      '{"a":[{"n":1,"m":[1,2]},{"n":2},{"m":[3]}],"j":{"k":true}}',
      '{"a":[],"j":5}',
      '{"j":null}',
      '{"a":[{"n":1},4]}',
    ]);
    expect(await database.rows(`SELECT second, "all", deep, loose, kind, _unfit ->> 'all' FROM t`)).toEqual([
      "2|{1,2,NULL}|[[1, 2], null, [3]]|true|object|∅",
      "∅|{}|[]|∅|number|∅",
      "∅|∅|∅|∅|null|∅",
      "∅|∅|∅|∅|missing|a[1] is the number 4, not an object",
    ]);
  });

  test("a field that is not known is reported only where every field is wanted", async () => {
    await stage(table("t", [column("a", "int32")], [], { knownFields: ["a", "b"] }), ['{"b":1}', '{"a":1,"c":2}']);
    expect(await database.rows("SELECT _unfit ->> '*' FROM t")).toEqual([
      "∅",
      "c is a field that the lock lacks; run `ferryc discover`, and give it a column",
    ]);
  });
});

test("mutated bytes are either refused as malformed or read to the end", async () => {
  const inner = table("u", [column("e", "json", []), column("s", "list(utf8)", [each])]);
  const staging = table("t", [column("all", "json", []), column("s", "utf8", ["w", 0])], [array(["w"], inner)]);
  const mutations = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.nat(255), fc.nat(19))), { minLength: 1, maxLength: 3 });
  const outcomes = { refused: 0, read: 0 };
  for (const [document, w, edits] of sample(fc.tuple(anyDocument, anyValue, mutations), 2000)) {
    const bytes = serialize({ ...document, w: [w] });
    for (const [at, byte] of edits) bytes[at % bytes.length] = byte;
    try {
      checkDocument(bytes, 0, bytes.length);
    } catch (error) {
      expect(error).toBeInstanceOf(DocumentError);
      outcomes.refused += 1;
      continue;
    }
    expect(encode(staging, [bytes])).toHaveLength(2);
    expect(JSON.parse(storeRecord({ bytes, start: 0 }))).toBeTypeOf("object");
    await inferSchema([[{ bytes, start: 0 }]]);
    outcomes.read += 1;
  }
  expect(Math.min(outcomes.refused, outcomes.read)).toBeGreaterThan(250);
});
