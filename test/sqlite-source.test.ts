import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { loadDriver } from "../runtime/sources/sqlite/driver.js";
import { SqliteSource } from "../runtime/sources/sqlite/source.js";
import { describeAll, readOptions } from "./support/documents.js";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { createProject } from "./support/project.js";
import { skipsWithout } from "./support/servers/programs.js";
import { sqliteModules } from "./support/sqlite.js";

const withPostgres = test.skipIf(skipsWithout(postgresUrl));
const CONFIG = {
  "ferry/connections.yaml": `connections:
  - {name: app, type: sqlite, path: ../app.db}
  - {name: files, type: file, path: ../exports}
  - {name: warehouse, type: postgres, url: "\${FERRY_SINK_URL}"}\n`,
  "ferry/runtime.yaml":
    "runtime: {state: {backend: postgres, connection: warehouse}, on_error: dead_letter, max_errors: 100, partition_rows: 2, dead_letters: record}",
};

let modules;
beforeAll(async () => {
  modules = await sqliteModules();
}, 600_000);

/** A project with the driver installed, and `app.db` as its application has it open. */
function withFile(sql, files = {}, env = {}) {
  const project = createProject(files, env);
  symlinkSync(modules, project.path("node_modules"));
  const app = new (loadDriver([project.dir]))(project.path("app.db"));
  onTestFinished(() => {
    app.close();
  });
  app.exec(`PRAGMA foreign_keys = OFF; PRAGMA synchronous = OFF; ${sql}`);
  return { project, app };
}

async function setUp(sql, flows) {
  const warehouse = await createDatabase();
  onTestFinished(() => warehouse.drop());
  const files = flows && { ...CONFIG, "ferry/flows/main.yaml": flows };
  const { project, app } = withFile(sql, files, { FERRY_SINK_URL: warehouse.url });
  const succeeds = async (line) => {
    const { exit, output } = await project.ferryc(line);
    expect(exit, `${line}\n${output}`).toBe(0);
    return output;
  };
  const letters = async (what) => (await warehouse.rows(`SELECT flow, source_id, ${what} FROM _ferry_dlq`)).sort();
  return { app, warehouse, project, succeeds, letters };
}

/** The source itself, which finds its driver in the working directory. */
function openSource(sql) {
  const { project, app } = withFile(sql);
  const before = process.cwd();
  process.chdir(project.dir);
  const source = new SqliteSource("app", project.path("app.db"));
  onTestFinished(() => source.close().then(() => process.chdir(before)));
  async function inputOf(entity) {
    const locked = await source.discover(entity, {});
    const columns = locked.fields.map(({ name }) => name);
    return { shape: "rows", connection: "app", entity, columns, key: locked.key, locked, everyColumn: true };
  }
  return { app, project, source, inputOf };
}

