import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { describe, expect, onTestFinished, test } from "vitest";
import { describeAll, describePartitions, inputOf } from "../../../test/support/documents.js";
import { createMongoDatabase, mongoUrl } from "../../../test/support/mongo.js";
import { createDatabase, postgresUrl } from "../../../test/support/postgres.js";
import { createProject } from "../../../test/support/project.js";
import { mongoFolder, skipsWithout } from "../../../test/support/servers/programs.js";
import { FileSource } from "./source.js";

const tool = (name) => join(mongoFolder() ?? "", name);

function open(path) {
  const source = new FileSource("files", path);
  onTestFinished(() => source.close());
  return source;
}

async function bsonOf(path, entity) {
  const records = [];
  for await (const some of open(path).documents(entity)) records.push(...some);
  return records.map(
    ({ bytes, start, reason }) => reason ?? bytes.toString("hex", start, start + bytes.readInt32LE(start)),
  );
}

const readAs = (text) => bsonOf(createProject({ "t.json": text }).dir, "t");

test.each([
  ["Long('9007199254740993')", '{"$numberLong":"9007199254740993"}'],
  ['NumberDecimal("1.50")', '{"$numberDecimal":"1.50"}'],
  ["[Int32(1), Double(1), Decimal128('2')]", '[1, 1.0, {"$numberDecimal":"2"}]'],
  ["[ISODate('2020-01-02'), ISODate('2020-01-02T00:00:00')]", '[{"$date":1577923200000},{"$date":1577923200000}]'],
  ["UUID('00112233-4455-6677-8899-aabbccddeeff')", '{"$uuid":"00112233-4455-6677-8899-aabbccddeeff"}'],
  [
    "[Binary.createFromBase64('AQI=', 128), HexData(128, '0102')]",
    `[${Array(2).fill('{"$binary":"AQI=","$type":"80"}').join()}]`,
  ],
  ['{"$type": "80", "$binary": "AQI="}', '{"$binary":"AQI=","$type":"80"}'],
  ["DBRef('c', Long(5), 'd')", '{"$ref":"c","$id":{"$numberLong":"5"},"$db":"d"}'],
  ["Timestamp({ t: 1, i: 2 })", '{"$timestamp":{"t":1,"i":2}}'],
  [String.raw`/[}/]\d"/mi`, String.raw`{"$regularExpression":{"pattern":"[}/]\\d\"","options":"im"}}`],
  [String.raw`'} "é" \x41 \' NaN ObjectId(1)'`, String.raw`"} \"é\" A ' NaN ObjectId(1)"`],
  ["'one\\n' +\n `} it's \"two\"`", String.raw`"one\n} it's \"two\""`],
  ["[1e-7, -.5, NaN] // so", '[1e-7, -0.5, {"$numberDouble":"NaN"}]'],
])("the shell's %s is %s, on a line, pretty-printed and in an array", async (shell, json) => {
  const [expected] = await readAs(`{"v":${json}}`);
  const pretty = `{\n  v: ${shell}\n}`;
  expect(await readAs(`/* 1 */\n${pretty}\n\n// 2\n${pretty}\n`)).toEqual([expected, expected]);
  expect(await readAs(`[\n${pretty},\n${pretty}\n]`)).toEqual([expected, expected]);
});

test.each([
  "1 2",
  "tru e",
  "01",
  "ObjectId()",
  "new Date()",
  "Date('2020-01-02T03:04:05')",
  "NumberInt(1.5)",
  "NumberLong(1, 2)",
  "JUUID('00')",
  "now",
  "'open",
])("%s rejects its record alone", async (value) => {
  const [bad, good] = await readAs(`{"v": ${value}}\n{}\n`);
  expect([bad, good]).toEqual([expect.stringMatching(/^t\.json line 1: /), "0500000000"]);
});

test("a fault in the shell's syntax is named where it is", async () => {
  expect(await readAs("{_id: Long(1), v: now}\n")).toEqual([
    "t.json line 1: expected a value at character 19 of the record",
  ]);
  expect(await readAs("{_id: 1, i: 010, d: Decimal128('1')}\n{at: ISODate('2020-02-30T00:00:00Z')}\n")).toEqual([
    expect.stringMatching(/line 1: expected a number.* at character 13 of the record$/),
    expect.stringContaining("line 2: `ISODate(…)` must hold an ISO 8601 instant"),
  ]);
});

