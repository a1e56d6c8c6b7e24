import { describe, expect, test } from "vitest";
import { connectors } from "../runtime/sources/registry.js";
import { loadConfig } from "./load-config.js";

const CONNECTIONS = `connections:
  - {name: shop, type: mongo, url: "\${SHOP}", database: shop}
  - {name: dw, type: postgres, url: "\${DW}"}
`;
const FLOW = "name: a, from: shop.a, sink: dw";
const TO = "to: {t: {columns: {id: _id}}}";

const flows = (...bodies) => ({ "flows/a.yaml": `flows:\n${bodies.map((body) => `  - {${body}}\n`).join("")}` });
const flow = (more) => flows(`${FLOW}, ${TO}, ${more}`);
const targets = (text) => flows(`${FLOW}, to: {${text}}`);
const target = (more) => targets(`t: {columns: {id: _id}, ${more}}`);
const column = (spec) => targets(`t: {columns: {c: ${spec}}}`);
const from = (entries, to = TO) => flows(`name: a, sink: dw, from: [${entries}], ${to}`);
const joined = (join, more = "") => from(`{entity: shop.a}, {entity: shop.b, join: {${join}}}${more}`);
const nest = (spec) =>
  from(
    "{entity: shop.a}, {entity: shop.b, join: {cardinality: many, keys: {x: a.x}}}",
    `to: {t: {columns: {c: ${spec}}}}`,
  );
const named = (name, more) => `name: ${name}, from: shop.a, sink: dw, to: {${name}: {columns: "*"}}, ${more}`;
const connection = (entry) => ({ "connections.yaml": `${CONNECTIONS}  - {${entry}}\n` });
const runtime = (settings) => ({ "runtime.yaml": `runtime: {${settings}}` });
const manifest = (more) => ({ "ferry.yaml": `version: 1\nname: m\n${more}` });

function load(changes = {}, options = {}) {
  const files = { ...manifest(""), "connections.yaml": CONNECTIONS, ...flow(""), ...changes };
  const present = Object.entries(files).filter(([, text]) => text !== undefined);
  return loadConfig(new Map(present), { connectors: connectors(), ...options });
}

const said = ({ diagnostics }) =>
  diagnostics.map(({ code, path, message, help }) => `${code} ${path}: ${message} (${help})`);