withPostgres(
  "values arrive exactly, in every way that they are stored, and a misfit rejects only its row",
  async () => {
    const { app, warehouse, project, succeeds, letters } = await setUp(`
    CREATE TABLE plain (id INTEGER PRIMARY KEY, n INT, x REAL, word VARCHAR(2), raw BLOB, loose, whole);
    INSERT INTO plain VALUES (1, -9223372036854775808, 0.30000000000000004, 'longer 🚢', x'00ff', 1.5, 9007199254740993),
      (2, 9007199254740993, 9e999, '', x'', 'one', 1), (3, '7', 3, char(65533), 'ab', 2.0, NULL);
    INSERT INTO plain (id, n) VALUES (4, 'many'), (5, 1.5);
    INSERT INTO plain (id, word) VALUES (6, CAST(x'e9' AS TEXT)), (7, 'a' || char(0) || 'b'), (8, x'6869');
    CREATE TABLE times (id INTEGER PRIMARY KEY, wall DATETIME NOT NULL, zoned DATETIME, day DATE, s DATETIME, ms TIMESTAMP,
      julian DATETIME, mixed DATETIME, unsure DATETIME, fine DATETIME);
    INSERT INTO times VALUES
      (1, '2026-03-01 10:00:00.25', '2026-03-01 10:00:00.000 +02:00', '2026-03-01', 1772359200, 1772359200123,
        julianday('2026-03-01 10:00:00.123'), 1772359200123, 1772359200, '2026-03-01 10:00:00.1234567'),
      (2, '2026-03-02T10:00', '2026-03-01T10:00:00Z', NULL, 0, -31536000000, 2440587.5, '2026-03-01 10:00:00', 1772359200123, NULL);
    INSERT INTO times (id, wall) VALUES (3, '2021-02-30 00:00:00'), (4, 'soon');
    CREATE TABLE kinds (id INTEGER PRIMARY KEY, bit BOOLEAN, word BOOLEAN, stars BOOLEAN, price DECIMAL(6,2), sum DECIMAL(6,2), doc JSON);
    INSERT INTO kinds VALUES (1, 1, 't', 2, 19.9, 0.1 + 0.2, '{"n": 9007199254740993}'), (2, 0, 'False', 0, 5, 1, '7'), (3, NULL, 1, 1, NULL, NULL, NULL);
    INSERT INTO kinds (id, word) VALUES (4, 'maybe');
    CREATE TABLE codes (code TEXT PRIMARY KEY, note); INSERT INTO codes VALUES ('a', 'kept'), (NULL, 'no key');
    CREATE TABLE apple (Z_PK INTEGER PRIMARY KEY, ZDATE TIMESTAMP); INSERT INTO apple VALUES (1, 700000000.25), (2, -86400), (3, 0.1234567);
    CREATE TABLE keyless (note TEXT); INSERT INTO keyless VALUES ('twice'), ('twice')`);
    const said = await succeeds("init --from app.db");
    for (const column of ["plain.n", "times.ms", "times.unsure", "times.fine", "kinds.stars"])
      expect(said).toContain(column);
    expect(project.read("ferry/flows/times.yaml")).toContain("parse_epoch(ms, 'ms')");
    const lock = project.read("ferry/sources.lock.yaml");
    await succeeds("discover");
    expect(project.read("ferry/sources.lock.yaml")).toBe(lock);
    // In other units than `init` found there.
    app.exec(`INSERT INTO times (id, wall, s, ms, julian, mixed) VALUES (5, '2026-03-01', 1772359200123, NULL, NULL, NULL),
      (6, '2026-03-01', NULL, 1772359200, NULL, NULL), (7, '2026-03-01', NULL, NULL, 31536000, NULL), (8, '2026-03-01', NULL, NULL, NULL, 2461100.5)`);
    await succeeds("run");
    await succeeds("verify");

    expect(await warehouse.rows("SELECT * FROM plain ORDER BY id; TABLE codes; TABLE keyless")).toEqual([
      "1|-9223372036854775808|0.30000000000000004|longer 🚢|\\x00ff|1.5|9007199254740993",
      "2|9007199254740993|Infinity||\\x|one|1",
      "3|7|3|\uFFFD|\\x6162|2.0|∅",
      "a|kept",
      "twice",
      "twice",
    ]);
    expect(await warehouse.rows("TABLE apple ORDER BY 1")).toEqual([
      "1|2023-03-08 20:26:40.25+00",
      "2|2000-12-31 00:00:00+00",
      "3|2001-01-01 00:00:00.123457+00",
    ]);
    const [ten, later] = ["2026-03-01 10:00:00+00", "2026-03-01 10:00:00.123+00"];
    expect(await warehouse.rows("SELECT * FROM times ORDER BY id; SELECT * FROM kinds ORDER BY id")).toEqual([
      `1|2026-03-01 10:00:00.25|2026-03-01 08:00:00+00|2026-03-01|${ten}|${later}|${later}|${later}|1772359200|2026-03-01 10:00:00.1234567`,
      `2|2026-03-02 10:00:00|${ten}|∅|1970-01-01 00:00:00+00|1969-01-01 00:00:00+00|1970-01-01 00:00:00+00|${ten}|1772359200123|∅`,
      '1|t|t|2|19.90|0.30000000000000004|{"n": 9007199254740993}',
      "2|f|f|0|5.00|1|7",
      "3|∅|t|1|∅|∅|∅",
    ]);
    expect(await letters("error")).toEqual([
      expect.stringMatching(/^codes\|∅\|.*code/),
      expect.stringMatching(/^kinds\|\[4]\|.*word/),
      expect.stringMatching(/^plain\|\[4]\|.*n: /),
      expect.stringMatching(/^plain\|\[5]\|.*n: /),
      expect.stringMatching(/^plain\|\[6]\|.*word.*UTF-8/),
      expect.stringMatching(/^plain\|\[7]\|.*word.*NUL/),
      expect.stringMatching(/^plain\|\[8]\|.*word.*blob/),
      expect.stringMatching(/^times\|\[3]\|.*wall/),
      expect.stringMatching(/^times\|\[4]\|.*wall/),
      ...["s", "ms", "julian", "mixed"].map((name) => expect.stringMatching(`^times.*times.${name} .*its size`)),
    ]);
    const profile = JSON.parse((await project.ferryc("profile --format json")).stdout);
    expect(profile.entities.map(({ records }) => records)).toEqual([3, 2, 2, 4, 8, 8]);
  },
);

