import { expect, test } from "vitest";
import { createMigration } from "../runs/migration.js";
import { postgresUrl } from "../support/postgres.js";
import { copyFlow } from "./copy-flow.js";

const DELETE = "DELETE FROM t WHERE id = 7";

test.skipIf(!postgresUrl).each([
  {
    when: "before",
    sink: `CREATE FUNCTION take() RETURNS event_trigger LANGUAGE plpgsql AS $$
        BEGIN IF current_query() ~ 'ALTER TABLE t ADD PRIMARY KEY' THEN ${DELETE}; END IF; END$$;
      CREATE EVENT TRIGGER take ON ddl_command_start EXECUTE FUNCTION take()`,
    files: {},
  },
  { when: "after", sink: "", files: { "ferry/sql/loaded/take.sql": `${DELETE};` } },
])("a large table that loses a row just $when its key is built fails its count", async ({ sink, files }) => {
  const migration = await createMigration({
    source: "CREATE TABLE t AS SELECT generate_series(1, 12000) AS id; ALTER TABLE t ADD PRIMARY KEY (id)",
    sink,
    flows: [copyFlow("t")],
  });
  migration.write(files);
  const { exit, checks } = await migration.json("run");
  expect([exit, checks.filter(({ status }) => status === "failed")]).toMatchObject([
    7,
    [{ kind: "count", left: "11999", right: "12000" }],
  ]);
});