test.each([
  '{"_id":1}\n{"_id":2,"n":{"$numberLong":"1"}',
  '{"_id":1}\n{"_id":2,"s":"a}',
  "{_id: 1}\n{_id: ObjectId('6000",
  "{_id: 1}\n{\n  _id: 2,\n",
  "{_id: 1}\n{_id: Long(2), a: {b: 'c'}",
])("%j is cut short", async (text) => {
  await expect(readAs(text)).rejects.toThrow(/^t.json is damaged at offset \d+: it is cut short.* line 2$/);
});

test.each(['{"_id":2,"s":"5" nail"}', '{\n  "tags": ["a, "b"],\n  "n": 1\n}\n', '{\n  "tags": ["a",\n  "n": 1\n}\n'])(
  "a last record %j is only malformed",
  async (text) => {
    expect(await readAs(`{"_id":1}\n${text}`)).toEqual([
      expect.any(String),
      expect.stringContaining("line 2: expected"),
    ]);
  },
);

test("one file is a source by itself, whatever stands beside it", async () => {
  const project = createProject({ "t.NDJSON": '{"_id":1}', "t.json": '{"_id":2}', "u.json": "{}" });
  const source = open(project.path("t.NDJSON"));
  expect([await source.entities(), await source.leftBehind()]).toEqual([[{ name: "t" }], []]);
  expect((await describeAll(source, inputOf("t", "_id"))).map(({ record }) => record)).toEqual(['{"_id":1}']);
  await expect(source.discover("u", {})).rejects.toThrow("has no file");
});