// biome-ignore format: a rule a line
test.each([
  ["no ferry.yaml", { "ferry.yaml": undefined }, /F0103 .*no ferry.yaml/],
  ["no connections.yaml", { "connections.yaml": undefined }, /F0103 .*no connections.yaml/],
  ["no flows", { "flows/a.yaml": "flows: []" }, /F0103 .*no flows/],
  [".yaml beside .yml", { "connections.yml": "connections: []" }, /F0103 .*both connections.yaml and connections.yml/],
  ["a key in the wrong file", { "runtime.yaml": "flows: []" }, /F0103 flows: .*under flows\//],
  ["an empty flow file", { "flows/b.yml": "" }, /F0105 .*missing key `flows`/],
  ["a file that is a list", { "flows/b.yml": "- a" }, /F0105 .*expected a map, found a list/],
  ["two documents", { "flows/b.yml": "flows: []\n---\nflows: []" }, /F0102 .*second YAML document/],
  ["another version", { "ferry.yaml": "version: 2\nname: m" }, /F0105 version: expected `1`/],
  ["no name", { "ferry.yaml": "version: 1" }, /F0105 .*missing key `name`/],
  ["an include that is absent", manifest("include: [x.yaml]"), /F0104 include\[0\]: `x.yaml` is not a file/],
  ["a glob that matches nothing", manifest("include: ['x/**/*.yaml']"), /F0104 .*matches no/],
  ["a nested include", { "flows/b.yaml": "flows: []\ninclude: []" }, /F0104 include: .*ferry.yaml/],
  ["included runtime settings", { ...manifest("include: [x.yaml]"), "x.yaml": "flows: []\nruntime: {}" }, /F0103 runtime:/],
  ["an include that holds nothing", { ...manifest("include: [x.yaml]"), "x.yaml": "" }, /F0104 .*must hold/],
  ["a connection named again in an include", { ...manifest("include: [x.yaml]"), "x.yaml": "connections: [{name: dw, type: pglite, path: d}]" }, /F0106 .*two connections named `dw`/],
  ["models on an unknown connection", manifest("models: {connection: wd}"), /F0107 models.connection: .*`dw`/],
  ["models on a source", manifest("models: {connection: shop}"), /F0303 models.connection/],

  ["a connection's name", connection("name: a.b, type: file, path: x"), /F0105 .*lowercase letters/],
  ["an unknown type", connection("name: c, type: oracle"), /F0302 .*file, mongo, mysql, pglite, postgres/],
  ["a description", connection("name: c, type: file, path: x, description: y"), /F0105 .*unknown key `description`/],
  ["an unknown option", connection("name: c, type: pglite, path: x, shema: y"), /F0301 .*did you mean `schema`/],
  ["a missing option", connection("name: c, type: postgres"), /F0301 connections\[c\]: missing key `url`/],
  ["an option's type", connection('name: c, type: postgres, url: "${C}", drop_indexes: yes'), /F0301 .*`true` or `false`/],
  ["a variable with a default", connection('name: c, type: file, path: "${A:-b}"'), /F0108 .*\$\{NAME\}/],
  ["a variable from a file", connection('name: c, type: file, path: "${file:/a}"'), /F0108/],
  ["a variable as a type", connection('name: c, type: "${T}"'), /F0108 connections\[c\].type/],
  ["a literal secret", connection("name: c, type: postgres, url: 'postgres://x'"), /W0301 connections\[c\].url/],
  ["a literal password among variables", connection("name: c, type: postgres, url: 'postgres://u:pw@${HOST}/d'"), /W0301/],

  ["an unknown setting", runtime("wrokers: 4"), /F0105 runtime.wrokers: .*did you mean `workers`/],
  ["skipping errors", runtime("on_error: skip"), /F0105 .*`fail` or `dead_letter`/],
  ["no workers", runtime("workers: 0"), /F0105 runtime.workers: expected a number >= 1/],
  ["a size without a known unit", runtime("memory_budget: 5 gigs"), /F0105 .*512MiB/],
  ["a negative budget", runtime("max_errors: -1"), /F0105 runtime.max_errors/],
  ["a variable as a setting", runtime('workers: "${N}"'), /F0108 runtime.workers/],
  ["a variable as the state's connection", runtime('state: {backend: postgres, connection: "${C}"}'), /F0108/],
  ["state without a connection", runtime("state: {backend: postgres}"), /F0105 .*needs `connection:`/],
  ["file state with a connection", runtime("state: {connection: dw}"), /F0105 .*takes no `connection`/],
  ["state on an unknown connection", runtime("state: {backend: postgres, connection: x}"), /F0107/],
  ["state on another type", runtime("state: {backend: postgres, connection: shop}"), /F0304/],
  ["state on a type that cannot hold it", runtime("state: {backend: mongo, connection: shop}"), /F0305/],

  ["a flow's name", flows(`name: Orders, from: shop.a, sink: dw, ${TO}`), /F0105 flows\[Orders\].name/],
  ["a flow named twice", flows(named("a", ""), `${FLOW}, ${TO}`), /F0106 .*two flows named `a`/],
  ["an unknown key", flow("split: x"), /F0105 flows\[a\].split: unknown key/],
  ["no sink", flows(`name: a, from: shop.a, ${TO}`), /F0105 .*missing key `sink`/],
  ["an unknown sink", flows(`name: a, from: shop.a, sink: wd, ${TO}`), /F0107 .*did you mean `dw`/],
  ["a source as a sink", flows(`name: a, from: shop.a, sink: shop, ${TO}`), /F0303 .*provides: source/],
  ["an entity without a connection", flows(`name: a, from: orders, sink: dw, ${TO}`), /F0105 .*<connection>.<entity>/],
  ["an unknown source", flows(`name: a, from: x.a, sink: dw, ${TO}`), /F0107 flows\[a\].from/],
  ["a variable in a flow", flow('where: "a > ${MIN}"'), /F0108 flows\[a\].where/],
  ["a variable in a flow's key", targets('"${T}": {columns: "*"}'), /F0108/],
  ["a process-wide setting", flow("runtime: {memory_budget: 1GiB}"), /F0105 .*`memory_budget` is process-wide/],
  ["an upsert without a key", flow("mode: upsert"), /F0112 .*`t` has no `key:`/],
  ["an unknown dependency", flow("depends_on: [b]"), /F0109 .*no flow `b`/],
  ["a dependency on itself", flow("depends_on: [a]"), /F0109 .*itself/],
  ["a dependency listed twice", flows(named("a", "depends_on: [b, b]"), named("b", "")), /F0109 .*twice/],
  ["a dependency cycle", flows(named("a", "depends_on: [b]"), named("b", "depends_on: [c]"), named("c", "depends_on: [a]")), /F0109 .*a -> b -> c -> a/],
  ["two writers", flows(named("t", ""), `${FLOW}, ${TO}`), /F0106 .*two flows write `dw.t`/],

  ["a driver with a join", from("{entity: shop.a, join: {cardinality: one, keys: {x: a.x}}}"), /F0105 .*driver/],
  ["an entry without a join", from("{entity: shop.a}, {entity: shop.b}"), /F0105 .*needs a `join:`/],
  ["one alias twice", joined("cardinality: one, keys: {x: a.x}", ", {entity: dw.public.b, join: {cardinality: one, keys: {x: a.x}}}"), /F0106 .*alias `b`/],
  ["no cardinality", joined("keys: {x: a.x}"), /F0105 .*missing key `cardinality`/],
  ["no join keys", joined("cardinality: one, keys: {}"), /F0105 .*at least one/],
  ["a nest of the driver", nest("{nest: a, columns: {x: x}}"), /F0107 .*not the alias of a `many`/],
  ["a nest without columns", nest("{nest: b}"), /F0105 .*missing key `columns`/],
  ["a nest's order", nest("{nest: b, order_by: [x + desc], columns: {x: x}}"), /F0110 .*order_by\[0\]/],
  ["a default in a nest", nest("{nest: b, columns: {x: {expr: x, default: 1}}}"), /F0105 .*not for a field of a nest/],

  ["no targets", targets(""), /F0105 .*at least one/],
  ["a dot in a target", targets('s.t: {columns: "*"}'), /F0105 .*no dots/],
  ["a long name", targets(`${"é".repeat(32)}: {columns: "*"}`), /F0112 .*64 bytes/],
  ["one of ferryc's tables", targets('_ferry_dlq: {columns: "*"}'), /F0112/],
  ["an unknown parent", target("parent: x"), /F0107 .*no target `x`/],
  ["a parent cycle", targets("a: {parent: b, columns: {x: x}}, b: {parent: a, columns: {x: x}}"), /F0107 .*a -> b -> a/],
  ["a distinct parent", targets("a: {distinct: true, key: [x], columns: {x: x}}, b: {parent: a, columns: {x: x}}"), /F0107 .*`distinct`/],
  ["distinct without a key", target("distinct: true"), /F0105 .*needs `key:`/],
  ["an unknown key column", target("key: [di]"), /F0107 .*key\[0\]: .*did you mean `id`/],
  ["a key column twice", target("key: [id, id]"), /F0105 .*twice/],
  ["an unknown index column", target("unique: [[x]]"), /F0107 .*unique\[0\]\[0\]/],
  ["an unknown order column", target("key: [id], distinct: {order_by: [x desc]}"), /F0107 .*no column `x`/],
  ["a nullable key", targets("t: {key: [c], columns: {c: {expr: c, nullable: true}}}"), /F0105 .*cannot be nullable/],
  ["a bare star under unnest", targets('t: {unnest: x, columns: "*"}'), /F0105 .*\{"\*": "\*"\}/],
  ["except without a star", target("except: [x]"), /F0105 .*except/],
  ["a bare null", column("null"), /F0105 .*found null .*"null"/],
  ["a bare number", column("5"), /F0105 .*found number `5`/],
  ["a bare sigil word", column("index"), /F0110 .*\$index/],
  ["bad syntax", column("a +"), /F0110 flows\[a\].to.t.columns.c/],
  ["allow_lossy alone", column("{expr: a, allow_lossy: true}"), /F0105 .*`allow_lossy` needs `type`/],
  ["an unknown column type", column("{expr: a, type: intt64}"), /F0105 .*int64/],
  ["a computed default", column("{expr: a, default: open}"), /F0105 .*"'open'"/],
  ["an identity with a default", column("{expr: a, identity: true, default: 1}"), /F0105 .*sequence/],
  ["a reference to nothing", column("{expr: a, references: x}"), /F0107 .*no flow writes a table `x`/],
  ["a reference to a table without a key", column("{expr: a, references: t}"), /F0107 .*no `key:`/],
])("%s", (_, files, expected) => {
  expect(said(load(files))).toEqual([expect.stringMatching(expected)]);
});

test("variables need values only when there is an environment, and an empty one counts", () => {
  expect(said(load())).toEqual([]);
  expect(said(load(runtime('state: {path: "${STATE}"}'), { env: { SHOP: "" } }))).toEqual([
    expect.stringMatching(/F0108 connections\[dw\].url: environment variable not set: DW/),
    expect.stringMatching(/F0108 runtime.state.path: environment variable not set: STATE/),
  ]);
});

test("an option with fixed choices may come from a variable", () => {
  const files = connection('name: c, type: postgres, url: "${DW}", foreign_keys: "${KEYS}"');
  const env = { SHOP: "", DW: "" };
  expect(said(load(files, { env: { ...env, KEYS: "enforce" } }))).toEqual([]);
  expect(said(load(files, { env: { ...env, KEYS: "hidden" } }))).toEqual([expect.stringMatching(/F0301(?!.*hidden)/)]);
});

test("a literal secret is replaced by its variable", () => {
  const { config, secrets } = load(connection("name: c, type: postgres, url: '${C}', password: hunter2"));
  expect(config.connections[0].options).toMatchObject({ password: "${FERRY_C_PASSWORD}", schema: "public" });
  expect([...secrets]).toEqual([["FERRY_C_PASSWORD", "hunter2"]]);
});

test("what follows a comma in an unquoted secret is not named as a key", () => {
  const { diagnostics } = load(connection("name: c, type: postgres, url: '${C}', password: hun,ter2"));
  expect(diagnostics).toContainEqual(expect.objectContaining({ help: expect.stringContaining("has a comma") }));
  expect(diagnostics.map(({ path, message }) => `${path} ${message}`).join()).not.toContain("ter2");
});

test("only visible YAML files are flows, and a file reached twice is loaded once", () => {
  const others = { "flows/README.md": "x", "flows/.a.yaml": "x", "flows/.old/a.yaml": "x", "old/notes.txt": "x" };
  const included = {
    ...manifest("include: ['**/*.yaml', old/*, ./old/b.yaml]"),
    "old/b.yaml": `flows: [{${named("b", "")}}]`,
  };
  expect(load({ ...others, ...included }).config.flows.map(({ name }) => name)).toEqual(["a", "b"]);
});

test("models need neither flows nor connections", () => {
  const model = "{spec_version: 1, entities: {a: {grain: an a, key: [id], fields: {id: {type: int}}}}}";
  const { config } = load({ "flows/a.yaml": undefined, "connections.yaml": undefined, "models/a/b.yml": model });
  expect([...config.models.files.keys()]).toEqual(["models/a/b.yml"]);
});

test("parents are written first, and ties go by name", () => {
  const columns = "columns: {x: x}";
  const { config } = load(targets(`z: {${columns}}, a: {parent: m, ${columns}}, m: {${columns}}, n: {${columns}}`));
  expect(config.flows[0].targets.map(({ table }) => table)).toEqual(["m", "a", "n", "z"]);
});

test("sizes are decimal or binary", () => {
  const bytes = (size) => load(runtime(`memory_budget: ${size}`)).config.runtime.tuning.memoryBudgetBytes;
  expect(["512MiB", "1.5 GiB", "2GB", "4096"].map(bytes)).toEqual([2 ** 29, 1.5 * 2 ** 30, 2e9, 4096]);
});

describe("the hash", () => {
  const hash = (files) => load(files).config.hash;
  const password = (text) => connection(`name: c, type: postgres, url: '\${C}', password: ${text}`);
  const two = (a, b) => targets(`${a}: {columns: {x: x}}, ${b}: {columns: {x: x}}`);

  test.each([
    ["where a flow is", {}, { "flows/a.yaml": undefined, "flows/x/y.yml": `# moved\n${flow("")["flows/a.yaml"]}` }],
    [
      "defaults written out",
      {},
      { ...flow("mode: insert, runtime: {on_error: fail}"), ...runtime("state: {backend: file}") },
    ],
    ["an option's default", {}, { "connections.yaml": CONNECTIONS.replace("postgres", "postgres, schema: public") }],
    ["the long forms", {}, from("{entity: shop.a, as: a}", "to: {t: {columns: {id: {expr: _id}}}}")],
    [
      "tuning",
      {},
      {
        ...runtime("workers: 2, memory_budget: 2GiB, source_rows_per_sec: 5"),
        ...flow("runtime: {partition_rows: 4}"),
      },
    ],
    ["a secret's value", password("one"), password("two")],
    ["the order of targets", two("a", "b"), two("b", "a")],
  ])("ignores %s", (_, before, after) => {
    expect(hash(after)).toBe(hash(before));
  });

  test.each([
    ["an expression", column("a"), column("b")],
    ["the order of columns", targets("t: {columns: {2: a, 1: a}}"), targets("t: {columns: {1: a, 2: a}}")],
    ["the order of predicates", flow("where: {x: a, y: b}"), flow("where: {y: b, x: a}")],
    ["a lossy opt-in", column("{expr: a, type: int8}"), column("{expr: a, type: int8, allow_lossy: true}")],
    ["an assertion", {}, flow("expect: {n: count(t) == 1}")],
    ["the error policy", {}, runtime("max_errors: 5")],
    ["a flow's error policy", {}, flow("runtime: {on_error: dead_letter}")],
    ["the state store", {}, runtime("state: {backend: postgres, connection: dw}")],
  ])("counts %s", (_, before, after) => {
    expect(hash(after)).not.toBe(hash(before));
  });
});
