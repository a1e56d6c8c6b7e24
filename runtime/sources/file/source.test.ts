import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import {
  describeAll,
  describePartitions,
  findByKey,
  inputOf,
  nested,
  readOptions,
  serialize,
} from "../../../test/support/documents.js";
import { createProject } from "../../../test/support/project.js";
import { FileSource } from "./source.js";

const input = inputOf("orders", "_id");
const orders = [1, 2, 3, 4, 5].map((_id) => ({ _id, note: 'é } ] " \\', lines: [{ n: _id }, { n: 0 }] }));
const lines = orders.map((order) => JSON.stringify(order));
const dump = Buffer.concat(orders.map(serialize));

function open(files) {
  const project = createProject(files);
  const source = new FileSource("files", project.dir);
  onTestFinished(() => source.close());
  return Object.assign(source, { project });
}

test("a record has a key to follow it by if its `_id` can be read, even if the rest cannot", async () => {
  const source = open({
    "orders.json": '{"_id":1}\n{"at":{"$date":"never"},"_id":2}\n{"n":3}\n{"_id":{"$oid":"x"}}\n',
  });
  const { value: batch } = await source.read(input, { kind: "all" }, readOptions)[Symbol.asyncIterator]().next();
  expect(batch.unreadable.map(({ record }) => record)).toEqual([1, 3]);
  expect(await batch.changeKeys([1, 0, 2, 3])).toEqual(["\\x1002000000", "\\x1001000000", null, null]);
});

test.each([
  ["lines", "orders.json", `${lines.join("\n")}\n`],
  ["a BOM, CRLF, blank lines and no final newline", "orders.jsonl", `\ufeff\r\n${lines.join("\r\n \r\n")}`],
  ["indented lines", "orders.json", `  ${lines.join("\n  ")}`],
  ["one array", "orders.json", JSON.stringify(orders)],
  ["a pretty array", "orders.json", `\ufeff${JSON.stringify(orders, null, 2)}\n`],
  ["pretty documents", "orders.json", orders.map((order) => JSON.stringify(order, null, "\t")).join("\n")],
  [
    "pretty documents with no indent",
    "orders.json",
    orders.map((order) => JSON.stringify(order, null, 1).replace(/^ +/gm, "")).join("\n"),
  ],
  ["wrapped lines", "orders.json", lines.join("\n").replaceAll(",", ",\n  ")],
  ["gzipped lines", "orders.json.gz", gzipSync(lines.join("\n"))],
  ["a gzipped array", "orders.json.gz", gzipSync(JSON.stringify(orders))],
  ["two gzip members", "orders.bson.gz", Buffer.concat([gzipSync(dump.subarray(0, 9)), gzipSync(dump.subarray(9))])],
  ["an extension in capitals", "orders.BSON.GZ", gzipSync(dump)],
  ["a dump", "orders.bson", dump],
  ["a gzipped dump", "orders.bson.gz", gzipSync(dump)],
])("%s: every record once, in order", async (_, name, content) => {
  const partitions = await describePartitions(open({ [name]: content, "orders.metadata.json": "{}" }), input, 2);
  expect(partitions.map((records) => records.map(({ record }) => record))).toEqual([
    lines.slice(0, 2),
    lines.slice(2, 4),
    lines.slice(4),
  ]);
});

test.each(["", "\n", "[]", " [\n]\n"])("%j is an empty entity", async (content) => {
  const source = open({ "orders.json": content });
  expect(await describePartitions(source, input, 2)).toEqual([[]]);
  expect((await source.discover("orders", {})).empty).toBe(true);
});

test("records that straddle blocks are whole, in whatever order their ranges are read", async () => {
  const big = Array.from({ length: 9 }, (_, _id) => ({ _id, pad: "x".repeat(_id === 4 ? 2_500_000 : 300_000) }));
  const texts = big.map((order) => JSON.stringify(order));
  for (const files of [
    { "orders.json.gz": gzipSync(texts.join("\n")) },
    { "orders.json": `[${texts.join(",\n")}]` },
    { "orders.bson": Buffer.concat(big.map(serialize)) },
  ]) {
    const source = open(files);
    const { ranges } = await source.partition(input, 2);
    const read = [];
    for (const index of [1, 3, 0, 4, 2])
      read[index] = await describeAll(source, input, { kind: "range", range: ranges[index] });
    expect(read.flat().map(({ record }) => record.length)).toEqual(texts.map((text) => text.length));
  }
});

