import { expect, test } from "vitest";
import { shopPlan } from "../../test/support/shop-plan.js";
import { diffFlows } from "./diff-flows.js";
import { changesAsMarkdown } from "./format-changes.js";

const lines = (old, current) =>
  diffFlows(old, current).map(
    (change) => `${change.class} ${change.subject.replace("warehouse.", "")}: ${change.detail}`,
  );

const REPORT_FOLLOWS = "RESTATING report: follows the rows of warehouse.orders, which changed";

test.each([
  ["lower(state)", "LOWER( (state) )", []],
  ["where: state != 'void'", "where: {kept: state <> 'void'}\n    runtime: {partition_rows: 5}", []],
  ["id: _id", `id: '"_id"'`, []],
  ["name: orders", "name: sales", []],
  ["qty: qty", "qty: qty, twice: qty * 2", ["ADDITIVE lines.twice: column added"]],
  ["qty: qty", "qty: qty, twice: {expr: qty * 2, nullable: false}", ["BREAKING lines.twice: required column added"]],
  [", qty: qty", "", ["BREAKING lines.qty: column dropped"]],
  ["qty: qty", "qty: {expr: qty, nullable: false}", ["BREAKING lines.qty: may no longer be null"]],
  ["type: int32", "type: int64", ["WIDENING orders.cents: type widened"]],
  ["type: int32", "type: int16", ["BREAKING orders.cents: type changed"]],
  ["type: int32", "type: utf8", ["BREAKING orders.cents: type changed"]],
  [
    "qty: int32",
    "qty: int64",
    ["WIDENING lines.qty: type widened", "WIDENING docs.orders.items[*].qty: locked type changed"],
  ],
  [
    "total: decimal",
    "total: float64",
    [
      "RESTATING orders.cents: follows the locked type of docs.orders.total, which changed",
      "RESTATING docs.orders.total: locked type changed",
    ],
  ],
  [
    "lower(state)",
    "upper(state)",
    ["RESTATING orders.state: expression changed", "RESTATING lines.state: follows orders.state, which changed"],
  ],
  ["n: $index", "n: $index + 1", ["RESTATING lines.n: expression changed", "BREAKING lines: rows get other keys"]],
  ["key: [order_id, n]", "key: [n, order_id]", ["BREAKING lines: key changed"]],
  ["'void'", "'test'", ["RESTATING orders: filter changed", "RESTATING lines: filter changed", REPORT_FOLLOWS]],
  [
    "key: [id]",
    "key: [id]\n        where: total > 0",
    ["RESTATING orders: filter added", "RESTATING lines: follows the filter of orders, which changed", REPORT_FOLLOWS],
  ],
  [
    "indexes:",
    "unique:",
    ["BREAKING orders: index on (state) dropped", "ADDITIVE orders: unique index on (state) added"],
  ],
  ["{report:", "{summary:", ["BREAKING report: table dropped", "ADDITIVE summary: table added"]],
  ["    where:", "    mode: upsert\n    where:", ["BREAKING orders: mode changed", "BREAKING lines: mode changed"]],
  ["    where:", "    expect: {some: count(orders) == 1}\n    where:", ["ADDITIVE flow:orders: expect some added"]],
  ["type: postgres", "type: postgres, schema: sales", ["BREAKING connection:warehouse: schema changed"]],
])("%j to %j", (from, to, expected) => {
  expect(shopPlan(from, to)).not.toEqual(shopPlan());
  expect(lines(shopPlan(), shopPlan(from, to))).toEqual(expected);
});

test("a column that may now be null is wider", () => {
  expect(lines(shopPlan("qty: qty", "qty: {expr: qty, nullable: false}"), shopPlan())).toEqual([
    "WIDENING lines.qty: may now be null",
  ]);
});

