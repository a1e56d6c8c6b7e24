import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, inject, onTestFinished, test } from "vitest";
import { followable, never, readOptions, sessionOn } from "../../../../test/support/postgres-log.js";
import { startPostgres, startPostgres18 } from "../../../../test/support/servers/postgres.js";
import { postgres18Folder, postgresFolder, skipsWithout } from "../../../../test/support/servers/programs.js";

const BIRDS = "CREATE TABLE birds (id int PRIMARY KEY, song text);";
const failureOf = (work) => work.then(() => undefined).catch((error) => error);
const eventually = (ask) => expect.poll(ask, { timeout: 60_000, interval: 20 });

// These tests hold transactions open, change settings and restart the server, which would hold up any other.
describe.skipIf(skipsWithout(postgresFolder()))("a Postgres log on a server of its own", () => {
  let server;
  beforeAll(async () => {
    const limits = { max_replication_slots: 2, max_wal_senders: 1, max_prepared_transactions: 1 };
    server = await startPostgres({ settings: { fsync: "off", autovacuum: "off", wal_level: "logical", ...limits } });
  });
  afterAll(() => server?.stop());

  /** Sets it for the whole server, until the test ends. */
  async function configure(name, value) {
    const sql = await sessionOn(`${server.url}/postgres`);
    const set = async (statement) => {
      await sql(statement);
      await sql("SELECT pg_reload_conf()");
    };
    const reset = () => set(`ALTER SYSTEM RESET ${name}`);
    onTestFinished(reset);
    await set(`ALTER SYSTEM SET ${name} = '${value}'`);
    await eventually(() => sql(`SHOW ${name}`)).toEqual([value]);
    // The checkpointer tells the others whether there are synchronous standbys. It is the last to be told to reload, which
    // the postmaster does before it takes another connection.
    const later = await sessionOn(`${server.url}/postgres`);
    await later("CHECKPOINT");
    return reset;
  }

  test.each([1, 20_001])("gives no key of %i before its commit can be read", async (count) => {
    const app = await followable(server.url, BIRDS);
    const reader = await app.follow("birds");
    await reader.drain();
    const writer = await sessionOn(app.url);
    const release = await configure("synchronous_standby_names", "absent");
    const writing = writer(`INSERT INTO birds SELECT generate_series(1, ${count})`);
    await eventually(() => app.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'")).toEqual([
      "1",
    ]);
    const drained = reader.drain();
    await eventually(() => app.notes.join()).toContain("may be waiting for a synchronous standby");
    expect(await app.sql("SELECT count(*) FROM birds")).toEqual(["0"]);
    expect(reader.parts.filter(({ keys }) => keys.size > 0)).toEqual([]);
    await release();
    await writing;
    expect((await drained).birds).toHaveLength(count);
  });

  test("starts only once older transactions have ended, says which, and leaves no slot if it is stopped", async () => {
    const app = await followable(server.url, BIRDS);
    const log = await app.logOf(["birds"]);
    const writer = await sessionOn(app.url);
    const [pid] = await writer("BEGIN; INSERT INTO birds VALUES (1); SELECT pg_backend_pid()");
    const stop = new AbortController();
    const stopped = failureOf(log.start(stop.signal));
    await eventually(() => app.notes.join()).toContain(`process ${pid} (postgres, idle in transaction)`);
    stop.abort(new Error("stopped"));
    expect((await stopped).message).toBe("stopped");
    expect(await app.slots()).toEqual([]);

    const started = log.start(never);
    await eventually(app.slots).toEqual([app.slot]);
    await writer("COMMIT");
    expect(await app.reading(log, await started).drain()).toEqual({});
  });

  test("loses no write to a table that is added while a transaction is writing to it", async () => {
    const app = await followable(server.url, `${BIRDS} CREATE TABLE trees (id int PRIMARY KEY)`);
    const { position } = await app.follow("birds");
    const writer = await sessionOn(app.url);
    await writer("BEGIN; INSERT INTO trees VALUES (1)");
    const log = await app.logOf(["birds", "trees"]);
    const seen = log.extend(never).then(() => app.sql("TABLE trees"));
    await eventually(() => app.sql("SELECT count(*) FROM pg_publication_rel")).toEqual(["2"]);
    await writer("INSERT INTO trees VALUES (2); COMMIT");
    expect(await seen).toEqual(["1", "2"]);
    await app.sql("INSERT INTO trees VALUES (3)");
    expect((await app.reading(log, position).drain()).trees).toContain("3");
  });

  test("lets the application write while it waits to publish a locked table", async () => {
    const app = await followable(server.url, BIRDS);
    const log = await app.logOf(["birds"]);
    const holder = await sessionOn(app.url);
    await holder("BEGIN; LOCK birds IN SHARE UPDATE EXCLUSIVE MODE");
    const started = log.start(never);
    const waiters = () => app.sql("SELECT virtualtransaction FROM pg_locks WHERE NOT granted");
    await eventually(waiters).toHaveLength(1);
    const first = await waiters();
    await app.sql("INSERT INTO birds VALUES (1)");
    await eventually(waiters).not.toEqual(first);
    await holder("COMMIT");
    expect(await app.reading(log, await started).drain()).toEqual({});
  });

  test("names open and prepared writers, and no reader", async () => {
    const app = await followable(server.url, `${BIRDS} CREATE TABLE other (id int)`);
    const { log } = await app.follow("birds");
    const writer = await sessionOn(app.url);
    const [pid] = await writer("BEGIN; TABLE birds; INSERT INTO other VALUES (1); SELECT pg_backend_pid()");
    expect(await log.openWriters()).toEqual([]);
    await writer("INSERT INTO birds VALUES (1)");
    expect(await log.openWriters()).toEqual([`process ${pid} (postgres, idle in transaction) is writing to birds`]);
    await writer("PREPARE TRANSACTION 'later'");
    expect(await log.openWriters()).toEqual(["the prepared transaction 'later' is writing to birds"]);
    await writer("COMMIT PREPARED 'later'");
    expect(await log.openWriters()).toEqual([]);
  });

  test("does not take the records of a table that is rewritten under a read for deleted", async () => {
    const app = await followable(server.url, `${BIRDS} INSERT INTO birds VALUES (1)`);
    const birds = await app.inputOf("birds");
    expect(await app.readChanged(birds, ["1"])).toEqual(["1"]);
    const alterer = await sessionOn(app.url);
    await alterer("BEGIN; ALTER TABLE birds ADD luck float8 DEFAULT random()");
    const reading = failureOf(app.source.read(birds, { kind: "changed", keys: ["1"] }, readOptions).next());
    await eventually(() => app.sql("SELECT count(*) FROM pg_locks WHERE NOT granted")).toEqual(["1"]);
    await alterer("COMMIT");
    expect(app.source.isTransient(await reading)).toBe(true);
    expect(await app.readChanged(birds, ["1"])).toEqual(["1"]);
  });

  test("keeps answering the server while its consumer is busy", async () => {
    const app = await followable(server.url, BIRDS);
    await (await app.follow("birds")).drain();
    const replied = () => app.sql("SELECT reply_time FROM pg_stat_replication");
    for (let round = 0; round < 2; round += 1) await eventually(replied).not.toEqual(await replied());
  });

  test("shares the publication between sinks, and ends the sender of a slot that it removes", async () => {
    const app = await followable(server.url, BIRDS);
    const reader = await app.follow("birds");
    await reader.drain();
    const other = await app.logOf(["birds"], { sink: "1".repeat(16) });
    expect(await failureOf(other.check())).toMatchObject({
      code: "F0421",
      help: expect.stringContaining("max_wal_senders = 2"),
    });
    await other.start(never);
    const third = await app.logOf(["birds"], { sink: "2".repeat(16) });
    const noSlot = { code: "F0421", exit: 4, help: expect.stringContaining("max_replication_slots = 3") };
    expect(await failureOf(third.check())).toMatchObject(noSlot);

    expect(await reader.log.remove()).toEqual([]);
    expect(await app.slots()).toEqual([`${app.name}_${"1".repeat(16)}`]);
    expect(await app.sql("SELECT count(*) FROM pg_publication")).toEqual(["1"]);
    const withoutInputs = await app.logOf([], { sink: "1".repeat(16) });
    expect([await withoutInputs.remove(), await other.remove()]).toEqual([[], []]);
    expect([await app.slots(), await app.sql("TABLE pg_publication")]).toEqual([[], []]);
  });

  test("refuses a server that would take it for a synchronous standby", async () => {
    const app = await followable(server.url, BIRDS);
    const reader = await app.follow("birds");
    await configure("synchronous_standby_names", "FIRST 1 (spare, *)");
    const refusal = { code: "F0420", exit: 4, message: expect.stringContaining("synchronous_standby_names") };
    await eventually(() => failureOf(reader.log.check())).toMatchObject(refusal);
    expect(await failureOf(reader.next())).toMatchObject(refusal);
  });

  test("warns of a log without limit, and knows a slot that a limit has invalidated", async () => {
    const app = await followable(server.url, BIRDS);
    const reader = await app.follow("birds");
    expect(await reader.log.check()).toEqual([expect.stringContaining("max_slot_wal_keep_size")]);
    await configure("max_slot_wal_keep_size", "1MB");
    await eventually(() => reader.log.check()).toEqual([]);
    for (const id of [1, 2, 3]) await app.sql(`INSERT INTO birds VALUES (${id}); SELECT pg_switch_wal(); CHECKPOINT`);
    expect(await failureOf(reader.next())).toMatchObject({
      code: "F0630",
      message: expect.stringContaining("invalidated"),
    });
  });

  test("fails in passing when the server shuts down, and goes on after it", async () => {
    const app = await followable(server.url, BIRDS);
    const reader = await app.follow("birds");
    await reader.drain();
    const failure = failureOf(
      (async () => {
        for (;;) await reader.next();
      })(),
    );
    await server.restart();
    expect(app.source.isTransient(await failure)).toBe(true);
    await (await sessionOn(app.url))("INSERT INTO birds VALUES (1)");
    expect(await app.reading(reader.log, reader.position).drain()).toEqual({ birds: ["1"] });
  });

  test("refuses a standby", async () => {
    const app = await followable(server.url, BIRDS);
    const log = await app.logOf(["birds"]);
    writeFileSync(join(server.folder, "data", "standby.signal"), "");
    await server.restart();
    const failure = await failureOf(log.check());
    await (await sessionOn(app.url))("SELECT pg_promote()");
    expect(failure).toMatchObject({ code: "F0420", exit: 4, message: expect.stringContaining("is a standby") });
  });
});

