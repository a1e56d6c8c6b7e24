import { readdirSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { compileDirectory, dryRun, run, status } from "../../index.js";
import { postgresUrl } from "../support/postgres.js";
import { createMigration, numbersFlow, numbersTable } from "./migration.js";

/** Every relation, constraint and sequence position of a database. */
const CATALOG = `SELECT oid::regclass::text || relfilenode || coalesce(reloptions::text, '') FROM pg_class WHERE oid >= 16384
  UNION ALL SELECT conname || oid FROM pg_constraint WHERE oid >= 16384
  UNION ALL SELECT sequencename || coalesce(last_value, 0) FROM pg_sequences ORDER BY 1`;

const STALLS = `CREATE TABLE stalls (id int PRIMARY KEY); INSERT INTO stalls SELECT generate_series(1, 60);
  CREATE TABLE sales (id int PRIMARY KEY, stall int); INSERT INTO sales SELECT g, 61 - g FROM generate_series(1, 60) g;`;
const copy = (name, from, columns, more = {}) => ({
  name,
  from,
  sink: "warehouse",
  to: { [name]: { key: ["id"], columns } },
  ...more,
});

async function prepare(options) {
  const migration = await createMigration(options);
  const env = { APP_URL: migration.app.url, WAREHOUSE_URL: migration.warehouse.url };
  const plan = (more = {}) => compileDirectory(migration.path("ferry"), { env: { ...env, ...more } });
  /** A dry run, which must leave the sink's catalog as it was. */
  const rehearse = async (request = {}, more = {}, how = {}) => {
    const before = await migration.warehouse.rows(CATALOG);
    const report = await dryRun(await plan(more), request, how);
    expect(await migration.warehouse.rows(CATALOG)).toEqual(before);
    return report;
  };
  return { ...migration, plan, rehearse };
}

const countsOf = ({ flows }) => flows.map(({ name, counts }) => ({ name, counts }));

describe.skipIf(!postgresUrl)("a dry run", () => {
  test("counts past the budget, moves no sequence, lists what it alters, and agrees with the run", async () => {
    const migration = await prepare({
      source: numbersTable("numbers", 40, 10),
      sink: `CREATE TABLE kinds (id int PRIMARY KEY); CREATE TABLE audit (id serial); CREATE SEQUENCE unrelated;
        CREATE TABLE numbers (id serial PRIMARY KEY, n int CONSTRAINT not_seven CHECK (n <> 7),
          ticket bigint GENERATED ALWAYS AS IDENTITY, kind int REFERENCES kinds);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO audit DEFAULT VALUES; RETURN NULL; END';
        CREATE TRIGGER note AFTER INSERT ON numbers FOR EACH ROW EXECUTE FUNCTION note();
        INSERT INTO numbers (n) VALUES (0)`,
      flows: [numbersFlow("numbers"), { ...numbersFlow("numbers"), name: "filed", sink: "archive" }],
      runtime: { max_errors: 3, partition_rows: 5 },
    });
    await expect(migration.rehearse()).rejects.toMatchObject({ exit: 4 });
    const report = await migration.rehearse({ existingRows: "fresh" });
    expect(report).toMatchObject({ exit: 7, problems: [] });
    expect(report.checks.filter((check) => check.status === "failed")).toMatchObject([
      { kind: "budget", message: expect.stringMatching(/9 records.*`max_errors` is 3/) },
    ]);
    expect(report.notices.join("\n")).toMatch(
      /locks 2 tables \(.*kinds.*numbers\)[^]*would ask first.*1 row of `numbers`/,
    );
    expect(report.dryRun.statements.join("\n")).toMatch(/DROP CONSTRAINT[^]*TRUNCATE.*numbers[^]*ADD CONSTRAINT/);
    expect(await migration.warehouse.rows("SELECT n FROM numbers")).toEqual(["0"]);

    migration.setRuntime({ max_errors: 9 });
    const real = await run(await migration.plan(), { kind: "run", existingRows: "fresh", yes: true });
    expect(countsOf(real)).toEqual(countsOf(report));
    const { exit, stdout } = await migration.ferryc("run --dry-run --fresh");
    expect([exit, stdout]).toEqual([
      0,
      expect.stringMatching(/TRUNCATE[^]*not_seven[^]*The run would succeed, with 9 rejected/),
    ]);
    expect(
      await migration.warehouse.rows("SELECT max(id) FROM _ferry_dlq; SELECT last_value FROM _ferry_dlq_id_seq"),
    ).toEqual(["5", "5"]);
    expect((await status(await migration.plan())).runs).toHaveLength(1);
    expect(readdirSync(migration.path(".ferry"))).toEqual(["dry-run"]);
  });

  test("runs scripts, and fails as the run would on the real rows", async () => {
    const migration = await prepare({
      source: numbersTable("numbers", 4),
      sink: "CREATE SEQUENCE tickets; CREATE TABLE notes (id int)",
      flows: [numbersFlow("numbers")],
      files: {
        "ferry/sql/before/1.sql": "select setval('tickets', 50); alter table notes add n int;",
        "ferry/sql/after/1.sql": "SELECT nextval('tickets');\nALTER TABLE numbers ADD CHECK (n < 4);",
      },
    });
    const report = await migration.rehearse();
    expect(report).toMatchObject({ exit: 7, dryRun: { statements: [expect.stringContaining("alter table notes")] } });
    expect(report.checks.filter(({ kind }) => kind === "script")).toMatchObject([
      { status: "passed" },
      { status: "failed", name: "sql/after/1.sql:2" },
    ]);
    expect(report.notices.join()).not.toContain("resume");
  });

  test("lets a flow read the rows that another has not committed", async () => {
    const migration = await prepare({
      source: numbersTable("numbers", 30, 10),
      flows: [
        copy("landed", "app.numbers", { id: "id", n: "n" }),
        copy("plain", "warehouse.landed", "*"),
        copy("parsed", "warehouse.landed", { id: "id", n: "int(n)" }),
      ],
    });
    const report = await migration.rehearse();
    expect(report.flows.map(({ counts }) => counts.written)).toEqual([30, 27, 30]);
    expect(countsOf(await run(await migration.plan()))).toEqual(countsOf(report));
    await migration.app.client.query("DELETE FROM numbers WHERE id > 20");
    const again = await migration.rehearse({ existingRows: "fresh", sample: 25 });
    expect(again).toMatchObject({ exit: 0, flows: [20, 20, 20].map((read) => ({ counts: { read } })) });
  });

  test("takes exactly its sample from all over a source, and checks no reference or assertion", async () => {
    const migration = await prepare({
      source: `${STALLS} CREATE TABLE long (id int PRIMARY KEY); INSERT INTO long SELECT generate_series(1, 60000)`,
      sink: `CREATE TABLE stalls (id int PRIMARY KEY); CREATE TABLE sales (id int PRIMARY KEY, stall int REFERENCES stalls)`,
      flows: [
        copy("stalls", "app.stalls", "*", { expect: { all: "count(stalls) == 60" } }),
        copy(
          "sales",
          "app.sales",
          { id: "id", stall: { expr: "stall", references: "stalls" } },
          { depends_on: ["stalls"] },
        ),
        copy("long", "app.long", "*", { where: "id > 30000" }),
      ],
      files: {
        "ferry/connections.yaml": `connections:
        - {name: app, type: postgres, url: "\${APP_URL}"}
        - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}", foreign_keys: enforce}`,
      },
    });
    const report = await migration.rehearse({ sample: 20 });
    expect(report).toMatchObject({ exit: 0, flows: [1, 2, 3].map(() => ({ counts: { read: 20, rejected: 0 } })) });
    expect(report.flows.find(({ name }) => name === "long")?.counts.filtered).toBeGreaterThan(7);
    expect(report.flows.find(({ name }) => name === "long")?.counts.written).toBeGreaterThan(7);
    expect(report.checks.filter((check) => check.status !== "passed")).toMatchObject([
      { name: "all", status: "skipped" },
    ]);
    await expect(migration.rehearse({ sample: 0.5 })).rejects.toMatchObject({ exit: 2 });
  });

  test("is refused where the role could move a sequence that it cannot hold", async () => {
    const migration = await prepare({ source: numbersTable("numbers", 3), flows: [numbersFlow("numbers")] });
    const role = `${migration.warehouse.name}_loader`;
    await migration.warehouse.client.query(`CREATE ROLE ${role} LOGIN; GRANT ALL ON SCHEMA public TO ${role};
      CREATE TABLE numbers (id int PRIMARY KEY, n int, ticket int GENERATED ALWAYS AS IDENTITY); GRANT ALL ON numbers TO ${role}`);
    onTestFinished(async () => {
      await migration.warehouse.client.query(`DROP OWNED BY ${role}; DROP ROLE ${role}`);
    });
    const url = Object.assign(new URL(migration.warehouse.url), { username: role }).href;
    await expect(migration.rehearse({}, { WAREHOUSE_URL: url })).rejects.toMatchObject({
      exit: 4,
      message: expect.stringContaining("numbers_ticket_seq"),
    });
  });

  test("keeps nothing if it is interrupted or loses its connection, and keeps a run out meanwhile", async () => {
    const migration = await prepare({
      source: numbersTable("numbers", 3),
      sink: "CREATE TABLE numbers (id int PRIMARY KEY, n int, slow text DEFAULT pg_sleep(60)::text)",
      flows: [numbersFlow("numbers")],
    });
    const sleeping = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
    const sleepers = () => migration.warehouse.rows(`SELECT pid ${sleeping}`);
    const lost = migration.rehearse().catch((error) => error);
    await expect.poll(sleepers, { timeout: 30_000 }).toHaveLength(1);
    await expect(run(await migration.plan())).rejects.toMatchObject({ code: "F0607" });
    await migration.warehouse.rows(`SELECT pg_terminate_backend(pid, 5000) ${sleeping}`);
    expect(await lost).toMatchObject({ exit: 5, message: expect.stringContaining("nothing of it was kept") });

    const stop = new AbortController();
    const interrupted = migration.rehearse({}, {}, { signal: stop.signal });
    await expect.poll(sleepers, { timeout: 30_000 }).toHaveLength(1);
    stop.abort();
    expect(await interrupted).toMatchObject({ exit: 130, problems: [] });
    expect(await migration.warehouse.rows("SELECT count(*) FROM numbers")).toEqual(["0"]);
  });
});
