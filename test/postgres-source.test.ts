import { describe, expect, onTestFinished, test } from "vitest";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { createProject } from "./support/project.js";
import { pgBouncerFolder, startPgBouncer } from "./support/servers/pgbouncer.js";
import { skipsWithout } from "./support/servers/programs.js";

const copy = (table, rest = "key: [id], ") =>
  `  - {name: ${table}, from: app.${table}, sink: warehouse, to: {${table}: {${rest}columns: "*"}}}\n`;

/** Two new databases and a project between them. */
async function migration(sourceSql, flows, { runtime = "", sourceOptions = "" } = {}) {
  const [app, warehouse] = [await createDatabase(sourceOptions), await createDatabase()];
  onTestFinished(() => Promise.all([app.drop(), warehouse.drop()]));
  await app.rows(sourceSql);
  const project = createProject(
    {
      "ferry/connections.yaml": `connections:
        - {name: app, type: postgres, url: "\${APP_URL}"}
        - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}\n`,
      "ferry/runtime.yaml": `runtime: {state: {backend: postgres, connection: warehouse}, on_error: dead_letter, ${runtime}}\n`,
      "ferry/flows/main.yaml": `flows:\n${flows}`,
    },
    { APP_URL: app.url, WAREHOUSE_URL: warehouse.url },
  );
  const run = async (env?, args = "run") => {
    const { exit, output } = await project.ferryc(args, env);
    expect(exit, output).toBe(0);
  };
  const expectSame = async (query) => expect(await warehouse.rows(query)).toEqual(await app.rows(query));
  return { app, warehouse, project, run, expectSame };
}

/** A role that owns nothing, and the URL of `database` as that role. It is dropped after the database is. */
async function roleIn(database) {
  const name = `${database.name}_role`;
  await database.rows(`CREATE ROLE ${name} LOGIN PASSWORD 'reader-password'`);
  onTestFinished(() => database.rows(`DROP OWNED BY ${name}; DROP ROLE ${name}`));
  const url = Object.assign(new URL(database.url), { username: name, password: "reader-password" }).href;
  return { name, url };
}

const AWKWARD = `
  CREATE TYPE mood AS ENUM ('low', 'high');
  CREATE TYPE pair AS (a int, b text);
  CREATE DOMAIN code AS varchar(5);
  CREATE TABLE awkward (id int PRIMARY KEY, day date, at timestamptz, wall timestamp, f float8, n numeric, span interval,
    bytes bytea, grid int[], doc json, tree jsonb, docs jsonb[], mood mood, moods mood[], pair pair, code code,
    during int4range, padded char(3), bits bit(3), words tsvector);
  INSERT INTO awkward VALUES
    (1, '2031-03-04', '2031-03-04 05:06:07.000001+00', '2031-03-04 05:06:07.000001', 0.30000000000000004, 1e59 + 0.5,
      '-1 day -02:00:00', '\\x00ff', '{{1,2},{3,NULL}}', '{"a":1,"a":2}', 'null', '{"null",NULL}', 'high', '{low,NULL}',
      '(1,"x y")', 'abc', '[1,5)', 'a', '101', 'a:1 b:2'),
    (2, 'infinity', '-infinity', '0044-03-15 BC', '-0', 'NaN', '1 year', '', '[0:1]={5,6}', 'null', NULL, '{}', NULL, '{}',
      NULL, NULL, 'empty', '', NULL, '');
  INSERT INTO awkward (id) VALUES (3)`;

