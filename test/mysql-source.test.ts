import { describe, expect, onTestFinished, test } from "vitest";
import { createMysqlDatabase, MYSQL_SERVERS } from "./support/mysql.js";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { createProject } from "./support/project.js";
import { skipsWithout } from "./support/servers/programs.js";

const CONNECTIONS = `connections:
  - {name: shop, type: mysql, url: "\${FERRY_SOURCE_URL}"}
  - {name: warehouse, type: postgres, url: "\${FERRY_SINK_URL}"}\n`;
const RUNTIME =
  "runtime: {state: {backend: postgres, connection: warehouse}, on_error: dead_letter, max_errors: 100, partition_rows: 2, dead_letters: record}";

async function setUp(server, sql, flows) {
  const [shop, warehouse] = [await createMysqlDatabase(server), await createDatabase()];
  onTestFinished(() => shop.drop().then(() => warehouse.drop()));
  await shop.run(sql);
  const files = flows && {
    "ferry/connections.yaml": CONNECTIONS,
    "ferry/runtime.yaml": RUNTIME,
    "ferry/flows/main.yaml": flows,
  };
  const project = createProject(files, { FERRY_SOURCE_URL: shop.url, FERRY_SINK_URL: warehouse.url });
  const succeeds = async (line, env) => {
    const { exit, output } = await project.ferryc(line, env);
    expect(exit, `${line}\n${output}`).toBe(0);
    return output;
  };
  const letters = (what) => warehouse.rows(`SELECT source_id, ${what} FROM _ferry_dlq ORDER BY source_id`);
  return { shop, warehouse, project, succeeds, letters };
}

