import { describe, expect, test } from "vitest";
import { advisoryKey } from "../../runtime/postgres/advisory-key.js";
import { postgresUrl } from "../support/postgres.js";
import { createMigration, numbersFlow, numbersTable } from "./migration.js";

describe.skipIf(!postgresUrl)("partitions side by side", () => {
  test("in worker threads load every record once, staged or copied directly", async () => {
    const copy = { name: "copy", from: "app.numbers", sink: "warehouse", to: { copy: { key: ["id"], columns: "*" } } };
    const migration = await createMigration({
      source: numbersTable("numbers", 60_000, 25_000),
      flows: [numbersFlow("numbers"), copy],
      runtime: { workers: 3, partition_rows: 20_000 },
    });
    expect(await migration.ferryc("run")).toMatchObject({ exit: 0 });
    const all = (60_000 * 60_001) / 2;
    const sums =
      "SELECT count(*), sum(n) FROM numbers; SELECT count(*), sum(id) FROM copy; SELECT count(*) FROM _ferry_dlq";
    expect(await migration.warehouse.rows(sums)).toEqual([`59998|${all - 75_000}`, `60000|${all}`, "2"]);
  });

  test("that want each other's keys write one record of each pair and reject the other", async () => {
    const to = { pairs: { key: ["k"], columns: { k: "least(id, 401 - id)", id: "id" } } };
    const migration = await createMigration({
      source: numbersTable("numbers", 400),
      flows: [numbersFlow("numbers", { to })],
      // The throttle makes several chunks of a partition, so that two transactions take keys in opposite orders.
      runtime: { workers: 2, partition_rows: 200, max_errors: 200, source_rows_per_sec: 500 },
    });
    expect(await migration.json("run")).toMatchObject({
      exit: 0,
      flows: [{ counts: { written: 200, rejected: 200 } }],
    });
    const both =
      "SELECT count(DISTINCT id) FROM (SELECT id FROM pairs UNION ALL SELECT (source_id ->> 0)::int FROM _ferry_dlq) t";
    expect(await migration.warehouse.rows(both)).toEqual(["400"]);
  });

  test("stop if another process takes the lock while its connection is down", async () => {
    const migration = await createMigration({
      source: numbersTable("numbers", 1000),
      flows: [numbersFlow("numbers")],
      runtime: { partition_rows: 20, source_rows_per_sec: 40 },
    });
    const { warehouse } = migration;
    const run = await migration.startUntil("run", "SELECT count(*) > 0 FROM numbers");
    // Waiting in the lock's queue, this takes it the moment that the holder is gone.
    const key = advisoryKey("migration", "public", "example");
    const taking = warehouse.rows(`SELECT pg_advisory_lock(${key})`);
    const waits = `SELECT count(*) FROM pg_stat_activity WHERE datname = '${warehouse.name}' AND wait_event = 'advisory'`;
    await expect.poll(() => migration.app.rows(waits), { timeout: 60_000 }).toEqual(["1"]);
    await migration.app.rows(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${warehouse.name}' AND application_name = 'ferryc'`,
    );
    await taking;
    expect(await run.finished).toMatchObject({
      exit: 6,
      stderr: expect.stringContaining("another process is running"),
    });
  });

  test("read one snapshot, whatever the source does meanwhile", async () => {
    const migration = await createMigration({
      source: numbersTable("numbers", 400),
      flows: [numbersFlow("numbers")],
      runtime: { workers: 1, partition_rows: 20, source_rows_per_sec: 400 },
    });
    const run = await migration.startUntil("run", "SELECT count(*) > 0 FROM numbers");
    await migration.app.client.query("UPDATE numbers SET n = '0'; INSERT INTO numbers VALUES (401, '1')");
    expect(await run.finished).toMatchObject({ exit: 0 });
    expect(await migration.warehouse.rows("SELECT count(*), sum(n) FROM numbers")).toEqual(["400|80200"]);
  });
});
