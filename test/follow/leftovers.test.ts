// A sink that loses its records, a start that is overtaken, and what a cutover leaves to be done.
import pg from "pg";
import { describe, expect, test } from "vitest";
import { databaseOn, followedProject, logicalPostgresUrl } from "../support/follow.js";

const APIARY = {
  app: `CREATE TABLE hives (id int PRIMARY KEY, mother int); INSERT INTO hives VALUES (1, NULL), (2, 1)`,
  flows: [
    `{name: hives, from: app.hives, sink: warehouse,
      to: {hives: {key: [id], columns: {id: id, mother: {expr: mother, references: hives}}}}}`,
  ],
};
const LOADED = "SELECT bool_and(loaded) FROM _ferry_followed";
const LEFT_ON_SOURCE =
  "SELECT slot_name FROM pg_replication_slots WHERE database = current_database() UNION ALL SELECT pubname FROM pg_publication";

describe.skipIf(!logicalPostgresUrl)("following", () => {
  test("a sink that is reset is no cutover, and its slot is still found", async (context) => {
    const { app, warehouse, follow, eventually, ferryc } = await followedProject(context, APIARY);
    const follower = follow();
    await eventually(LOADED, ["t"]);
    for (const command of ["run", "run --dry-run"]) expect(await ferryc(command, 4)).toContain("is being followed");
    await warehouse.rows("DROP TABLE _ferry_following");
    expect(await follower.ended()).toMatchObject({ exit: 6, stdout: "" });
    await warehouse.rows("DROP SCHEMA public CASCADE; CREATE SCHEMA public");

    const [slot] = await app.rows(LEFT_ON_SOURCE);
    const elsewhere = { WAREHOUSE_URL: (await databaseOn(context, logicalPostgresUrl)).url };
    expect(await ferryc("cutover", 0, elsewhere)).toContain(`pg_drop_replication_slot('${slot}')`);
    await ferryc("follow --abandon");
    expect(await app.rows(LEFT_ON_SOURCE)).toEqual([]);
  });

  test("a table that is swapped while the slot is being made is not taken to be published", async (context) => {
    const { app, follow, eventually } = await followedProject(context, APIARY);
    const slow = new pg.Client(app.url);
    await slow.connect();
    context.onTestFinished(() => slow.end());
    await slow.query("BEGIN; SELECT txid_current()");
    const follower = follow();
    await eventually("SELECT count(*) FROM pg_publication_rel", ["1"], app);
    await slow.query(`ALTER TABLE hives RENAME TO old_hives; CREATE TABLE hives (id int PRIMARY KEY, mother int);
      INSERT INTO hives VALUES (7, NULL); COMMIT`);
    expect(await follower.ended()).toMatchObject({ exit: 6, stderr: expect.stringContaining("--resync") });
    follow("follow --resync");
    await app.rows("INSERT INTO hives VALUES (8, 7)");
    await eventually("SELECT id FROM hives ORDER BY id", ["7", "8"]);
  });

  test("a table that is no longer followed is no longer published", async (context) => {
    const jars = "{name: jars, from: app.jars, sink: warehouse, to: {jars: {columns: '*'}}}";
    const { app, follow, eventually, change } = await followedProject(context, {
      app: `${APIARY.app}; CREATE TABLE jars (id int PRIMARY KEY)`,
      flows: [...APIARY.flows, jars],
    });
    const first = follow();
    await eventually(LOADED, ["t"]);
    await first.stop();
    change({ runtime: "follow: {reload: [app.jars]}" });
    follow("follow --fresh --flow jars");
    await eventually("SELECT tablename FROM pg_publication_tables", ["hives"], app);
  });

  test("a quick cutover notices an emptied target, and validates a key once its orphan is mended", async (context) => {
    const { app, warehouse, follow, eventually, ferryc } = await followedProject(context, APIARY);
    follow();
    await eventually(LOADED, ["t"]);
    await ferryc("verify");
    await warehouse.rows("CREATE TABLE kept AS TABLE hives; TRUNCATE hives");
    expect(await ferryc("cutover --quick", 7)).toContain("emptied or rewritten since its verification");
    await warehouse.rows("INSERT INTO hives TABLE kept");
    await ferryc("verify");
    await app.rows("INSERT INTO hives VALUES (3, 9)");
    await ferryc("cutover --quick", 7);
    await ferryc("cutover", 7);
    await warehouse.rows("UPDATE hives SET mother = NULL WHERE id = 3");
    expect(await ferryc("cutover", 7)).toMatch(
      /Already switched, at .*checks {2}1 passed, 1 failed.*different id = 3/s,
    );
    expect(await warehouse.rows("SELECT convalidated FROM pg_constraint WHERE contype = 'f'")).toEqual(["t"]);
    await app.rows("UPDATE hives SET mother = NULL WHERE id = 3");
    await ferryc("cutover");
  });
});
