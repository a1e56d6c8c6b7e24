import { expect, test } from "vitest";
import { connectors } from "../../runtime/sources/registry.js";
import { SHOP } from "../../test/support/shop-plan.js";
import { compile } from "../compile.js";

const MANY =
  "[{entity: docs.orders, as: o}, {entity: docs.orders, as: m, join: {cardinality: many, keys: {state: o.state}}}]";
const joinedOn = (key, before = "{entity: docs.orders}") =>
  `from: [${before}, {entity: docs.orders, as: b, join: {cardinality: one, keys: {_id: "${key}"}}}]`;

const flow = (name, target, more = "from: docs.orders") => `{name: ${name}, sink: warehouse, ${more}, to: {${target}}}`;
const keyed = (name, columns, more = "") => `${name}: {key: [id], ${more} columns: {id: _id, ${columns}}}`;
const column = (settings, more?) => [flow("a", keyed("a", `x: ${settings}`), more), flow("b", keyed("b", ""))];
const sharing = (first, second, more?) => [
  flow("a", keyed("t", first, "shared: true,")),
  flow("b", keyed("t", second, "shared: true,"), more),
];

// biome-ignore format: a case to a line
test.each([
  ["rejecting within a cycle", column("{expr: _id, references: a, on_missing: reject}"), /x.on_missing F0112 .*set_null/],
  ["nulling what cannot be null", column("{expr: _id, nullable: false, references: b, on_missing: set_null}"), /F0112 .*drop_row/],
  ["on_missing alone", column("{expr: _id, on_missing: set_null}"), /F0105 .*references/],
  ["a reference that can never match", column("{expr: state, references: b, on_missing: set_null}"), /F0111 .*utf8.*int32/],
  ["on_delete without a foreign key", column("{expr: _id, on_delete: cascade}"), /x.on_delete F0112 .*references:/],
  ["on_delete nulling what cannot be null", column("{expr: _id, nullable: false, references: b, on_delete: set_null}"), /F0112 .*cascade/],
  ["a default for what is nulled later", column("{expr: _id, references: a, on_missing: set_null, if_null: default}"), /x.on_missing F0112 .*coalesce/],
  ["a default for a key", [flow("a", "a: {key: [id], columns: {id: {expr: _id, if_null: default}}}")], /if_null F0112/],
  ["a default that a child reads", [flow("a", `${keyed("a", "x: {expr: state, if_null: default}")}, c: {parent: a, key: [id], columns: {id: $parent.id, x: $parent.x}}`)], /F0110 .*coalesce/],
  ["a child that cannot follow a late drop", [flow("a", `${keyed("a", "x: {expr: _id, references: a, on_missing: drop_row}")}, c: {parent: a, key: [id], columns: {id: _id}}`)], /F0112 .*\$parent\./],
  ["a child that reads what is nulled later", [flow("a", `${keyed("a", "x: {expr: _id, references: a, on_missing: set_null}")}, c: {parent: a, key: [id], columns: {id: $parent.id, x: $parent.x + 1}}`)], /F0110 .*\$record/],
  ["a tag that is computed", column('"id_of(state, _id)"'), /F0111 .*single quotes/],
  ["a total of whole rows", column("sum(m)", `from: ${MANY}`), /F0111 .*sum\(m\.<column>\)/],
  ["a many join without a total", column("m.total", `from: ${MANY}`), /F0110 .*count\(m\)/],
  ["a misspelt name", column("$emial", "from: docs.orders, let: {email: state}"), /F0110 .*\$email/],
  ["a name that reads itself", column("$n", "from: docs.orders, let: {n: $n + 1}"), /let.n F0110 .*above it/],
  ["a fault in a name that is read twice", column("$n || $n", "from: docs.orders, let: {n: stat}"), /let.n F0110 .*`state`/],
  ["names that double", column("$n20", `from: docs.orders, let: {n0: _id, ${Array.from({ length: 20 }, (_, n) => `n${n + 1}: $n${n} + $n${n}`).join(", ")}}`), /F0112 .*written out/],
  ["a join to itself", column("_id", joinedOn("b._id")), /keys._id F0110 .*`b`/],
  ["a join to a many", column("_id", joinedOn("m._id", MANY.slice(1, -1))), /keys._id F0110 .*`many`/],
  ["a join that can never match", column("_id", joinedOn("lower(state)")), /F0111 .*never equals.*cast\(lower\(state\) as int32\)/],
  ["only on documents", column("_id", "from: [{entity: docs.orders, only: true}]"), /only F0112/],
  ["one writer that does not share", [flow("a", keyed("t", "", "shared: true,")), flow("b", keyed("t", ""))], /F0106 .*shared: true/],
  ["writers whose types differ", sharing("x: state", "x: _id"), /F0106 .*`type` is integer.*text/],
  ["a writer that lacks a column", sharing("x: state", ""), /F0106 .*x: \{expr: "null", type: "utf8"\}/],
  ["an upsert into a shared table", sharing("", "", "from: docs.orders, mode: upsert"), /shared F0112 .*mode: insert/],
])("%s", (_, flows, expected) => {
  const project = { ...SHOP, "flows/main.yaml": `flows: [${flows.join(", ")}]` };
  const { diagnostics } = compile(new Map(Object.entries(project)), { connectors: connectors() });
  const errors = diagnostics.filter(({ severity }) => severity === "error");
  expect(errors.map(({ path, code, message, help }) => `${path} ${code} ${message}; ${help}`)).toEqual([expect.stringMatching(expected)]);
});
