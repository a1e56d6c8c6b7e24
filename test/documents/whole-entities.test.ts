import { afterEach, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { serialize } from "../support/documents.js";
import { createMongoDatabase, mongoUrl } from "../support/mongo.js";
import { createDatabase, postgresUrl } from "../support/postgres.js";
import { startMongo } from "../support/servers/mongo.js";
import { mongoFolder, skipsWithout } from "../support/servers/programs.js";
import { EXPORTS, documentProject } from "./document-project.js";

const copy = (table, columns = { id: "_id", v: "v" }) => ({ to: { [table]: { key: ["id"], columns } } });

let warehouse;
beforeEach(async () => {
  warehouse = postgresUrl && (await createDatabase());
});
afterEach(() => warehouse?.drop());

describe.skipIf(!postgresUrl)("a file", () => {
  const projectOf = (files, runtime = {}) =>
    documentProject({ source: EXPORTS, warehouse, flows: { t: copy("t") }, files, runtime });

  test("is read whole: a field of only the last document is stored", async () => {
    const lines = Array.from({ length: 50_000 }, (_, n) => `{"_id":${n}${n === 49_999 ? ',"v":"last"' : ""}}`);
    expect((await projectOf({ "exports/t.json": lines.join("\n") }).ferryc("run")).exit).toBe(0);
    expect(await warehouse.rows("SELECT count(*), max(v) FROM t")).toEqual(["50000|last"]);
  });

  test("loses only its malformed line, which replay keeps; a mended record then loads", async () => {
    const project = projectOf({ "exports/t.json": '{"_id":1,"v":"a"}\n{"_id":2,"v":\n{"_id":3,"v":"\\u0000"}\n' });
    expect((await project.ferryc("run")).exit).toBe(0);
    project.write({ "exports/t.json": '{"_id":1,"v":"a"}\n{"_id":3,"v":"c"}\n' });
    expect((await project.ferryc("replay")).exit).toBe(0);
    expect(
      await warehouse.rows("TABLE t ORDER BY id; SELECT error, record #>> '{$original,text}' FROM _ferry_dlq"),
    ).toEqual(["1|a", "3|c", expect.stringMatching(/t\.json line 2: .*\|\{"_id":2,"v":$/)]);
  });

  test("is refused a target that Postgres would cut short or cannot make", async () => {
    const wide = Object.fromEntries(Array.from({ length: 1601 }, (_, n) => [n === 0 ? "id" : `c${n}`, "_id"]));
    for (const [flow, limit] of [
      [copy("é".repeat(32), { id: "_id" }), /63/],
      [copy("t", wide), /1,?600/],
    ]) {
      const project = documentProject({
        source: EXPORTS,
        warehouse,
        flows: { t: flow },
        files: { "exports/t.json": '{"_id":1}' },
      });
      expect(await project.ferryc("run")).toMatchObject({ exit: 4, stderr: expect.stringMatching(limit) });
    }
    expect(await warehouse.rows("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'")).toEqual(["0"]);
  });

  test("that changed, or is gone, refuses a resume", async () => {
    const project = projectOf({ "exports/t.json": '{"_id":1,"v":"a"}\n{"_id":1,"v":"b"}\n' }, { on_error: "fail" });
    expect((await project.ferryc("run")).exit).toBe(6);
    project.write({ "exports/t.json": '{"_id":1,"v":"a"}\n{"_id":2,"v":"b"}\n' });
    expect((await project.ferryc("retry")).exit).toBe(8);
    expect(await project.shell("rm exports/t.json; ferryc run --fresh")).toMatchObject({
      exit: 4,
      stderr: expect.stringContaining("no file"),
    });
  });

  test("that is cut short fails with its name and offset, and loads nothing", async () => {
    const [first, second] = [1, 2].map((_id) => serialize({ _id, v: "a" }));
    const project = projectOf({ "exports/t.bson": Buffer.concat([first, second]) });
    await project.ferryc("discover");
    project.write({ "exports/t.bson": Buffer.concat([first, second.subarray(0, 9)]) });
    const { exit, output } = await project.ferryc("run");
    expect([exit, output]).toEqual([6, expect.stringContaining(`t.bson is damaged at offset ${first.length}`)]);
    expect(await warehouse.rows("TABLE t")).toEqual([]);
  });
});

describe.skipIf(!postgresUrl || !mongoUrl)("a collection", () => {
  async function prepare(flows, runtime, server = mongoUrl) {
    const mongo = await createMongoDatabase(server);
    onTestFinished(() => mongo.drop());
    return {
      db: mongo.db,
      project: documentProject({ source: { type: "mongo", url: mongo.url }, warehouse, flows, runtime }),
    };
  }

  test("is read once under a collation, through a view, and by either join; a broken view is never touched", async () => {
    const joined = (strategy) => ({
      from: [
        { entity: "source.codes", as: "c" },
        { entity: "source.uses", as: "u", join: { cardinality: "many", keys: { code: "c._id" }, strategy } },
      ],
      to: { [strategy]: { unnest: "u", columns: { code: "$record._id", use: "_id" } } },
    });
    const flows = {
      view: { to: { viewed: { columns: { v: "v" } } } },
      stage: joined("stage"),
      co_partition: joined("co_partition"),
    };
    const { db, project } = await prepare(flows, { partition_rows: 2 });
    const collation = { locale: "en", strength: 2, numericOrdering: true };
    await (await db.createCollection("codes", { collation })).insertMany(
      ["a", "B", "_c", "k9", "k10"].map((_id, v) => ({ _id, v })),
    );
    await (await db.createCollection("uses", { collation })).insertMany(
      ["a", "A", "b", "k10", null, "B"].map((code, _id) => ({ _id, code })),
    );
    await db.createCollection("view", { viewOn: "codes", collation, pipeline: [{ $unset: "_id" }] });
    await db.createCollection("broken", {
      viewOn: "codes",
      collation,
      pipeline: [{ $set: { v: { $divide: [1, "$v"] } } }],
    });
    const { exit, output } = await project.ferryc("run");
    expect(exit, output).toBe(0);
    expect(await warehouse.rows("TABLE viewed ORDER BY v")).toEqual("01234".split(""));
    for (const table of ["stage", "co_partition"]) {
      expect(await warehouse.rows(`TABLE ${table} ORDER BY use`)).toEqual(["a|0", "k10|3", "B|5"]);
    }
  });

  test("with documents of 15 MiB, and one of 200,000 elements, loads on a small budget", async () => {
    const items = {
      parent: "t",
      unnest: "items",
      key: ["id", "n"],
      columns: { id: "$parent.id", n: "$index", v: "$item" },
    };
    const { db, project } = await prepare({ t: { to: { ...copy("t").to, items } } }, { memory_budget: "256MiB" });
    for (const _id of [1, 2, 3]) await db.collection("t").insertOne({ _id, v: "x".repeat(15 << 20) });
    await db.collection("t").insertOne({ _id: 4, items: Array(200_000).fill(1) });
    const { exit, output } = await project.ferryc("run");
    expect(exit, output).toBe(0);
    expect(await warehouse.rows("SELECT sum(length(v)) FROM t; SELECT sum(v) FROM items")).toEqual([
      `${45 << 20}`,
      "200000",
    ]);
  });

  test.skipIf(skipsWithout(mongoFolder()))("whose cursor expires half way is read again, and loaded once", async () => {
    const server = await startMongo({
      args: ["--wiredTigerCacheSizeGB", "0.25", "--setParameter", "enableTestCommands=1"],
    });
    onTestFinished(() => server.stop());
    const { db, project } = await prepare(
      { t: { to: { t: { columns: { id: "_id", size: "length(v)" } } } } },
      {},
      server.url,
    );
    await db.collection("t").insertMany([1, 2, 3].map((_id) => ({ _id, v: "x".repeat(9_000_000) })));
    await project.ferryc("discover");
    const expire = (mode) =>
      db
        .admin()
        .command({ configureFailPoint: "failCommand", mode, data: { failCommands: ["getMore"], errorCode: 43 } });
    const before = await expire({ times: 1 });
    const { exit, output } = await project.ferryc("run");
    expect(exit, output).toBe(0);
    expect((await expire("off")).count - before.count).toBe(1);
    expect(await warehouse.rows("TABLE t ORDER BY id")).toEqual(["1|9000000", "2|9000000", "3|9000000"]);
  });
});
