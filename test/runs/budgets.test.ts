import { describe, expect, onTestFinished, test } from "vitest";
import { createDatabase, postgresUrl } from "../support/postgres.js";
import { createMigration, numbersFlow, numbersTable } from "./migration.js";

describe.skipIf(!postgresUrl)("limits", () => {
  test("on_error: fail names the record, and only retry takes its partition again", async () => {
    const migration = await createMigration({
      source: numbersTable("numbers", 30, 17),
      flows: [numbersFlow("numbers")],
      runtime: { on_error: "fail", partition_rows: 10, workers: 1 },
    });
    const { exit, problems } = await migration.json("run");
    expect(exit).toBe(6);
    expect(problems[0].message).toMatch(/\[17\].*numbers\.n = int\(n\).*bad 17/);
    expect(problems.at(-1).help).toContain("ferryc retry");
    expect(await migration.warehouse.rows("SELECT count(*) FROM numbers WHERE id >= 17")).toEqual(["0"]);

    await migration.app.client.query("UPDATE numbers SET n = id");
    expect(await migration.json("resume")).toMatchObject({ exit: 6, flows: [{ partitions: { failed: 1 } }] });
    expect(await migration.warehouse.rows("SELECT id FROM numbers WHERE id IN (17, 30)")).toEqual(["30"]);
    expect(await migration.json("retry")).toMatchObject({ exit: 0, flows: [{ counts: { written: 30 } }] });
  });

  test("max_errors holds across workers, sinks and attempts", async () => {
    const migration = await createMigration({
      source: numbersTable("a", 40, 1) + numbersTable("b", 40, 1),
      flows: [numbersFlow("a"), numbersFlow("b", { sink: "archive" })],
      runtime: { max_errors: 9, partition_rows: 1, workers: 6 },
    });
    const letters = "SELECT (SELECT count(*) FROM _ferry_dlq) + (SELECT count(*) FROM archive._ferry_dlq)";
    for (const command of ["run", "retry"]) {
      expect(await migration.ferryc(command)).toMatchObject({ exit: 6, output: expect.stringContaining("max_errors") });
      expect(await migration.warehouse.rows(letters)).toEqual(["9"]);
    }
  });

  test("max_errors stays exact over hundreds of partitions, though their counts are folded into few", async () => {
    const migration = await createMigration({
      source: numbersTable("a", 240, 1),
      flows: [numbersFlow("a")],
      runtime: { max_errors: 220, partition_rows: 1, workers: 3 },
    });
    expect(await migration.json("run")).toMatchObject({ exit: 6, flows: [{ counts: { rejected: 220 } }] });
    const spent = "SELECT sum(rejected), count(*) FROM _ferry_done WHERE rejected > 0";
    expect(await migration.warehouse.rows(spent)).toEqual(["220|20"]);
  });

  test("max_errors counts over two schemas of one embedded Postgres", async () => {
    const flow = (name) => ({ name, from: "files.bad", sink: name, to: { t: { columns: { n: "int(n)" } } } });
    const migration = await createMigration({
      flows: [flow("a"), flow("b")],
      runtime: { state: { backend: "pglite", connection: "a" }, max_errors: 3 },
      files: {
        "exports/bad.json": '{"n":"x"}\n{"n":"y"}\n',
        "ferry/connections.yaml": `connections:
          - {name: files, type: file, path: ../exports}
          - {name: a, type: pglite, path: ../db}
          - {name: b, type: pglite, path: ../db, schema: b}`,
      },
    });
    const flows = [{ counts: { rejected: 2 } }, { status: "failed", counts: { rejected: 0 } }];
    expect(await migration.json("run")).toMatchObject({ exit: 6, flows });
  });

  test("a flow's own limit stops that flow and blocks its dependants", async () => {
    const migration = await createMigration({
      source: numbersTable("a", 10, 3) + numbersTable("b", 10) + numbersTable("c", 10, 2),
      flows: [
        numbersFlow("a", { runtime: { max_errors: 2 } }),
        numbersFlow("b", { depends_on: ["a"] }),
        numbersFlow("c", { runtime: { partition_rows: 2 } }),
      ],
      runtime: { workers: 1 },
    });
    const { exit, flows } = await migration.json("run");
    expect(exit).toBe(6);
    expect(Object.fromEntries(flows.map((flow) => [flow.name, flow.status]))).toEqual({
      a: "failed",
      b: "blocked",
      c: "done",
    });
    expect(await migration.warehouse.rows("SELECT flow, count(*) FROM _ferry_dlq GROUP BY 1")).toEqual(["c|5"]);
  });

  test("a run stays within source_max_connections, rejections included", async () => {
    const admin = await createDatabase();
    const role = `${admin.name}_reader`;
    onTestFinished(() => admin.client.query(`DROP ROLE ${role}`).then(() => admin.drop()));
    const migration = await createMigration({
      source: `${numbersTable("numbers", 300, 10)} CREATE ROLE ${role} LOGIN CONNECTION LIMIT 4; GRANT SELECT ON numbers TO ${role}`,
      flows: [numbersFlow("numbers")],
      runtime: { workers: 7, partition_rows: 10, source_max_connections: 2 },
    });
    const url = Object.assign(new URL(migration.app.url), { username: role });
    // The role's limit leaves room for backends that have been told to end and have not yet.
    expect(await migration.json("run", { APP_URL: url.href })).toMatchObject({ exit: 0, notices: [] });
  });
});
