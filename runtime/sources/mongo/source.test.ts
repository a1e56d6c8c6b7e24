import { Binary, Decimal128, Double, Long, MaxKey, MinKey, ObjectId, Timestamp, UUID } from "mongodb";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { describeAll, describePartitions, findByKey, inputOf, readOptions } from "../../../test/support/documents.js";
import { createMongoDatabase, mongoUrl } from "../../../test/support/mongo.js";
import { rawBatches } from "./raw-batches.js";
import { connect } from "./server.js";
import { openMongoSource } from "./source.js";

const HEX = "700000000000000000000001";
const numbers = (records) => records.map(({ record }) => JSON.parse(record).n).sort((a, b) => a - b);
const upTo = (count) => Array.from({ length: count }, (_, n) => n);

describe.skipIf(!mongoUrl)("a MongoDB source", () => {
  let mongo;
  let source;
  beforeAll(async () => {
    mongo = await createMongoDatabase();
    source = await openMongoSource("docs", { url: mongo.url });
  });
  afterAll(async () => {
    await source.close();
    await mongo.drop();
  });

  async function collection(name, documents, options = {}) {
    const created = await mongo.db.createCollection(name, options);
    if (documents.length > 0) await created.insertMany(documents, { forceServerObjectId: true });
    return inputOf(name, "n");
  }
  const withIds = (name, ids, options) =>
    collection(
      name,
      ids.map((_id, n) => ({ _id, n })),
      options,
    );

  test("a scan comes in small replies, however large the collection", async () => {
    await withIds("long", upTo(9000));
    const sizes = [];
    for await (const batch of source.documents("long", {})) sizes.push(batch.length);
    expect(sizes).toEqual([4000, 4000, 1000]);
  });

  test.each([
    [
      "every type",
      [
        1,
        2.5,
        Number.NaN,
        "k",
        HEX,
        new ObjectId(HEX),
        new Date(5),
        new UUID(),
        { a: 1 },
        null,
        true,
        new MinKey(),
        new MaxKey(),
        new Timestamp({ t: 1, i: 1 }),
        Decimal128.fromString("1.5"),
        new Binary(Buffer.from("ab")),
      ],
    ],
    ["int64 past 2^53", upTo(5).map((n) => Long.fromBigInt(2n ** 53n + BigInt(n)))],
    [
      "fields that JavaScript would reorder",
      upTo(5).map(
        (n) =>
          new Map([
            ["b", n],
            ["2", new Double(-n)],
          ]),
      ),
    ],
    [
      "a case-blind numeric collation",
      ["a", "B", "_c", "k9", "k10", "Z"],
      { collation: { locale: "en", strength: 2, numericOrdering: true } },
    ],
    [
      "a clustered collection",
      [3, "a", 1, new ObjectId(HEX), 2],
      { clusteredIndex: { key: { _id: 1 }, unique: true } },
    ],
  ])("keys of %s are each in one partition", async (name, ids, options = {}) => {
    const input = await withIds(name, ids, options);
    for (const rows of [1, 2]) {
      const partitions = await describePartitions(source, input, rows);
      expect(numbers(partitions.flat())).toEqual(upTo(ids.length));
      expect(partitions.length).toBeGreaterThanOrEqual(Math.floor((ids.length - 1) / rows));
    }
  });

  test("a large collection is cut by a sample, into partitions of about the size asked for", async () => {
    const input = await withIds("large", upTo(10_000));
    const partitions = await describePartitions(source, input, 2500);
    expect(await source.count(input, {})).toBe(10_000);
    expect(numbers(partitions.flat())).toEqual(upTo(10_000));
    expect(partitions).toHaveLength(4);
  });

  test("an empty collection, a view and a time series are one partition", async () => {
    expect(await describePartitions(source, await collection("empty", []), 2)).toEqual([[]]);
    await withIds("viewed", upTo(5));
    const view = await collection("view", [], { viewOn: "viewed", pipeline: [{ $set: { _id: 1 } }] });
    const series = await collection(
      "series",
      upTo(5).map((n) => ({ n, at: new Date(n) })),
      { timeseries: { timeField: "at" } },
    );
    for (const input of [view, series]) {
      expect((await describePartitions(source, input, 2)).map(numbers)).toEqual([upTo(5)]);
      expect((await source.inspect(input)).distinctKeys).toBe(false);
    }
  });

  test.each([
    ["numbers", [1, 2.5, Long.fromNumber(3)], true],
    ["uuids", [new UUID(), new UUID()], true],
    ["an ObjectId and its hex", [new ObjectId(HEX), HEX], false],
    ["two subtypes", [new Binary(Buffer.from("a"), 0), new Binary(Buffer.from("a"), 0x80)], false],
    [
      "reordered fields",
      [
        { a: 1, b: 1 },
        { b: 1, a: 1 },
      ],
      false,
    ],
  ])("whether keys of %s stay distinct once staged", async (name, ids, distinct) => {
    expect((await source.inspect(await withIds(name, ids))).distinctKeys).toBe(distinct);
  });

  test("a collection made anew has another identity", async () => {
    const before = await source.inspect(await withIds("remade", [1]));
    expect(await source.inspect(inputOf("remade"))).toEqual(before);
    await mongo.db.dropCollection("remade");
    expect((await source.inspect(await withIds("remade", [1]))).identity).not.toBe(before.identity);
  });

  test("a broken view or an absent collection is refused only when it is read", async () => {
    const sound = await withIds("sound", [1]);
    const broken = await collection("broken", [], {
      viewOn: "sound",
      pipeline: [{ $set: { _id: { $divide: [1, "$n"] } } }],
    });
    expect(await describeAll(source, sound)).toHaveLength(1);
    await expect(source.inspect(broken)).rejects.toMatchObject({
      exit: 4,
      message: expect.stringContaining("docs.broken"),
    });
    await expect(source.discover("suond", {})).rejects.toMatchObject({ exit: 4, unknown: { name: "suond" } });
  });

  test("a joined range has each document that will equal a key once staged, just once", async () => {
    const other = HEX.replace("7", "8");
    const driver = await withIds("parents", [1, 2, 3, other, new ObjectId(HEX), new ObjectId(other)]);
    const references = [new Double(1), Long.fromNumber(2), 3, HEX, new ObjectId(HEX), other, 99];
    const input = inputOf("children", "n", "parent");
    await collection(
      "children",
      references.map((parent, n) => ({ parent, n })),
    );
    const joined = [];
    for (const range of (await source.partition(driver, 3)).ranges) {
      joined.push(numbers(await describeAll(source, input, { kind: "joined", driver, range, fields: ["parent"] })));
    }
    expect(joined).toEqual([
      [0, 1, 2],
      [3, 4, 5],
    ]);
  });

  test("wide documents are read in part, and their dead letters whole", async () => {
    const documents = upTo(4).map((n) => ({ _id: n, n, "a.b": 1, pad: "x".repeat(5000) }));
    const input = await collection("wide", documents);
    const chunksOf = async (read) => {
      let chunks = 0;
      for await (const _ of source.read(read, { kind: "all" }, { ...readOptions, chunkBytes: 4000 })) chunks += 1;
      return chunks;
    };
    expect([await chunksOf(input), await chunksOf(inputOf("wide", "a.b"))]).toEqual([1, 4]);
    expect((await describeAll(source, input)).map(({ record }) => JSON.parse(record))).toEqual(documents);
  });

  test("dead letters are read again by their keys", async () => {
    const input = await withIds("mended", [{ bb: 1, a: 2 }, new ObjectId(HEX), "deleted"]);
    const records = (await describeAll(source, input)).reverse();
    await mongo.db.collection("mended").deleteOne({ _id: "deleted" });
    await mongo.db.collection("mended").updateMany({}, { $inc: { n: 10 } });
    expect((await findByKey(source, input, records)).map((found) => found?.n)).toEqual([11, 10, undefined]);
  });

  test("a cursor that the server lost is a passing fault, never an early end", async () => {
    const input = await withIds("lost", upTo(50));
    const reading = async () => {
      for await (const _ of source.read(input, { kind: "all" }, { ...readOptions, chunkRecords: 2 })) {
        const idle = [
          { $currentOp: { idleCursors: true } },
          { $match: { ns: `${mongo.name}.lost`, type: "idleCursor" } },
        ];
        for (const { cursor } of await mongo.db.client.db("admin").aggregate(idle, { promoteLongs: false }).toArray()) {
          await mongo.db.command({ killCursors: "lost", cursors: [cursor.cursorId] });
        }
      }
    };
    expect(await reading().catch((error) => source.isTransient(error))).toBe(true);
  });

  test("the driver's cursor, used where several servers could answer, gives the same batches", async () => {
    await withIds("routed", upTo(5));
    const server = await connect("docs", { url: mongo.url });
    const sizes = [];
    for await (const batch of rawBatches(
      { ...server, single: false },
      "routed",
      { min: { _id: 2 }, hint: { _id: 1 } },
      2,
    )) {
      sizes.push(batch.length);
    }
    await server.db.client.close();
    expect(sizes).toEqual([2, 1]);
  });
});
