import { createConnection } from "mysql2/promise";
import { describe, expect, onTestFinished, test } from "vitest";
import { createMysqlDatabase, MYSQL_SERVERS } from "../../../../test/support/mysql.js";
import { startMariadb, startMysql } from "../../../../test/support/servers/mysql.js";
import { mariadbFolder, skipsWithout } from "../../../../test/support/servers/programs.js";
import { openMysqlSource } from "../read/index.js";
import { effectOf } from "./statements.js";

const OPTIONS = { chunkBytes: 2 ** 20, chunkRecords: 1000, signal: new AbortController().signal, sqlOf: () => "" };
const UNFIT_KEY = "was written with a key that Postgres cannot hold";

async function setUp(url, sql, { isShared = true } = {}) {
  const shop = await createMysqlDatabase(url);
  shop.client.on("error", () => {});
  const source = openMysqlSource("shop", { url: shop.url });
  onTestFinished(() => source.close().then(() => (isShared ? shop.drop() : shop.client.destroy())));
  await shop.run(sql);
  const inputs = {};
  for (const { name: entity } of await source.entities()) {
    const locked = await source.discover(entity, {});
    const columns = locked.fields.map(({ name }) => name);
    inputs[entity] = { shape: "rows", connection: "shop", entity, table: "staged", columns, key: locked.key, locked };
  }
  const logOf = (names, from = source) => from.changeLog({ sink: "", inputs: names.map((name) => inputs[name]) });
  return { shop, source, inputs, logOf };
}

/** Gives a function that reads on to the present end of the log, and gives what changed by table. */
function readerOf(log, from) {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const parts = log.read(from, stop.signal)[Symbol.asyncIterator]();
  return async () => {
    const [barrier, found] = [await log.barrier(), {}];
    const note = (entity, ...more) =>
      (found[entity] = [...new Set<string>([...(found[entity] ?? []), ...more])].sort());
    for (;;) {
      const { keys, emptied, replaced, position } = (await parts.next()).value;
      for (const [entity, changed] of keys) note(entity, ...changed);
      for (const entity of emptied) note(entity, "all");
      for (const [entity, how] of replaced) note(entity, how);
      if (log.hasReached(position, barrier)) return found;
    }
  };
}

const refusalOf = (log) =>
  log.check().then(
    () => "none",
    ({ message, help }) => `${message}; ${help}`,
  );

