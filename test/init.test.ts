import { describe, expect, onTestFinished, test } from "vitest";
import { nested } from "./support/documents.js";
import { createMongoDatabase, mongoUrl } from "./support/mongo.js";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { createProject } from "./support/project.js";

async function database() {
  const created = await createDatabase();
  onTestFinished(() => created.drop());
  return created;
}

/** Runs `init`, and then what it wrote. */
async function initAndRun(from, files = {}, options = []) {
  const warehouse = await database();
  const project = createProject(files, { FERRY_SOURCE_URL: from, FERRY_SINK_URL: warehouse.url });
  const init = await project.ferryc(["init", "--from", from, ...options]);
  expect(init.exit, init.output).toBe(0);
  const run = await project.ferryc("run");
  expect(run.exit, run.output).toBe(0);
  expect(run.output).not.toContain("warning");
  expect(await warehouse.rows("TABLE _ferry_dlq")).toEqual([]);
  return { project, warehouse, printed: init.stdout };
}

describe.skipIf(!postgresUrl)("what init writes runs unedited", () => {
  test("for exports of every shape", async () => {
    const wide = (count) => JSON.stringify(Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, n])));
    const { project, warehouse, printed } = await initAndRun("out", {
      "out/Field Trips.json": [
        '{"_id":1,"id":"own","pageCount":1,"page_count":2,"box":{"xmin":3},"xmin":4,"key":5,"true":6,"a: #b\\n":7,"":8,"e":{},"odd":{"${x}":1},"none":null,"mix":1,"grid":[[1],[2,3]],"stops":[{"position":9,"at":{"lat":1.5},"tags":["t"]},null]}',
        '{"_id":"two","mix":"x","unseen":[]}',
      ].join("\n"),
      "out/field_trips_stops.json": '{"_id":{"a":1}}',
      "out/2024.json": '{"n":1,"tags":["keyless"]}',
      "out/deep.json": `{"_id":1,"o":${nested(199)},"l":${"[".repeat(199)}1${"]".repeat(199)}}`,
      "out/empty.json": "",
      "out/wide.json": `{"_id":1,"a":${wide(100)},${wide(2000).slice(1)}`,
      "out/notes.json": "not JSON",
      "out/visits.xlsx": "a,b",
      "out/README.md": "no data",
    });
    await expect(project.read("ferry/flows/field_trips.yaml")).toMatchFileSnapshot("__snapshots__/init-flow.yaml");
    const tables = [
      "field_trips",
      "field_trips_grid_items",
      "field_trips_stops_2",
      "field_trips_stops_2_tags",
      "field_trips_stops",
      '"2024"',
    ];
    expect(await warehouse.rows(tables.map((table) => `SELECT * FROM ${table} AS t ORDER BY t;`).join(""))).toEqual([
      '1|8|7|3|{}|own|5|1|∅|{"${x}": 1}|1|2|6|f|4',
      'two|∅|∅|∅|∅|∅|∅|"x"|∅|∅|∅|∅|∅|t|∅',
      "1|0|0|1",
      "1|1|0|2",
      "1|1|1|3",
      "1|0|1.5|9",
      "1|1|∅|∅",
      "1|0|0|t",
      '{"a": 1}',
      "1|{keyless}",
    ]);
    expect(await warehouse.rows("SELECT document -> 'f1999', document #> '{a,f99}' FROM wide")).toEqual(["1999|99"]);
    expect(await warehouse.rows(`TABLE deep; SELECT value FROM deep_l${"_items".repeat(7)}`)).toEqual([
      "1|1",
      `${"[".repeat(191)}1${"]".repeat(191)}`,
    ]);
    expect(printed).toMatch(
      /Left behind:\n {2}entity notes: .*line 1.*\n {2}file README.md: .*\n {2}file visits.xlsx: .*\n\n/,
    );
    expect(project.read(".gitignore")).toBe(".ferry/\n");
    expect(project.exists("ferry/schemas/flows.schema.json")).toBe(true);
  });

  test("for Postgres with --rows-only, with keys, foreign keys, indexes, identities and defaults", async () => {
    const source = await database();
    await source.client.query(`
      CREATE TYPE mood AS ENUM ('calm', 'it''s late');
      CREATE TABLE "Team Members" (
        id serial PRIMARY KEY, "Boss" int REFERENCES "Team Members", mail varchar(40) NOT NULL UNIQUE,
        mood mood DEFAULT 'it''s late', rate numeric(4,2) DEFAULT -1.10 CHECK (rate < 9), "key" bool DEFAULT true,
        joined timestamptz DEFAULT now(), since date DEFAULT '2031-03-04', tags text[] DEFAULT '{}',
        extra jsonb DEFAULT '{"a": 1}', log jsonb[] DEFAULT '{}'
      );
      CREATE TABLE "log.2031" (member int REFERENCES "Team Members", line text DEFAULT '\${HOME}');
      CREATE INDEX ON "log.2031" (line, member, line);
      CREATE VIEW mails AS SELECT mail FROM "Team Members";
      INSERT INTO "Team Members" ("Boss", mail) VALUES (2, 'a'), (1, 'b');
      INSERT INTO "log.2031" VALUES (1, 'x'), (1, 'x')`);
    const { project, warehouse, printed } = await initAndRun(source.url, { ".gitignore": "mine\n" }, ["--rows-only"]);
    const columns = `SELECT attname, format_type(atttypid, atttypmod), attnotnull FROM pg_attribute
      WHERE attrelid = '"Team Members"'::regclass AND attnum > 0 ORDER BY attnum; TABLE "Team Members" ORDER BY id`;
    expect(await warehouse.rows(columns)).toEqual(await source.rows(columns));
    expect(
      await warehouse.rows(`
        INSERT INTO "Team Members" (mail) VALUES ('c') RETURNING id, mood, rate, key, joined IS NOT NULL,
          since::text, tags::text, extra::text, log::text;
        SELECT count(*) FROM log_2031;
        SELECT count(*) FROM pg_constraint WHERE contype = 'f' AND confrelid = '"Team Members"'::regclass;
        SELECT count(*) FROM pg_indexes WHERE tablename IN ('Team Members', 'log_2031')`),
    ).toEqual([`3|it's late|-1.10|t|t|2031-03-04|{}|{"a": 1}|{}`, "2", "2", "3"]);
    for (const left of ["check Team Members.", "view mails", "default log.2031.line"]) {
      expect(printed).toContain(left);
      expect(project.read("ferry/ferry.yaml")).toContain(left);
    }
    expect((await project.shell(`grep -r ${new URL(source.url).host} ferry`)).stdout).toBe("");
    expect([project.read(".gitignore"), printed]).toEqual([
      "mine\n",
      expect.stringContaining("add .ferry/ to .gitignore"),
    ]);
  });

  test.skipIf(!mongoUrl)("for MongoDB, less its views", async () => {
    const mongo = await createMongoDatabase();
    onTestFinished(() => mongo.drop());
    await mongo.db.collection("userEvents").insertOne({ _id: 1, HTTPStatus: 200 });
    await mongo.db.createCollection("recent", { viewOn: "userEvents", pipeline: [] });
    const { warehouse, printed } = await initAndRun(mongo.url);
    expect(await warehouse.rows("SELECT id, http_status FROM user_events")).toEqual(["1|200"]);
    expect(printed).toContain("view recent");
  });
});

test.each([
  ["a config that exists", { "ferry/flows/mine.yaml": "", "out/a.json": "{}" }, "out", 4, "overwrites nothing"],
  ["a directory with no export", { "out/db/a.bson": "" }, "out", 4, "a directory for each database"],
  ["a path that is not there", { "a.json": "{}" }, "b.json", 2, "no file or directory"],
  ["another kind of URL", {}, "oracle://me:hunter2@db/shop", 2, "no URL that ferryc reads"],
])("init refuses %s, and writes nothing", async (_, files, from, exit, message) => {
  const project = createProject(files);
  const result = await project.ferryc(["init", "--from", from]);
  expect(result).toMatchObject({ exit, stderr: expect.stringContaining(message) });
  expect(result.output).not.toContain("hunter2");
  expect(["ferry/connections.yaml", ".gitignore"].filter(project.exists)).toEqual([]);
});
