import { Binary, BSON, Decimal128, Double, Long, MaxKey, MinKey, ObjectId, Timestamp, UUID } from "mongodb";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { describeAll, inputOf, readOptions } from "../../../test/support/documents.js";
import { changesUntil, changesUntilNow, followed, keyOf, keysOf, signal } from "../../../test/support/mongo-log.js";
import { createMongoDatabase, insertRaw, mongoUrl } from "../../../test/support/mongo.js";
import { documentOf } from "../../records/bson/index.js";
import { readPosition, writePosition } from "./position.js";

const replicaSetUrl = inject("replicaSetUrl");
const input = inputOf("boats", "n");

/** A new database whose `boats` are followed from now on. */
async function fleet({ server = replicaSetUrl, urlOptions = "", ...options } = {}) {
  const mongo = await createMongoDatabase(server);
  onTestFinished(() => mongo.drop());
  const boats = await mongo.db.createCollection("boats", options);
  const { source, log } = await followed(mongo.url + urlOptions, "boats");
  const changed = async (keys, more = {}) => {
    const after = await log.barrier();
    const records = await describeAll(source, input, { kind: "changed", keys }, { after, ...more });
    return records.map(({ record }) => JSON.parse(record).n).sort((a, b) => a - b);
  };
  return { mongo, db: mongo.db, boats, source, log, changed, from: server === mongoUrl || (await log.start(signal)) };
}

async function inTransaction(db, work) {
  await db.client.withSession((session) => session.withTransaction(() => work({ session })));
}

async function allKeys(source, after) {
  const keys = [];
  for await (const some of source.changeKeys(input, { ...readOptions, after })) keys.push(...some);
  return keys;
}

const ordered = (...entries) => new Map(entries);
const IDS = [
  1,
  new Double(2),
  Long.fromBigInt(2n ** 53n + 1n),
  Decimal128.fromString("1.50"),
  Number.NaN,
  "k",
  "",
  new ObjectId(),
  new UUID(),
  new Binary(Buffer.from("ab"), 2),
  new Date(5),
  new Timestamp({ t: 1, i: 1 }),
  null,
  true,
  new MinKey(),
  new MaxKey(),
  {},
  ordered(["b", 1], ["2", 1]),
  ordered(["2", 1], ["b", 1]),
  ordered(["$ref", "docks"], ["$id", 1]),
];
/** Text that is not UTF-8, and a date beyond JavaScript's: the driver can send neither. */
const RAW_KEYS = ["\\x0202000000ff00", "\\x09ffffffffffffff7f"];