describe.each(MYSQL_SERVERS)("$kind", ({ kind, url }) => {
  const withServer = test.skipIf(skipsWithout(url));

  withServer("the log names a key of every type as a read does, and that finds its row", async () => {
    const keys = [
      ["TINYINT", "-128", "127"],
      ["MEDIUMINT(8) UNSIGNED ZEROFILL", "16777215", "7"],
      ["BIGINT", "-9223372036854775808", "9007199254740993"],
      ["BIGINT UNSIGNED", "18446744073709551615", "18446744073709551614"],
      ["DECIMAL(40,11)", "-12345678901234567890123456789.00000000001", "0", "100.5"],
      ["DECIMAL(3,3)", "-0.001", "0.25"],
      ["YEAR", "0", "2155"],
      ["BIT(9)", "257", "0"],
      ["DATE", "'0001-01-01'", "'9999-12-31'"],
      ["DATETIME(6)", "'9999-12-31 23:59:59.999999'", "'2020-01-10 00:00:00'"],
      ["TIMESTAMP(3)", "'2038-01-19 03:14:07.01'", "'1970-01-01 00:00:10'"],
      ["TIME(1)", "'-838:59:58.9'", "'-00:00:00.1'", "'100:00:00'"],
      ["TIME(6)", "'-01:02:03.000001'", "'00:00:00'"],
      ["ENUM('z', 'it''s', 'é')", "'it''s'", "'é'"],
      ["BINARY(4)", "X'0100'", "X''"],
      ["VARBINARY(300)", "X'ff00'", "X''"],
      ["CHAR(100)", "'🚢 '", "''", "'a'", "'a\t'"],
      ["VARCHAR(9)", "'a '", `'"\\\\'`],
      ["VARCHAR(9) CHARSET latin1", "'€Ÿå'", "X'81'"],
      ["CHAR(9) CHARSET utf16", "'🚢 '", "'a'"],
      ["CHAR(9) CHARSET utf32", "'🚢 '", "'a'"],
      ["CHAR(9) CHARSET ascii", "'a'", "'b'"],
      ...(kind === "MariaDB"
        ? [
            ["UUID", "'6ccd780c-baba-1026-9564-5b8c65600000'", "'019b76da-a800-7000-8123-456789abcdef'"],
            ["CHAR(3) COLLATE utf8mb4_nopad_bin", "'a'", "'a\t'", "''", "'a!'"],
            ["CHAR(3) COLLATE utf8mb4_unicode_nopad_ci", "'a'", "'a\t'", "''", "'a!'"],
          ]
        : []),
    ];
    const others = "a JSON, b GEOMETRY, c FLOAT, d DOUBLE, e SET('x', 'y'), f MEDIUMBLOB, g TEXT, h INT, i TINYTEXT";
    const more = `${[...new Set(keys.map(([type]) => type))].map((type, nth) => `c${nth} ${type} NULL`).join(", ")},
      many SET(${Array.from({ length: 64 }, (_, nth) => `'${nth}'`).join()}), long_char CHAR(255),
      ${kind === "MariaDB" ? "ip INET6, packed VARCHAR(300) COMPRESSED, heap TEXT COMPRESSED, hashed TEXT, UNIQUE (hashed)" : "tags JSON, KEY ((CAST(tags AS CHAR(9) ARRAY))), KEY ((k + 1))"}`;
    const moreValues = [...new Map(keys.map(([type, value]) => [type, value])).values(), "'0,63'", "'é'"];
    moreValues.push(kind === "MariaDB" ? "'::1', REPEAT('x', 300), REPEAT('x', 999), NULL" : `'["a"]'`);
    const { shop, source, inputs, logOf } = await setUp(
      url,
      `${keys.map(([type], nth) => `CREATE TABLE t${nth} (k ${type} PRIMARY KEY);`).join("")}
       CREATE TABLE pairs (${others}, k TEXT, flag TINYINT(1), PRIMARY KEY (flag, k(3)));
       CREATE TABLE wide (${more}, k INT PRIMARY KEY)`,
    );
    const log = logOf(Object.keys(inputs));
    expect(await log.check()).toEqual([]);
    const changes = readerOf(log, await log.start(OPTIONS.signal));
    await shop.run(`${keys.map(([, ...values], nth) => `INSERT INTO t${nth} VALUES (${values.join("), (")});`).join("")}
      INSERT INTO pairs VALUES ('{"a": 1}', POINT(1, 2), 1, 2, 'y', 'blob', REPEAT('x', 20000), NULL, 'tiny', 'longer', 1);
      INSERT INTO wide VALUES (${moreValues.join()}, 7), (${moreValues.join()}, 8)`);
    const found = await changes();
    expect([found.pairs, found.t10]).toEqual([
      ['["t","longer"]'],
      ["1970-01-01 00:00:10+00", "2038-01-19 03:14:07.01+00"],
    ]);
    const read = async (input, asked) => {
      const given: string[] = [];
      for await (const batch of source.read(input, { kind: "changed", keys: asked }, OPTIONS))
        given.push(...(await batch.changeKeys([...Array(batch.size).keys()])));
      return given.sort();
    };
    for (const [name, input] of Object.entries(inputs)) {
      const listed = [];
      for await (const some of source.changeKeys(input, OPTIONS)) listed.push(...some);
      expect([found[name], await read(input, listed)], name).toEqual([listed.sort(), listed]);
    }
    expect(await read(inputs.t10, ["1969-12-31 20:30:10-03:30"])).toEqual(["1970-01-01 00:00:10+00"]);
    expect(await read(inputs.t21, ["A"])).toEqual([]);

    await shop.run(`SET binlog_row_image = MINIMAL; UPDATE pairs SET k = 'LONGER'; UPDATE t0 SET k = 0 WHERE k < 0;
      DELETE FROM t6 WHERE k > 0; INSERT INTO t8 VALUES ('2020-00-15');
      INSERT INTO t9 VALUES ('0000-01-01 00:00:00'); INSERT INTO t13 VALUES ('no label')`);
    expect(await changes()).toEqual({
      pairs: ['["t","LONGER"]', '["t","longer"]'],
      t0: ["-128", "0"],
      t6: ["2155"],
      t8: [UNFIT_KEY],
      t9: [UNFIT_KEY],
      t13: [UNFIT_KEY],
    });
    expect(await refusalOf(log)).toMatch(/t13. cannot be followed: a row has a key/);
  });

  withServer(
    "a write that bypasses the log is seen, even within the same second, and a forgotten time is no write",
    async () => {
      const { shop, logOf } = await setUp(
        url,
        `CREATE TABLE written (id INT PRIMARY KEY); CREATE TABLE emptied LIKE written; CREATE TABLE still LIKE written;
       CREATE TABLE forgotten LIKE written; INSERT INTO forgotten VALUES (1); DELETE FROM forgotten;
       INSERT INTO written VALUES (1); INSERT INTO emptied VALUES (1); INSERT INTO still VALUES (1); SET sql_log_bin = 0`,
      );
      const log = logOf(["written", "emptied", "still", "forgotten"]);
      const written = await log.watchWrites();
      // Truncating an empty table only loses the time of its last write, as an eviction from InnoDB's cache does.
      await shop.run("UPDATE written SET id = 2; TRUNCATE emptied; TRUNCATE forgotten");
      expect((await written()).sort()).toEqual(["emptied", "written"]);
    },
  );

  withServer("a table whose changes the log may not name is refused, and cascades are not missed", async () => {
    const { shop, logOf } = await setUp(
      url,
      `CREATE TABLE parent (id INT PRIMARY KEY); CREATE TABLE keyless (id INT); CREATE VIEW seen AS SELECT * FROM parent;
       CREATE TABLE old (id INT PRIMARY KEY) ENGINE MyISAM; CREATE TABLE floats (id FLOAT PRIMARY KEY);
       ALTER TABLE parent ADD note INT; CREATE TABLE leaf (id INT PRIMARY KEY, child INT);
       CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE);
       INSERT INTO parent VALUES (1, 0); INSERT INTO child VALUES (1); INSERT INTO leaf VALUES (7, 1)`,
    );
    for (const name of ["keyless", "seen", "old", "floats"])
      expect(await refusalOf(logOf([name]))).toContain(`reload: [shop.${name}]`);
    const log = logOf(["leaf"]);
    const [native] = await shop.run("SHOW VARIABLES LIKE 'innodb_native_foreign_keys'");
    const changes = readerOf(log, await log.start(OPTIONS.signal));
    const after = (sql) => shop.run(sql).then(changes);
    const isLogged = native?.Value === "OFF";
    expect(await after("INSERT INTO parent VALUES (3, 0); DELETE FROM parent WHERE id = 3")).toEqual({});
    await after("ALTER TABLE leaf ADD FOREIGN KEY (child) REFERENCES child (id) ON DELETE SET NULL ON UPDATE CASCADE");
    expect(await log.check()).toEqual(isLogged ? [] : [expect.stringContaining("delete from `child` or `parent`")]);
    expect(await after("UPDATE parent SET note = 1; INSERT INTO parent VALUES (3, 0)")).toEqual({});
    for (const sql of [
      "UPDATE parent SET id = 2 WHERE id = 1",
      isLogged ? "DELETE FROM parent" : "REPLACE INTO parent VALUES (2, 5)",
    ])
      expect(await after(sql), sql).toEqual({ leaf: [isLogged ? "7" : "all"] });
  });
});