withPostgres("init carries keys, indexes, defaults and counters, and lists the rest", async () => {
  const { warehouse, project, succeeds } = await setUp(`
    CREATE TABLE Teams (id INTEGER PRIMARY KEY AUTOINCREMENT, code TEXT NOT NULL UNIQUE COLLATE NOCASE, about TEXT,
      motto TEXT DEFAULT 'it''s CHECK (', open BOOLEAN DEFAULT TRUE, fee DECIMAL(4,2) DEFAULT 1.50, token TEXT DEFAULT (hex(randomblob(4))),
      seen DATETIME DEFAULT CURRENT_TIMESTAMP, doubled REAL AS (fee * 2), extra JSON DEFAULT '{}', CHECK (fee < (90)) /* REFERENCES */);
    CREATE INDEX by_fee ON teams (fee, seen); CREATE INDEX by_about ON teams (about);
    CREATE INDEX by_lower ON teams (lower(code)); CREATE UNIQUE INDEX one_open ON teams (open) WHERE open;
    CREATE TABLE players (team INTEGER REFERENCES TEAMS ON DELETE CASCADE, shirt INT, code TEXT REFERENCES teams (CODE),
      PRIMARY KEY (team, shirt)) WITHOUT ROWID;
    CREATE TABLE "goal ""s" (team INT, shirt INT, against INT REFERENCES teams ON DELETE RESTRICT, gone INT REFERENCES nowhere,
      FOREIGN KEY (team, shirt) REFERENCES players ON DELETE SET NULL ON UPDATE CASCADE DEFERRABLE INITIALLY DEFERRED);
    CREATE TABLE unused (id INTEGER PRIMARY KEY AUTOINCREMENT);
    CREATE TABLE badges (team INTEGER PRIMARY KEY REFERENCES teams);
    CREATE TABLE "" (n); CREATE TABLE imported ("" TEXT PRIMARY KEY); INSERT INTO imported VALUES ('unnamed');
    CREATE VIEW open_teams AS SELECT id FROM teams; CREATE VIRTUAL TABLE words USING fts5(body);
    CREATE TRIGGER noted AFTER DELETE ON unused BEGIN SELECT 1; END; PRAGMA user_version = 12;
    INSERT INTO teams (id, code, open, about) VALUES (1, 'abc', 1, hex(randomblob(4000))), (900, 'gone', 0, NULL);
    DELETE FROM teams WHERE id = 900; INSERT INTO badges VALUES (1);
    INSERT INTO players VALUES (1, 7, 'ABC'); INSERT INTO "goal ""s" VALUES (1, 7, 1, 4)`);
  const { left_behind: left } = JSON.parse((await project.ferryc("init --from app.db --format json")).stdout);
  expect(left.map(({ kind, name }) => `${kind} ${name}`).sort()).toEqual([
    "check Teams",
    "collation of Teams",
    "collation of unique index Teams.sqlite_autoindex_Teams_1",
    "default Teams.token",
    'foreign key goal "s.gone',
    "foreign key players.code",
    "generated column Teams.doubled",
    "index Teams.by_about",
    "index Teams.by_lower",
    "pragma user_version",
    'table ""',
    "trigger noted",
    "unique index Teams.one_open",
    "view open_teams",
    "virtual table words",
  ]);
  expect(left.map(({ reason }) => reason)).toEqual(
    expect.arrayContaining(["fee < (90)", "1 row of players has no exact match in Teams"]),
  );
  await succeeds("run");
  expect(
    await warehouse.rows(`INSERT INTO "Teams" (code) VALUES ('new') RETURNING id, motto, open, fee, seen IS NOT NULL, extra;
      INSERT INTO unused DEFAULT VALUES RETURNING id; SELECT _ FROM imported;
      SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1;
      SELECT substring(indexdef FROM '\\(.*'), indexdef ~ 'UNIQUE' FROM pg_indexes WHERE tablename = 'Teams' ORDER BY 1`),
  ).toEqual([
    "901|it's CHECK (|t|1.50|t|{}",
    "1",
    "unnamed",
    'FOREIGN KEY (against) REFERENCES "Teams"(id) ON DELETE RESTRICT',
    'FOREIGN KEY (team) REFERENCES "Teams"(id)',
    'FOREIGN KEY (team) REFERENCES "Teams"(id) ON DELETE CASCADE',
    "FOREIGN KEY (team, shirt) REFERENCES players(team, shirt) ON UPDATE CASCADE ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED",
    "(code)|t",
    "(fee, seen)|f",
    "(id)|t",
  ]);
});

