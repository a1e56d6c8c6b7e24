import { execFileSync } from "node:child_process";
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { serialize } from "../support/documents.js";
import { createMongoDatabase, mongoUrl } from "../support/mongo.js";
import { createDatabase, postgresUrl } from "../support/postgres.js";
import { createProject } from "../support/project.js";
import { mongoFolder, skipsWithout } from "../support/servers/programs.js";

const mongodump = join(mongoFolder() ?? "", "mongodump");
const TABLES = `SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename !~ '^_ferry'
  ORDER BY tablename COLLATE "C"`;

async function database() {
  const created = await createDatabase();
  onTestFinished(() => created.drop());
  return created;
}

/** A project whose source is `from`, which no command line shows. `succeeds` runs a command that must. */
async function projectFor(from, files = {}) {
  const warehouse = await database();
  const project = createProject(files, { FERRY_SOURCE_URL: from, FERRY_SINK_URL: warehouse.url });
  async function succeeds(args) {
    const { exit, output, stdout } = await project.ferryc(args);
    expect(exit, output).toBe(0);
    return stdout;
  }
  const init = async (...options) => JSON.parse(await succeeds(["init", "--format", "json", ...options])).left_behind;
  return { ...project, rows: warehouse.rows, succeeds, init };
}

const named = (leftBehind) => leftBehind.map(({ kind, name }) => `${kind} ${name}`).sort();