describe.skipIf(skipsWithout(mongoUrl, postgresUrl, existsSync(tool("mongodump"))))(
  "beside MongoDB's own tools",
  () => {
    async function database() {
      const [mongo, project] = [await createMongoDatabase(), createProject()];
      onTestFinished(() => mongo.drop());
      const run = (name, ...args) =>
        execFileSync(tool(name), ["--quiet", "--uri", mongo.url, ...args], { cwd: project.dir });
      return { mongo, project, run };
    }

    test("the shell's syntax and version 1 give what `mongoimport --legacy` stores", async () => {
      const values = [
        'ObjectId("60000000aaaaaaaaaaaaaaaa")',
        'ISODate("2020-01-02T03:04:05.678+0100")',
        "new Date(5)",
        'NumberLong("9007199254740993")',
        "NumberLong(5)",
        "NumberInt(4)",
        'BinData(0, "AQI=")',
        "Timestamp(1, 2)",
        "[MinKey, MaxKey, undefined, Infinity, -Infinity, 0x1F, .5, 'one', /ab/im]",
        '{"$regex": "^a", "$options": "i"}',
        '{"$binary": "AQI=", "$type": "00"}',
        '{"$date": 1405266782008}',
      ];
      const { mongo, project, run } = await database();
      project.write({ "t.json": values.map((value, at) => `{_id: ${at}, v: ${value}}\n`).join("") });
      run("mongoimport", "--legacy", "--maintainInsertionOrder", "t.json");
      run("mongodump");
      expect(await bsonOf(project.dir, "t")).toEqual(await bsonOf(project.path(`dump/${mongo.db.databaseName}`), "t"));
    });

    test("an archive, the shell's syntax and version 1 are profiled, joined, rejected, replayed and verified", async () => {
      const { mongo, project, run } = await database();
      const [sink, boats] = [await createDatabase(), mongo.db.collection("boats")];
      onTestFinished(() => sink.drop());
      await boats.insertMany(["4", "few", "6"].map((crew, _id) => ({ _id, crew })));
      run("mongodump", "--gzip", "--archive=backup");
      const flow = (name, from, joined) => `
  - name: ${name}
    from: [{entity: ${from}.${name}}, {entity: ${joined}, as: other, join: {cardinality: one, keys: {_id: ${name}._id}}}]
    sink: new
    to: {${name}: {key: [id], columns: {id: ${name}._id, crew: int(${name}.crew), other: other._id}}}`;
      const files = (crew) => ({
        "out/shell.json": `{_id: NumberInt(0), crew: '1', at: ISODate("2020-01-02")}\n{_id: 2, crew: '${crew}'}\n`,
        "out/old.ndjson": `{"_id":0,"crew":"2","x":NaN}\n{"_id":2,"crew":"${crew}","r":{"$regex":"^a","$options":"i"}}\n`,
      });
      project.write({
        ...files("many"),
        "ferry/ferry.yaml": "version: 1\nname: example\n",
        "ferry/runtime.yaml":
          "runtime: {state: {backend: postgres, connection: new}, on_error: dead_letter, max_errors: 9}",
        "ferry/connections.yaml": `connections: [{name: dump, type: file, path: ../backup}, {name: out, type: file, path: ../out}, {name: new, type: postgres, url: "\${URL}"}]`,
        "ferry/flows/main.yaml": `flows:${flow("boats", "dump", "out.shell")}${flow("shell", "out", "out.old")}${flow("old", "out", "dump.boats")}`,
      });
      async function ferryc(args) {
        const { exit, output } = await project.ferryc(args, { URL: sink.url });
        expect(exit, output).toBe(0);
        return output;
      }
      expect(await ferryc("profile")).toMatch(/boats: 3 documents.*old: 2 documents.*shell: 2 documents/s);
      await ferryc("run");
      const letters = () => sink.rows("SELECT flow, source_id FROM _ferry_dlq ORDER BY 1");
      expect(await letters()).toEqual(["boats|[1]", "old|[2]", "shell|[2]"]);
      await ferryc("verify");

      await boats.updateOne({ _id: 1 }, { $set: { crew: "5" } });
      run("mongodump", "--gzip", "--archive=backup");
      project.write(files("3"));
      await ferryc("replay");
      expect(await letters()).toEqual([]);
      const loaded = await sink.rows("TABLE boats ORDER BY id; TABLE shell ORDER BY id; TABLE old ORDER BY id");
      expect(loaded).toEqual(["0|4|0", "1|5|∅", "2|6|2", "0|1|0", "2|3|2", "0|2|0", "2|3|2"]);
      await ferryc("verify");
    });

    test("an archive gives what a dump's folder does, and fails wherever it is cut", async () => {
      const { mongo, project, run } = await database();
      const many = (count, note) => Array.from({ length: count }, (_, _id) => ({ _id, note }));
      // Large enough for mongodump to write them in turns, and for a run to use threads.
      await mongo.db.collection("boats").insertMany(many(60_000, "b".repeat(300)));
      await mongo.db.collection("café").insertMany(many(2000, "c".repeat(9000)));
      await mongo.db.collection("café").createIndex({ _id: 1, n: 1 }, { unique: true });
      await mongo.db.createCollection("empty");
      await mongo.db.createCollection("seen", { viewOn: "boats", pipeline: [] });
      await mongo.db.createCollection("tides", { timeseries: { timeField: "at" } });
      run("mongodump");
      run("mongodump", "--gzip", "--archive=backup");
      const whole = gunzipSync(readFileSync(project.path("backup")));
      project.write({ plain: whole });

      const [folder, plain] = [open(project.path(`dump/${mongo.db.databaseName}`)), open(project.path("plain"))];
      expect(await plain.entities()).toEqual([{ name: "boats" }, { name: "café" }, { name: "empty" }]);
      expect((await plain.leftBehind()).map(({ name }) => name)).toEqual(expect.arrayContaining(["seen", "tides"]));
      expect(await plain.definition("café")).toEqual(await folder.definition("café"));
      const inParts = (source) => describePartitions(source, inputOf("café", "_id"), 300).then(JSON.stringify);
      expect((await inParts(plain)) === (await inParts(folder))).toBe(true);

      const sink = await createDatabase();
      onTestFinished(() => sink.drop());
      project.write({
        "ferry/ferry.yaml": "version: 1\nname: example\n",
        "ferry/runtime.yaml": "runtime: {workers: 2, partition_rows: 7000}",
        "ferry/connections.yaml": `connections: [{name: old, type: file, path: ../backup}, {name: new, type: postgres, url: "\${URL}"}]`,
        "ferry/flows/main.yaml":
          "flows: [{name: b, from: old.boats, sink: new, to: {b: {columns: {id: _id, n: length(note)}}}}]",
      });
      expect(await project.ferryc("run", { URL: sink.url })).toMatchObject({ exit: 0 });
      expect(await sink.rows("SELECT count(DISTINCT id), sum(n) FROM b")).toEqual(["60000|18000000"]);

      const lastBlock = whole.lastIndexOf(Buffer.from("ffffffff", "hex"), -5) + 4;
      for (const length of [4, 200, whole.length >> 1, lastBlock, whole.length - 1]) {
        project.write({ cut: whole.subarray(0, length) });
        await expect(open(project.path("cut")).entities()).rejects.toThrow(
          /^cut is damaged at offset \d+: it is cut short/,
        );
      }
      project.write({ cut: readFileSync(project.path("backup")).subarray(0, -20) });
      await expect(open(project.path("cut")).entities()).rejects.toThrow(/^cut is damaged at offset \d+: gzip/);
    });
  },
);