withPostgres("init --into reads times, booleans and UUIDs as they are stored, and lists a virtual table", async () => {
  const { warehouse, succeeds } = await setUp(`
    CREATE TABLE posts (id INTEGER PRIMARY KEY, made DATETIME, seen DATETIME, shown BOOLEAN, bare CHAR(32), usual TEXT);
    CREATE VIRTUAL TABLE notes USING fts5(body);
    INSERT INTO posts VALUES (1, 1772359200123, '2026-03-01 10:00:00.000 +02:00', 't',
      '123e4567e89b12d3a456426614174000', '00112233-4455-6677-8899-aabbccddeeff')`);
  await warehouse.rows(
    "CREATE TABLE posts (id int PRIMARY KEY, made timestamp(3), seen timestamptz, shown boolean, bare uuid, usual uuid)",
  );
  expect(await succeeds("init --into --from app.db")).toMatch(/virtual table notes.*notes_docsize/s);
  await succeeds("run");
  expect(await succeeds("profile --from app.db")).toContain("virtual table notes");
  expect(await warehouse.rows("TABLE posts")).toEqual([
    "1|2026-03-01 10:00:00.123|2026-03-01 08:00:00+00|t|123e4567-e89b-12d3-a456-426614174000|00112233-4455-6677-8899-aabbccddeeff",
  ]);
});

withPostgres("init --into asks for a number's unit, reads 0 and 1 as bools, and loses no later column", async () => {
  const { app, warehouse, project, succeeds, letters } = await setUp(`
    CREATE TABLE calls (id INTEGER PRIMARY KEY, took BIGINT, paid INTEGER);
    INSERT INTO calls VALUES (1, 86405000007, 1), (2, NULL, 0), (3, 0, NULL), (4, 0, 2)`);
  await warehouse.rows("CREATE TABLE calls (id int PRIMARY KEY, took interval, paid boolean, line text)");
  await succeeds("init --into --from app.db");
  const flow = project.read("ferry/flows/calls.yaml");
  project.write({ "ferry/flows/calls.yaml": flow.replace("<fill in>", /Django counts, write: (.*)/.exec(flow)[1]) });
  await succeeds("run");
  expect(await warehouse.rows("SELECT id, took, paid FROM calls ORDER BY id")).toEqual([
    "1|24:00:05.000007|t",
    "2|∅|f",
    "3|00:00:00|∅",
  ]);
  expect(await letters("error")).toEqual([expect.stringMatching(/^calls\|\[4]\|calls\.paid/)]);

  app.exec("ALTER TABLE calls ADD line TEXT");
  expect((await project.ferryc("run --fresh --yes")).stderr).toContain("column `line` was added");
  await project.ferryc("discover");
  expect((await project.ferryc("run --fresh --yes")).stderr).toContain("has gained the field `line`");
});

