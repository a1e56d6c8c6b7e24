import { once } from "node:events";
import { connect, createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import pLimit from "p-limit";
import { describe, expect, onTestFinished, test } from "vitest";
import { createMysqlDatabase, MYSQL_SERVERS } from "../../../../test/support/mysql.js";
import { skipsWithout } from "../../../../test/support/servers/programs.js";
import { chunkMaker } from "../../../records/index.js";
import { openServer } from "../connect/index.js";
import { openMysqlSource } from "./source.js";

const OPTIONS = { chunkBytes: 2 ** 20, chunkRecords: 1000, signal: new AbortController().signal, sqlOf: () => "" };
const ALL = { kind: "all" };
const DIGITS = `(SELECT 0 AS n ${[1, 2, 3, 4, 5, 6, 7, 8, 9].map((n) => `UNION ALL SELECT ${n}`).join(" ")})`;
/** The numbers below 10^`digits`, as `n`. */
const numbers = (digits) => {
  const places = Array.from({ length: digits }, (_, place) => place);
  return `(SELECT ${places.map((at) => `d${at}.n * ${10 ** at}`).join(" + ")} AS n FROM ${places.map((at) => `${DIGITS} AS d${at}`).join(", ")}) AS numbers`;
};

async function setUp(server, sql) {
  const shop = await createMysqlDatabase(server);
  const source = openMysqlSource("shop", { url: shop.url });
  onTestFinished(() => source.close().then(() => shop.drop()));
  await shop.run(sql);
  async function inputOf(entity) {
    const locked = await source.discover(entity, {});
    const [columns, { key, relation }] = [locked.fields.map(({ name }) => name), locked];
    return {
      shape: "rows",
      connection: "shop",
      entity,
      table: "staged",
      columns,
      key,
      locked,
      relation,
      everyColumn: true,
    };
  }
  async function records(input, selection, options = {}) {
    const found = [];
    for await (const batch of source.read(input, selection, { ...OPTIONS, ...options })) {
      found.push(...(await batch.describe(Array.from({ length: batch.size }, (_, row) => row))));
    }
    return found;
  }
  return { shop, source, inputOf, records };
}

/** A source of that database, whose connections all go to `relay`, unencrypted. */
async function sourceBehind(url, relay) {
  const listener = createServer(relay);
  await new Promise((resolve) => listener.listen(0, "127.0.0.1", resolve));
  const place = { host: `127.0.0.1:${listener.address().port}`, search: "ssl-mode=DISABLED" };
  const source = openMysqlSource("shop", { url: Object.assign(new URL(url), place).href });
  onTestFinished(() => source.close().then(() => void listener.close()));
  return source;
}

describe.each(MYSQL_SERVERS)("$kind", ({ kind, url }) => {
  const withServer = test.skipIf(skipsWithout(url));

  withServer("ranges hold every row once, and each row is found by its key, whatever the key's type", async () => {
    const keys = {
      words: ["k VARCHAR(9)", "('a'), ('B'), ('c'), ('Ä1'), ('_'), ('10'), ('9'), ('🚢')", 4],
      western: ["k VARCHAR(9) CHARSET latin1", "('€'), ('Z'), ('å'), ('b'), ('a''\\\\')", 3],
      unpadded: [
        `k CHAR(5) COLLATE ${kind === "MySQL" ? "utf8mb4_0900_bin" : "utf8mb4_nopad_bin"}`,
        "(''), ('\\t'), ('a'), ('a\\t'), ('a \\n'), ('a b'), ('b')",
        kind === "MySQL" ? 4 : 1,
      ],
      sizes: ["k ENUM('z', 'a', 'm', 'b')", "('z'), ('a'), ('m'), ('b')", 1],
      huge: ["k BIGINT UNSIGNED", "(1), (18446744073709551613), (18446744073709551614), (18446744073709551615)", 2],
      bytes: ["k VARBINARY(2)", "(X''), (X'00'), (X'ff'), (X'ff00'), (X'80')", 3],
      days: [
        "k DATE",
        "('0000-00-00'), ('2020-00-00'), ('2020-00-15'), ('2020-01-01'), ('2021-02-30'), ('2021-03-01')",
        3,
      ],
      instants: [
        "k TIMESTAMP(2)",
        "('2020-01-01 00:00:00.1'), ('2020-01-01 00:00:00.12'), ('2020-01-01 00:00:00.13')",
        2,
      ],
      floats: ["k FLOAT", "(1.1), (16777216), (-2.5)", 1],
      spans: ["k TIME(1)", "('-838:59:59'), ('00:00:00.5'), ('100:00:00')", 1],
      pairs: ["k INT, e ENUM('z', 'a')", "(1, 'z'), (1, 'a'), (2, 'z'), (2, 'a'), (3, 'a')", 2],
      twos: ["k INT, e VARCHAR(1)", "(1, 'a'), (1, 'B'), (1, 'c'), (2, 'A'), (2, 'b')", 3],
    };
    const tables = Object.entries(keys).map(
      ([name, [columns, rows]]) =>
        `CREATE TABLE ${name} (${columns}, PRIMARY KEY (${columns.includes(", e ") ? "k, e" : "k"})); INSERT INTO ${name} VALUES ${rows};`,
    );
    const dense = `CREATE TABLE dense (k INT PRIMARY KEY); INSERT INTO dense SELECT n - 5 FROM ${numbers(5)} WHERE n < 24000; ANALYZE TABLE dense`;
    const { source, inputOf, records } = await setUp(url, tables.join("") + dense);
    for (const [name, [, rows, parts]] of Object.entries(keys)) {
      const input = await inputOf(name);
      const [all, { ranges }] = [await records(input, ALL), await source.partition(input, 2, {})];
      expect([name, all.length, ranges.length]).toEqual([name, rows.split("), (").length, parts]);
      const ranged = await Promise.all(ranges.map((range) => records(input, { kind: "range", range })));
      expect(ranged.flat()).toEqual(all);
      const asked = all.map(({ sourceId }) => sourceId).toReversed();
      expect(await records(input, { kind: "keys", keys: asked })).toEqual(all.toReversed());
    }
    expect(await records(await inputOf("words"), { kind: "keys", keys: ['["A"]', `["') OR TRUE"]`] })).toEqual([]);

    const input = await inputOf("dense");
    const sizes = [];
    for (const range of (await source.partition(input, 10_000, {})).ranges) {
      for await (const { size } of source.read(input, { kind: "range", range }, { ...OPTIONS, chunkRecords: 1e6 }))
        sizes.push(size);
    }
    expect([sizes.length > 1, sizes.reduce((sum, size) => sum + size)]).toEqual([true, 24_000]);
  });

  withServer("the readers of a snapshot all see one moment of a table that is being written", async () => {
    const { shop, source, inputOf, records } = await setUp(
      url,
      "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0)",
    );
    const input = await inputOf("t");
    const stop = new AbortController();
    const writing = (async () => {
      while (!stop.signal.aborted) await shop.run("UPDATE t SET n = n + 1");
    })();
    const seen = new Set();
    for (let round = 0; round < 8; round += 1) {
      const snapshot = await source.snapshot({ readers: 4 });
      const reads = await Promise.all(Array.from({ length: 6 }, () => records(input, ALL, { snapshot: snapshot.id })));
      await snapshot.release();
      expect(new Set(reads.map(([{ record }]) => record)).size).toBe(1);
      seen.add(reads[0][0].record);
    }
    stop.abort();
    await writing;
    expect(seen.size).toBeGreaterThan(1);
  });

  withServer("they do so even if a write that bypasses the binlog falls between their beginnings", async () => {
    const { shop, inputOf, records } = await setUp(
      url,
      "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 0); SET sql_log_bin = 0",
    );
    // Each beginning is passed on alone, once a write has followed the answer to the one before.
    const inTurn = pLimit(1);
    const relayed = await sourceBehind(shop.url, (near) => {
      const far = connect(Number(new URL(url).port), new URL(url).hostname);
      const begin = async (bytes) => {
        await shop.run("UPDATE t SET n = n + 1");
        far.write(bytes);
        await once(far, "data");
      };
      near.on("data", (bytes) => void (bytes.includes("START TRANSACTION") ? inTurn(begin, bytes) : far.write(bytes)));
      near.on("error", () => {}).on("close", () => far.destroy());
      far.on("error", () => near.destroy()).pipe(near);
    });
    const [input, { id }] = [await inputOf("t"), await relayed.snapshot({ readers: 3 })];
    const reads = await Promise.all([1, 2, 3].map(() => records(input, ALL, { snapshot: id })));
    expect(new Set(reads.map(([{ record }]) => record)).size).toBe(1);
  });

  withServer("more readers than connections go on side by side, and each gets every row once", async () => {
    const { source, inputOf } = await setUp(
      url,
      `CREATE TABLE t (word VARCHAR(2), n INT, PRIMARY KEY (word, n));
       INSERT INTO t SELECT ELT(n % 3 + 1, 'a', 'B', 'é'), n FROM ${numbers(4)} WHERE n < 4000`,
    );
    const [input, { id }] = [await inputOf("t"), await source.snapshot({ readers: 9 })];
    const readers = Array.from({ length: 9 }, () => source.read(input, ALL, { ...OPTIONS, snapshot: id }));
    const firsts = await Promise.all(readers.map((reader) => reader.next()));
    const ids = [...(await firsts[0].value.sourceIds())];
    for await (const batch of readers[0]) ids.push(...(await batch.sourceIds()));
    await Promise.all(readers.map((reader) => reader.return()));
    expect([ids.length, new Set(ids).size, ids.at(-1)]).toEqual([4000, 4000, '["é", 3998]']);
  });

  withServer("a snapshot leaves a user who has few connections one for lookups", async () => {
    const { shop, inputOf, records } = await setUp(url, "CREATE TABLE t (id INT); INSERT INTO t VALUES (1)");
    const user = `${shop.name}@'127.0.0.1'`;
    await shop.run(`CREATE USER ${user} WITH MAX_USER_CONNECTIONS 2; GRANT SELECT ON t TO ${user}`);
    const limited = openMysqlSource("shop", { url: shop.url.replace("root", shop.name) });
    onTestFinished(() => limited.close().then(() => shop.run(`DROP USER ${user}`)));
    const [input, { id }] = [await inputOf("t"), await limited.snapshot({ readers: 2 })];
    expect(await limited.partition(input, 10, {})).toMatchObject({ estimatedRecords: 1 });
    expect(await records(input, ALL, { snapshot: id })).toHaveLength(1);
  });

  withServer("a plain copy of many buffers has every row, whether it is read at once or in pages", async () => {
    const { source, inputOf } = await setUp(
      url,
      `CREATE TABLE t (id INT PRIMARY KEY, word TEXT); INSERT INTO t SELECT n, REPEAT(CONCAT(n, ','), 200) FROM ${numbers(4)}`,
    );
    const input = await inputOf("t");
    const rows = Array.from({ length: 10_000 }, (_, id) => {
      const word = Buffer.from(`${id},`.repeat(200));
      const head = Buffer.alloc(14);
      head.writeInt16BE(2);
      for (const [nth, value] of [4, id, word.length].entries()) head.writeInt32BE(value, 2 + 4 * nth);
      return [head, word];
    });
    for (const readers of [1, 9]) {
      const { id } = await source.snapshot({ readers });
      const copied = await buffer(source.copyOut(input, undefined, {}, { ...OPTIONS, snapshot: id }));
      expect(copied.subarray(19, -2).equals(Buffer.concat(rows.flat()))).toBe(true);
    }
  });

  withServer("a view is in the snapshot only if all that it reads is seen to be InnoDB", async () => {
    const { shop, source, inputOf } = await setUp(
      url,
      `CREATE TABLE t (id INT); CREATE TABLE old (id INT) ENGINE MyISAM;
       CREATE FUNCTION newest() RETURNS INT READS SQL DATA RETURN (SELECT MAX(id) FROM old);
       CREATE VIEW plain AS SELECT a.id FROM t AS a, t AS b; CREATE VIEW nested AS SELECT id FROM plain LEFT JOIN t USING (id);
       CREATE VIEW mixed AS SELECT id FROM nested WHERE id IN (SELECT old.id FROM t, old); CREATE VIEW calling AS SELECT newest() AS id`,
    );
    const user = `${shop.name}@'127.0.0.1'`;
    await shop.run(
      `CREATE USER ${user}; ${["t", "plain", "nested", "mixed"].map((name) => `GRANT SELECT, SHOW VIEW ON ${name} TO ${user}`).join(";")}`,
    );
    const limited = openMysqlSource("shop", { url: shop.url.replace("root", shop.name) });
    onTestFinished(() => limited.close().then(() => shop.run(`DROP USER ${user}`)));
    const isCovered = async (from, view) => (await from.mark(await inputOf(view))) === undefined;
    for (const from of [source, limited])
      expect([await isCovered(from, "nested"), await isCovered(from, "mixed")]).toEqual([true, false]);
    expect(await isCovered(source, "calling")).toBe(false);
  });

  withServer("a snapshot outlasts a read that is given up, but not a truncation or a lost connection", async () => {
    const { shop, source, inputOf, records } = await setUp(
      url,
      `CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t SELECT n FROM ${numbers(2)};
       CREATE VIEW endless AS SELECT a.id, REPEAT('x', 2000) AS filler FROM t AS a, t AS b, t AS c;
       CREATE TABLE old (id INT) ENGINE MyISAM; CREATE TABLE emptied (id INT); INSERT INTO emptied VALUES (1)`,
    );
    const [t, endless, old, emptied] = await Promise.all(["t", "endless", "old", "emptied"].map(inputOf));
    const snapshot = await source.snapshot();
    const within = { ...OPTIONS, snapshot: snapshot.id };
    for await (const _ of source.read(endless, ALL, within)) break;
    await shop.run("DELETE FROM t WHERE id > 0; TRUNCATE emptied");
    expect(await source.count(t, within)).toBe(100);

    const truncated = await records(emptied, ALL, within).catch((error) => error);
    expect([truncated.message, source.isTransient(truncated)]).toEqual([expect.stringContaining("truncated"), false]);

    // MyISAM is in no snapshot, so such a table must show by its mark that it stood still.
    const mark = await source.mark(old);
    expect([await source.mark(t), await source.isUnchanged(old, mark)]).toEqual([undefined, true]);
    await shop.run("INSERT INTO old VALUES (1)");
    expect(await source.isUnchanged(old, mark)).toBe(false);

    const reading = source.read(endless, ALL, within);
    await reading.next();
    const [{ id }] = await shop.run(
      "SELECT id AS id FROM information_schema.processlist WHERE db = DATABASE() AND info LIKE 'SELECT `id`, `filler`%'",
    );
    await shop.run(`KILL ${id}`);
    const lost = await (async () => {
      for await (const _ of reading);
    })().catch((error) => error);
    expect(source.isTransient(lost)).toBe(true);
    await expect.poll(() => snapshot.alive()).toBe(false);
    expect(await records(t, ALL)).toHaveLength(1);
  });

  withServer("rows that the server must sort may be larger than its buffer, and the snapshot holds", async () => {
    const { shop, source, inputOf, records } = await setUp(
      url,
      `CREATE TABLE t (a INT, b INT, doc JSON, PRIMARY KEY (a, b DESC));
       INSERT INTO t VALUES (1, 1, JSON_ARRAY(REPEAT('x', 1100000))), (1, 2, '1')`,
    );
    const snapshot = await source.snapshot();
    await shop.run("DELETE FROM t WHERE b = 2");
    const found = await records(await inputOf("t"), ALL, { snapshot: snapshot.id });
    expect(found.map(({ sourceId }) => sourceId)).toEqual(["[1, 1]", "[1, 2]"]);
  });

  withServer.each([
    ["MyISAM", "DELETE FROM t", "more"],
    ["InnoDB", "DROP TABLE t", "Lock wait timeout"],
  ])(
    "a dead letter does not queue behind a statement that waits for its own read of %s",
    async (engine, waiting, said) => {
      const { shop, source, inputOf } = await setUp(
        url,
        `CREATE TABLE t (id INT PRIMARY KEY, filler TEXT, more INT) ENGINE ${engine};
       INSERT INTO t SELECT n, '', 1 FROM ${numbers(1)}`,
      );
      const input = { ...(await inputOf("t")), columns: ["id", "filler"] };
      // This stands for a read whose answer is too long to be sent before its first rows are dealt with.
      const [reader, watcher] = [openServer("shop", { url: shop.url }), openServer("shop", { url: shop.url })];
      await (await reader.connect()).query("LOCK TABLES t READ");
      const reading = source.read(input, ALL, OPTIONS);
      const { value: batch } = await reading.next();
      const waits = shop.run(waiting);
      const state = `SELECT state FROM information_schema.processlist WHERE db = DATABASE() AND info = '${waiting}'`;
      await expect.poll(async () => String(await watcher.lookUp((session) => session.query(state)))).toMatch(/lock/);
      const outcome = await batch.describe([0]).then(
        ([{ record }]) => record,
        (error) => source.isTransient(error) && error.message,
      );
      for (const server of [reader, watcher]) server.close();
      await Promise.all([waits, reading.return()]);
      expect(outcome).toContain(said);
    },
  );

  withServer("a row of several packets arrives whole, between its neighbours", async () => {
    const { source, inputOf } = await setUp(
      url,
      `CREATE TABLE t (id INT PRIMARY KEY, a LONGBLOB, b LONGBLOB);
       CREATE VIEW wide AS SELECT id, IF(id = 2, REPEAT('ab', 4500000), a) AS a, IF(id = 2, REPEAT('cd', 4500000), b) AS b FROM t;
       INSERT INTO t VALUES (1, 'first', ''), (2, '', ''), (3, '', 'last')`,
    );
    const input = await inputOf("wide");
    const pieces = [];
    for await (const batch of source.read(input, ALL, OPTIONS))
      pieces.push(chunkMaker(input)(batch).encode(0, batch.size)[0].data);
    const copied = Buffer.concat(pieces);
    const found = ["first", "ab".repeat(4_500_000), "cd".repeat(4_500_000), "last"].map((text) =>
      copied.includes(text),
    );
    expect(found).toEqual([true, true, true, true]);
  });
});

test.skipIf(skipsWithout(...MYSQL_SERVERS.map(({ url }) => url)))(
  "a snapshot keeps to one of the servers behind an address",
  async () => {
    const [mariadb, mysql] = MYSQL_SERVERS.map(({ url }) => new URL(url));
    const { shop, inputOf, records } = await setUp(
      MYSQL_SERVERS[1].url,
      "CREATE TABLE t (id INT); INSERT INTO t VALUES (1)",
    );
    const { shop: other } = await setUp(
      MYSQL_SERVERS[0].url,
      `CREATE DATABASE ${shop.name}; CREATE TABLE ${shop.name}.t (id INT)`,
    );
    onTestFinished(() => other.run(`DROP DATABASE ${shop.name}`));
    let connections = 0;
    const balanced = await sourceBehind(shop.url, (near) => {
      const { port, hostname } = (connections += 1) === 1 ? mysql : mariadb;
      const far = connect(Number(port), hostname);
      near
        .on("error", () => far.destroy())
        .pipe(far.on("error", () => near.destroy()))
        .pipe(near);
    });
    const [input, { id }] = [await inputOf("t"), await balanced.snapshot({ readers: 3 })];
    const reads = await Promise.all([1, 2, 3].map(() => records(input, ALL, { snapshot: id })));
    expect([connections > 2, reads.map(({ length }) => length)]).toEqual([true, [1, 1, 1]]);
  },
);
