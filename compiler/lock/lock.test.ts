import fc from "fast-check";
import { expect, test } from "vitest";
import { readLock } from "./read-lock.js";
import { extendLock, writeLock } from "./write-lock.js";

const field = (name, type, more = {}) => ({ name, type, nullable: true, ...more });
const TEXT = { kind: "utf8" };
const entity = (...fields) => ({ fields, key: [] });

test("a field takes one line, in its own order", () => {
  const lines = {
    kind: "list",
    element: { kind: "struct", fields: [field("a.b", { kind: "json" }, { kinds: ["number", "string"] })] },
  };
  const table = {
    relation: { schema: "sales", name: "Order Lines" },
    key: ["z"],
    fields: [
      field("z", TEXT, { nullable: false, declared: "character varying(8)" }),
      field("2024", { kind: "decimal", digits: { precision: 12, scale: 2 } }),
      field("mood", { kind: "enum", name: "mood", labels: ["ok", "no, thanks"] }),
    ],
  };
  const lock = new Map([
    ["docs.orders", entity(field("lines", lines), field("gone", { kind: "null" }))],
    ["app.sales.Order Lines", table],
  ]);
  expect(writeLock(lock).replace(/^#.*\n/gm, "")).toBe(`lock_version: 1
entities:
  app.sales.Order Lines:
    relation: {schema: sales, name: Order Lines}
    key: [z]
    fields:
      z: {type: utf8, nullable: false, declared: character varying(8)}
      "2024": "decimal(12,2)"
      mood: {type: enum(mood), labels: [ok, "no, thanks"]}
  docs.orders:
    key: []
    fields:
      lines: list(struct)
      'lines."a.b"': {type: json, kinds: [number, string]}
      gone: "null"
`);
  expect(readLock(writeLock(lock))).toEqual({ lock, listings: new Map(), copied: [], diagnostics: [] });
});

test("any names and nesting come back as they went in", () => {
  const awkward = fc.constantFrom(
    "",
    "null",
    "a.b",
    '"',
    "a ",
    "f(x",
    "#",
    "\n",
    "\0",
    "\u2028",
    "<<",
    "__proto__",
    "x".repeat(1100),
  );
  const name = fc.oneof(awkward, fc.string(), fc.string({ unit: "binary" }));
  const { fields } = fc.letrec((tie) => ({
    type: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(TEXT, { kind: "null" }, { kind: "timestamp", zone: "UTC" }, { kind: "native", name: "bit(3)" }),
      fc.record({ kind: fc.constant("enum"), name, labels: fc.array(name, { maxLength: 3 }) }),
      fc.record({ kind: fc.constant("list"), element: tie("type") }),
      fc.record({ kind: fc.constant("struct"), fields: tie("fields") }),
    ),
    fields: fc.uniqueArray(fc.record({ name, type: tie("type"), nullable: fc.boolean() }), {
      selector: (each) => each.name,
      maxLength: 4,
    }),
  }));
  const roundTrip = fc.property(fields, (generated) => {
    const lock = new Map([["c.e", entity(...generated)]]);
    expect(readLock(writeLock(lock))).toEqual({ lock, listings: new Map(), copied: [], diagnostics: [] });
  });
  fc.assert(roundTrip, { seed: 7, numRuns: 200 });
});

test("adding entities leaves the rest of the text alone", () => {
  const old =
    "lock_version: 1\nentities:\n  # widened by hand\n  c.m:\n    key: []\n    fields:\n      n: int64 # was int32";
  const { lock } = readLock(old);
  const all = new Map([...lock, ...["c.z", "c.a", "c.b", "c.y"].map((name) => [name, entity(field("x", TEXT))])]);
  const block = (name) => `  ${name}:\n    key: []\n    fields:\n      x: utf8\n`;
  const expected = `${old.replace("  # w", `${block("c.a")}${block("c.b")}  # w`)}\n${block("c.y")}${block("c.z")}`;
  expect(extendLock(old, all)).toBe(expected);
  expect(extendLock(old.replaceAll("\n", "\r\n"), all)).toBe(expected.replaceAll("\n", "\r\n"));
  expect(extendLock("", all)).toBe(writeLock(all));
});

test.each([
  ["lock_version: 2", /only `lock_version: 1`/],
  ["", /only `lock_version: 1`/],
  ["lock_version: 1\nentities: {c.e: {key: [], fields: {a: bigint}}}", /unknown type `bigint`.*int64/],
  ["lock_version: 1\nentities: {c.e: {key: [], fields: {a.b: utf8}}}", /no line makes `a` a `struct`/],
  ["lock_version: 1\nentities: {c.e: {key: [id], fields: {a: utf8}}}", /key names `id`/],
  ["lock_version: 1\nentities: {c.e: {key: [], fields: {a: enum(x)}}}", /needs `labels`/],
  ["lock_version: 1\nentities: {c.e: {key: [], fields: {a: {type: utf8, declared: 'text); --'}}}}", /Postgres type/],
  ["lock_version: 1\nentities: {c.e: {key: [], fields: {a: {type: utf8, nulable: true}}}}", /unknown key `nulable`/],
])("a bad edit is named: %j", (text, expected) => {
  expect(readLock(text).diagnostics.map(({ message }) => message)).toEqual([expect.stringMatching(expected)]);
});