// These change a whole server. MySQL takes long to start, so it is left to the chaos tests.
const OWN_SERVERS = [
  { kind: "MariaDB", start: startMariadb },
  ...(process.env.MODE === "chaos" ? [{ kind: "MySQL", start: startMysql }] : []),
];

test.skipIf(skipsWithout(mariadbFolder())).each(OWN_SERVERS)(
  "the log of $kind is read exactly, or not at all",
  { timeout: 120_000 },
  async ({ kind, start }) => {
    const isMariadb = kind === "MariaDB";
    const server = await start();
    onTestFinished(() => server.stop());
    const { shop, inputs, logOf } = await setUp(
      server.url,
      "CREATE TABLE t (id INT PRIMARY KEY, note TEXT); CREATE TABLE u (id INT PRIMARY KEY); CREATE TABLE other (t INT)",
      { isShared: false },
    );
    const log = logOf(["t", "u"]);
    const first = await log.start(OPTIONS.signal);
    const changes = readerOf(log, first);
    const after = (sql) => shop.run(sql).then(changes);
    const ALL = { t: ["all"], u: ["all"] };

    const prints = await log.fingerprints([inputs.t]);
    expect(
      await after(
        "INSERT INTO t VALUES (1, ''); FLUSH LOGS; INSERT INTO u VALUES (2); ALTER TABLE other ADD u INT; FLUSH LOGS",
      ),
    ).toEqual({ t: ["1"], u: ["2"] });
    expect(await after("/* t */ TRUNCATE `u`")).toEqual({ u: ["all"] });
    expect(await after("ALTER TABLE t ADD extra INT FIRST; INSERT INTO t VALUES (9, 3, '')")).toEqual({
      t: ["3", "all"],
    });
    expect(await log.fingerprints([inputs.t])).toEqual(prints);
    expect(await after("SET binlog_format = STATEMENT; DELETE FROM t; SET binlog_format = ROW")).toEqual(ALL);
    expect(await after("RENAME TABLE u TO v, v TO u")).toEqual({ u: ["was renamed or swapped"] });
    const compression = isMariadb ? "GLOBAL log_bin_compress" : "binlog_transaction_compression";
    expect(
      await after(`SET ${compression} = ON; INSERT INTO t VALUES (0, 4, REPEAT('x', 999)); SET ${compression} = OFF`),
    ).toEqual(isMariadb ? { t: ["4"] } : ALL);

    await shop.run("BEGIN; INSERT INTO other VALUES (1, 1)");
    expect(await log.openWriters()).toEqual([]);
    await shop.run("INSERT INTO u VALUES (5)");
    expect(await log.openWriters()).toEqual([expect.stringContaining("has written to `u`")]);
    const prepare = (id) => `XA START 'x'; INSERT INTO u VALUES (${id}); XA END 'x'; XA PREPARE 'x';`;
    expect(await after(`ROLLBACK; ${prepare(6)} XA ROLLBACK 'x'; ${prepare(7)}`)).toEqual({});
    expect(await log.openWriters()).toHaveLength(1);
    const between = JSON.stringify({ ...JSON.parse(await log.barrier()), stamp: undefined });
    expect(
      await after("XA COMMIT 'x'; XA START 'y'; INSERT INTO u VALUES (8); XA END 'y'; XA COMMIT 'y' ONE PHASE"),
    ).toEqual({ u: ["7", "8"] });
    const late = JSON.stringify({ ...JSON.parse(await log.start(OPTIONS.signal)), ...JSON.parse(between) });
    expect(await readerOf(log, late)()).toEqual({ t: ["all"], u: ["8", "all"] });

    if (isMariadb) {
      // One of another table, which ends only once it has been seen, is waited for.
      const looks = async () => (await shop.run("SHOW GLOBAL STATUS LIKE 'Com_xa_recover'"))[0].Value;
      const seen = Number(await looks());
      await shop.run("XA START 'z'; INSERT INTO other VALUES (2, 2); XA END 'z'; XA PREPARE 'z'");
      const writers = log.openWriters();
      await expect.poll(async () => Number(await looks()), { interval: 1, timeout: 60_000 }).toBeGreaterThan(seen);
      await shop.run("XA COMMIT 'z'");
      expect(await writers).toEqual([]);
    }

    // A commit that waits for an absent replica is in the log, and cannot be read.
    const role = isMariadb ? "master" : "source";
    if (!isMariadb) await shop.run("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'");
    const writer = await createConnection(shop.url);
    onTestFinished(() => writer.destroy());
    const semi = (name) => `SET GLOBAL rpl_semi_sync_${role}_${name};`;
    await shop.run(`${semi("wait_point = AFTER_SYNC")} ${semi("timeout = 1500")} ${semi("enabled = ON")}`);
    const before = await log.barrier();
    const writing = writer.query("INSERT INTO u VALUES (9)");
    await expect.poll(() => log.barrier(), { interval: 10, timeout: 20_000 }).not.toBe(before);
    expect([await changes(), await shop.run("SELECT id FROM u WHERE id = 9")]).toEqual([{ u: ["9"] }, [{ id: 9 }]]);
    await writing;

    await shop.run(
      `${semi("enabled = OFF")} CREATE USER ferry@'127.0.0.1'; GRANT SELECT ON ${shop.name}.* TO ferry@'127.0.0.1'`,
    );
    for (const right of [
      "REPLICATION CLIENT ON *.*",
      "REPLICATION SLAVE ON *.*",
      `SELECT, LOCK TABLES ON \`${shop.name}\`.*`,
      undefined,
    ]) {
      const limited = openMysqlSource("shop", { url: shop.url.replace("root", "ferry") });
      expect(await refusalOf(logOf(["t"], limited)).finally(() => limited.close())).toContain(right ?? "none");
      if (right) await shop.run(`GRANT ${right} TO ferry@'127.0.0.1'`);
    }
    expect(await after("SET GLOBAL binlog_row_metadata = MINIMAL; INSERT INTO u VALUES (10)")).toEqual({ u: ["all"] });
    expect(await refusalOf(log)).toContain("SET GLOBAL binlog_row_metadata = 'FULL'");
    await shop.run("SET GLOBAL binlog_row_metadata = FULL");

    const now = JSON.parse(await log.start(OPTIONS.signal));
    await shop.run(`PURGE BINARY LOGS TO '${now.file}'`);
    for (const lost of [JSON.parse(first), { ...now, stamp: "another" }, { ...now, offset: now.offset + 1e6 }])
      await expect(readerOf(log, JSON.stringify(lost))()).rejects.toMatchObject({ code: "F0630" });

    // The two images of this row take more than one packet.
    const large = "INSERT INTO t VALUES (0, 11, REPEAT('x', 9000000)); UPDATE t SET id = 12 WHERE id = 11";
    await shop.run(`ALTER TABLE t MODIFY note LONGTEXT; ${large}`);
    await server.restart();
    expect(await readerOf(log, JSON.stringify(now))()).toEqual({ t: ["11", "12", "all"] });
    const running = await log.start(OPTIONS.signal);
    await server.crash();
    await server.start();
    expect(await readerOf(log, running)()).toEqual(ALL);
  },
);