const [logical, plain] = [inject("logicalPostgresUrl"), inject("postgresUrl")];

describe.skipIf(!logical || !plain)("checking whether Postgres can be followed", () => {
  test("refuses a server without logical decoding", async () => {
    const app = await followable(plain, BIRDS);
    const [level] = await app.sql("SHOW wal_level");
    const refusal = { code: "F0420", exit: 4, help: expect.stringContaining("ALTER SYSTEM SET wal_level = logical") };
    const failure = await failureOf((await app.logOf(["birds"])).check());
    expect(failure ?? {}).toMatchObject(level === "logical" ? {} : refusal);
  });

  test("refuses every unfit entity at once, and publishes none", async () => {
    const app = await followable(
      logical,
      `${BIRDS} CREATE VIEW seen AS TABLE birds; CREATE MATERIALIZED VIEW kept AS TABLE birds;
      CREATE UNLOGGED TABLE fleeting (id int PRIMARY KEY); CREATE TABLE keyless (id int);
      CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE);
      CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE child () INHERITS (parent);
      CREATE TABLE computed (n int, id int GENERATED ALWAYS AS (n + 1) STORED PRIMARY KEY);
      CREATE TABLE nameless (id int PRIMARY KEY); ALTER TABLE nameless REPLICA IDENTITY NOTHING;
      CREATE TABLE parted (id int PRIMARY KEY, n int NOT NULL) PARTITION BY LIST (id);
      CREATE TABLE part PARTITION OF parted DEFAULT; CREATE UNIQUE INDEX by_n ON part (n);
      ALTER TABLE part REPLICA IDENTITY USING INDEX by_n;
      CREATE TABLE classes (id regclass PRIMARY KEY); CREATE TABLE narrowed (id float8 PRIMARY KEY)`,
    );
    const reasons: Record<string, string> = {
      seen: "it is a view",
      kept: "it is a materialized view",
      fleeting: "it is unlogged",
      keyless: "it has no primary key",
      deferred: "it has a deferrable primary key",
      parent: "public.child, which holds some of its rows, has no primary key",
      computed: "it has the generated column `id`",
      nameless: "it has the replica identity NOTHING",
      parted: "public.part, which holds some of its rows, has its replica identity on another index",
      classes: "its key column `id` is regclass",
      narrowed: "its key column `id` is real, which is not its type in the lock",
    };
    const log = await app.logOf(["birds", ...Object.keys(reasons)]);
    await app.sql("ALTER TABLE narrowed ALTER id TYPE real");
    const { code, exit, message, help } = await failureOf(log.check());
    expect([code, exit]).toEqual(["F0423", 4]);
    for (const [name, reason] of Object.entries(reasons))
      expect(message).toContain(`\`app.${name}\` cannot be followed: ${reason}`);
    const names = Object.keys(reasons).map((name) => `app.${name}`);
    expect(help).toContain(`runtime: {follow: {reload: [${names.join(", ")}]}}`);
    expect(await failureOf(log.start(never))).toMatchObject({ code: "F0423" });
    expect(await app.sql("TABLE pg_publication")).toEqual([]);
  });

  test("says which right a role lacks, and follows with a publication that the owner made", async () => {
    const role = `ferryc_test_${randomBytes(6).toString("hex")}`;
    const administer = await sessionOn(`${String(logical)}/postgres`);
    await administer(`CREATE ROLE ${role} LOGIN`);
    onTestFinished(() => administer(`DROP ROLE ${role}`));
    const app = await followable(logical, `${BIRDS} GRANT SELECT ON birds TO ${role}`);
    const log = await app.logOf(["birds"], { user: role });
    const expectRefusal = async (code, text) => {
      const failure = await failureOf(log.check());
      expect(failure).toMatchObject({ code, exit: 4 });
      expect(`${failure.message} ${failure.help}`).toContain(text);
    };
    await expectRefusal("F0422", `ALTER ROLE ${role} REPLICATION`);
    await app.sql(`ALTER ROLE ${role} REPLICATION`);
    await expectRefusal("F0424", "compiled/sources/app.sql");
    for (const [definition, fault] of [
      ["", "ADD TABLE ONLY public.birds"],
      ["FOR TABLE birds WITH (publish = 'insert, update')", "every delete and truncate"],
      ["FOR TABLE birds WITH (publish_via_partition_root)", "publish_via_partition_root = false"],
      ["FOR TABLE birds WHERE (id > 0)", "row filter"],
      ["FOR TABLE birds (song)", "leaves out the key"],
    ]) {
      await app.sql(`CREATE PUBLICATION ${app.name} ${definition}`);
      await expectRefusal("F0424", fault);
      await app.sql(`DROP PUBLICATION ${app.name}`);
    }

    await app.sql(`CREATE PUBLICATION ${app.name} FOR TABLE birds (id)`);
    await log.check();
    const reader = app.reading(log, await log.start(never));
    await log.extend(never);
    await app.sql("INSERT INTO birds VALUES (1)");
    expect(await reader.drain()).toEqual({ birds: ["1"] });
    await reader.close();
    expect(await log.remove()).toEqual([expect.stringContaining(`DROP PUBLICATION ${app.name}`)]);
    expect(await app.slots()).toEqual([]);
  });
});

test.skipIf(skipsWithout(postgres18Folder()))(
  "refuses a table whose updates Postgres 18 would then refuse",
  async () => {
    const server = await startPostgres18({ settings: { wal_level: "logical" } });
    onTestFinished(() => server.stop());
    const app = await followable(
      server.url,
      "CREATE TABLE birds (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED); INSERT INTO birds VALUES (1)",
    );
    const reader = await app.follow("birds");
    await app.sql("UPDATE birds SET id = 2");
    expect(await reader.drain()).toEqual({ birds: ["1", "2"] });
    await app.sql("ALTER TABLE birds REPLICA IDENTITY FULL");
    await expect(app.sql("UPDATE birds SET id = 3")).rejects.toThrow("cannot update table");
    expect((await failureOf(reader.log.check())).message).toContain("a generated column in its replica identity");
  },
);
