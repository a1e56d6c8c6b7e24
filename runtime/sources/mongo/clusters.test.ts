// The log of changes on servers that these tests must start for themselves.
import { cpSync, existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MongoClient } from "mongodb";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { describeAll, inputOf } from "../../../test/support/documents.js";
import { changesUntilNow, followed, keyOf, keysOf, signal } from "../../../test/support/mongo-log.js";
import { createProject } from "../../../test/support/project.js";
import { mongoFolder, skipsWithout } from "../../../test/support/servers/programs.js";
import { startReplicaSet, tellMember } from "../../../test/support/servers/replica-set.js";
import { startShardedCluster } from "../../../test/support/servers/sharded-cluster.js";

const input = inputOf("boats", "n");
const PATIENTLY = { timeout: 60_000, interval: 100 };
const LOST = { code: "F0630", exit: 6, help: expect.stringContaining("ferryc follow --resync") };

async function stopped(starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

function databaseAt(url) {
  const client = new MongoClient(url, { writeConcern: { w: "majority" } });
  onTestFinished(() => client.close());
  return client.db("port");
}

async function numbersOf(source, ids, after) {
  const records = await describeAll(source, input, { kind: "changed", keys: ids.map(keyOf) }, { after });
  return records.map(({ record }) => JSON.parse(record).n).sort((a, b) => a - b);
}

async function hasChangeStream(member) {
  const waiting = { "cursor.originatingCommand.pipeline.$changeStream": { $exists: true } };
  return (await tellMember(member, { currentOp: 1, ...waiting })).inprog.length > 0;
}

/** Reads on in the background as a follower does, starting again after each passing fault. */
function keepReading({ source, log }, from) {
  const stop = new AbortController();
  const reader = { parts: [], failure: undefined };
  async function read() {
    while (!stop.signal.aborted && !reader.failure) {
      try {
        for await (const part of log.read(reader.parts.at(-1)?.position ?? from, stop.signal)) reader.parts.push(part);
      } catch (error) {
        if (!source.isTransient(error)) reader.failure = error;
      }
    }
  }
  const done = read();
  onTestFinished(() => (stop.abort(), done));
  return reader;
}

describe.skipIf(skipsWithout(mongoFolder()))("the log of changes", () => {
  test("loses nothing to a stall, a step-down or a crash, and is read from the primary whatever the URL says", async () => {
    const set = await stopped(startReplicaSet({ members: 3 }));
    const db = databaseAt(set.url);
    const boats = await db.createCollection("boats");
    const { source, log } = await followed(`${set.url}/port?readPreference=secondary`, "boats");
    const from = await log.start(signal);
    const reader = keepReading({ source, log }, from);
    const written = [];
    const elections = [set.primary, set.outlastPrimary, set.stepDown, async () => (await set.primary()).crash()];
    for (const [n, elect] of elections.entries()) {
      await elect();
      await expect.poll(async () => reader.failure ?? hasChangeStream(await set.primary()), PATIENTLY).toBe(true);
      await boats.insertOne({ _id: n, n });
      written.push(n);
      await expect.poll(() => reader.failure ?? keysOf(reader.parts), PATIENTLY).toEqual(written.map(keyOf));
    }

    await db.command({ profile: 2 });
    expect(await numbersOf(source, written, reader.parts.at(-1).position)).toEqual(written);
    expect(await db.collection("system.profile").countDocuments({ "command.filter._id": { $exists: true } })).toBe(1);

    const primary = await set.primary();
    const hellos = await Promise.allSettled(set.members.map((member) => tellMember(member, { hello: 1 })));
    const secondary = set.members.find((member, at) => member !== primary && hellos[at].status === "fulfilled");
    const direct = await followed(`${secondary.url}/port?directConnection=true`, "boats");
    await expect(direct.log.check()).rejects.toMatchObject({ code: "F0425", exit: 4 });
    await expect(direct.log.barrier()).rejects.toThrow("not the primary");
  });

  test("needs only the `read` role, which also finds that a restore or a full oplog has lost history", async () => {
    const { dir } = createProject({});
    writeFileSync(join(dir, "key"), "secretOfTheSet", { mode: 0o600 });
    // The server trims its oplog only up to its last checkpoint, which is otherwise a minute old.
    const args = ["--keyFile", join(dir, "key"), "--oplogSize", "1", "--syncdelay", "1"];
    const set = await stopped(startReplicaSet({ args }));
    const [member] = set.members;
    const urlOf = (user) => `${set.url.replace("//", `//${user}:pass@`)}/port?authSource=admin`;
    await tellMember(member, { createUser: "root", pwd: "pass", roles: ["root"] });
    const db = databaseAt(urlOf("root"));
    const admin = db.client.db("admin");
    const boats = await db.createCollection("boats");
    const privileges = [{ resource: { db: "port", collection: "boats" }, actions: ["find"] }];
    await admin.command({ createRole: "finder", privileges, roles: [] });
    await admin.command({ createUser: "finder", pwd: "pass", roles: ["finder"] });
    await admin.command({ createUser: "reader", pwd: "pass", roles: [{ role: "read", db: "port" }] });

    const finder = (await followed(urlOf("finder"), "boats")).log;
    await expect(finder.check()).rejects.toMatchObject({ code: "F0426", exit: 4 });
    expect(await finder.fingerprints([input, inputOf("absent")])).toEqual(["collection", undefined]);
    const { source, log } = await followed(`${urlOf("reader")}&serverSelectionTimeoutMS=60000`, "boats");
    expect([await log.check(), await log.openWriters(), await log.retention()]).toEqual([[], [], {}]);
    const from = await log.start(signal);

    // A backup is taken, a write is followed, and the backup is put back while the reader waits for the server.
    const backup = join(dir, "backup");
    await admin.command({ fsync: 1, lock: true });
    cpSync(member.folder, backup, { recursive: true, filter: (path) => !/Preplog|Tmplog|diagnostic/.test(path) });
    await admin.command({ fsyncUnlock: 1 });
    const reader = keepReading({ source, log }, from);
    await boats.insertOne({ _id: 1 });
    await expect.poll(() => keysOf(reader.parts), PATIENTLY).toEqual([keyOf(1)]);
    await db.collection("docks").insertOne({});
    const barrier = await log.barrier();
    await expect.poll(() => log.hasReached(reader.parts.at(-1).position, barrier), PATIENTLY).toBe(true);
    await member.crash();
    rmSync(member.folder, { recursive: true });
    cpSync(backup, member.folder, { recursive: true });
    await member.start();
    await expect
      .poll(
        () => boats.updateOne({ _id: 2 }, { $inc: { n: 1 } }, { upsert: true }).then(() => reader.failure, String),
        PATIENTLY,
      )
      .toMatchObject(LOST);

    const early = await vi.waitFor(() => log.start(signal), PATIENTLY);
    const outcome = async () => {
      await db.collection("docks").insertOne({ filler: "x".repeat(500_000) });
      return changesUntilNow(log, early).catch((error) => error);
    };
    await expect.poll(outcome, PATIENTLY).toMatchObject(LOST);
    const owner = (await followed(urlOf("root"), "boats")).log;
    expect(await owner.check()).toEqual([expect.stringContaining("the oplog of `docs` reaches back only")]);
  });

  test.skipIf(skipsWithout(existsSync(join(mongoFolder() ?? "", "mongos"))))(
    "of a sharded cluster has `_id`s alone, from every shard, and no moves of chunks",
    async () => {
      // A barrier waits for a write on every shard, and an idle one makes one only every ten seconds.
      const args = ["--setParameter", "periodicNoopIntervalSecs=1"];
      const { url } = await stopped(startShardedCluster({ shards: ["east", "west"], args }));
      const db = databaseAt(url);
      const admin = db.client.db("admin");
      await admin.command({ enableSharding: "port", primaryShard: "east" });
      await admin.command({ shardCollection: "port.boats", key: { n: 1 } });
      await admin.command({ split: "port.boats", middle: { n: 10 } });
      const boats = db.collection("boats");
      await boats.insertOne({ _id: 9, n: 19 });
      const { source, log } = await followed(`${url}/port`, "boats");
      expect(await log.check()).toEqual([]);
      const [from, fingerprints] = [await log.start(signal), await log.fingerprints([input])];

      await admin.command({ moveChunk: "port.boats", find: { n: 10 }, to: "west" });
      const documents = [1, 12, 3, 13].map((n) => ({ _id: n % 10, n }));
      await db.client.withSession((session) => session.withTransaction(() => boats.insertMany(documents, { session })));
      const parts = await changesUntilNow(log, from);
      expect(new Set(keysOf(parts))).toEqual(new Set([1, 2, 3].map(keyOf)));
      const { position } = parts.at(-1);
      expect(await numbersOf(source, [1, 2, 3], position)).toEqual([1, 3, 12, 13]);
      expect(await log.fingerprints([input])).toEqual(fingerprints);

      await db.dropDatabase();
      await boats.insertOne({ _id: 4 });
      const later = await changesUntilNow(log, position);
      expect([keysOf(later), later.some(({ replaced }) => replaced.has("boats"))]).toEqual([[keyOf(4)], true]);
    },
  );
});
