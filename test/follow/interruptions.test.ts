// What following does when the source, the config or the follower itself changes under it.
import { describe, expect, test } from "vitest";
import { followedProject, logicalPostgresUrl, replicaSetUrl } from "../support/follow.js";

const copy = (table, columns = "'*'") =>
  `{name: ${table}, from: app.${table}, sink: warehouse, to: {${table}: {key: [id], columns: ${columns}}}}`;
const TABLES = `
  CREATE TABLE hives (id int PRIMARY KEY, queen text); INSERT INTO hives VALUES (1, 'red'), (2, 'blue');
  CREATE TABLE jars (id int PRIMARY KEY, grams text); INSERT INTO jars VALUES (1, '250');`;
const QUEENS = "SELECT queen FROM hives ORDER BY id";
const PAUSED = "SELECT flow FROM _ferry_followed WHERE pause IS NOT NULL";
const LOADED = "SELECT bool_and(loaded) FROM _ferry_followed";
const LEFT_ON_SINK = `SELECT relname FROM pg_class WHERE relname ~ '^_ferry_(dirty|follow|positions|joined|links|letters|origin)'
  UNION ALL SELECT attname FROM pg_attribute WHERE attname ~ '^_ferry'`;
const LEFT_ON_SOURCE =
  "SELECT slot_name FROM pg_replication_slots WHERE database = current_database() UNION ALL SELECT pubname FROM pg_publication";

