import { describe, expect, test } from "vitest";
import { createMigration, numbersFlow, numbersTable } from "../runs/migration.js";
import { postgresUrl } from "../support/postgres.js";

const OPEN = `SELECT relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND CASE relkind
  WHEN 'r' THEN has_any_column_privilege('pg_monitor', oid, 'SELECT, INSERT') WHEN 'S' THEN has_sequence_privilege('pg_monitor', oid, 'USAGE') END
  ORDER BY 1`;

/** Turns the sink's tables into what format 1 left there. */
const TO_FIRST_FORMAT = `DROP TABLE _ferry_loaded, _ferry_ids, _ferry_id_tags, _ferry_scripts, _ferry_large_objects;
  ALTER TABLE _ferry_dlq DROP kept, DROP has_namesake;
  COMMENT ON TABLE _ferry_tables IS 'ferryc ledger, format 1';
  COMMENT ON TABLE _ferry_done IS 'ferryc format 1'; COMMENT ON TABLE _ferry_dlq IS 'ferryc format 1';
  DELETE FROM _ferry_migrations WHERE name <> '001-runs-and-works';
  GRANT ALL ON ALL TABLES IN SCHEMA public TO pg_monitor; GRANT ALL ON ALL SEQUENCES IN SCHEMA public TO PUBLIC;
  GRANT SELECT (record) ON _ferry_dlq TO PUBLIC`;

describe.skipIf(!postgresUrl)("the tables that ferryc keeps for itself", () => {
  test("take none of the schema's default grants, and work tables do not outlast an abandoned run", async () => {
    const migration = await createMigration({
      source: numbersTable("t", 3, 3),
      sink: `ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO pg_monitor;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO PUBLIC`,
      flows: [numbersFlow("t", { mode: "upsert", to: { t: { key: ["n"], columns: { n: "int(n)" } } } })],
      runtime: { on_error: "fail" },
    });
    expect((await migration.ferryc("run")).exit).toBe(6);
    const workTables = "SELECT count(*) > 0 FROM pg_tables WHERE tablename ~ '^_ferry_keys_'";
    expect(await migration.warehouse.rows(`${workTables}; ${OPEN}`)).toEqual(["t", "t"]);

    migration.setFlows([numbersFlow("t", { to: { t: { columns: { id: "id" } } } })]);
    expect((await migration.ferryc("run --fresh")).exit).toBe(0);
    expect(await migration.warehouse.rows(`${workTables}; TABLE _ferry_restore`)).toEqual(["f"]);
  });

  test("of format 1 are closed once, and still tell which tables were created and loaded", async () => {
    const migration = await createMigration({
      source: ["ours", "theirs", "widened"].map((name) => numbersTable(name, 3, 3)).join(""),
      sink: "CREATE TABLE theirs (id integer PRIMARY KEY, n bigint)",
      flows: ["ours", "theirs", "widened"].map((name) => numbersFlow(name)),
    });
    const { rows } = migration.warehouse;
    expect((await migration.ferryc("run")).exit).toBe(0);
    await rows(
      `${TO_FIRST_FORMAT}; REVOKE ALL ON ours, theirs, widened FROM pg_monitor; ALTER TABLE widened ADD note text`,
    );
    const renamed = numbersFlow("ours", { to: { ours: { key: ["id"], columns: { id: "id", text: "n" } } } });
    migration.setFlows([renamed, numbersFlow("theirs"), numbersFlow("widened")]);
    expect((await migration.ferryc("run --fresh")).exit).toBe(0);
    expect(await rows(`${OPEN}; TABLE ours ORDER BY id LIMIT 1; TABLE widened ORDER BY id LIMIT 1`)).toEqual([
      "1|1",
      "1|1|∅",
    ]);

    await rows("GRANT SELECT ON _ferry_dlq, _ferry_runs, _ferry_tables TO pg_monitor");
    expect((await migration.ferryc("run --fresh")).exit).toBe(0);
    expect(await rows(OPEN)).toEqual(["_ferry_dlq", "_ferry_runs", "_ferry_tables"]);
  });
});