describe.each(MYSQL_SERVERS)("$kind", ({ kind, url }) => {
  const withServers = test.skipIf(skipsWithout(url, postgresUrl));

  withServers("every type arrives exactly, and a value that Postgres lacks rejects only its row", async () => {
    const { warehouse, project, succeeds, letters } = await setUp(
      url,
      `CREATE TABLE numbers (id INT PRIMARY KEY, tiny TINYINT UNSIGNED, padded INT(8) ZEROFILL, big BIGINT, huge BIGINT UNSIGNED,
         flag TINYINT(1), stars TINYINT(1), one BIT(1), nine BIT(9), single FLOAT, twice DOUBLE, money DECIMAL(65,30), born YEAR);
       INSERT INTO numbers VALUES
         (1, 255, 42, -9223372036854775808, 18446744073709551615, 1, 2, 1, b'100000010', 16777216, 0.30000000000000004,
          '-12345678901234567890123456789012345.000000000000000000000000000001', 2155),
         (2, 0, 0, 9007199254740993, 0, 0, 0, 0, 0, 1.1, 1e300, 0, 0);
       CREATE TABLE times (id INT PRIMARY KEY, day DATE NOT NULL, wall DATETIME(6), instant TIMESTAMP(3) NULL, span TIME(6));
       SET time_zone = '+05:00';
       INSERT INTO times VALUES (1, '0001-01-01', '9999-12-31 23:59:59.999999', '2026-03-01 10:00:00.25', '-838:59:59'),
         (2, '0000-00-00', '2024-02-29 00:00:00', '0000-00-00 00:00:00', '100:00:00.000001'),
         (3, '2020-00-15', NULL, NULL, NULL), (4, '2021-02-30', NULL, NULL, NULL), (5, '0000-01-01', NULL, NULL, NULL),
         (6, '2020-01-01', '2100-02-29 00:00:00', NULL, NULL);
       CREATE TABLE texts (id INT PRIMARY KEY, code CHAR(4), body TEXT, west VARCHAR(9) CHARSET latin1, east VARCHAR(9) CHARSET cp1250,
         size ENUM('s', 'it''s, \\\\ l'), mood ENUM('glad', '🙁'), tags SET('a', 'b c'), raw VARBINARY(4), doc JSON, place POINT);
       INSERT INTO texts VALUES
         (1, 'ab', '🚢 ', _latin1 X'8081', 'č?', 'it''s, \\\\ l', '🙁', 'a,b c', X'00ff', '{"n": 9007199254740993}', POINT(1, 2)),
         (2, '', '', '', '', 's', NULL, '', '', 'null', NULL);
       INSERT INTO texts (id, body) VALUES (3, 'a\\0b');
       INSERT INTO texts (id, size) VALUES (4, 'no label');
       INSERT INTO texts (id, doc) VALUES (5, '["\\\\u0000"]');
       INSERT INTO texts (id, east) VALUES (6, _cp1250 X'81');
       CREATE TABLE keyless (note TEXT); INSERT INTO keyless VALUES ('twice'), ('twice')`,
    );
    expect((await succeeds("init")).match(/(?<=column )\w+\.\w+: [^;\n]+/g)).toEqual([
      "texts.body: a NUL character will reject 1 row",
      "texts.east: a character that Unicode lacks will reject 1 row",
      "texts.size: the `''` that stands for an invalid value will reject 1 row",
      "texts.doc: a NUL character in JSON will reject 1 row",
      "times.day: the zero date of 1 row becomes null",
      "times.day: a date that the calendar lacks will reject 3 rows",
      "times.wall: a date that the calendar lacks will reject 1 row",
      "times.instant: the zero date of 1 row becomes null",
    ]);
    expect(project.read("ferry/flows/times.yaml")).toContain("nullif(day, '0000-00-00')");
    const lock = project.read("ferry/sources.lock.yaml");
    await succeeds("discover");
    expect(project.read("ferry/sources.lock.yaml")).toBe(lock);
    await succeeds("run");
    await succeeds("verify");

    expect(await warehouse.rows("SELECT * FROM numbers ORDER BY id")).toEqual([
      "1|255|42|-9223372036854775808|18446744073709551615|t|2|t|100000010|1.6777216e+07|0.30000000000000004|-12345678901234567890123456789012345.000000000000000000000000000001|2155",
      `2|0|0|9007199254740993|0|f|0|f|000000000|1.1|1e+300|0.${"0".repeat(30)}|0`,
    ]);
    expect(await warehouse.rows("SELECT * FROM times ORDER BY id")).toEqual([
      "1|0001-01-01|9999-12-31 23:59:59.999999|2026-03-01 05:00:00.25+00|-838:59:59",
      "2|∅|2024-02-29 00:00:00|∅|100:00:00.000001",
    ]);
    expect(await warehouse.rows("SELECT * FROM texts ORDER BY id; TABLE keyless")).toEqual([
      `1|ab|🚢 |€\u0081|č?|it's, \\ l|🙁|{a,"b c"}|\\x00ff|{"n": 9007199254740993}|\\x000000000101000000000000000000f03f0000000000000040`,
      "2|||||s|∅|{}|\\x|null|∅",
      "twice",
      "twice",
    ]);
    expect(
      await warehouse.rows(`SELECT string_agg(format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FROM pg_attribute
        WHERE attrelid::regclass::text IN ('numbers', 'texts', 'times') AND attnum > 1 GROUP BY attrelid ORDER BY attrelid::regclass::text`),
    ).toEqual([
      "smallint, bigint, bigint, numeric(20,0), boolean, smallint, boolean, bit(9), real, double precision, numeric(65,30), smallint",
      "character varying(4), text, character varying(9), character varying(9), texts_size_enum, text, text[], bytea, jsonb, bytea",
      "date, timestamp without time zone, timestamp with time zone, interval",
    ]);
    expect((await letters("flow, error")).sort()).toEqual([
      expect.stringMatching(/^\[3]\|texts\|.*body.*NUL/),
      expect.stringMatching(/^\[3]\|times\|.*day/),
      expect.stringMatching(/^\[4]\|texts\|.*size/),
      expect.stringMatching(/^\[4]\|times\|.*day/),
      expect.stringMatching(/^\[5]\|texts\|.*doc.*NUL/),
      expect.stringMatching(/^\[5]\|times\|.*day/),
      expect.stringMatching(/^\[6]\|texts\|.*east/),
      expect.stringMatching(/^\[6]\|times\|.*wall/),
    ]);
    await succeeds("init --into --config into");
    expect(project.read("into/flows/times.yaml")).toContain("nullif(day, '0000-00-00')");
    const profile = JSON.parse((await project.ferryc("profile --format json")).stdout);
    expect(profile.entities.map(({ records }) => records)).toEqual([2, 2, 6, 6]);
    const ofValues = profile.findings.filter(({ kind }) => kind === "unstorable" || kind === "text-dates");
    expect(
      ofValues.map(
        ({ entity, field, message }) => `${entity}.${field} ${message.replace("Postgres cannot hold ", "")}`,
      ),
    ).toEqual([
      "source.texts.body 1 value: it holds a NUL character",
      "source.texts.east 1 value: it is not valid UTF-8",
      "source.texts.size 1 value: it is no label of its enum",
      "source.texts.doc[*] 1 value: it holds a NUL character",
      "source.times.day 1 value: it is a zero date, and `init` makes it null",
      "source.times.day 3 values: each is no date of the calendar",
      "source.times.wall 1 value: it is no date of the calendar",
      "source.times.instant 1 value: it is a zero date, and `init` makes it null",
    ]);
    const single = profile.entities[1].fields.find(({ name }) => name === "single");
    expect(single.kinds[0].range).toEqual({ min: "1.1", max: "16777216" });
  });

  withServers("the moved application's inserts work, and init names all that will differ", async () => {
    const codes = [1, 2, 3, 4, 5, 6].map((n) => `code${n}`);
    const { warehouse, project, succeeds } = await setUp(
      url,
      `CREATE TABLE posts (id INT UNSIGNED AUTO_INCREMENT PRIMARY KEY, views INT UNSIGNED, ${codes.map((name) => `${name} CHAR(4) UNIQUE`).join()},
         made DATETIME(3) NOT NULL DEFAULT '0000-00-00', due DATE NOT NULL DEFAULT 0, sent TIMESTAMP NOT NULL DEFAULT 0,
         tags JSON NOT NULL DEFAULT ('["a"]'), extra JSON NOT NULL DEFAULT (JSON_OBJECT()), body TEXT NOT NULL DEFAULT ('none'),
         agent VARCHAR(1000), path VARCHAR(700), slug VARCHAR(255), KEY by_agent (agent(191)), UNIQUE KEY by_path (path), KEY (slug(191)));
       CREATE TABLE days (day DATE PRIMARY KEY DEFAULT '0000-00-00')`,
    );
    expect(await succeeds("init")).toContain("column posts.made: the zero date of its default becomes null");
    const left = project.read("ferry/ferry.yaml").match(/(?<=^# {3}).*/gm);
    expect(left).toEqual([
      expect.stringMatching(/^default days.day: '?0000-00-00/),
      "index posts.by_agent: a value of agent may be too long for an index in Postgres",
      expect.stringMatching(/^longest values of index posts.by_path: /),
      expect.stringContaining("posts.code5, posts.code6, posts.path"),
      expect.stringMatching(/^UNSIGNED of posts.views: /),
    ]);
    await succeeds("discover --check");
    await succeeds("run");
    expect(
      await warehouse.rows("INSERT INTO posts DEFAULT VALUES RETURNING made, due, sent, tags, extra, body"),
    ).toEqual(['∅|∅|∅|["a"]|{}|none']);
  });

  withServers(
    "init gets over a counter past 2^63 and enums of one name, and a run names a sequence that ends too early",
    async () => {
      const { shop, warehouse, project, succeeds } = await setUp(
        url,
        `CREATE TABLE huge (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY); INSERT INTO huge VALUES (18446744073709551000);
       CREATE TABLE late (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY);
       CREATE TABLE user (id INT AUTO_INCREMENT PRIMARY KEY, role_type ENUM('a')); INSERT INTO user VALUES (7, 'a');
       CREATE TABLE user_role (user INT, id INT, type ENUM('b'), PRIMARY KEY (user, id));
       INSERT INTO user_role VALUES (7, 1, 'b'), (8, 1, 'b')`,
      );
      expect(await succeeds("init")).toMatch(/counter huge\.id.*enum of user_role\.type/s);
      expect(await succeeds("profile")).not.toContain("cannot be a key");
      await shop.run("ALTER TABLE late AUTO_INCREMENT = 18446744073709551000");
      const { exit, output } = await project.ferryc("run");
      expect([exit, output]).toEqual([7, expect.stringContaining("`late.id` have reached 18446744073709550999")]);
      expect(
        await warehouse.rows(`TABLE huge; SELECT type FROM user_role; INSERT INTO "user" DEFAULT VALUES RETURNING id`),
      ).toEqual(["18446744073709551000", "b", "b", "8"]);
    },
  );

  withServers("init carries keys, indexes, defaults and counters for a user who may only select", async () => {
    const long = "c".repeat(64);
    const { shop, warehouse, project, succeeds } = await setUp(
      url,
      `SET time_zone = '+05:00';
       CREATE TABLE leases (starts DATE NOT NULL, ends DATE NOT NULL${kind === "MariaDB" ? ", PERIOD FOR term (starts, ends)" : ""});
       CREATE TABLE teams (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY, code VARCHAR(9) NOT NULL UNIQUE,
         founded TIMESTAMP NOT NULL DEFAULT '2020-01-01 05:00:00', fans FLOAT NOT NULL DEFAULT 1234567,
         about TEXT, motto VARCHAR(20) CHARSET latin1 DEFAULT 'it''s', open TINYINT(1) DEFAULT 1, fee DECIMAL(4,2) DEFAULT 1.5,
         level ENUM('a', 'b') DEFAULT 'b', starts TIME DEFAULT '09:00', since DATE DEFAULT '2020-01-02', doubled DECIMAL(6,2) AS (fee * 2),
         seen TIMESTAMP DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
         KEY by_fee (fee, since), KEY by_about (about(10)), FULLTEXT KEY words (about), CONSTRAINT cheap CHECK (fee < 90));
       CREATE TABLE players (team BIGINT UNSIGNED NOT NULL, shirt INT, code VARCHAR(9), PRIMARY KEY (team, shirt),
         CONSTRAINT in_team FOREIGN KEY (team) REFERENCES teams (id) ON DELETE CASCADE,
         CONSTRAINT by_code FOREIGN KEY (code) REFERENCES teams (code));
       CREATE TABLE \`goal \`\`s\` (team BIGINT UNSIGNED, shirt INT, ${long} INT, xmin INT, KEY (xmin),
         CONSTRAINT scorer FOREIGN KEY (team, shirt) REFERENCES players (team, shirt) ON DELETE SET NULL ON UPDATE CASCADE);
       CREATE TABLE codes (code VARCHAR(9) COLLATE utf8mb4_bin PRIMARY KEY); INSERT INTO codes VALUES ('abc');
       CREATE TABLE padded (code VARCHAR(9) COLLATE utf8mb4_bin, CONSTRAINT spaced FOREIGN KEY (code) REFERENCES codes (code));
       INSERT INTO padded VALUES ('abc ');
       CREATE VIEW open_teams AS SELECT id FROM teams;
       INSERT INTO teams (id, code, motto) VALUES (1, 'abc', _latin1 X'C3A9'), (499, 'x', _latin1 X'61');
       SELECT auto_increment FROM information_schema.tables WHERE table_schema = DATABASE();
       INSERT INTO teams (id, code) VALUES (900, 'gone'); DELETE FROM teams WHERE id = 900;
       INSERT INTO players VALUES (1, 7, 'ÁBC'); INSERT INTO \`goal \`\`s\` VALUES (1, 7, 3, 4)`,
    );
    const [user, password] = [shop.name, "p@ss/w0rd#1"];
    await shop.run(
      `CREATE USER ${user}@'127.0.0.1' IDENTIFIED BY '${password}'; GRANT SELECT ON ${shop.name}.* TO ${user}@'127.0.0.1';
       GRANT ALL ON ${shop.name}_other.* TO ${user}@'127.0.0.1'; GRANT TRIGGER ON teams TO ${user}@'127.0.0.1'`,
    );
    onTestFinished(() => shop.run(`DROP USER ${user}@'127.0.0.1'`));
    const as = (secret) => ({ FERRY_SOURCE_URL: shop.url.replace("root", `${user}:${encodeURIComponent(secret)}`) });

    const denied = await project.ferryc("init", as("not-the-password"));
    expect([denied.exit, denied.output]).toEqual([5, expect.stringMatching(/Access denied.*\n.*check the user/)]);
    expect(denied.output).not.toContain("not-the-password");

    const { left_behind: left } = JSON.parse((await project.ferryc("init --format json", as(password))).stdout);
    expect(left.map(({ kind, name }) => `${kind} ${name.replace(/^utf8mb4.*|^latin1.*/, "…")}`).sort()).toEqual([
      "ON UPDATE of teams.seen",
      "any triggers, events, routines",
      "check teams.cheap",
      "collation …",
      "collation …",
      "encoding of teams.motto",
      "foreign key padded.spaced",
      "foreign key players.by_code",
      "generated column teams.doubled",
      "index teams.by_about",
      "index teams.words",
      ...(kind === "MariaDB" ? ["period leases.term"] : []),
      "view open_teams",
    ]);
    const connections = project.read("ferry/connections.yaml");
    project.write({
      "ferry/connections.yaml": connections.replace(/( +)type: mysql\n/, "$&$1holds_utf8: [teams.motto]\n"),
    });
    await succeeds("run", as(password));
    expect(await succeeds("discover --check", as(password))).toContain("a change to a trigger cannot be seen");

    expect(
      await warehouse.rows(`SELECT motto FROM teams WHERE id = 1; TABLE "goal \`s";
        INSERT INTO teams (code) VALUES ('new') RETURNING id, motto, open, fee, level, starts, since, seen IS NOT NULL, founded, fans;
        SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' AND conrelid::regclass::text !~ '_ferry' ORDER BY 1;
        SELECT regexp_replace(indexdef, 'INDEX.*btree', '') FROM pg_indexes WHERE tablename = 'teams' ORDER BY 1`),
    ).toEqual([
      "é",
      "1|7|3|4",
      "901|it's|t|1.50|b|09:00:00|2020-01-02|t|2020-01-01 00:00:00+00|1.234567e+06",
      "FOREIGN KEY (team) REFERENCES teams(id) ON DELETE CASCADE",
      "FOREIGN KEY (team, shirt) REFERENCES players(team, shirt) ON UPDATE CASCADE ON DELETE SET NULL",
      "CREATE  (fee, since)",
      "CREATE UNIQUE  (code)",
      "CREATE UNIQUE  (id)",
    ]);

    await shop.run(
      `REVOKE SELECT ON ${shop.name}.* FROM ${user}@'127.0.0.1'; GRANT SELECT (team, shirt, code) ON players TO ${user}@'127.0.0.1'`,
    );
    const narrow = await succeeds("init --config narrow", as(password));
    expect(narrow).toContain("tables that the user cannot see");
    expect(narrow).toContain("any foreign keys and checks of players");
  });

  withServers("a view that must be verified is read again at the same moment, and not as it is by then", async () => {
    const { shop, project, succeeds } = await setUp(
      url,
      "CREATE FUNCTION first_id() RETURNS INT DETERMINISTIC RETURN 1; CREATE VIEW clock AS SELECT first_id() AS id, NOW(6) AS at",
      `flows: [{name: clock, from: shop.clock, sink: warehouse, to: {clock: {columns: "*"}}}]`,
    );
    await succeeds("discover");
    expect(await succeeds("run")).toContain("verifying `clock`");

    await shop.run("ALTER VIEW clock AS SELECT first_id() AS id, NOW(6) - INTERVAL RAND() * 1e12 MICROSECOND AS at");
    const unsteady = await project.ferryc("run --fresh --yes");
    expect([unsteady.exit, unsteady.output]).toEqual([7, expect.stringMatching(/RAND\(\).*SHOW VIEW.*into a table/)]);
  });

  // What this asks of a server is the same for both kinds, and the source's own tests ask it of both.
  if (kind === "MySQL") return;

  withServers(
    "a 2 in a locked boolean is rejected, and a replay fails rather than lose a row whose key was mended",
    async () => {
      const { shop, warehouse, project, succeeds, letters } = await setUp(
        url,
        `CREATE TABLE days (day DATE PRIMARY KEY, open TINYINT(1));
       INSERT INTO days VALUES ('2021-01-01', 1), ('2021-01-02', 0), ('2021-01-03', 1), ('2021-02-30', 0)`,
        `flows: [{name: days, from: shop.days, sink: warehouse, to: {days: {key: [day], columns: "*"}}}]`,
      );
      await succeeds("discover");
      await shop.run("UPDATE days SET open = 2 WHERE day = '2021-01-02'");
      await succeeds("run");
      expect(await letters("error ~ 'neither 0 nor 1'")).toEqual(['["2021-01-02"]|t', '["2021-02-30"]|f']);
      await shop.run("DELETE FROM days WHERE open = 2");
      await succeeds("replay");
      await shop.run("UPDATE days SET day = '2021-02-28' WHERE day = '2021-02-30'");
      for (const said of [/`days` lacks 1 row.*run --fresh --flow days/s, /1 missing/]) {
        const { exit, output } = await project.ferryc("replay");
        expect([exit, output]).toEqual([7, expect.stringMatching(said)]);
      }
      await succeeds("run --fresh --yes --flow days");
      expect(await warehouse.rows("SELECT max(day), count(*) FROM days")).toEqual(["2021-02-28|3"]);
    },
  );

  withServers("a write that bypasses the binlog fails the cutover, whether it comes before or during it", async () => {
    const { shop, warehouse, project, succeeds } = await setUp(
      url,
      "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1); SET sql_log_bin = 0",
      `flows: [{name: t, from: shop.t, sink: warehouse, to: {t: {key: [id], columns: "*"}}}]`,
    );
    // This script holds the switch until the test lets it go.
    project.write({
      "ferry/runtime.yaml": RUNTIME.replace("{state", "{follow: true, state"),
      "ferry/sql/after/wait.sql": "SELECT pg_advisory_xact_lock(7);",
    });
    await warehouse.rows("SELECT pg_advisory_lock(7)");
    await succeeds("discover");
    const follower = project.start("follow");
    onTestFinished(() => void follower.child.kill("SIGKILL"));
    const until = (sql) => expect.poll(() => warehouse.rows(sql).catch(String), { timeout: 60_000 }).toEqual(["t"]);
    await until("SELECT bool_and(loaded) FROM _ferry_followed");
    await succeeds("verify");
    await shop.run("UPDATE t SET n = 2");
    const before = await project.ferryc("cutover --quick");
    expect([before.exit, before.output]).toEqual([7, expect.stringContaining("1 different")]);

    await shop.run("UPDATE t SET n = 1");
    const cutover = project.ferryc("cutover");
    await until(`SELECT count(*) = 1 FROM pg_locks JOIN pg_database ON oid = database
      WHERE datname = current_database() AND locktype = 'advisory' AND objid = 7 AND NOT granted`);
    await shop.run("UPDATE t SET n = 3");
    await warehouse.rows("SELECT pg_advisory_unlock(7)");
    const during = await cutover;
    expect([during.exit, during.output]).toEqual([
      6,
      expect.stringContaining("`shop.t` was written during the cutover"),
    ]);
  });

  withServers("flows join, reject, replay and rehearse as they do from Postgres", async () => {
    const order = "shop_no INT, placed DATETIME(3), note TEXT, size ENUM('s'), due DATE, private TEXT";
    const { shop, warehouse, project, succeeds } = await setUp(
      url,
      `CREATE TABLE orders (${order}, PRIMARY KEY (shop_no, placed));
       INSERT INTO orders VALUES (1, '2026-03-01 10:00:00.5', 'a\\0b', 'bad', '2026-03-02', 'x'), (1, '2026-03-02', 'c', 's', '2026-02-30', 'y'),
         (2, '2026-03-01', 'd', 's', '2026-00-01', 'z'), (3, '2026-03-01', 'e', 's', '2026-04-31', NULL), (4, '2026-03-01', 'f', 's', NULL, NULL);
       CREATE TABLE shops (no INT PRIMARY KEY); INSERT INTO shops VALUES (1), (2), (3), (4), (5)`,
      `flows:
        - name: orders
          from: [{entity: shop.orders, as: o}, {entity: warehouse.towns, as: t, join: {cardinality: one, keys: {shop_no: o.shop_no}}}]
          sink: warehouse
          to: {orders: {key: [id], columns: {id: $key, note: without_nul(note), size: "nullif(size, '')", due: due, town: t.name}}}
        - name: towns
          from: [{entity: warehouse.towns, as: t}, {entity: shop.shops, as: s, join: {cardinality: one, keys: {no: t.shop_no}}}]
          sink: warehouse
          to: {town_keys: {columns: {id: $key, shop: s.no}}}
        - name: shops
          from: [{entity: shop.shops, as: s}, {entity: shop.orders, as: o, join: {cardinality: many, keys: {shop_no: s.no}}}]
          sink: warehouse
          to: {shops: {key: [no], columns: {no: no, orders: count(o.placed)}}}
        - name: dues
          from: [{entity: shop.shops, as: s}, {entity: shop.orders, as: o, join: {cardinality: many, keys: {shop_no: s.no}}}]
          sink: warehouse
          where: no != 3
          to: {dues: {key: [no], columns: {no: no, last: max(o.due)}}}
        - name: lenient
          from: shop.orders
          sink: warehouse
          where: shop_no > 1
          to: {lenient: {columns: {due: try(due)}}, whole: {where: shop_no > 2, columns: {all: $record}}}`,
    );
    await warehouse.rows(`CREATE TABLE towns (shop_no int, placed timestamp, name text, PRIMARY KEY (shop_no, placed));
      INSERT INTO towns VALUES (1, '2026-03-01 10:00:00.5', 'Oslo')`);
    await succeeds("discover");
    await succeeds("run --dry-run --sample 2");
    await succeeds("run");
    expect(
      await warehouse.rows(`SELECT note, size, town, shop FROM orders LEFT JOIN town_keys USING (id) ORDER BY note;
        SELECT string_agg(orders::text, '' ORDER BY no) FROM shops`),
    ).toEqual(["ab|∅|Oslo|1", "f|s|∅|∅", "21110"]);
    // A bad value rejects only the records whose expressions reach it.
    expect(
      await warehouse.rows(`SELECT no FROM dues ORDER BY no; TABLE lenient; SELECT "all" ->> 'note' FROM whole;
        SELECT flow, source_id -> 0 FROM _ferry_dlq WHERE flow <> 'orders' ORDER BY 1, 2`),
    ).toEqual(["4", "5", "∅", "∅", "f", "dues|1", "dues|2", "lenient|3"]);
    const ofOrders = (what) =>
      warehouse.rows(`SELECT source_id, ${what} FROM _ferry_dlq WHERE flow = 'orders' ORDER BY 1`);
    expect(await ofOrders("record ->> 'due', record ->> 'private'")).toEqual([
      '[1, "2026-03-02T00:00:00"]|2026-02-30|y',
      '[2, "2026-03-01T00:00:00"]|2026-00-01|z',
      '[3, "2026-03-01T00:00:00"]|2026-04-31|∅',
    ]);

    await shop.run("UPDATE orders SET due = '2026-02-28' WHERE note = 'c'");
    await succeeds("replay --flow orders");
    await succeeds("verify --flow orders");
    await warehouse.rows(
      `UPDATE _ferry_dlq SET record = record || '{"due": "2026-01-01"}' WHERE record ->> 'note' = 'd'`,
    );
    await shop.run("DELETE FROM orders WHERE note = 'd'");
    await succeeds("replay --stored --flow orders");
    expect(await warehouse.rows("SELECT note, due FROM orders WHERE note IN ('c', 'd') ORDER BY 1")).toEqual([
      "c|2026-02-28",
      "d|2026-01-01",
    ]);
    expect(await ofOrders("error")).toEqual([expect.stringMatching(/^\[3, .*due/)]);

    project.write({ "ferry/tests/one/shop.shops.json": '{"no": 8}\n' });
    await succeeds("test --update");
    expect(project.read("ferry/tests/one/expected/warehouse.shops.json")).toMatch(/"no": ?8/);

    await shop.run("ALTER TABLE shops MODIFY no BIGINT");
    const drifted = await project.ferryc("run --fresh --yes");
    expect([drifted.exit, drifted.output]).toEqual([4, expect.stringContaining("`no` is now bigint")]);
  });
});

test.skipIf(skipsWithout(MYSQL_SERVERS[0].url, postgresUrl))(
  "a run gets over lost connections, and fails its checks if a table outside the snapshot was written",
  async () => {
    const flows = ["parts", "old"].map(
      (name) => `{name: ${name}, from: shop.${name}, sink: warehouse, to: {${name}: {key: [id], columns: "*"}}}`,
    );
    const { shop, warehouse, project, succeeds } = await setUp(
      MYSQL_SERVERS[0].url,
      `CREATE TABLE parts (id INT PRIMARY KEY) SELECT seq AS id FROM seq_1_to_600;
       CREATE TABLE old (id INT PRIMARY KEY) ENGINE MyISAM SELECT 1 AS id`,
      `flows: [${flows[1]}, ${flows[0].replace("sink:", "depends_on: [old], sink:")}]`,
    );
    project.write({ "ferry/runtime.yaml": RUNTIME.replace("rows: 2", "rows: 100, source_rows_per_sec: 300") });
    await succeeds("discover");
    const running = project.ferryc("run");
    const loaded = async () => Number(await warehouse.rows("SELECT count(*) FROM parts").catch(() => 0));
    await expect.poll(loaded, { timeout: 60_000 }).toBeGreaterThan(0);
    await shop.run("INSERT INTO old VALUES (2)");
    const others = "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()";
    for (const { id } of await shop.run(others)) await shop.run(`KILL ${id}`).catch(() => {});

    const { exit, output } = await running;
    expect([exit, await loaded()], output).toEqual([7, 600]);
    expect(output).toMatch(/verifying `parts`, since .* not read in one snapshot/);
    expect(output).toMatch(/verifying `old`, since .* may have changed/);
  },
);
