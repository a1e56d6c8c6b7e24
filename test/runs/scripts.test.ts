import { rmSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { compileDirectory, run } from "../../project/library.js";
import { postgresUrl } from "../support/postgres.js";
import { createMigration, numbersFlow, numbersTable } from "./migration.js";

/** `start` compiles the project as it is now and runs it in this process. A refusal is given like a report. */
async function scripted({ scripts, ...options }) {
  const migration = await createMigration(options);
  const env = { APP_URL: migration.app.url, WAREHOUSE_URL: migration.warehouse.url };
  const write = (files) =>
    migration.write(Object.fromEntries(Object.entries(files).map(([path, text]) => [`ferry/sql/${path}`, text])));
  write(scripts);
  async function start(request = {}) {
    const plan = await compileDirectory(migration.path("ferry"), { env });
    const report = await run(plan, { kind: "run", ...request }).catch((error) => error);
    const checks = report.checks?.filter(({ kind }) => kind === "script") ?? [];
    return Object.assign(report, { scripts: checks.map(({ status, name }) => `${status} ${name}`) });
  }
  return { ...migration, write, start, rows: migration.warehouse.rows };
}

const TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1";

describe.skipIf(!postgresUrl)("scripts", () => {
  test("a mistake is refused with its line, and the rehearsal leaves no table, row or sequence step", async () => {
    const { write, start, rows } = await scripted({
      source: numbersTable("a", 3),
      sink: "CREATE TABLE log (id serial); CREATE SEQUENCE tickets",
      flows: [numbersFlow("a")],
      scripts: {
        "before/1.sql": "INSERT INTO log DEFAULT VALUES;\nCREATE TABLE a (id integer PRIMARY KEY, m bigint)",
        "loaded/1.sql": `INSERT INTO log DEFAULT VALUES; SELECT setval('tickets', 50);
          DO $$ BEGIN PERFORM nextval('tickets'); END $$;`,
        // What fails only for want of rows is no mistake.
        "after/1.sql": `DO $$ BEGIN ASSERT EXISTS (SELECT FROM a); END $$; SELECT count(*) FROM _ferry_dlq;
          UPDATE a SET n = n WHERE '😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀😀' <> '' AND\nnn = 1;`,
      },
    });
    expect(await start()).toMatchObject({ exit: 4, message: expect.stringContaining("`a` has no column `n`") });
    write({ "before/1.sql": "SELECT 1;\n\nDO $$\nBEGIN\n  COMMIT;\nEND $$" });
    expect(await start()).toMatchObject({ exit: 4, message: "sql/before/1.sql:5: invalid transaction termination" });
    write({ "before/1.sql": "INSERT INTO log DEFAULT VALUES" });
    expect(await start()).toMatchObject({ exit: 4, message: 'sql/after/1.sql:3: column "nn" does not exist' });
    expect(await rows(`${TABLES}; TABLE log; SELECT nextval('log_id_seq'), nextval('tickets')`)).toEqual([
      "log",
      "1|1",
    ]);
  });

  test("one that fails on the rows may be mended and resumed or replayed, and one that has run may not change", async () => {
    const owners = numbersFlow("owners", { expect: { all: "sum(owners.id) = sum(owners.n)" } });
    const { write, start, rows, app, path } = await scripted({
      source: numbersTable("owners", 5, 5) + numbersTable("pets", 5),
      sink: "CREATE TABLE owners (id bigint NOT NULL, n bigint)",
      flows: [
        owners,
        numbersFlow("pets"),
        numbersFlow("toys", {
          from: "app.pets",
          to: { toys: { columns: { owner: { expr: "id % 2 + 1", references: "owners" } } } },
        }),
      ],
      scripts: {
        "loaded/1.sql": "ALTER TABLE owners ADD PRIMARY KEY (id);\nCREATE UNIQUE INDEX odd ON owners ((n % 2));",
        "after/1.sql": "CREATE INDEX by_n ON pets (n);\nALTER TABLE pets\n  ADD FOREIGN KEY (n) REFERENCES owners;",
      },
    });
    expect(await start()).toMatchObject({ exit: 7, scripts: ["failed sql/loaded/1.sql:2"] });
    write({ "loaded/1.sql": "ALTER TABLE owners ADD PRIMARY KEY (idd)" });
    expect(await start({ kind: "resume" })).toMatchObject({ exit: 4, code: "F0452" });
    write({ "loaded/1.sql": "ALTER TABLE owners ADD PRIMARY KEY (id)" });
    const stuck = { exit: 7, scripts: ["passed sql/loaded/1.sql", "failed sql/after/1.sql:2"] };
    expect(await start({ kind: "resume" })).toMatchObject(stuck);
    expect(await start({ kind: "resume" })).toMatchObject(stuck);
    const foreignKeys =
      "SELECT conrelid::regclass::text FROM pg_constraint WHERE contype = 'f' AND convalidated ORDER BY 1";
    expect(await rows(`${foreignKeys}; SELECT to_regclass('by_n')`)).toEqual(["toys", "∅"]);

    await app.rows("UPDATE owners SET n = '5' WHERE id = 5");
    expect(await start({ kind: "replay" })).toMatchObject({ exit: 0, scripts: ["passed sql/after/1.sql"] });
    write({ "after/2.sql": "COMMENT ON TABLE pets IS 'fed'" });
    expect(await start({ kind: "replay" })).toMatchObject({ exit: 0, scripts: ["passed sql/after/2.sql"] });

    write({ "after/2.sql": "COMMENT ON TABLE pets IS 'washed'" });
    const edited = await start({ existingRows: "fresh" });
    expect(edited).toMatchObject({ exit: 4, message: expect.stringMatching(/after\/2.sql has run .* edited/) });
    rmSync(path("ferry/sql/after/2.sql"));
    const removed = await start({ kind: "replay" });
    expect(removed).toMatchObject({ exit: 4, message: expect.stringContaining("removed or renamed") });
    await rows(removed.help.slice(removed.help.indexOf("DELETE")));
    await app.rows("DELETE FROM pets WHERE id = 5; DELETE FROM owners WHERE id = 5");
    expect(await start({ existingRows: "fresh" })).toMatchObject({ exit: 0, scripts: [] });
    const kept = `${foreignKeys}; SELECT to_regclass('by_n'), obj_description('pets'::regclass), count(*) FROM pets`;
    expect(await rows(kept)).toEqual(["pets", "toys", "by_n|fed|4"]);
  });

  test("each sink's scripts wait for all its flows, and what one sets ends with it", async () => {
    const role = `script_${process.pid}`;
    const note = (table) => `CREATE TABLE ${table} AS SELECT current_user = session_user AS own_role,
      coalesce(current_setting('app.x', true), '') AS x, current_setting('TimeZone') AS zone, to_regclass('scratch')::text AS scratch;`;
    const sets = `CREATE TEMP TABLE scratch (); SET app.x = 'set'; SET TimeZone = 'Asia/Tokyo';
      SELECT pg_catalog.set_config('search_path', '', false); SET ROLE ${role}`;
    const { start, rows } = await scripted({
      source: numbersTable("a", 3) + numbersTable("b", 3) + numbersTable("c", 3),
      sink: `CREATE ROLE ${role}`,
      flows: [numbersFlow("a"), numbersFlow("b"), numbersFlow("c", { sink: "archive" })],
      scripts: {
        "before/warehouse/1.sql": sets,
        "before/warehouse/2.sql": note("first"),
        "loaded/warehouse/1.sql": `CREATE TABLE total AS SELECT count(*) FROM a, b; ${sets}`,
        "after/warehouse/1.sql": note("last"),
        "after/archive/1.sql": "CREATE TABLE total AS SELECT count(*) FROM c",
      },
    });
    onTestFinished(() => rows(`DROP ROLE ${role}`).then(() => {}));
    const partly = await start({ flows: ["a", "c"] });
    expect(partly).toMatchObject({
      exit: 0,
      scripts: [
        "passed sql/before/warehouse/1.sql",
        "passed sql/before/warehouse/2.sql",
        "passed sql/after/archive/1.sql",
      ],
      notices: expect.arrayContaining(["the loaded/ scripts of `warehouse` wait for `b` to be loaded"]),
    });
    expect((await start({ flows: ["b"] })).scripts).toEqual([
      "passed sql/loaded/warehouse/1.sql",
      "passed sql/after/warehouse/1.sql",
    ]);
    expect(await rows("TABLE first; TABLE last; TABLE total; TABLE archive.total")).toEqual([
      "t||UTC|∅",
      "t||UTC|∅",
      "9",
      "3",
    ]);
  });

  test("a before script that fails for real is exit 7, and a sample's orphans fail no script", async () => {
    const { write, start, rows, ferryc } = await scripted({
      source: numbersTable("a", 400),
      flows: [numbersFlow("a")],
      scripts: {
        "after/1.sql":
          "CREATE TABLE b AS SELECT generate_series(1, 400) AS a;\nALTER TABLE b ADD FOREIGN KEY (a) REFERENCES a",
      },
    });
    expect(await ferryc("run --dry-run --sample 5")).toMatchObject({
      exit: 0,
      stdout: expect.stringContaining("skipped sql/after/1.sql:2"),
    });
    // A rehearsal does not record the script.
    write({ "before/1.sql": "DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM _ferry_scripts); END $$" });
    const failed = await start();
    expect([failed.exit, failed.problems[0].message]).toEqual([7, "sql/before/1.sql:1: assertion failed"]);
    write({ "before/1.sql": "", "after/1.sql": "ALTER TABLE a RENAME CONSTRAINT a_pkey TO named_by_hand" });
    expect(await start({ kind: "resume" })).toMatchObject({
      exit: 0,
      scripts: ["passed sql/before/1.sql", "passed sql/after/1.sql"],
    });

    expect(await start({ existingRows: "fresh" })).toMatchObject({ exit: 0 });
    expect(await rows("SELECT to_regclass('named_by_hand'), count(*) FROM a")).toEqual(["named_by_hand|400"]);
  });
});