describe.skipIf(!postgresUrl)("copying from Postgres", () => {
  test("values are unchanged, staged or piped, whatever the databases and the process default to", async () => {
    const staged = `  - {name: staged, from: app.awkward, sink: warehouse, where: id > 0, to: {staged: {key: [id], columns: "*"}}}
  - {name: piped, from: app.awkward, sink: warehouse, to: {piped: {key: [id], columns: {"*": "*"}, except: [moods]}}}
  - {name: texts, from: app.awkward, sink: warehouse, where: id = 1, to: {texts: {columns: {d: string(day), f: string(f), s: string(span)}}}}\n`;
    const { app, warehouse, run } = await migration(AWKWARD, staged, { runtime: "partition_rows: 2" });
    const defaults = {
      DateStyle: "SQL, DMY",
      extra_float_digits: "0",
      IntervalStyle: "sql_standard",
      TimeZone: "Asia/Kathmandu",
      search_path: "nowhere",
      bytea_output: "escape",
      quote_all_identifiers: "on",
      standard_conforming_strings: "off",
      default_transaction_isolation: "serializable",
    };
    for (const database of [app, warehouse]) {
      for (const [name, value] of Object.entries(defaults)) {
        await database.rows(`ALTER DATABASE ${database.name} SET ${name} = '${value}'`);
      }
    }
    await run({ TZ: "Pacific/Chatham" });
    expect(await warehouse.rows("TABLE staged ORDER BY id")).toEqual(await app.rows("TABLE awkward ORDER BY id"));
    await app.rows("ALTER TABLE awkward DROP moods");
    expect(await warehouse.rows("TABLE piped ORDER BY id")).toEqual(await app.rows("TABLE awkward ORDER BY id"));
    expect(await warehouse.rows("TABLE texts")).toEqual(["2031-03-04|0.30000000000000004|-1 days -02:00:00"]);
    expect(
      await warehouse.rows("SELECT pg_typeof(mood), pg_typeof(pair), pg_typeof(code) FROM staged LIMIT 1"),
    ).toEqual(["mood|text|character varying"]);
  });

  test("partitioned, inherited and keyless tables and views give every row once", async () => {
    const { warehouse, run, expectSame } = await migration(
      `CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY HASH (id);
       CREATE TABLE even PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
       CREATE TABLE odd PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER 1);
       INSERT INTO parted SELECT generate_series(1, 7);
       CREATE TABLE elder (id int PRIMARY KEY, note text); CREATE TABLE heir () INHERITS (elder);
       INSERT INTO elder VALUES (1, 'a'), (2, 'b'); INSERT INTO heir VALUES (2, 'c'), (3, 'd');
       CREATE TABLE twins (n int); INSERT INTO twins VALUES (1), (1), (NULL);
       CREATE VIEW seen AS SELECT id % 2 AS n FROM parted;
       CREATE TABLE vacant (id int PRIMARY KEY)`,
      copy("parted") + copy("elder") + copy("twins", "") + copy("seen", "") + copy("vacant"),
      { runtime: "partition_rows: 2" },
    );
    await run();
    for (const table of ["parted", "twins", "seen", "vacant"]) await expectSame(`TABLE ${table} ORDER BY 1`);
    expect(await warehouse.rows("SELECT id FROM elder ORDER BY 1")).toEqual(["1", "2", "3"]);
    const notes = "SELECT note FROM elder UNION ALL SELECT record ->> 'note' FROM _ferry_dlq ORDER BY 1";
    expect(await warehouse.rows(notes)).toEqual(["a", "b", "c", "d"]);
  });

  test("a join by ranges of a collated key matches what a staged one does", async () => {
    const flow = (strategy) => `  - name: ${strategy}
    from:
      - {entity: app.heads, as: h}
      - {entity: app.notes, as: n, join: {keys: {head: h.id}, cardinality: one, strategy: ${strategy}}}
    sink: warehouse
    to: {${strategy}: {key: [id], columns: {id: id, note: n.note}}}\n`;
    const { warehouse, run } = await migration(
      `CREATE TABLE heads (id text COLLATE "und-x-icu" PRIMARY KEY); CREATE TABLE notes (head text COLLATE "C", note text);
       INSERT INTO heads VALUES ('a'), ('B'), ('_c'), ('k9'), ('k10');
       INSERT INTO notes SELECT id, id || '!' FROM heads UNION ALL SELECT NULL, 'nobody'`,
      flow("co_partition") + flow("stage"),
      { runtime: "partition_rows: 2" },
    );
    await run();
    for (const table of ["co_partition", "stage"]) {
      expect(await warehouse.rows(`SELECT count(*), count(*) FILTER (WHERE note = id || '!') FROM ${table}`)).toEqual([
        "5|5",
      ]);
    }
  });

  test("hidden or forbidden rows are refused before any write, and what no flow reads is never touched", async () => {
    const { app, warehouse, project, run } = await migration(
      `CREATE TABLE notes (id int PRIMARY KEY, secret text); INSERT INTO notes SELECT generate_series(1, 5);
       CREATE TABLE forbidden (id int)`,
      "  - {name: notes, from: app.notes, sink: warehouse, to: {notes: {key: [id], columns: {id: id, n: 6 / (id - 5)}}}}\n",
    );
    const role = await roleIn(app);
    const refused = async (reason) => {
      expect(await project.ferryc("run", { APP_URL: role.url })).toMatchObject({
        exit: 4,
        stderr: expect.stringContaining(reason),
      });
      expect(await warehouse.rows("SELECT to_regclass('notes')")).toEqual(["∅"]);
    };
    await refused("permission denied");
    await app.rows(`GRANT SELECT (id) ON notes TO ${role.name};
      ALTER TABLE notes ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON notes USING (id < 3)`);
    await refused("row-level security");
    await app.rows("ALTER TABLE notes DISABLE ROW LEVEL SECURITY");
    await run({ APP_URL: role.url });
    expect(await warehouse.rows("SELECT count(*) FROM notes; SELECT record FROM _ferry_dlq")).toEqual([
      "4",
      '{"id": 5}',
    ]);
  });

  test("text that is not UTF-8 rejects its record alone, whose bytes are kept, until it is mended", async () => {
    const { app, warehouse, run } = await migration(
      "CREATE TABLE names (id int PRIMARY KEY, name text); INSERT INTO names VALUES (1, 'é'), (2, E'caf\\xe9'), (3, 'c')",
      copy("names"),
      { sourceOptions: "TEMPLATE template0 ENCODING 'SQL_ASCII' LOCALE 'C'" },
    );
    await run();
    expect(await warehouse.rows("TABLE names ORDER BY id")).toEqual(["1|é", "3|c"]);
    const kept = "SELECT source_id, encode(decode(record ->> '$base64', 'base64'), 'escape') FROM _ferry_dlq";
    expect(await warehouse.rows(kept)).toEqual(['[2]|{"id": 2, "name": "caf\\351"}']);
    await app.rows("UPDATE names SET name = 'café' WHERE id = 2");
    await run({}, "replay");
    expect(await warehouse.rows("SELECT name FROM names WHERE id = 2; SELECT count(*) FROM _ferry_dlq")).toEqual([
      "café",
      "0",
    ]);
  });

  test("a run outlasts its databases' timeouts, and sees no write made after it began", async () => {
    const { app, warehouse, project } = await migration(
      `CREATE FUNCTION wait() RETURNS int LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1), pg_sleep(1.2); SELECT 1';
       CREATE VIEW slow AS SELECT wait() AS n;
       CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1), (2)`,
      copy("slow", "") + copy("later").replace("sink:", "depends_on: [slow], sink:"),
    );
    for (const database of [app, warehouse]) {
      await database.rows(`ALTER DATABASE ${database.name} SET statement_timeout = '1s';
        ALTER DATABASE ${database.name} SET idle_in_transaction_session_timeout = '1s'`);
    }
    await app.rows("SELECT pg_advisory_lock(1)");
    const { finished } = project.start("run");
    const waiting =
      "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'";
    await expect.poll(() => app.rows(waiting), { timeout: 60_000 }).toEqual(["1"]);
    await app.rows("INSERT INTO later VALUES (3); DELETE FROM later WHERE id = 1; SELECT pg_advisory_unlock(1)");
    expect(await finished).toMatchObject({ exit: 0, output: expect.not.stringContaining("trying again") });
    expect(await warehouse.rows("TABLE later ORDER BY id")).toEqual(["1", "2"]);
  });

  test("a source that fails in the middle of a copy leaves nothing done, and says why", async () => {
    const { warehouse, project } = await migration(
      "CREATE VIEW failing AS SELECT 1 / (50000 - n) AS n FROM generate_series(1, 60000) n",
      copy("failing", ""),
    );
    expect(await project.ferryc("run")).toMatchObject({ exit: 6, output: expect.stringContaining("division by zero") });
    expect(await warehouse.rows("SELECT count(*) FROM failing; SELECT count(*) FROM _ferry_dlq")).toEqual(["0", "0"]);
  });

  test("a server that cannot be reached is exit 5, and its password is nowhere", async () => {
    const { app, project } = await migration("CREATE TABLE notes (id int PRIMARY KEY)", copy("notes"));
    const role = await roleIn(app);
    const { exit, output } = await project.ferryc("run -v", { APP_URL: `${role.url}_absent` });
    expect([exit, output]).toEqual([5, expect.stringContaining("cannot connect to `app`")]);
    expect(output).not.toContain("reader-password");
  });

  test.skipIf(skipsWithout(pgBouncerFolder))(
    "a pooler in transaction mode may stand before the source and the sink",
    async () => {
      const { app, warehouse, run, expectSame } = await migration(
        "CREATE TABLE notes (id int PRIMARY KEY, n text); INSERT INTO notes SELECT n, CASE n WHEN 9 THEN 'x' ELSE n::text END FROM generate_series(1, 20) n",
        `${copy("notes")}  - {name: numbers, from: app.notes, sink: warehouse, to: {numbers: {key: [id], columns: {id: id, n: int(n)}}}}\n`,
        { runtime: "partition_rows: 4, workers: 2" },
      );
      const pooler = await startPgBouncer(postgresUrl);
      onTestFinished(() => pooler.stop());
      await run({ APP_URL: `${pooler.url}/${app.name}`, WAREHOUSE_URL: `${pooler.url}/${warehouse.name}` });
      await expectSame("TABLE notes ORDER BY id");
      expect(await warehouse.rows("SELECT sum(n) FROM numbers; SELECT source_id FROM _ferry_dlq")).toEqual([
        "201",
        "[9]",
      ]);
    },
  );
});
