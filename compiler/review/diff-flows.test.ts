import { expect, test } from "vitest";
import { guildPlan } from "../../test/support/guild-plan.js";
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

const GUILD = guildPlan();
const follows = (cause, ...subjects) => subjects.map((each) => `RESTATING ${each}: follows ${cause}, which changed`);
const TAKINGS_FOLLOW = follows("the rows of warehouse.desk.loans", "takings");

test.each([
  [
    "days / 7",
    "days / 5",
    [...follows("$weeks", "desk.loans.price"), ...follows("warehouse.desk.loans.price", "takings.price")],
  ],
  ["days / 7", "(days/7), spare: days", []],
  ["days > 30", "days > 60", follows("$late", "items")],
  [", on_missing: set_null", "", ["RESTATING members.mentor_id: on_missing removed"]],
  [
    "drop_row",
    "reject",
    [
      "RESTATING desk.loans.member_id: on_missing changed",
      ...follows("the on_missing of desk.loans.member_id", "desk.loans", "items", "stamps"),
      ...TAKINGS_FOLLOW,
    ],
  ],
  [
    "{loan: _id}",
    `{loan: _id, by: {expr: "id_of('member', member)", references: members, on_missing: drop_row}}`,
    [
      "ADDITIVE stamps.by: column added",
      ...follows("the on_missing of stamps.by", "stamps"),
      "ADDITIVE stamps: foreign key (by) to members added",
    ],
  ],
  [
    "drop_row",
    "drop_row, on_delete: cascade",
    ["BREAKING desk.loans: on_delete of the foreign key (member_id) to members added"],
  ],
  ["default: 1", "default: 1, if_null: default", ["RESTATING desk.loans.days: if_null added"]],
  [
    "allow_lossy",
    "exact",
    ["RESTATING desk.loans.rate: exact added", ...follows("desk.loans.rate", "desk.loans"), ...TAKINGS_FOLLOW],
  ],
  [
    "where: active",
    "where: not active",
    [
      "RESTATING members: filter changed",
      ...follows("the rows of warehouse.members", "members.mentor_id", "desk.loans", "items"),
      ...TAKINGS_FOLLOW,
    ],
  ],
  [
    "id_of('member', _id)",
    "id_of('member', lower(string(_id)))",
    [
      "RESTATING members.id: expression changed",
      ...follows("the key of warehouse.members", "members.mentor_id"),
      "BREAKING members: rows get other keys",
      ...follows("the key of warehouse.members", "desk.loans", "items"),
      ...TAKINGS_FOLLOW,
    ],
  ],
  ["lower(code)", "upper(code)", ["RESTATING items: join tool changed", ...follows("the join tool", "items.fee")]],
  ["lower(code)", "LOWER( code )", []],
  [`"'member'"`, `"'fellow'"`, ["RESTATING people.kind: in flow members, expression changed"]],
  ["trim(name)", "{expr: trim(name), nullable: false}", ["BREAKING people.name: may no longer be null"]],
  ["name: visitors", "name: callers", []],
  [
    `people: {shared: true, key: [id], columns: {id: "uuid_of('guest'`,
    `guests: {key: [id], columns: {id: "uuid_of('guest'`,
    ["BREAKING people.name: may no longer be null", "RESTATING people: writer removed", "ADDITIVE guests: table added"],
  ],
  ["stamps: {", "stamps: {schema: desk, ", ["BREAKING stamps: table dropped", "ADDITIVE desk.stamps: table added"]],
])("with references, %j to %j", (from, to, expected) => {
  const edited = guildPlan(from, to);
  expect(edited).not.toEqual(GUILD);
  expect(lines(GUILD, edited)).toEqual(expected);
});

test("a default that nulls take restates its column", () => {
  const taking = (value) => guildPlan("default: 1", `default: ${value}, if_null: default`);
  expect(lines(taking(1), taking(2))).toEqual([
    "ADDITIVE desk.loans.days: default changed",
    ...follows("its default", "desk.loans.days"),
  ]);
});

test("a join's key is the same with the quotes that 0.1.0 gave it", () => {
  const joined = "[{entity: docs.tools}, {entity: docs.guests, join: {cardinality: one, keys: {_id: tools.owner-id}}}]";
  const plan = guildPlan("from: docs.guests", `from: ${joined}`, "trim(name)", "guests.name");
  const released = JSON.parse(JSON.stringify(plan).replace('"tools.owner-id"', JSON.stringify('tools."owner-id"')));
  expect(released).not.toEqual(plan);
  expect(lines(released, plan)).toEqual([]);
});

test("leaving out the tables that inherit restates the rows", () => {
  expect(
    lines(shopPlan(), shopPlan("from: warehouse.orders", "from: [{entity: warehouse.orders, only: true}]")),
  ).toEqual(["RESTATING report: source changed"]);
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