test("a chunk ends with the record that takes it past a bound", async () => {
  const sizes = [];
  const options = { ...readOptions, chunkBytes: dump.length / 5 + 1 };
  for await (const chunk of open({ "orders.bson": dump }).read(input, { kind: "all" }, options)) sizes.push(chunk.size);
  expect(sizes).toEqual([2, 2, 1]);
});

test("a malformed line is one unreadable record with its number, and swallows no other", async () => {
  const bad = [
    '{"_id":',
    '{"_id":9,"s":"open',
    '{"_id":9,"a":[1,',
    "not json",
    "[1,2]",
    '{"_id":9}}',
    "{",
    nested(201),
  ];
  const content = bad.map((line, index) => `${line}\n{"_id":${index}}\n\n`).join("");
  const records = (await describePartitions(open({ "orders.json": content }), input, 3)).flat();
  expect(records.map(({ reason, sourceId }) => reason?.split(":")[0] ?? sourceId)).toEqual(
    bad.flatMap((_, index) => [`orders.json line ${index * 3 + 1}`, `[${index}]`]),
  );
});

test("a document nested too deep in a dump is one unreadable record", async () => {
  const deep = serialize(JSON.parse(nested(201)));
  const records = await describeAll(open({ "orders.bson": Buffer.concat([deep, dump]) }), input);
  expect(records.map(({ reason }) => reason)).toEqual([expect.stringMatching(/offset 0: .*nesting/), ...Array(5)]);
});

const size = dump.length / 5;
const withByte = (at, byte) => Buffer.from(dump).fill(byte, at, at + 1);

test.each([
  ["orders.bson", dump.subarray(0, -1), `orders.bson is damaged at offset ${size * 4}: it is cut short`],
  ["orders.bson", dump.subarray(0, size + 2), `at offset ${size}: it is cut short`],
  ["orders.bson", withByte(size + 3, 0x7f), `at offset ${size}: a document's length is 21307`],
  ["orders.bson", withByte(size + 4, 0x42), `at offset ${size}: a value has the unknown type`],
  ["orders.bson.gz", gzipSync(dump).subarray(0, -9), /orders.bson.gz is damaged at offset \d+.*unexpected end/],
  ["orders.bson.gz", Buffer.concat([gzipSync(dump), Buffer.alloc(3), gzipSync(dump)]), "more follows"],
  ["orders.json.gz", lines.join("\n"), /damaged at offset \d+: gzip.*header/],
  ["orders.json", JSON.stringify(orders).slice(0, -1), "the array is cut short"],
  ["orders.json", `${JSON.stringify(orders)}\n${lines[0]}`, "on line 2, text follows the end of the array"],
  ["orders.json", Buffer.from(`\ufeff${lines[0]}`, "utf16le"), "is UTF-16 text"],
  ["orders.json", Buffer.from(lines[0], "utf16le").swap16(), "is UTF-16 text"],
  ["orders.json", gzipSync(lines[0]), "is gzipped"],
  ["orders.json", dump, "is BSON"],
  ["orders.bson", lines[0], "is JSON text"],
  ["orders.bson", Buffer.concat([Buffer.from("6de29981", "hex"), dump]), "is a mongodump archive"],
  ["order.json", "", "has no file"],
])("a bad %s fails with its cause (%#)", async (name, content, message) => {
  await expect(open({ [name]: content }).discover("orders", {})).rejects.toThrow(message);
});

test("metadata is no entity, and two files for one entity are refused", async () => {
  const source = open({
    "orders.bson": dump,
    "orders.json": "",
    "orders.metadata.json": "{}",
    "prelude.json": '{"ToolVersion":"100"}',
  });
  expect(await source.entities()).toEqual([{ name: "orders" }]);
  await expect(source.discover("orders.metadata", {})).rejects.toThrow("has no file");
  await expect(source.inspect(input)).rejects.toThrow("orders.bson or orders.json");
});

test("a file's identity is its content", async () => {
  const identities = [];
  for (const text of [lines[0], lines[0], lines[1]])
    identities.push((await open({ "orders.json": text }).inspect(input)).identity);
  expect(identities.map((identity) => identity === identities[0])).toEqual([true, true, false]);
});

test("records are read by key in the order asked, and one whose key is shared says so", async () => {
  const source = open({ "orders.json": '{"_id":1,"v":"new"}\n{"_id":2,"v":"a"}\n{"_id":2,"v":"b"}\n{"v":"other"}' });
  const letters = [3, 2, 1].map((id) => ({ sourceId: `[${id}]`, record: `{"_id":${id}}` }));
  expect(await findByKey(source, input, letters)).toEqual([
    null,
    { _id: 2, v: "a", isShared: true },
    { _id: 1, v: "new" },
  ]);
});