describe.skipIf(!postgresUrl)("after init", () => {
  test("a new field, a name that no flow can hold and a date with microseconds each reject their record", async () => {
    const known = [
      '{"_id":1,"at":{"$date":"2031-01-02T03:04:05.678000Z"},"owner":{"name":"Ida"},"legs":[{"km":1}]}',
      '{"_id":2,"gr\xf6n":1}',
      '{"_id":3,"owner":{"a\\u0000b":1}}',
      '{"_id":4,"legs":[{"\xe5r":1}]}',
      '{"_id":5,"at":{"$date":"2031-01-02T03:04:05.678901Z"}}',
    ];
    const later = ['{"_id":6,"fare":1}', '{"_id":7,"owner":{"age":1}}', '{"_id":8,"legs":[{"toll":1}]}'];
    const file = (lines) => ({ "in/trips.json": Buffer.from(lines.join("\n"), "latin1") });
    const project = await projectFor("in", file(known));
    await project.init();
    project.write(file([...known, ...later]));
    await project.succeeds("run");
    expect(await project.rows("SELECT id, at FROM trips")).toEqual(["1|2031-01-02 03:04:05.678+00"]);
    expect(await project.rows("SELECT source_id, error FROM _ferry_dlq ORDER BY 1")).toEqual([
      ...[2, 3, 4].map((id) => expect.stringMatching(`^\\[${id}\\]`)),
      expect.stringMatching(/^\[5\].*line 5.*digits below a millisecond/),
      expect.stringMatching(/^\[6\].*fare/),
      expect.stringMatching(/^\[7\].*age/),
      expect.stringMatching(/^\[8\].*toll/),
    ]);
  });

  test("a new file stops a run until it is decided about, and one that was left behind does not", async () => {
    const project = await projectFor("in", {
      "in/trips.json": '{"_id":1}',
      "in/stops.csv": "id\n1\n",
      "in/broken.json": "?",
    });
    await project.init();
    await project.shell("rm ferry/flows/stops.yaml");
    await project.succeeds("discover --check");
    project.write({ "in/fares.json": '{"_id":1}' });
    expect(await project.ferryc("discover --check")).toMatchObject({
      exit: 4,
      stdout: "new source.fares, which no flow reads\n",
    });
    await project.succeeds("discover");
    expect((await project.ferryc("discover --check")).exit).toBe(4);
    expect(await project.ferryc("run")).toMatchObject({
      exit: 4,
      stderr: expect.stringContaining("`source.fares` is new"),
    });
    await project.succeeds("run --flow trips");
    expect(await project.ferryc("verify")).toMatchObject({
      exit: 7,
      stdout: expect.stringContaining("`source.fares` is new"),
    });

    const manifest = project.read("ferry/ferry.yaml");
    project.write({ "ferry/ferry.yaml": manifest.replace("except: []", "except: [fares]") });
    for (const line of ["discover --check", "run --fresh", "verify"]) await project.succeeds(line);
    // A config without the key reads what its flows name, and `discover` lists the rest.
    project.write({ "ferry/ferry.yaml": manifest.replace(/^refuse_new_tables:\n( .*\n)*/m, "") });
    for (const line of ["verify", "discover", "discover --check"]) await project.succeeds(line);
  });

  test("a file that appears while a run is unfinished stops it from continuing, until it is decided about", async () => {
    const project = await projectFor("in", { "in/stops.csv": "id,name\n1,a\n2,b\n3,c,d\n4,e\n" });
    await project.init();
    const edit = (path, from, to) => project.write({ [path]: project.read(path).replace(from, to) });
    edit("ferry/runtime.yaml", "on_error: dead_letter", "on_error: fail");
    expect((await project.ferryc("run")).exit).toBe(6);
    project.write({ "in/fares.json": '{"_id":1}' });
    expect(await project.ferryc("retry --on-error dead_letter")).toMatchObject({
      exit: 4,
      stderr: expect.stringContaining("`source.fares` is new"),
    });
    edit("ferry/ferry.yaml", "except: []", "except: [fares]");
    await project.succeeds("retry --on-error dead_letter");
  });

  test.each([
    ["", "buoys, east.b, north.c, west.a"],
    ["--schema west --schema east", "east.b, west.a"],
    ["--rows-only", "buoys"],
    ["--rows-only --schema west", "a"],
  ])("from Postgres, `init %s` minds the new tables of the schemas that it copies", async (flags, names) => {
    const source = await database();
    await source.client.query(`CREATE SCHEMA west; CREATE SCHEMA east;
      CREATE TABLE tugs (id int); CREATE TABLE west.piers (id int); CREATE TABLE east.piers (id int)`);
    const project = await projectFor(source.url);
    await project.init(...flags.split(" ").filter(Boolean));
    await source.client.query(`CREATE SCHEMA north; CREATE TABLE buoys (); CREATE VIEW west.v AS SELECT 1;
      CREATE TABLE west.a (); CREATE TABLE east.b (); CREATE TABLE north.c ()`);
    const { exit, stderr } = await project.ferryc("run");
    expect([exit, /F0417\]: (.*) (is|are) new/.exec(stderr)?.[1].replace(/`(source\.)?/g, "")]).toEqual([4, names]);
  });

  test("from Postgres with --rows-only, no inherited row is stored twice, and a new table is reported", async () => {
    const source = await database();
    await source.client.query(`
      CREATE TABLE vessels (id int); CREATE TABLE tugs (pull int) INHERITS (vessels);
      CREATE TABLE places (id int); CREATE TABLE "Ports" (berths int) INHERITS (places);
      CREATE TABLE docks () INHERITS ("Ports");
      INSERT INTO tugs VALUES (1, 70); INSERT INTO places VALUES (1); INSERT INTO "Ports" VALUES (2, 9);
      INSERT INTO docks VALUES (3, 1)`);
    const project = await projectFor(source.url);
    const leftBehind = await project.init("--rows-only");
    expect(named(leftBehind)).toEqual(expect.arrayContaining(["table Ports", "table docks", "table vessels"]));
    expect(leftBehind.find(({ kind, name }) => kind === "table" && name === "Ports").reason).toMatch(
      /into places.*without berths/,
    );
    await project.succeeds("run");
    expect(await project.rows(`${TABLES}; TABLE tugs; TABLE places ORDER BY id`)).toEqual([
      "places",
      "tugs",
      "1|70",
      "1",
      "2",
      "3",
    ]);
    await source.client.query("CREATE TABLE buoys (id int)");
    expect(await project.ferryc("discover --check")).toMatchObject({
      exit: 4,
      stdout: "new source.buoys, which no flow reads\n",
    });
  });

  test("everything in a folder is loaded or listed", async () => {
    const project = await projectFor("in", {
      "in/port.metadata.json": '[{"_id":1,"indexes":[]}]',
      "in/prelude.json": '{"_id":2}',
      "in/oplog.bson": serialize({ op: "n" }),
      "in/old/trips.json": '{"_id":3}',
      "in/folder.json/trips.json": '{"_id":3}',
      "in/all.tar.gz": "",
      "in/.trips.json": '{"_id":4}',
      "in/trips": "",
    });
    expect(named(await project.init())).toEqual([
      "file .trips.json",
      "file all.tar.gz",
      "file oplog.bson",
      "file trips",
      "folder folder.json",
      "folder old",
    ]);
    await project.succeeds("run");
    expect(await project.rows("SELECT id FROM port_metadata; SELECT id FROM prelude")).toEqual(["1", "2"]);
  });

  test.skipIf(skipsWithout(mongoUrl, existsSync(mongodump)))(
    "a dump gives its database's collections under their own names, and lists what it cannot give",
    async () => {
      const mongo = await createMongoDatabase();
      onTestFinished(() => mongo.drop());
      const names = ["a b", "a+b", "Рейсы", "oplog", "x.metadata", "я".repeat(50)];
      for (const [_id, name] of names.entries()) await mongo.db.collection(name).insertOne({ _id });
      await mongo.db.createCollection("recent", { viewOn: "oplog", pipeline: [] });
      await mongo.db.createCollection("winds", { timeseries: { timeField: "at" } });
      await mongo.db.collection("winds").insertOne({ at: new Date(0) });
      const project = await projectFor(`dump/${mongo.name}`);
      execFileSync(mongodump, ["--quiet", "--gzip", "--uri", mongo.url, "--out", project.path("dump")]);
      expect(named(await project.init())).toEqual([
        "file system.buckets.winds.bson.gz",
        "time series winds",
        "view recent",
      ]);
      expect(JSON.parse(await project.succeeds("discover --check --format json")).entities.sort()).toEqual(
        names.map((name) => `source.${name}`).sort(),
      );
      await project.succeeds("run");
      const tables = ["a_b", "a_b_2", "рейсы", "oplog", "x_metadata"];
      expect(await project.rows(tables.map((table) => `TABLE ${table};`).join(""))).toEqual(["0", "1", "2", "3", "4"]);
    },
  );

  test("a lock that would be too large to read has less detail, and the records are whole", async () => {
    const keys = (count, length) => Array.from({ length: count }, (_, n) => `${n}`.padEnd(length, "k"));
    const objectOf = (names, value) => Object.fromEntries(names.map((name) => [name, value]));
    const project = await projectFor("in", {
      "in/deep.json": JSON.stringify({
        _id: 1,
        by: objectOf(keys(20, 5000), objectOf(keys(100, 3), 7)),
        small: { n: 1 },
      }),
      "in/wide.json": JSON.stringify({ _id: 1, ...objectOf(keys(10_000, 900), 7) }),
    });
    await project.init();
    expect(statSync(project.path("ferry/sources.lock.yaml")).size).toBeLessThan(8 << 20);
    await project.succeeds("discover --check");
    await project.succeeds("run");
    const counts = `SELECT small_n, count(*) FROM deep, jsonb_each(by) GROUP BY 1;
      SELECT count(*) FROM wide, jsonb_each(document - '_id')`;
    expect(await project.rows(counts)).toEqual(["1|20", "10000"]);
  });

  test("config files are found in any case", async () => {
    const project = await projectFor("in", { "in/trips.json": '{"_id":1}', "in/fares.json": '{"_id":2}' });
    await project.init();
    await project.shell(`cd ferry && mv flows/fares.yaml flows/fares.YML
      for stem in ferry connections runtime sources.lock; do mv $stem.yaml $stem.YAML; done`);
    project.write({ "in/fares.json": '{"_id":2}\n{"_id":"rejected under the lock, and kept under runtime.yaml"}' });
    await project.succeeds("run");
    expect(await project.rows("TABLE trips; TABLE fares; SELECT count(*) FROM _ferry_dlq")).toEqual(["1", "2", "1"]);
  });
});

test.each([
  ["no source", {}, "", 2, /FERRY_SOURCE_URL/],
  [
    "the top of a dump with an oplog",
    { "d/oplog.bson": "", "d/port/a.bson": "" },
    "d",
    4,
    /oplog.bson.*\n.*folder port/,
  ],
])("init refuses %s", async (_, files, from, exit, message) => {
  const result = await createProject(files).ferryc("init", { FERRY_SOURCE_URL: from });
  expect(result).toMatchObject({ exit, stderr: expect.stringMatching(message) });
});

// Were the work to grow with the square of the text, these would take hours.
test.each(["[", "{a: ", "- "])("megabytes of %j are refused as nested too deeply", async (opening) => {
  const project = createProject({ "ferry/flows/deep.yaml": opening.repeat(2_000_000) });
  const { exit, stderr } = await project.ferryc("validate");
  expect([exit, stderr]).toEqual([3, expect.stringContaining("nested more than 200 deep")]);
  expect(stderr.length).toBeLessThan(2000);
});