withPostgres("a live file is joined, tried, replayed once mended, and refused once it has drifted", async () => {
  const { app, warehouse, project, succeeds, letters } = await setUp(
    `PRAGMA journal_mode = WAL; CREATE TABLE orders (id INTEGER PRIMARY KEY, qty INT, shop INT, note TEXT);
     INSERT INTO orders VALUES (1, 1, 1, NULL), (2, 'two', 1, 'unmapped'), (3, 3, 2, NULL), (4, 4, 2, NULL), (5, 5, 2, NULL)`,
    `flows:
  - name: orders
    from:
      - {entity: app.orders, as: o}
      - {entity: files.shops, as: s, join: {cardinality: one, keys: {id: o.shop}}}
    sink: warehouse
    to: {orders: {key: [id], columns: {id: o.id, qty: o.qty, city: s.city}}}`,
  );
  project.write({ "exports/shops.jsonl": '{"id": 1, "city": "Oslo"}\n{"id": 2, "city": "Bern"}\n' });
  await succeeds("discover");
  await succeeds("run --dry-run");
  await succeeds("run");
  expect(await letters("record ->> 'note', record #>> '{qty,$value}'")).toEqual(["orders|[2]|unmapped|two"]);
  app.exec("UPDATE orders SET qty = 2 WHERE id = 2");
  await succeeds("replay");
  await succeeds("verify");
  expect(await warehouse.rows("SELECT string_agg(qty || city, ' ' ORDER BY id) FROM orders")).toEqual([
    "1Oslo 2Oslo 3Bern 4Bern 5Bern",
  ]);
  app.exec("ALTER TABLE orders DROP COLUMN qty");
  expect((await project.ferryc("run --fresh")).output).toMatch(/has drifted.*`qty` is gone/);
});

withPostgres("a run continues in the file that it began with, and not after a VACUUM", async () => {
  const { app, warehouse, project, succeeds } = await setUp(
    "PRAGMA journal_mode = WAL; CREATE TABLE notes (n INT); INSERT INTO notes VALUES (0), (1), (2), (3), (4), (5); DELETE FROM notes WHERE n = 0",
    "flows: [{name: notes, from: app.notes, sink: warehouse, to: {notes: {columns: {n: n}}}}]",
  );
  project.write({ "ferry/runtime.yaml": CONFIG["ferry/runtime.yaml"].replace("max_errors: 100", "max_errors: 0") });
  await warehouse.rows(`CREATE TABLE notes (n bigint);
    CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE insufficient_privilege; END';
    CREATE TRIGGER fail BEFORE INSERT ON notes FOR EACH ROW WHEN (new.n = 5) EXECUTE FUNCTION fail()`);
  await succeeds("discover");
  expect((await project.ferryc("run")).exit).not.toBe(0);
  await warehouse.rows("ALTER TABLE notes DISABLE TRIGGER fail");
  await succeeds("retry");
  expect(await warehouse.rows("SELECT n FROM notes ORDER BY n")).toEqual(["1", "2", "3", "4", "5"]);

  await warehouse.rows("ALTER TABLE notes ENABLE TRIGGER fail");
  expect((await project.ferryc("run --fresh --yes")).exit).not.toBe(0);
  app.exec("VACUUM");
  expect((await project.ferryc("retry")).output).toMatch(/F0802.*has changed/);
});

