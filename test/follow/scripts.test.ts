import { expect, test } from "vitest";
import { followedProject, logicalPostgresUrl } from "../support/follow.js";

test.skipIf(!logicalPostgresUrl)("a follower and its cutover each run their scripts", async (context) => {
  const { app, warehouse, project, ferryc, follow, eventually } = await followedProject(context, {
    app: `CREATE TABLE hives (id integer PRIMARY KEY, queen text); INSERT INTO hives VALUES (1, 'Ada'), (2, 'Ada');
      CREATE TABLE bees (id integer PRIMARY KEY, hive integer); INSERT INTO bees VALUES (1, 1), (2, 2)`,
    flows: [
      "{name: hives, from: app.hives, sink: warehouse, to: {hives: {key: [id], columns: '*'}}}",
      "{name: bees, from: app.bees, sink: warehouse, to: {bees: {columns: {hive: hive}}}}",
    ],
  });
  project.write({
    "ferry/sql/before/1.sql": "CREATE TABLE hives (id integer PRIMARY KEY, queen text)",
    "ferry/sql/loaded/1.sql": `ALTER TABLE bees ADD FOREIGN KEY (hive) REFERENCES hives ON DELETE CASCADE;
      CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.queen = upper(NEW.queen); RETURN NEW; END $$;
      CREATE TRIGGER shout BEFORE INSERT ON hives FOR EACH ROW EXECUTE FUNCTION shout();`,
    "ferry/sql/loaded/2.sql": "CREATE UNIQUE INDEX one_queen ON hives (queen)",
    "ferry/sql/after/1.sql": "CREATE VIEW swarm AS SELECT * FROM bees;\nALTER TABLE bees ADD CHECK (hive < 2);",
  });
  const ran = "SELECT path FROM _ferry_scripts ORDER BY ran_at, path";
  const follower = follow();
  let printed = "";
  follower.child.stderr.on("data", (text) => (printed += text));
  await expect.poll(() => printed, { timeout: 60_000 }).toMatch(/sql\/loaded\/2.sql:1: could not create unique index/);
  await app.rows("UPDATE hives SET queen = 'Bea' WHERE id = 2");
  await eventually("SELECT queen FROM hives JOIN bees ON hive = id ORDER BY id", ["Ada", "Bea"]);

  expect(await ferryc("cutover", 7)).toMatch(/sql\/after\/1.sql:2: check constraint/);
  expect(await warehouse.rows(ran)).toEqual(["sql/before/1.sql", "sql/loaded/1.sql"]);
  project.write({ "ferry/sql/after/1.sql": "CREATE VIEW swarm AS SELECT * FROM bees" });
  expect(await ferryc("cutover")).toMatch(/sql\/loaded\/2.sql: ran[^]*sql\/after\/1.sql: ran/);
  expect((await follower.ended()).exit).toBe(0);
  const afterwards = `DELETE FROM hives WHERE id = 1; TABLE swarm; SELECT to_regclass('one_queen');
    INSERT INTO hives VALUES (3, 'Cy') RETURNING queen`;
  expect(await warehouse.rows(afterwards)).toEqual(["2", "one_queen", "CY"]);
});