describe.skipIf(!logicalPostgresUrl)("following", () => {
  test("a swapped table pauses its flow and deletes nothing, until a resync", async (context) => {
    const { app, warehouse, follow, eventually, ferryc } = await followedProject(context, {
      app: TABLES,
      flows: [copy("hives"), copy("jars")],
    });
    const follower = follow();
    await eventually(LOADED, ["t"]);
    await app.rows(`BEGIN; UPDATE hives SET queen = 'gone' WHERE id = 2; ALTER TABLE hives RENAME TO old_hives;
      CREATE TABLE hives (id int PRIMARY KEY, queen text); INSERT INTO hives VALUES (1, 'white'), (3, 'green'); COMMIT`);
    await eventually(PAUSED, ["hives"]);
    await app.rows("UPDATE jars SET grams = '500'");
    await eventually("SELECT grams FROM jars", ["500"]);
    expect(await warehouse.rows(QUEENS)).toEqual(["red", "blue"]);
    expect(await ferryc("cutover", 6)).toContain("--resync");
    expect(await ferryc("verify", 6)).toMatch(/^(?=.*jars +1 read: 1 equal)(?=.*`hives` is paused)/s);
    const { output } = await follower.stop();
    expect(output).toMatch(/`app.hives` was replaced.*--resync/);
    expect(output).toMatch(/\nStopped, with nothing half-written.\n$/);

    follow("follow --resync");
    await eventually(QUEENS, ["white", "green"]);
    await ferryc("cutover");
    expect(await warehouse.rows(LEFT_ON_SINK)).toEqual([]);
    expect(await app.rows(LEFT_ON_SOURCE)).toEqual([]);
    expect(await ferryc("cutover")).toContain("Already switched");
    expect(await ferryc("follow", 4)).toContain("has been cut over");
  });

  test("a changed flow is loaded again with its readers, while the others keep their rows", async (context) => {
    const reader =
      "{name: labels, from: warehouse.hives, sink: warehouse, to: {labels: {key: [id], columns: {id: id, text: queen}}}}";
    const { app, warehouse, follow, eventually, ferryc, change } = await followedProject(context, {
      app: TABLES,
      flows: [copy("hives"), copy("jars"), reader],
    });
    const first = follow();
    await eventually(LOADED, ["t"]);
    const [version] = await warehouse.rows("SELECT xmin FROM jars");
    await first.stop();

    change({
      flows: [copy("hives", "{id: id, queen: upper(queen)}"), copy("jars"), reader],
      runtime: "follow: true, workers: 1, max_errors: 5",
    });
    expect(await ferryc("follow", 8)).toContain("ferryc follow --fresh --flow hives");
    expect(await ferryc("run --fresh", 4)).toContain("is being followed");
    expect(await ferryc("replay", 4)).toContain("is being followed");
    await app.rows("INSERT INTO jars VALUES (2, '125')");
    follow("follow --fresh --flow hives");
    await eventually("SELECT text FROM labels ORDER BY id; SELECT grams FROM jars ORDER BY id", [
      "RED",
      "BLUE",
      "250",
      "125",
    ]);
    await app.rows("UPDATE hives SET queen = 'pink' WHERE id = 1");
    await eventually("SELECT text FROM labels ORDER BY id", ["PINK", "BLUE"]);
    expect(await warehouse.rows("SELECT xmin FROM jars WHERE id = 1")).toEqual([version]);
    await ferryc("cutover");
  });

  test("what would fail a run fails the cutover instead, and following goes on until it is mended", async (context) => {
    const { app, warehouse, project, follow, eventually, ferryc } = await followedProject(context, {
      app: `CREATE TABLE hives (id int PRIMARY KEY, queen text); INSERT INTO hives VALUES (1, 'red'), (2, 'red');
        CREATE TABLE jars (id int PRIMARY KEY, hive int, kind text, lid text, grams text);
        INSERT INTO jars VALUES (1, 1, 'tall', 'tin', '250'), (2, 9, 'tall', 'cork', '250'), (3, 1, 'low', 'tin', 'a lot');`,
      flows: [
        "{name: hives, from: app.hives, sink: warehouse, to: {hives: {key: [id], unique: [[queen]], columns: '*'}}}",
        `{name: jars, from: app.jars, sink: warehouse, runtime: {on_error: fail}, expect: {heavy: sum(jars.grams) > 600},
          to: {jars: {key: [id], columns: {id: id, hive: {expr: hive, references: hives}, grams: int(grams)}},
               kinds: {distinct: true, key: [kind], columns: {kind: kind, lid: lid}}}}`,
      ],
    });
    follow();
    await eventually(LOADED, ["t"]);
    const failed = async () => {
      const { exit, stdout } = await project.ferryc("cutover --format json");
      const { checks, switched } = JSON.parse(stdout);
      return { exit, switched, kinds: checks.filter(({ status }) => status === "failed").map(({ kind }) => kind) };
    };
    expect(await failed()).toEqual({ exit: 7, switched: false, kinds: ["budget", "distinct", "expect"] });
    await app.rows("UPDATE jars SET grams = '300', lid = 'tin'");
    expect(await failed()).toEqual({ exit: 7, switched: false, kinds: ["unique", "foreign_key"] });
    expect(await warehouse.rows("SELECT count(*) FROM pg_constraint WHERE contype = 'f'")).toEqual(["0"]);

    await app.rows("INSERT INTO hives VALUES (9, 'blue'); UPDATE hives SET queen = 'green' WHERE id = 2");
    await eventually(QUEENS, ["red", "green", "blue"]);
    await ferryc("cutover");
    expect(await warehouse.rows("SELECT convalidated FROM pg_constraint WHERE contype = 'f'")).toEqual(["t"]);
    await ferryc("verify");
  });

  test("a joined row with more records than a batch holds reaches them all, and so does a TRUNCATE", async (context) => {
    const { app, follow, eventually } = await followedProject(context, {
      app: `CREATE TABLE hives (id int PRIMARY KEY, queen text, note text); INSERT INTO hives VALUES (1, 'red');
        CREATE TABLE bees (hive int, n int, PRIMARY KEY (hive, n)); INSERT INTO bees SELECT 1, generate_series(1, 25000);`,
      flows: [
        `{name: bees, sink: warehouse, to: {bees: {columns: {queen: h.queen}}},
          from: [{entity: app.bees, as: b}, {entity: app.hives, as: h, join: {cardinality: one, keys: {id: b.hive}}}]}`,
      ],
    });
    const BEES = "SELECT queen, count(*) FROM bees GROUP BY 1";
    follow();
    await eventually(LOADED, ["t"]);
    await app.rows("UPDATE hives SET queen = 'blue'");
    await eventually(BEES, ["blue|25000"]);
    await app.rows("TRUNCATE bees, hives; INSERT INTO bees VALUES (1, 7), (2, 7); INSERT INTO hives VALUES (2, 'new')");
    await eventually(`${BEES} ORDER BY 1`, ["new|1", "∅|1"]);
  });

  test.skipIf(!replicaSetUrl)(
    "a joined document that cannot be matched, or a dropped collection, pauses only its flow",
    async (context) => {
      const { docs, warehouse, follow, eventually, ferryc } = await followedProject(context, {
        docs: { hives: [{ _id: 1, yard: 5 }], yards: [{ _id: "a", number: 5, name: "Orchard" }], jars: [{ _id: 1 }] },
        flows: [
          `{name: hives, sink: warehouse, to: {hives: {key: [id], columns: {id: _id, yard: y.name}}},
          from: [{entity: docs.hives, as: h}, {entity: docs.yards, as: y, join: {cardinality: one, keys: {number: h.yard}}}]}`,
          "{name: jars, from: docs.jars, sink: warehouse, to: {jars: {key: [id], columns: {id: _id}}}}",
        ],
      });
      const follower = follow();
      await eventually(LOADED, ["t"]);
      await docs.collection("yards").updateOne({ _id: "a" }, { $set: { number: "five", name: "Meadow" } });
      await eventually(PAUSED, ["hives"]);
      await docs.collection("jars").insertOne({ _id: 2 });
      await eventually("SELECT count(*) FROM jars; SELECT yard FROM hives", ["2", "Orchard"]);
      await docs.collection("yards").updateOne({ _id: "a" }, { $set: { number: 5 } });
      await eventually(`SELECT yard FROM hives; ${PAUSED}`, ["Meadow"]);

      await docs.collection("jars").drop();
      await eventually(PAUSED, ["jars"]);
      expect(await ferryc("cutover", 6)).toContain("If it is gone for good, delete the flow");
      await follower.stop();
      await ferryc("follow --abandon");
      expect(await warehouse.rows(`SELECT count(*) FROM jars; ${LEFT_ON_SINK}`)).toEqual(["2"]);
    },
  );
});