test("a table follows what chooses its rows, however far up that is", () => {
  const notes = "      notes: {parent: lines, columns: {id: $key}, key: [id]}\n  - {name: report";
  const plan = (...edits) => shopPlan("  - {name: report", notes, ...edits);
  const open = ["unnest: items", "unnest: items\n        where: $parent.state == 'open'"];
  expect(lines(plan(...open), plan(...open, "lower(state)", "upper(state)"))).toEqual([
    "RESTATING orders.state: expression changed",
    "RESTATING lines: follows orders.state, which changed",
    "RESTATING lines.state: follows orders.state, which changed",
    "RESTATING notes: follows the rows of lines, which changed",
  ]);
  const rekeyed = [
    "RESTATING notes.id: follows the `unnest:` that `$key` is made of, which changed",
    "BREAKING notes: rows get other keys",
  ];
  const unnesting = (list) => plan("unnest: items", `unnest: ${list}`);
  expect(lines(plan(), unnesting("as_array(items)"))).toEqual([
    "RESTATING lines: unnest changed",
    "RESTATING notes: follows the rows of lines, which changed",
    ...rekeyed,
  ]);
  expect(lines(unnesting("as_array(items)"), unnesting("AS_ARRAY(items)"))).toEqual(rekeyed);
  expect(lines(unnesting("as_array(items)"), unnesting("as_array( items )"))).toEqual([]);
  expect(lines(plan(), unnesting(`'"items"'`))).toEqual([]);
});

test("a change is followed through the flows that read its table, to what reads that column alone", () => {
  const readers = `{report: {key: [state], columns: {state: upper(state), who: buyer.name}}}}
  - {name: digest, from: warehouse.report, sink: warehouse, where: state != '', to: {digest: {columns: {who: who}}}}`;
  const plan = (...edits) => shopPlan("{report: {columns: {who: buyer.name}}}}", readers, ...edits);
  expect(lines(plan(), plan("lower(state)", "trim(state)")).slice(2)).toEqual([
    "RESTATING report.state: follows warehouse.orders.state, which changed",
    "BREAKING report: rows get other keys",
    "RESTATING digest: follows warehouse.report.state, which changed",
  ]);
  expect(lines(plan(), plan("buyer: buyer", "buyer: case when total > 0 then buyer end"))).toEqual([
    "RESTATING orders.buyer: expression changed",
    "RESTATING report.who: follows warehouse.orders.buyer, which changed",
    "RESTATING digest.who: follows warehouse.report.who, which changed",
  ]);
});

test("a lookup table follows the column that orders it, and its readers follow the table", () => {
  const readers = `{report: {key: [state], distinct: {order_by: [cents desc]}, columns: {state: state, cents: cents, id: id}}}}
  - {name: digest, from: warehouse.report, sink: warehouse, to: {digest: {columns: {id: id}}}}`;
  const plan = (...edits) => shopPlan("{report: {columns: {who: buyer.name}}}}", readers, ...edits);
  expect(lines(plan(), plan("total * 100", "total * -100"))).toEqual([
    "RESTATING orders.cents: expression changed",
    "RESTATING report.cents: follows warehouse.orders.cents, which changed",
    "RESTATING report: follows report.cents, which changed",
    "RESTATING digest: follows the rows of warehouse.report, which changed",
  ]);
});

test("a table follows the list that it unnests, though no column reads an element", () => {
  const readers = `{report: {unnest: words, columns: {n: $index}}, copy: {parent: report, columns: {one: "1"}}}}`;
  const words = `words: "split(state, ',')"\n          buyer: buyer`;
  const plan = (...edits) =>
    shopPlan("{report: {columns: {who: buyer.name}}}}", readers, "buyer: buyer", words, ...edits);
  expect(lines(plan(), plan("','", "';'"))).toEqual([
    "RESTATING orders.words: expression changed",
    "RESTATING report: follows warehouse.orders.words, which changed",
    "RESTATING report.n: follows warehouse.orders.words, which changed",
    "RESTATING copy: follows the rows of report, which changed",
  ]);
});

test("a conversion inside a nest restates it", () => {
  const nesting = (member) =>
    shopPlan(
      "from: warehouse.orders",
      "from: [{entity: warehouse.orders}, {entity: warehouse.lines, join: {cardinality: many, keys: {order_id: orders.id}}}]",
      "who: buyer.name",
      `all: {nest: lines, columns: {qty: ${member}}}`,
    );
  expect(lines(nesting("qty"), nesting("{expr: qty, type: utf8}"))).toEqual([
    "RESTATING report.all: expression changed",
  ]);
});

test("a user's text stays text in Markdown", () => {
  const change = { class: "RESTATING", subject: "w.t.<b>", detail: "expect @all changed", old: "a ||\n'`'", new: "b" };
  expect(changesAsMarkdown([change]).split("\n").at(-1)).toBe(
    "| RESTATING | `w.t.<b>` | `expect @all changed` | `` a \\|\\| '`' `` | `b` |",
  );
});
