import { describe, expect, test } from "vitest";
import { postgresUrl } from "../support/postgres.js";
import { createMigration, numbersFlow, numbersTable } from "./migration.js";

const slowly = { partition_rows: 50, workers: 2, source_rows_per_sec: 50 };
const thousand = { source: numbersTable("numbers", 1000, 400), flows: [numbersFlow("numbers")] };
const started = "SELECT count(*) > 0 FROM numbers";
const totals = "SELECT count(*), sum(n), (SELECT count(*) FROM _ferry_dlq) FROM numbers";
const options = "SELECT reloptions FROM pg_class WHERE oid = 'numbers'::regclass";
const WHOLE = [`998|${500_500 - 400 - 800}|2`];

describe.skipIf(!postgresUrl)("a stopped run", () => {
  test("keeps a second process out, stops on SIGTERM, and resumes only as it began", async () => {
    const migration = await createMigration({ ...thousand, runtime: slowly });
    const first = await migration.startUntil("run", started);
    expect(await migration.ferryc("resume")).toMatchObject({
      exit: 4,
      stderr: expect.stringContaining("another process"),
    });
    expect(await migration.warehouse.rows(options)).toEqual(["{autovacuum_enabled=off}"]);
    first.child.kill("SIGTERM");
    expect(await first.finished).toMatchObject({ exit: 130, output: expect.stringContaining("ferryc resume") });
    expect(await migration.warehouse.rows(options)).toEqual(["∅"]);

    const { run } = await migration.json("status");
    expect(run.status).toBe("unfinished");
    expect(await migration.warehouse.rows("SELECT count(*) FROM numbers")).toEqual([`${run.flows[0].counts.written}`]);

    migration.setRuntime({ max_errors: 99 });
    expect(await migration.ferryc("resume")).toMatchObject({ exit: 8, stderr: expect.stringContaining("F0801") });
    migration.setRuntime({ partition_rows: 7 });
    await migration.app.client.query("ALTER TABLE numbers RENAME TO moved");
    expect(await migration.ferryc("resume")).toMatchObject({ exit: 8, stderr: expect.stringContaining("F0802") });
    await migration.app.client.query("ALTER TABLE moved RENAME TO numbers");

    const report = await migration.json("resume");
    expect(report).toMatchObject({ exit: 0, run: run.id, notices: [expect.stringContaining("new snapshot")] });
    expect(report.flows[0].counts).toMatchObject({ read: 1000, written: 998, rejected: 2 });
    expect(report.flows[0].partitions.total).toBe(run.flows[0].partitions.total);
    expect(await migration.warehouse.rows(totals)).toEqual(WHOLE);
  });

  test("with file state trusts the sink, and is refused another sink", async () => {
    const state = { backend: "file" };
    const migration = await createMigration({ ...thousand, runtime: { ...slowly, state } });
    const first = await migration.startUntil("run", started);
    first.child.kill("SIGKILL");
    await first.finished;
    migration.setRuntime({ state });
    const elsewhere = await migration.ferryc("resume", { WAREHOUSE_URL: migration.app.url });
    expect(elsewhere).toMatchObject({ exit: 8, stderr: expect.stringContaining("the sink `warehouse`") });
    await migration.shell("rm -f .ferry/state/*/*/works.jsonl");
    expect(await migration.json("resume")).toMatchObject({ exit: 0, flows: [{ strategy: { name: "TxnWithMarker" } }] });
    expect(await migration.warehouse.rows(totals)).toEqual(WHOLE);
    expect(await migration.warehouse.rows(options)).toEqual(["∅"]);
  });

  test("is ended by a later run", async () => {
    const migration = await createMigration({ ...thousand, runtime: { partition_rows: 50, max_errors: 1 } });
    const { run, exit } = await migration.json("run");
    expect(exit).toBe(6);
    expect(await migration.ferryc("replay")).toMatchObject({ exit: 4, stderr: expect.stringContaining("unfinished") });
    await migration.app.client.query("UPDATE numbers SET n = id");
    expect(await migration.json("run --fresh")).toMatchObject({ exit: 0, notices: [expect.stringContaining(run)] });
    expect(await migration.ferryc(`retry ${run}`)).toMatchObject({ exit: 8, stderr: expect.stringContaining("F0803") });
    expect(await migration.warehouse.rows(totals)).toEqual(["1000|500500|0"]);
  });

  test("between adding a foreign key and validating it still has the key validated", async () => {
    const columns = { id: "id", next: { expr: "id + 1", references: "numbers" } };
    const migration = await createMigration({
      source: numbersTable("numbers", 3),
      flows: [numbersFlow("numbers", { to: { numbers: { key: ["id"], columns } } })],
      sink: `CREATE FUNCTION stop() RETURNS event_trigger LANGUAGE plpgsql AS $$
        BEGIN IF current_query() ~ 'VALIDATE' AND to_regclass('_ferry_done') IS NOT NULL THEN RAISE disk_full; END IF; END $$;
        CREATE EVENT TRIGGER stop ON ddl_command_start EXECUTE FUNCTION stop()`,
    });
    expect(await migration.ferryc("run")).toMatchObject({ exit: 6 });
    await migration.warehouse.client.query("DROP EVENT TRIGGER stop");
    expect(await migration.ferryc("resume")).toMatchObject({ exit: 7, output: expect.stringContaining("1 orphan") });
  });

  test("after a fault that is no record's, has no dead letter for it and resumes", async () => {
    const migration = await createMigration({
      ...thousand,
      sink: `CREATE TABLE numbers (id integer PRIMARY KEY, n bigint);
        CREATE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
        CREATE TRIGGER full_disk BEFORE INSERT ON numbers FOR EACH ROW WHEN (NEW.id = 3) EXECUTE FUNCTION full_disk()`,
    });
    const failed = await migration.shell("ferryc compile && ferryc run --plan compiled");
    expect(failed).toMatchObject({
      exit: 6,
      stderr: expect.stringMatching(/disk_full.*`ferryc resume \S+ --plan compiled`/s),
    });
    expect(await migration.warehouse.rows(totals)).toEqual(["0|∅|0"]);
    await migration.warehouse.client.query("DROP TRIGGER full_disk ON numbers");
    expect(await migration.ferryc("resume")).toMatchObject({ exit: 0 });
    expect(await migration.warehouse.rows(totals)).toEqual(WHOLE);
  });
});