test.each(["UTF-8", "UTF-16be"])(
  "in %s, ranges hold every row once, and each is found by its key",
  async (encoding) => {
    const keys = "(1), (2.5), ('a'), ('B'), ('é🚢'), (9223372036854775807), (-3)";
    const tables = {
      loose: `(k PRIMARY KEY) WITHOUT ROWID; INSERT INTO loose VALUES ${keys}`,
      caseless: `(k TEXT COLLATE NOCASE, n INT DEFAULT 1, PRIMARY KEY (k DESC, n)) WITHOUT ROWID; INSERT INTO caseless (k) VALUES ${keys}`,
      shadowed: `(k TEXT PRIMARY KEY, rowid); INSERT INTO shadowed (k) VALUES ${keys}`,
      localized: `(k TEXT PRIMARY KEY COLLATE RTRIM); INSERT INTO localized VALUES ${keys}`,
      bytes:
        "(k BLOB PRIMARY KEY) WITHOUT ROWID; INSERT INTO bytes VALUES (x''), (x'00'), (x'01'), (x'02'), (x'fe'), (x'ff'), ('é')",
      sparse:
        "(k INTEGER PRIMARY KEY); INSERT INTO sparse VALUES (-9223372036854775808), (-1), (0), (1), (2), (3), (9223372036854775807)",
    };
    const created = Object.entries(tables).map(([name, rest]) => `CREATE TABLE ${name} ${rest}`);
    const { app, source, inputOf } = openSource(`PRAGMA encoding = '${encoding}'; ${created.join("; ")}`);
    // A collation of Android's, which the driver lacks.
    app
      .unsafeMode()
      .exec("PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'RTRIM', 'LOCALIZED')");
    for (const name of Object.keys(tables)) {
      const input = await inputOf(name);
      expect((await source.inspect(input)).distinctKeys, name).toBe(!["loose", "bytes"].includes(name));
      const all = await describeAll(source, input);
      const { ranges } = JSON.parse(JSON.stringify(await source.partition(input, 2, {})));
      const parts = await Promise.all(ranges.map((range) => describeAll(source, input, { kind: "range", range })));
      expect(
        parts.map((part) => part.length),
        name,
      ).toEqual([2, 2, 2, 1]);
      expect(parts.flat(), name).toEqual(all);
      expect(
        await describeAll(source, input, { kind: "keys", keys: all.map(({ sourceId }) => sourceId) }),
        name,
      ).toEqual(all);
      if (name === "loose") expect(all.map(({ sourceId }) => sourceId)).toContain('["é🚢"]');
    }
  },
);

test("a user's table that is named like a full-text index's own is listed, and the index's own are not", async () => {
  const { source } = openSource(`
    CREATE TABLE a_content (id INTEGER PRIMARY KEY, c0); CREATE VIRTUAL TABLE a USING fts5(c0, content='a_content');
    CREATE TABLE b_content (body); CREATE TABLE b_docsize (pages);
    CREATE VIRTUAL TABLE b USING fts5(body, content='', columnsize=0);
    CREATE TABLE c_stat (day, hits); CREATE VIRTUAL TABLE c USING fts3(body);
    CREATE VIRTUAL TABLE d USING fts4(content, title); CREATE VIRTUAL TABLE e USING fts5(content, title);
    CREATE VIRTUAL TABLE f USING rtree(id, low, high)`);
  const tables = (await source.entities()).filter(({ isView }) => !isView).map(({ name }) => name);
  expect(tables).toEqual(["a_content", "b_content", "b_docsize", "c_stat"]);
});

withPostgres(
  "a run that stops at a rejected row advises a fresh run, as it cannot go on with a mended file",
  async () => {
    const { project, succeeds } = await setUp(
      "CREATE TABLE t (id INTEGER PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2), (3, 'x')",
    );
    await succeeds("init --from app.db");
    writeFileSync(
      project.path("ferry/runtime.yaml"),
      "runtime: {state: {backend: postgres, connection: warehouse}, on_error: fail}",
    );
    expect((await project.ferryc("run")).output).toContain("mend the file and `ferryc run --fresh`");
  },
);

