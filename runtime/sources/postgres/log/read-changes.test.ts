import { describe, expect, inject, test } from "vitest";
import { followable, never, readOptions } from "../../../../test/support/postgres-log.js";

const server = inject("logicalPostgresUrl");
const BIRDS = "CREATE TABLE birds (id int PRIMARY KEY, song text);";
const INCOMPRESSIBLE = (count) => `(SELECT string_agg(md5(n::text), '') FROM generate_series(1, ${count}) AS n)`;

describe.skipIf(!server)("reading a Postgres log", () => {
  test("names the old and new keys of what has committed, and goes on from any position", async () => {
    const app = await followable(server, `${BIRDS} INSERT INTO birds VALUES (1), (2), (3), (4)`);
    const reader = await app.follow("birds");
    expect(await reader.drain()).toEqual({});
    await app.sql("INSERT INTO birds VALUES (5); UPDATE birds SET song = 'la' WHERE id = 1");
    await app.sql("UPDATE birds SET id = 20 WHERE id = 2; DELETE FROM birds WHERE id = 3");
    await app.sql("BEGIN; DELETE FROM birds WHERE id = 4; ROLLBACK");
    await app.sql("SELECT pg_logical_emit_message(false, 'other', 'x'), pg_logical_emit_message(true, 'other', 'y')");
    expect(await reader.drain()).toEqual({ birds: ["1", "2", "20", "3", "5"] });

    // A part that was given and never stored is given again.
    const stored = reader.position;
    await app.sql("TRUNCATE birds; INSERT INTO birds VALUES (6)");
    while ((await reader.next()).keys.size === 0);
    const before = reader.parts.at(-2).position;
    await reader.close();
    expect(reader.log.hasReached(before, stored)).toBe(true);
    expect(await app.reading(reader.log, before).drain()).toEqual({ birds: ["*", "6"] });
  });

  test("moves on, and lets the slot move on, while only other tables are written", async () => {
    const app = await followable(server, `${BIRDS} CREATE TABLE other (id int)`);
    const reader = await app.follow("birds");
    const [written] = await app.sql("INSERT INTO other VALUES (1); SELECT pg_current_wal_insert_lsn()");
    while (!reader.log.hasReached(reader.position, written)) expect((await reader.next()).keys.size).toBe(0);
    expect((await reader.next()).behindMs).toBeGreaterThanOrEqual(0);
    const slot = `SELECT confirmed_flush_lsn >= '${written}' FROM pg_replication_slots WHERE slot_name = '${app.slot}'`;
    await expect.poll(() => app.sql(slot)).toEqual(["t"]);
    expect((await reader.log.retention()).bytes).toBeGreaterThan(0);
  });

  test("prints keys exactly, whatever the database's settings, and they find their records again", async () => {
    const app = await followable(
      server,
      `CREATE TYPE mood AS ENUM ('low', 'high'); CREATE DOMAIN feeling AS mood; CREATE TYPE pair AS (a int, b text);
      CREATE TABLE odd (note text, at timestamptz, share float8, raw bytea, span interval, flag bool, code char(4),
        "Mood" feeling, tags text[], pair pair, amount numeric, bits bit(3), host inet,
        PRIMARY KEY (host, at, share, raw, span, flag, code, "Mood", tags, pair, amount, bits));
      CREATE TABLE words (word text PRIMARY KEY); CREATE TABLE lists (list int[] PRIMARY KEY)`,
    );
    const settings = ["TimeZone = 'Asia/Kathmandu'", "DateStyle = 'SQL, DMY'", "extra_float_digits = -5"];
    settings.push("bytea_output = escape", "IntervalStyle = sql_standard", "synchronous_commit = off");
    settings.push("default_transaction_read_only = on", "standard_conforming_strings = off");
    for (const setting of settings) await app.sql(`ALTER DATABASE ${app.name} SET ${setting}`);
    const inputs = [await app.inputOf("odd"), await app.inputOf("words"), await app.inputOf("lists")];
    const reader = await app.follow(...inputs);
    await app.sql(`INSERT INTO odd VALUES ('', '2031-02-03 04:05:06.000007', 0.1::float8 + 0.2, '\\x00ff', '-1 day 2 hours',
      true, 'ab', 'high', '{"a,b",NULL}', (1, 'x y'), 1.50, '101', '10.0.0.1');
      INSERT INTO words VALUES (''), ('NULL'), ('a"b\\c''{é}, 🐦'); INSERT INTO lists VALUES ('{}'), ('{1,2}')`);
    const found = await reader.drain();
    const odd = ["10.0.0.1", "2031-02-03 04:05:06.000007+00", "0.30000000000000004", "\\x00ff", "-1 days +02:00:00"];
    odd.push("t", "ab  ", "high", '{"a,b",NULL}', '(1,"x y")', "1.50", "101");
    expect(found).toEqual({
      odd: [JSON.stringify(odd)],
      words: ["", "NULL", `a"b\\c'{é}, 🐦`],
      lists: ["{1,2}", "{}"],
    });
    for (const input of inputs) {
      expect(await app.readChanged(input, found[input.entity])).toEqual(found[input.entity]);
      const all: string[] = [];
      for await (const keys of app.source.changeKeys(input, readOptions)) all.push(...keys);
      expect(all.sort()).toEqual(found[input.entity]);
    }
  });

  test("finds keys that are stored out of line, under any replica identity, and beside huge values", async () => {
    const app = await followable(
      server,
      `CREATE TABLE long (id text PRIMARY KEY, n int); ALTER TABLE long ALTER id SET STORAGE EXTERNAL;
      INSERT INTO long VALUES (${INCOMPRESSIBLE(75)}, 0);
      CREATE TABLE whole (gone int, body text, twice int GENERATED ALWAYS AS (id * 2) STORED, id int PRIMARY KEY);
      ALTER TABLE whole DROP gone; CREATE TABLE full_rows (body text, id int PRIMARY KEY);
      ALTER TABLE full_rows REPLICA IDENTITY FULL`,
    );
    const reader = await app.follow("long", "whole", "full_rows");
    await app.sql(`UPDATE long SET n = 1; INSERT INTO whole (body, id) VALUES (repeat('x', 12000000), 1), (NULL, 2);
      INSERT INTO full_rows VALUES (repeat('y', 3000000), 3);
      SELECT pg_logical_emit_message(true, 'other', repeat('z', 3000000))`);
    expect(await reader.drain()).toEqual({
      long: await app.sql("SELECT id FROM long"),
      whole: ["1", "2"],
      full_rows: ["3"],
    });
    await app.sql("UPDATE full_rows SET id = 4; DELETE FROM whole WHERE id = 1");
    expect(await reader.drain()).toEqual({ whole: ["1"], full_rows: ["3", "4"] });
  });

  test("says that any record may be gone if an identity that hides the key was set for a while", async () => {
    const app = await followable(
      server,
      "CREATE TABLE birds (id int PRIMARY KEY, ring int NOT NULL UNIQUE); INSERT INTO birds VALUES (1, 7), (2, 8)",
    );
    const reader = await app.follow("birds");
    await app.sql(
      "ALTER TABLE birds REPLICA IDENTITY USING INDEX birds_ring_key; UPDATE birds SET id = 3 WHERE id = 1",
    );
    expect(await reader.drain()).toEqual({ birds: ["*", "3"] });
    await app.sql("DELETE FROM birds WHERE id = 2; ALTER TABLE birds REPLICA IDENTITY DEFAULT");
    expect(await reader.drain()).toEqual({ birds: ["*"] });
  });

  test("reports partitions and children under each entity that they belong to", async () => {
    const app = await followable(
      server,
      `CREATE TABLE nests (id int, year int, PRIMARY KEY (year, id)) PARTITION BY LIST (year);
      CREATE TABLE nests_1 PARTITION OF nests FOR VALUES IN (1);
      CREATE TABLE nests_2 (year int NOT NULL, id int NOT NULL); ALTER TABLE nests ATTACH PARTITION nests_2 FOR VALUES IN (2);
      ${BIRDS} CREATE TABLE owls (wing int, song text, id int PRIMARY KEY); ALTER TABLE owls INHERIT birds`,
    );
    const reader = await app.follow("owls", "birds", "nests", "nests_1");
    await app.sql(
      "INSERT INTO nests VALUES (7, 1); INSERT INTO owls VALUES (30, 'hoo', 1); INSERT INTO birds VALUES (2)",
    );
    const [first, second] = ['["1","7"]', '["2","7"]'];
    expect(await reader.drain()).toEqual({ nests: [first], nests_1: [first], owls: ["1"], birds: ["1", "2"] });
    await app.sql("UPDATE nests SET year = 2");
    expect(await reader.drain()).toEqual({ nests: [first, second], nests_1: [first] });
    await app.sql(`CREATE TABLE nests_3 PARTITION OF nests FOR VALUES IN (3); INSERT INTO nests VALUES (8, 3);
      TRUNCATE nests_2, owls`);
    expect(await reader.drain()).toEqual({ nests: ["*", '["3","8"]'], owls: ["*"], birds: ["*"] });
  });

  test("keeps to a table that is renamed, takes in one that joins the scope, and skips one that has left", async () => {
    const app = await followable(server, `${BIRDS} CREATE TABLE trees (id int PRIMARY KEY)`);
    const reader = await app.follow("birds");
    const [birds, trees] = [await app.inputOf("birds"), await app.inputOf("trees")];
    const before = await reader.log.fingerprints([birds]);
    await app.sql("ALTER TABLE birds RENAME TO fowl; INSERT INTO fowl VALUES (1)");
    expect(await reader.drain()).toEqual({ birds: ["1"] });
    await reader.close();
    await app.sql("INSERT INTO fowl VALUES (2); ALTER TABLE fowl RENAME TO birds");

    const both = await app.logOf([birds, trees]);
    await both.extend(never);
    await both.extend(never);
    expect(await both.fingerprints([birds])).toEqual(before);
    await app.sql("INSERT INTO trees VALUES (3); ALTER TABLE birds RENAME TO fowl");
    const second = app.reading(both, reader.position);
    expect(await second.drain()).toEqual({ birds: ["2"], trees: ["3"] });
    await second.close();

    await app.sql("INSERT INTO trees VALUES (4); INSERT INTO fowl VALUES (5)");
    expect(await app.reading(await app.logOf([trees]), second.position).drain()).toEqual({ trees: ["4"] });
  });

  test("gives a huge transaction in bounded parts, and a position only with its end", async () => {
    const app = await followable(server, BIRDS);
    const reader = await app.follow("birds");
    await app.sql("INSERT INTO birds VALUES (0)");
    const [inside] = await app.sql(
      "INSERT INTO birds SELECT generate_series(1, 45000); SELECT pg_current_wal_insert_lsn()",
    );
    expect((await reader.drain()).birds).toHaveLength(45_001);
    const parts = reader.parts.filter(({ keys }) => keys.size > 0);
    expect(
      parts.map(({ keys, position }) => [keys.get("birds").size, position && reader.log.hasReached(position, inside)]),
    ).toEqual([
      [1, false],
      [20_000, undefined],
      [20_000, undefined],
      [5000, true],
    ]);
  });

  test.each([
    ["WIN1252", "81"],
    ["SQL_ASCII", "ff"],
  ])("is not stopped by a byte that is no character in %s", async (encoding, byte) => {
    const app = await followable(
      server,
      'CREATE TABLE words ("clé" text PRIMARY KEY, note text)',
      `ENCODING ${encoding} LC_COLLATE 'C' LC_CTYPE 'C' TEMPLATE template0`,
    );
    const words = await app.inputOf("words");
    const reader = await app.follow(words);
    const unfit = `convert_from('\\x${byte}', '${encoding}')`;
    await app.sql(`INSERT INTO words VALUES ('€uro', ${unfit}), (${unfit}, ''), ('plain', '')`);
    expect(await reader.drain()).toEqual({ words: ["plain", "€uro"] });
    expect(await app.readChanged(words, ["€uro"])).toEqual(["€uro"]);
    const all: string[] = [];
    for await (const keys of app.source.changeKeys(words, readOptions)) all.push(...keys);
    expect(all.sort()).toEqual(["plain", "€uro"]);
  });

  test("waits for a slot that is in use, and fails in passing when its sender is ended", async () => {
    const app = await followable(server, BIRDS);
    const first = await app.follow("birds");
    await first.drain();
    const second = app.reading(first.log, first.position);
    await app.sql("INSERT INTO birds VALUES (1)");
    const drained = second.drain();
    await app.sql("SELECT pg_sleep(0.1)");
    await first.close();
    expect(await drained).toEqual({ birds: ["1"] });

    await app.sql(`SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE slot_name = '${app.slot}'`);
    expect(app.source.isTransient(await second.drain().catch((error) => error))).toBe(true);

    const stop = new AbortController();
    const third = app.reading(first.log, second.position, stop.signal);
    await third.drain();
    const waiting = third.next();
    stop.abort(new Error("stopped"));
    await expect(waiting).rejects.toThrow("stopped");
  });

  test("refuses to go on if the slot is ahead, or it or the publication is gone", async () => {
    const app = await followable(server, BIRDS);
    const { log, position } = await app.follow("birds");
    const lost = async (from, why) => {
      const error = await app
        .reading(log, from)
        .next()
        .catch((each) => each);
      expect(error).toMatchObject({ code: "F0630", exit: 6, message: expect.stringContaining(why) });
      expect(error.help).toContain("ferryc follow --resync");
      expect(app.source.isTransient(error)).toBe(false);
    };
    await app.sql("INSERT INTO birds VALUES (1)");
    await lost("FFFF/0", "as after a restore");
    await app.sql(`SELECT pg_replication_slot_advance('${app.slot}', pg_current_wal_flush_lsn())`);
    await lost(position, "ahead of the sink's");
    const again = await log.start(never);
    await app.sql(`DROP PUBLICATION ${app.name}`);
    await lost(again, "publication");
    await log.remove();
    await lost(again, `${app.slot} is gone`);
    expect(await log.retention()).toEqual({});
  });
});