test.each([
  ["truncate table other.`a``b`", "rewritten other.a`b"],
  ['/*!40000 ALTER IGNORE TABLE "t" DISABLE KEYS */', "rewritten shop.t"],
  ["ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u -- TABLE v", "rewritten shop.t shop.u"],
  ["SET STATEMENT lock_wait_timeout = 1 FOR ALTER TABLE IF EXISTS t RENAME u", "rewritten shop.t shop.u"],
  ["CREATE TABLE t (u INT COMMENT 'TABLE v' REFERENCES w)", "rewritten shop.t"],
  ["DROP TABLE IF EXISTS `t`,`a`.`u` /* generated by server */", "replaced shop.t a.u"],
  ["DROP DATABASE IF EXISTS shop", "replaced shop.*"],
  ["DROP /*!40005 TEMPORARY */ TABLE IF EXISTS t", "none"],
  ["CREATE INDEX i ON t (id)", "none"],
  ["INSERT INTO mysql.heartbeat VALUES (1)", "none"],
  ["SELECT `f`()", "unknown"],
])("the effect of %s", (statement, expected) => {
  const { kind, tables = [] } = effectOf(statement, "shop");
  expect([kind, ...tables.map(({ database, table = "*" }) => `${database}.${table}`)].join(" ")).toBe(expected);
});