describe.skipIf(!replicaSetUrl)("a replica set's log", () => {
  test("names each written document of a followed collection, and no other", async () => {
    const { db, boats, log, from } = await fleet();
    expect(await log.check()).toEqual([]);
    await boats.insertMany([1, 2, 3, 4].map((_id) => ({ _id })));
    const inserted = await changesUntilNow(log, from);
    expect(keysOf(inserted)).toEqual(["\\x1001000000", "\\x1002000000", "\\x1003000000", "\\x1004000000"]);

    await boats.updateOne({ _id: 1 }, { $set: { n: 1 } });
    await boats.replaceOne({ _id: 2 }, { n: 2 });
    await boats.deleteOne({ _id: 3 });
    await boats.createIndex({ n: 1 });
    await db.collection("docks").insertOne({ _id: 9 });
    const parts = await changesUntilNow(log, inserted.at(-1).position);
    expect(keysOf(parts)).toEqual([1, 2, 3].map(keyOf));
    expect(parts.flatMap(({ keys, replaced }) => [...keys.keys(), ...replaced.keys()])).toEqual(["boats"]);
  });

  test("keeps every kind of key exact, and finds each again by the index", async () => {
    const { mongo, db, boats, source, log, changed, from } = await fleet();
    await boats.insertMany(
      IDS.map((_id, n) => ({ _id, n })),
      { forceServerObjectId: true },
    );
    const raw = RAW_KEYS.map((key, at) => {
      const id = Buffer.from(`${key.slice(2, 4)}5f696400${key.slice(4)}`, "hex");
      return documentOf([Buffer.from(BSON.serialize({ n: IDS.length + at })).subarray(4, -1), id]);
    });
    await insertRaw(mongo, "boats", raw);
    const keys = [...IDS.map(keyOf), ...RAW_KEYS];
    expect(keysOf(await changesUntilNow(log, from))).toEqual(keys);
    expect(await allKeys(source, await log.barrier())).toEqual(keys);

    await boats.insertMany(Array.from({ length: 200 }, (_, n) => ({ _id: `other ${n}` })));
    await db.command({ profile: 2 });
    const found = [];
    const selection = { kind: "changed", keys: [...keys, keyOf("absent"), keyOf({ $gt: 0 })] };
    for await (const batch of source.read(input, selection, { ...readOptions, after: await log.barrier() })) {
      found.push(...(await batch.changeKeys([...Array(batch.size).keys()])));
    }
    expect([new Set(found), found.length]).toEqual([new Set(keys), keys.length]);
    const lookups = { "command.find": "boats", "command.filter": { $exists: true } };
    const plans = await db
      .collection("system.profile")
      .find(lookups)
      .project({ keysExamined: 1, docsExamined: 1 })
      .toArray();
    expect(plans).toHaveLength(2);
    for (const plan of plans) expect(plan.keysExamined + plan.docsExamined).toBeLessThan(100);
    expect(await changed([])).toEqual([]);
  });

  test("an `_id` that turns from 1 into 1.0 is named by its old key, which finds it once", async () => {
    const { boats, log, changed } = await fleet();
    await boats.insertOne({ _id: 1 });
    const from = await log.start(signal);
    await boats.replaceOne({ _id: 1 }, { _id: new Double(1), n: 7 });
    expect(keysOf(await changesUntilNow(log, from))).toEqual([keyOf(1)]);
    expect(await changed([keyOf(1), keyOf(new Double(1))])).toEqual([7]);
    // So many bytes lie between the two keys that they are asked for apart.
    const filler = ["a", "b", "c"].map((letter) => keyOf(letter.repeat(2 << 20)));
    expect(await changed([keyOf(1), ...filler, keyOf(new Double(1))])).toEqual([7]);
  });

  test("a 9 MB update and a 1 MB key are only keys", async () => {
    const { boats, log, changed, from } = await fleet();
    const long = "k".repeat(1 << 20);
    await boats.insertMany([
      { _id: 1, n: 1, log: "a".repeat(9e6) },
      { _id: long, n: 2 },
    ]);
    await boats.updateOne({ _id: 1 }, { $set: { log: "b".repeat(9e6) } });
    const keys = keysOf(await changesUntilNow(log, from));
    expect(keys.length === 2 && keys[0] === keyOf(1) && keys[1] === keyOf(long)).toBe(true);
    expect(await changed(keys, { chunkRecords: 1 })).toEqual([1, 2]);
  });

  test("a key too large for an event asks for a resync, which starts after it", async () => {
    const { boats, log, changed, from } = await fleet();
    const _id = "k".repeat(6e6);
    await boats.insertOne({ _id, n: 1 });
    await expect(changesUntilNow(log, from)).rejects.toMatchObject({ code: "F0630", exit: 6 });
    expect(keysOf(await changesUntilNow(log, await log.start(signal)))).toEqual([]);
    expect(await changed([keyOf(_id)])).toEqual([1]);
  });

  test("no position passes a barrier, or resumes, in the middle of a transaction", async () => {
    const { db, boats, log, from } = await fleet();
    const documents = Array.from({ length: 20_500 }, (_, _id) => ({ _id }));
    await inTransaction(db, (options) => boats.insertMany(documents, options));
    const barrier = await log.barrier();
    // The source goes on to a later second, so that the first part is behind it.
    const second = (position) => readPosition(position).seen >> 32n;
    const writeOn = async () => (await db.collection("docks").insertOne({}), second(await log.barrier()));
    await expect.poll(writeOn, { timeout: 10_000, interval: 200 }).toBeGreaterThan(second(barrier));
    const parts = await changesUntil(log, from, barrier);
    expect(keysOf(parts)).toHaveLength(documents.length);
    const first = parts.find(({ keys }) => keys.size > 0);
    expect(first.keys.get("boats").size).toBe(20_000);
    expect(first.behindMs).toBeGreaterThanOrEqual(1000);
    // Even so, reads after that position see the transaction.
    expect(readPosition(first.position).seen).toBeGreaterThan(readPosition(first.position).complete);
    expect(keysOf(await changesUntil(log, first.position, barrier))).toHaveLength(documents.length);
  });

  test("a position's time is that of its last event, and an idle log goes on giving positions", async () => {
    const { db, log, from } = await fleet();
    const { operationTime } = await db.command({
      insert: "boats",
      documents: [{ _id: 1 }],
      writeConcern: { w: "majority" },
    });
    const stop = new AbortController();
    const parts = log.read(from, stop.signal);
    const next = async () => (await parts.next()).value;
    let part = await next();
    while (part.keys.size === 0) part = await next();
    expect(readPosition(part.position).lastEvent).toBe(operationTime.toBigInt());
    expect(readPosition(part.position).seen).toBeGreaterThanOrEqual(operationTime.toBigInt());
    expect(readPosition(part.position).seen).toBeLessThanOrEqual(readPosition(await log.barrier()).seen);
    for (const idle of [await next(), await next()]) expect(idle).toMatchObject({ keys: new Map(), behindMs: 0 });
    const waiting = next();
    stop.abort(new Error("stopped"));
    await expect(waiting).rejects.toThrow("stopped");
  });

  test.each([
    ["a drop", ({ boats }) => boats.drop(), "was dropped"],
    ["a rename", ({ boats }) => boats.rename("wrecks"), "was renamed"],
    ["a rename onto it", ({ db }) => db.renameCollection("docks", "boats", { dropTarget: true }), "was written over"],
    [
      "`$out`",
      ({ db }) =>
        db
          .collection("docks")
          .aggregate([{ $out: "boats" }])
          .toArray(),
      "was written over",
    ],
    ["a dropped database", ({ db }) => db.dropDatabase(), "was dropped"],
  ])("%s replaces the collection and its fingerprint, and the log goes on", async (_, replace, phrase) => {
    const followedFleet = await fleet();
    const { db, boats, log, from } = followedFleet;
    await db.collection("docks").insertOne({ _id: 1 });
    const [before] = await log.fingerprints([input]);
    await replace(followedFleet);
    expect(await log.fingerprints([input])).not.toEqual([before]);
    expect([before, ...(await log.fingerprints([inputOf("absent")]))]).toEqual([expect.any(String), undefined]);
    const parts = await changesUntilNow(log, from);
    expect(parts.findLast(({ replaced }) => replaced.size > 0).replaced.get("boats")).toContain(phrase);

    await boats.insertOne({ _id: 5 });
    expect(keysOf(await changesUntilNow(log, from))).toEqual([keyOf(5)]);
    const later = await changesUntilNow(log, parts.at(-1).position);
    expect([keysOf(later), later.some(({ replaced }) => replaced.size > 0)]).toEqual([[keyOf(5)], false]);
  });

  test("a collection that is gone is an error, and never one without documents", async () => {
    const { boats, source, log, changed } = await fleet();
    await boats.insertOne({ _id: 1, n: 1 });
    expect(await changed([keyOf(1)])).toEqual([1]);
    await boats.drop();
    const after = await log.barrier();
    await expect(changed([keyOf(1)])).rejects.toMatchObject({ code: "F0406" });
    await expect(allKeys(source, after)).rejects.toMatchObject({ code: "F0406" });
    await expect(describeAll(source, input, { kind: "all" }, { after })).rejects.toMatchObject({ code: "F0406" });
  });

  test("a position serves a scope that has gained one collection and lost another", async () => {
    const { mongo, db, boats, log, from } = await fleet();
    await boats.insertOne({ _id: 1 });
    const { position } = (await changesUntilNow(log, from)).at(-1);
    await db.collection("docks").insertOne({ _id: 2 });
    const other = (await followed(mongo.url, "docks")).log;
    expect(keysOf(await changesUntil(other, position, await other.extend(signal)), "docks")).toEqual([keyOf(2)]);
    const none = (await followed(mongo.url)).log;
    expect([await none.check(), keysOf(await changesUntilNow(none, position))]).toEqual([[], []]);
  });

  test("every read after a position asks for a majority at that time", async () => {
    const { db, boats, source, log, changed } = await fleet({ urlOptions: "?readPreference=secondaryPreferred" });
    await boats.insertOne({ _id: 1, n: 1, unread: "x".repeat(5000) });
    const after = await log.barrier();
    await db.command({ profile: 2 });
    expect(await changed([keyOf(1)], { after })).toEqual([1]);
    expect(await allKeys(source, after)).toEqual([keyOf(1)]);
    const [{ record }] = await describeAll(source, input, { kind: "range", range: {} }, { after });
    expect(JSON.parse(record).unread).toHaveLength(5000);
    const reads = { "command.find": "boats", "command.singleBatch": { $exists: false } };
    const concerns = await db.collection("system.profile").distinct("command.readConcern", reads);
    expect(concerns).toEqual([{ level: "majority", afterClusterTime: new Timestamp(readPosition(after).seen) }]);
  });

  test("a position from another cluster, or from before this one was made, is lost history", async () => {
    const { log, from } = await fleet();
    for (const other of [{ cluster: "0123" }, { complete: 1n << 32n }]) {
      const position = writePosition({ ...readPosition(from), ...other });
      await expect(changesUntilNow(log, position)).rejects.toMatchObject({ code: "F0630", exit: 6 });
    }
  });

  test("what rolls off a capped collection is in the log", async () => {
    const { boats, log } = await fleet({ capped: true, size: 4096, max: 1 });
    expect(await log.check()).toEqual([]);
    await boats.insertOne({ _id: 1 });
    const from = await log.start(signal);
    await boats.insertOne({ _id: 2 });
    expect(new Set(keysOf(await changesUntilNow(log, from)))).toEqual(new Set([1, 2].map(keyOf)));
  });

  test("only an open transaction on a followed collection is a writer", async () => {
    const { db, boats, log } = await fleet();
    const docks = await db.createCollection("docks");
    await inTransaction(db, async (options) => {
      await docks.insertOne({}, options);
      expect(await log.openWriters()).toEqual([]);
      await boats.insertOne({}, options);
      expect(await log.openWriters()).toEqual([expect.stringMatching(/^a transaction in session [\da-f-]{36}, open/)]);
    });
    expect([await log.openWriters(), await log.remove()]).toEqual([[], []]);
    expect((await log.retention()).seconds).toBeGreaterThanOrEqual(0);
  });

  test.each([
    ["a view", { viewOn: "boats", pipeline: [] }],
    ["a time series", { timeseries: { timeField: "at" } }],
  ])("%s is refused, with `reload` as the way out", async (what, options) => {
    const { mongo, db } = await fleet();
    await db.createCollection("trips", options);
    await expect((await followed(mongo.url, "boats", "trips")).log.check()).rejects.toMatchObject({
      code: "F0428",
      exit: 4,
      message: expect.stringContaining(`\`docs.trips\` cannot be followed: it is ${what}`),
      help: expect.stringContaining("runtime: {follow: {reload: [docs.trips]}}"),
    });
  });

  test.skipIf(!mongoUrl)("a standalone server is refused, with how to make it a replica set", async () => {
    const { log } = await fleet({ server: mongoUrl });
    await expect(log.check()).rejects.toMatchObject({
      code: "F0425",
      exit: 4,
      help: expect.stringMatching(/replica set.*rs\.initiate/),
    });
  });
});
