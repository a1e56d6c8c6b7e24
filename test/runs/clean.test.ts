import { describe, expect, test } from "vitest";
import { clean, compileDirectory, run, status } from "../../index.js";
import { postgresUrl } from "../support/postgres.js";
import { createMigration, numbersFlow, numbersTable } from "./migration.js";

const TABLES = "SELECT tablename FROM pg_tables WHERE schemaname IN ('public', 'archive') ORDER BY 1";

async function prepare(options) {
  const migration = await createMigration(options);
  const env = { APP_URL: migration.app.url, WAREHOUSE_URL: migration.warehouse.url };
  return { ...migration, plan: () => compileDirectory(migration.path("ferry"), { env }) };
}

describe.skipIf(!postgresUrl)("clean", () => {
  test("waits for the migration to finish, asks about dead letters, and forgets file state", async () => {
    const migration = await prepare({
      source: numbersTable("a", 10, 5) + numbersTable("b", 3),
      flows: [numbersFlow("a"), numbersFlow("b", { sink: "archive" })],
      runtime: { state: { backend: "file" }, max_errors: 1 },
    });
    const plan = await migration.plan();
    expect(await run(plan)).toMatchObject({ exit: 6 });
    await expect(clean(plan, { yes: true })).rejects.toMatchObject({ code: "F0664", exit: 4 });
    expect(await run(plan, { kind: "retry", maxErrors: 2 })).toMatchObject({ exit: 0 });
    await expect(clean(plan)).rejects.toMatchObject({ exit: 4, message: expect.stringContaining("2 dead letters") });

    expect(await migration.ferryc("clean --yes")).toMatchObject({
      exit: 0,
      stdout: expect.stringContaining("`replay` cannot"),
    });
    expect(await migration.warehouse.rows(TABLES)).toEqual(["a", "b"]);
    expect((await status(plan)).runs).toEqual([]);
    expect(await clean(plan)).toMatchObject({ runs: 0, schemas: [] });
    await expect(run(plan, { kind: "run", existingRows: "fresh" })).rejects.toMatchObject({ code: "F0614" });
  });

  test("is refused while a foreign key has yet to be validated", async () => {
    const migration = await prepare({
      source: numbersTable("a", 2),
      sink: "CREATE TABLE kinds (id int PRIMARY KEY); CREATE TABLE a (id int PRIMARY KEY, n int REFERENCES kinds)",
      flows: [numbersFlow("a")],
    });
    const plan = await migration.plan();
    expect(await run(plan)).toMatchObject({ exit: 7 });
    await expect(clean(plan)).rejects.toThrow(/a_n_fkey.*restored or validated/);
  });

  test("leaves another migration its rows and ids, and has its --fresh ask about a table that both wrote", async () => {
    const migration = await prepare({
      source: numbersTable("a", 4, 4),
      flows: [numbersFlow("a", { where: "id < 3" })],
    });
    const first = await migration.plan();
    await run(first);
    migration.write({ "ferry/ferry.yaml": "version: 1\nname: later\n" });
    migration.setFlows([numbersFlow("a", { where: "id >= 3" })]);
    const later = await migration.plan();
    await run(later, { kind: "run", existingRows: "append" });
    await migration.warehouse.client.query(`INSERT INTO _ferry_id_tags VALUES ('own', 1, '{later}'), ('both', 1, '{example,later}');
      INSERT INTO _ferry_ids VALUES ('own', 'x', 1), ('both', 'x', 1)`);

    expect(await clean(later, { yes: true })).toMatchObject({
      deadLetters: 1,
      ids: 1,
      schemas: [{ keptFor: ["example"] }],
    });
    const left = "SELECT tag FROM _ferry_ids; SELECT migrations FROM _ferry_id_tags; SELECT migration FROM _ferry_runs";
    expect(await migration.warehouse.rows(left)).toEqual(["both", "{example}", "example"]);
    await expect(run(first, { kind: "run", existingRows: "fresh" })).rejects.toMatchObject({ code: "F0614" });
    await expect(clean(first)).rejects.toThrow("1 id in");
    await clean(first, { yes: true });
    expect(await migration.warehouse.rows(TABLES)).toEqual(["a"]);
  });
});
