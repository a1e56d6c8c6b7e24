import { randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { clean, compileDirectory, dryRun, run } from "../../project/library.js";
import { logicalPostgresUrl } from "../support/follow.js";
import { inProcess } from "./targets-project.js";

const FRESH = { existingRows: "fresh", yes: true };

describe.skipIf(!logicalPostgresUrl)("a run", () => {
  test("loads, replays, empties and verifies tables in other schemas, and spares those of the same name", async (context) => {
    const migration = await inProcess(context, {
      app: `CREATE TABLE shops (id int PRIMARY KEY, name text); INSERT INTO shops VALUES (1, 'north'), (2, 'south');
        CREATE TABLE sales (id int PRIMARY KEY, shop int, qty int, tags text[]);
        INSERT INTO sales VALUES (1, 1, 5, '{a,b}'), (2, 9, 6, '{b}'), (3, 2, -1, '{c}')`,
      warehouse: `CREATE TABLE shops (id int); INSERT INTO shops VALUES (77); CREATE TABLE sales AS TABLE shops;
        CREATE INDEX by_qty ON sales (id);
        CREATE SCHEMA "Till"; CREATE TABLE "Till".sales (id serial PRIMARY KEY, shop int, qty int CONSTRAINT sold CHECK (qty > 0));
        CREATE INDEX by_qty ON "Till".sales (qty); COMMENT ON INDEX "Till".by_qty IS 'kept';
        CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''fired''; END';
        CREATE TRIGGER refuse BEFORE INSERT ON "Till".sales FOR EACH ROW EXECUTE FUNCTION refuse()`,
      options: "drop_indexes: true, triggers: disable",
      flows: [
        `{name: shops, from: app.shops, sink: warehouse,
          to: {shops: {schema: places, key: [id], unique: [[name]], columns: {id: id, name: name}}}}`,
        `{name: sales, from: app.sales, sink: warehouse, expect: {all: "count(sales) >= 2"}, to: {
          sales: {schema: Till, key: [id],
            columns: {id: id, qty: qty, shop: {expr: shop, references: places.shops, on_missing: set_null, on_delete: set_null}}},
          tags: {schema: places, parent: sales, unnest: tags, indexes: [[tag]], columns: {sale: $parent.id, tag: $item}}}}`,
      ],
    });
    const { rows } = migration;
    expect((await dryRun(await migration.plan())).exit).toBe(0);
    expect((await migration.run()).notices).toContain("creating the schema `places`");
    expect(await rows(`SELECT * FROM "Till".sales ORDER BY 1; SELECT target FROM _ferry_dlq`)).toEqual([
      "1|1|5",
      "2|∅|6",
      "Till.sales",
    ]);
    expect(await migration.differences()).toEqual([]);
    expect(await migration.refusal()).toContain("`places.shops` already holds rows");
    expect(await migration.refusal({ ...FRESH, flows: ["shops"] })).toContain("--flow sales");

    await migration.app.rows("UPDATE sales SET qty = 7 WHERE id = 3");
    await migration.run({ kind: "replay" });
    const all = `SELECT * FROM "Till".sales ORDER BY 1; SELECT * FROM places.tags ORDER BY 1, 2; TABLE shops; TABLE sales;
      SELECT last_value FROM "Till".sales_id_seq; SELECT obj_description('"Till".by_qty'::regclass), 'by_qty'::regclass;
      SELECT tgenabled FROM pg_trigger WHERE tgname = 'refuse'; TABLE _ferry_restore;
      SELECT conrelid::regclass::text, confrelid::regclass, confdeltype, convalidated FROM pg_constraint WHERE contype = 'f' ORDER BY 1`;
    const expected = ["1|1|5", "2|∅|6", "3|2|7", "1|a", "1|b", "2|b", "3|c", "77", "77", "3", "kept|by_qty", "O"];
    expected.push(`"Till".sales|places.shops|n|t`, `places.tags|"Till".sales|a|t`);
    expect(await rows(all)).toEqual(expected);
    await migration.run(FRESH);
    expect(await rows(all)).toEqual(expected);
    await rows("UPDATE places.shops SET name = 'west' WHERE id = 1; DELETE FROM places.tags WHERE tag = 'b'");
    expect(await migration.differences()).toEqual([
      "places.shops: 0 missing, 0 extra, 1 different",
      "places.tags: 2 missing, 0 extra, 0 different",
    ]);
  });

  test("is refused a schema that its role may not create or use", async (context) => {
    const role = `role_${randomBytes(4).toString("hex")}`;
    const migration = await inProcess(context, {
      app: "CREATE TABLE t (id int PRIMARY KEY)",
      warehouse: `CREATE ROLE ${role} LOGIN; GRANT ALL ON SCHEMA public TO ${role}; CREATE SCHEMA closed`,
      flows: [
        `{name: t, from: app.t, sink: warehouse, to: {a: {schema: absent, columns: "*"}, b: {schema: closed, columns: "*"}}}`,
      ],
    });
    context.onTestFinished(() => migration.rows(`DROP OWNED BY ${role}; DROP ROLE ${role}`).then(() => {}));
    const url = Object.assign(new URL(migration.warehouse.url), { username: role }).href;
    const plan = await compileDirectory(migration.project.path("ferry"), {
      env: { ...migration.env, WAREHOUSE_URL: url },
    });
    await expect(run(plan)).rejects.toThrow(/no schema `absent`[^]*GRANT USAGE, CREATE ON SCHEMA "closed"/);
  });

  test("takes a table without those that inherit from it, on both sides", async (context) => {
    const family = `CREATE TABLE towns (id int PRIMARY KEY, name text); CREATE TABLE capitals (PRIMARY KEY (id)) INHERITS (towns);
      CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY HASH (id); INSERT INTO capitals VALUES (1, 'capital'), (900, 'other');`;
    const migration = await inProcess(context, {
      app: `${family} INSERT INTO towns SELECT n, 'town' FROM generate_series(1, 30) AS n`,
      warehouse: family,
      runtime: "partition_rows: 10",
      flows: [
        `{name: towns, from: [{entity: app.towns, only: true}], sink: warehouse, to: {towns: {key: [id], columns: "*"}}}`,
        `{name: copy, from: [{entity: app.towns, only: true}], sink: warehouse, to: {own: {key: [id], columns: "*"}}}`,
        `{name: all, from: app.towns, sink: warehouse, to: {everything: {columns: "*"}}}`,
      ],
    });
    const counts = ["ONLY towns", "capitals", "own", "everything"]
      .map((table) => `SELECT count(*) FROM ${table}`)
      .join(";");
    for (const request of [{}, FRESH]) {
      await migration.run(request);
      expect(await migration.rows(counts)).toEqual(["30", "2", "30", "32"]);
    }
    expect(await migration.differences()).toEqual([]);
    for (const [from, to] of [
      ["parts", "p: {"],
      ["towns", "parts: {"],
    ]) {
      migration.change({
        flows: [`{name: p, from: [{entity: app.${from}, only: true}], sink: warehouse, to: {${to}columns: {id: id}}}}`],
      });
      expect(await migration.refusal()).toContain("is partitioned, so under `only: true` it has no rows");
    }
  });

  test("fills a shared table flow by flow, and loses no flow's rows", async (context) => {
    const writer = (
      name,
    ) => `{name: ${name}, from: [{entity: app.${name}, as: p}, {entity: app.notes, as: n, join: {cardinality: one, keys: {id: p.id}}}],
      sink: warehouse, to: {parties: {schema: crm, shared: true, key: [id], unique: [[name]],
        columns: {id: int(p.code), name: p.name, note: n.note}}}}`;
    const migration = await inProcess(context, {
      app: `CREATE TABLE buyers (id int PRIMARY KEY, code text, name text); CREATE TABLE sellers (LIKE buyers INCLUDING ALL);
        CREATE TABLE notes (id int PRIMARY KEY, note text); INSERT INTO notes VALUES (1, 'first');
        INSERT INTO buyers VALUES (1, '1', 'Ada'), (2, '2', 'Bo'), (3, 'x', 'Cy');
        INSERT INTO sellers VALUES (1, '2', 'Dot'), (2, '3', 'Eve')`,
      flows: [writer("buyers"), writer("sellers")],
    });
    const all = "SELECT * FROM crm.parties ORDER BY 1; SELECT flow, source_id FROM _ferry_dlq ORDER BY 1";
    const expected = ["1|Ada|first", "2|Bo|∅", "3|Eve|∅", "buyers|[3]", "sellers|[1]"];
    await migration.run({ flows: ["buyers"] });
    expect(await migration.differences(["buyers"])).toEqual([]);
    await migration.run({ flows: ["sellers"] });
    expect(await migration.rows(all)).toEqual(expected);
    expect(await migration.refusal({ flows: ["sellers"] })).toContain("already holds rows");
    expect(await migration.refusal({ ...FRESH, flows: ["sellers"] })).toContain(
      "ferryc run --fresh --flow sellers --flow buyers",
    );
    await migration.run(FRESH);
    expect(await migration.rows(all)).toEqual(expected);
    expect(await migration.rows("SELECT count(*) FROM pg_indexes WHERE schemaname = 'crm'")).toEqual(["2"]);
    expect(await migration.differences()).toEqual([]);

    // The first flow's record now loses its key to a row of the second.
    await migration.app.rows("UPDATE buyers SET code = '3' WHERE id = 3");
    await migration.attempt({ kind: "replay" });
    expect(await migration.rows(all)).toEqual(expected);
    expect(await migration.differences()).toEqual([]);
    await migration.rows("DELETE FROM crm.parties WHERE id = 1; INSERT INTO crm.parties VALUES (8, 'stray')");
    expect(await migration.differences(["sellers"])).toEqual(["crm.parties: 1 missing, 1 extra, 0 different"]);
  });

  test("takes an existing table's defaults, delete rules and sequences as they are", async (context) => {
    const flows = (onDelete, more = "") => [
      `{name: teams, from: app.teams, sink: warehouse, to: {teams: {key: [id], columns: {id: "id_of('team', code)"}}}}`,
      `{name: staff, from: app.staff, sink: warehouse, to: {
        staff: {key: [name], columns: {name: name, level: {expr: level, if_null: default}, seen: {expr: seen, if_null: default},
          team: {expr: "id_of('team', team)", references: teams, on_missing: set_null, on_delete: ${onDelete}}}},
        visits: {columns: {name: name, seen: {expr: seen, if_null: default}}} ${more}}}`,
    ];
    const migration = await inProcess(context, {
      app: `CREATE TABLE teams (code text PRIMARY KEY); INSERT INTO teams VALUES ('red');
        CREATE TABLE staff (name text PRIMARY KEY, team text, level int, seen timestamptz);
        INSERT INTO staff VALUES ('Ada', 'red', 1, '2020-01-01Z'), ('Bo', 'gone', NULL, NULL), ('Cy', 'lost', 2, NULL)`,
      warehouse: `CREATE TABLE teams (id bigserial PRIMARY KEY);
        CREATE TABLE staff (name text PRIMARY KEY, team bigint CONSTRAINT in_team REFERENCES teams ON DELETE CASCADE,
          level numeric NOT NULL DEFAULT 5, seen timestamptz NOT NULL DEFAULT clock_timestamp());
        CREATE TABLE visits (name text, seen timestamptz DEFAULT now()); CREATE TABLE bare (level int)`,
      flows: flows(
        "set_null",
        ", bare: {columns: {level: {expr: level, if_null: default}}}, absent: {columns: {level: {expr: level, if_null: default}}}",
      ),
    });
    const refusal = await migration.refusal();
    for (const part of [
      "`in_team` is ON DELETE CASCADE",
      "`bare.level` has none",
      "would create `absent` without one",
    ]) {
      expect(refusal).toContain(part);
    }
    migration.change({ flows: flows("cascade") });
    await migration.run({ flows: ["teams"] });
    await migration.run({ flows: ["staff"] });
    expect(
      await migration.rows(
        "SELECT name, team, level, seen > '2021-01-01' FROM staff ORDER BY 1; SELECT nextval('teams_id_seq')",
      ),
    ).toEqual(["Ada|1|1|f", "Bo|∅|5|t", "Cy|∅|2|t", "4"]);
    expect(await migration.differences()).toEqual([]);
    await migration.rows("UPDATE staff SET seen = now(); UPDATE staff SET level = 6 WHERE name = 'Bo'");
    expect(await migration.differences()).toEqual(["staff: 0 missing, 0 extra, 2 different"]);
    await clean(await migration.plan(), { yes: true });
    await expect(migration.differences()).rejects.toThrow("does not have the numbers that its `id_of` gave");
  });

  test("settles a cycle only where nothing else is set off, and verifies its flows together", async (context) => {
    const migration = await inProcess(context, {
      app: `CREATE TABLE hens (id int PRIMARY KEY, egg int, mother int); CREATE TABLE eggs (id int PRIMARY KEY, hen int);
        INSERT INTO hens VALUES (1, 1, 2), (2, 2, 1), (3, 1, 13), (4, 4, NULL), (13, 1, NULL); INSERT INTO eggs VALUES (1, 1), (2, 9), (4, 4)`,
      warehouse: `CREATE TABLE hens (id int PRIMARY KEY CHECK (id <> 13), egg int, mother int);
        CREATE FUNCTION idle() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER noted AFTER DELETE ON hens FOR EACH ROW EXECUTE FUNCTION idle()`,
      options: "foreign_keys: enforce",
      flows: [
        `{name: hens, from: app.hens, sink: warehouse, to: {hens: {key: [id], columns: {id: id,
          egg: {expr: egg, references: farm.eggs, on_missing: drop_row}, mother: {expr: mother, references: hens, on_missing: set_null}}}}}`,
        `{name: eggs, from: app.eggs, sink: warehouse, to: {eggs: {schema: farm, key: [id], columns: {id: id,
          hen: {expr: hen, references: hens, on_missing: drop_row}}}}}`,
      ],
    });
    expect(await migration.refusal()).toMatch(/`foreign_keys: enforce` would refuse[^]*would fire the trigger `noted`/);
    migration.setOptions("triggers: disable");
    await migration.run();
    expect(await migration.rows("SELECT * FROM hens ORDER BY 1; SELECT * FROM farm.eggs ORDER BY 1")).toEqual([
      "1|1|∅",
      "3|1|∅",
      "4|4|∅",
      "1|1",
      "4|4",
    ]);
    expect(await migration.differences()).toEqual([]);
    // Each of the two would excuse the absence of the other.
    await migration.rows(
      "SET session_replication_role = replica; DELETE FROM hens WHERE id = 4; DELETE FROM farm.eggs WHERE id = 4",
    );
    expect(await migration.differences()).toEqual([
      "farm.eggs: 1 missing, 0 extra, 0 different",
      "hens: 1 missing, 0 extra, 0 different",
    ]);
  });

  test("resumes a shared table whose rows refer to each other", async (context) => {
    const writer = (name) => `{name: ${name}, from: app.${name}, sink: warehouse,
      to: {notes: {shared: true, key: [id], columns: {id: int(code), up: {expr: up, references: notes, on_missing: drop_row}}}}}`;
    const migration = await inProcess(context, {
      app: `CREATE TABLE early (n int PRIMARY KEY, code text, up bigint); CREATE TABLE late (LIKE early INCLUDING ALL);
        INSERT INTO early VALUES (1, '1', 10), (2, '2', 11), (3, '3', NULL);
        INSERT INTO late VALUES (1, '10', 3), (2, '11', 99), (3, 'x', NULL)`,
      runtime: "max_errors: 0",
      flows: [writer("early"), writer("late")],
    });
    expect((await migration.attempt({})).exit).toBe(6);
    await migration.app.rows("UPDATE late SET code = '12' WHERE n = 3");
    await migration.run({ kind: "retry" });
    expect(await migration.rows("SELECT * FROM notes ORDER BY 1")).toEqual(["1|10", "3|∅", "10|3", "12|∅"]);
    expect(await migration.differences()).toEqual([]);
  });

  test("upserts children that another flow's rows cascade from, and rows that refer to earlier ones", async (context) => {
    const migration = await inProcess(context, {
      app: `CREATE TABLE posts (id int PRIMARY KEY, up int, tags text[]); INSERT INTO posts VALUES (1, NULL, '{a}');
        CREATE TABLE votes (id int PRIMARY KEY, tag text); INSERT INTO votes VALUES (1, 'a')`,
      // It may rewrite rows, so each run verifies itself.
      warehouse: `CREATE TABLE posts (id int PRIMARY KEY, up int);
        CREATE FUNCTION same() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
        CREATE TRIGGER same BEFORE INSERT ON posts FOR EACH ROW EXECUTE FUNCTION same()`,
      flows: [
        `{name: posts, from: app.posts, sink: warehouse, mode: upsert, to: {
          posts: {key: [id], columns: {id: id, up: {expr: up, references: posts, on_missing: set_null}}},
          tags: {parent: posts, unnest: tags, key: [tag], columns: {post: {expr: $parent.id, on_delete: cascade}, tag: $item}}}}`,
        `{name: votes, from: app.votes, sink: warehouse, mode: upsert,
          to: {votes: {key: [id], columns: {id: id, tag: {expr: tag, references: tags, on_delete: cascade}}}}}`,
      ],
    });
    await migration.run();
    await migration.rows("INSERT INTO votes VALUES (7, 'a'); INSERT INTO posts VALUES (5, NULL)");
    await migration.app.rows("INSERT INTO posts VALUES (2, 5, NULL), (3, 6, NULL)");
    expect(await migration.refusal({ flows: ["posts"] })).toContain("would cascade to `votes`");
    expect((await migration.run()).checks).toContainEqual(
      expect.objectContaining({ kind: "source", status: "passed" }),
    );
    expect(await migration.rows("SELECT * FROM posts ORDER BY 1; SELECT id FROM votes ORDER BY 1")).toEqual([
      "1|∅",
      "2|5",
      "3|∅",
      "5|∅",
      "1",
      "7",
    ]);
  });
});