withPostgres("a key that is out of order fails the run, which neither misses rows nor cuts for ever", async () => {
  const keys = { missing: "abCdEf", endless: "aBcDeF" };
  const tables = Object.entries(keys).map(
    ([name, letters]) =>
      `CREATE TABLE ${name} (k TEXT COLLATE NOCASE PRIMARY KEY) WITHOUT ROWID; INSERT INTO ${name} VALUES ${letters.replace(/./g, ",('$&')").slice(1)};`,
  );
  const flows = Object.keys(keys).map(
    (name) => `{name: ${name}, from: app.${name}, sink: warehouse, to: {${name}: {columns: {k: k}}}}`,
  );
  const { app, project, succeeds } = await setUp(tables.join(""), `flows: [${flows.join()}]`);
  await succeeds("discover");
  await succeeds("run");
  app.unsafeMode().exec("PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, 'NOCASE', 'BINARY')");
  const [missing, endless] = [
    await project.ferryc("run --fresh --yes --flow missing"),
    await project.ferryc("run --fresh --yes --flow endless"),
  ];
  expect([missing.exit, missing.output]).toEqual([7, expect.stringContaining("the source counts 6 records")]);
  expect([endless.exit, endless.output]).toEqual([6, expect.stringContaining("not in the order of its key")]);
});

test("a snapshot of a live file sees what is only in its log, and no later write", async () => {
  const { app, project, source, inputOf } = openSource(
    "PRAGMA journal_mode = WAL; CREATE TABLE t (n INT); INSERT INTO t VALUES (1), (2), (3)",
  );
  const [input, before] = [await inputOf("t"), readFileSync(project.path("app.db"))];
  const snapshot = await source.snapshot();
  app.exec("DELETE FROM t WHERE n > 1");
  expect(await describeAll(source, input, { kind: "all" }, { snapshot: snapshot.id })).toHaveLength(3);
  expect(await describeAll(source, input)).toHaveLength(1);

  const reading = source.read(input, { kind: "all" }, { ...readOptions, chunkRecords: 1, snapshot: snapshot.id });
  await reading.next();
  await snapshot.release();
  await expect(reading.next()).rejects.toThrow("closed while it was being read");
  expect(readFileSync(project.path("app.db"))).toEqual(before);
});

test("a file that is no whole database, or a missing driver, is refused with the reason", async () => {
  const { app, project } = withFile("CREATE TABLE t (body TEXT); INSERT INTO t VALUES (hex(zeroblob(9000)))");
  const whole = readFileSync(project.path("app.db"));
  const faults = [
    [whole.subarray(0, -4096), "cut short"],
    [whole.subarray(0, -100), "cut short"],
    [whole.map((byte) => byte ^ 0x5a), "not a SQLite database, or it is encrypted"],
    ["", "empty"],
  ];
  for (const [content, reason] of faults) {
    project.write({ "bad.db": content });
    const { exit, output } = await project.ferryc("init --from bad.db");
    expect([exit, output]).toEqual([5, expect.stringContaining(reason)]);
  }
  // As a crash leaves them: half of a transaction is in the file, and the journal has what it overwrote.
  app.exec("PRAGMA cache_size = 1; BEGIN; INSERT INTO t VALUES (hex(zeroblob(90000)))");
  for (const ending of ["", "-journal"]) copyFileSync(project.path(`app.db${ending}`), project.path(`bad.db${ending}`));
  expect((await project.ferryc("init --from bad.db")).output).toContain("a write to it was interrupted");
  expect(() => loadDriver([createProject().dir])).toThrow(
    expect.objectContaining({ help: "npm install better-sqlite3@12" }),
  );
});

withPostgres("after init, a new value changes no locked type, and a new table stops the run", async () => {
  const { app, project, succeeds } = await setUp(
    "CREATE TABLE users (id INTEGER PRIMARY KEY, active BOOLEAN DEFAULT 1); INSERT INTO users VALUES (1, 1), (2, 0)",
  );
  await succeeds("init --from app.db");
  app.exec("INSERT INTO users VALUES (3, 2); CREATE VIEW one AS SELECT 1");
  expect(await succeeds("discover")).toContain("up to date");
  app.exec("CREATE TABLE gifts (id INTEGER PRIMARY KEY)");
  expect(await project.ferryc("run")).toMatchObject({
    exit: 4,
    stderr: expect.stringContaining("`source.gifts` is new"),
  });
});
