// Random filters over awkward values: a run that pushes them to the source, against one that cannot.
import { BSON } from "mongodb";
import { expect, onTestFinished, test } from "vitest";
import { createMigration } from "../runs/migration.js";
import { createMongoDatabase, insertRaw, mongoUrl } from "../support/mongo.js";
import { postgresUrl } from "../support/postgres.js";

const FLOWS = Number(process.env.FERRYC_TEST_RUNS ?? 2);
let state = Number(process.env.FERRYC_TEST_SEED ?? 1) * 7919;
const below = (bound) => (state = (state * 48271) % 2147483647) % bound;
const pick = (list) => list[below(list.length)];

const HEX = "0123456789abcdef01234567";
const CONSTANTS = {
  word: ["'ash'", "'Ash'", "'élm'", "''", `'${HEX}'`, "'it''s'"],
  rings: ["0", "3", "-2", "9000000000"],
  girth: ["0", "0.1", "2.5"],
  price: ["1", "2.50"],
  felled: ["'2024-03-01'", "'2024-03-01T00:00:00.001Z'", "'2024-03-01T00:00:00.0005Z'"],
};

function predicate(constants, depth = 2) {
  const field = pick(Object.keys(constants));
  const constant = () => pick(constants[field]);
  const part = () => `(${predicate(constants, depth - 1)})`;
  const leaves = [
    () => `${field} ${pick(["==", "!=", "<", "<=", ">", ">="])} ${constant()}`,
    () => `${constant()} ${pick(["==", "<", ">="])} ${field}`,
    () => `${field} ${pick(["in", "not in"])} (${constant()}, ${constant()})`,
    () => `${field} ${pick(["between", "not between"])} ${constant()} and ${constant()}`,
    () => `${field} is ${pick(["", "not "])}distinct from ${constant()}`,
    () => `${field} ${pick(["==", "!="])} null`,
    () => pick(["sound", "not sound", "sound != true", "lower(word) == 'ash'", "int(word) > 0"]),
  ];
  const branches = [
    () => `${part()} and ${part()}`,
    () => `${part()} or ${part()}`,
    () => pick([`not ${part()}`, `${part()} is ${pick(["true", "not true", "false", "not false"])}`]),
  ];
  return pick(depth > 0 && below(4) > 0 ? branches : leaves)();
}

/** Runs each `where` as it is, and then behind a condition that no source can test. Gives the plan of the first. */
async function compareRuns(migration, from, id, wheres) {
  const outcomes = [];
  let plan;
  for (const first of [{}, { opaque: "length('a') == 1" }]) {
    const flows = wheres.map((where, nth) => {
      const to = { [`kept_${nth}`]: { columns: { id } } };
      return { name: `kept_${nth}`, from, sink: "warehouse", where: { ...first, ...where }, to };
    });
    migration.setFlows(flows);
    plan ??= (await migration.ferryc("plan")).output;
    const run = await migration.json("run --fresh");
    expect(run.exit, run.stderr).toBe(0);
    const outcome = [];
    for (const { name, counts } of run.flows) {
      const { read, written, filtered, rejected, filters } = counts;
      outcome.push({
        where: wheres[Number(name.slice("kept_".length))],
        counts: [
          read,
          written,
          filtered,
          rejected,
          Object.fromEntries(filters.map((one) => [one.predicate, one.count])),
        ],
        rows: await migration.warehouse.rows(`SELECT id FROM ${name} ORDER BY id`),
        letters: await migration.warehouse.rows(
          `SELECT source_id, error FROM _ferry_dlq WHERE flow = '${name}' ORDER BY 1`,
        ),
      });
    }
    outcomes.push(outcome);
  }
  expect(outcomes[0]).toEqual(outcomes[1]);
  return plan;
}

const randomWheres = (constants, first) =>
  Array.from({ length: FLOWS }, () => ({ ...first, one: predicate(constants), two: predicate(constants, 1) }));

test.skipIf(!postgresUrl)("Postgres keeps back only rows that the filter would drop, and counts them", async () => {
  const values = [
    ["'ash'", "'Ash'", "'ASH'", "'élm'", "''", "'it''s'", "'7'", "'Zed'"],
    ["0", "3", "-2", "9000000000"],
    ["0", "'-0'", "0.1", "2.5", "'NaN'", "'-Infinity'"],
    ["1", "2.5", "2.500", "'NaN'"],
    ["'2024-03-01Z'", "'2024-03-01 00:00:00.0005Z'", "'infinity'", "'0044-03-15 BC'"],
    ["true", "false"],
  ];
  const rows = Array.from(
    { length: 150 },
    (_, id) => `(${id}, ${values.map((list) => pick([...list, "NULL"])).join()})`,
  );
  const migration = await createMigration({
    source: `CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
      CREATE TABLE trees (id int PRIMARY KEY, word varchar(9) COLLATE caseless, rings bigint, girth float8, price numeric, felled timestamptz, sound bool);
      INSERT INTO trees VALUES ${rows.join()};
      CREATE VIEW brittle AS SELECT id, 1 / (id / 148) AS share FROM trees`,
    flows: [],
    runtime: { max_errors: 99999, workers: 1, partition_rows: 100 },
  });
  const wheres = [{ one: "word == 'ash'", two: "girth > 0" }, ...randomWheres(CONSTANTS)];
  expect(await compareRuns(migration, "app.trees", "id", wheres)).toContain("pushed to app: one; two\n");

  // Reading any row that the filter drops would divide by zero.
  const to = { shares: { columns: { share: "share" } } };
  migration.setFlows([{ name: "shares", from: "app.brittle", sink: "warehouse", where: "id >= 148", to }]);
  expect((await migration.json("run")).flows[0].counts).toMatchObject({ read: 150, written: 2, filtered: 148 });
});

test.skipIf(!postgresUrl || !mongoUrl)("MongoDB keeps back no document that would be rejected", async () => {
  const { Decimal128, Double, Long, ObjectId } = BSON;
  const values = {
    word: ["ash", "Ash", "élm", "", "it's", "7", "ash\n", HEX, new ObjectId(HEX)],
    rings: [0, 3, -2, Long.fromNumber(9e9), new Double(3)],
    girth: [0, -0, 0.1, 2.5, Number.NaN, -Infinity],
    price: [1, ...["2.5", "2.500", "NaN"].map((digits) => Decimal128.fromString(digits))],
    felled: [new Date("2024-03-01"), new Date("2024-03-01T00:00:00.001Z"), new Date(-8e15)],
    sound: [true, false],
  };
  const misfits = [[], [null], ["ash", 3], { word: "ash" }, "a\0", 1.5, Long.MAX_VALUE, "3", true];
  const valueOf = (list) => (below(6) === 0 ? pick([null, undefined, pick(misfits)]) : pick(list));
  const documents = Array.from({ length: 150 }, (_, _id) => ({
    _id,
    live: true,
    ...Object.fromEntries(Object.entries(values).map(([name, list]) => [name, valueOf(list)])),
    bark: valueOf([{ depth: valueOf(values.rings) }]),
  }));
  const mongo = await createMongoDatabase();
  onTestFinished(() => mongo.drop());
  const clean = { word: "ash", rings: Long.MAX_VALUE, girth: 0.5, price: values.price[1], felled: new Date(0) };
  // Filters are pushed only if they drop most documents.
  const dead = Array.from({ length: 1200 }, (_, at) => ({ _id: 1000 + at, live: false }));
  const trees = mongo.db.collection("trees");
  await trees.insertMany([{ _id: -1, ...clean, sound: true, bark: { depth: clean.rings } }, ...dead]);

  const migration = await createMigration({
    flows: [{ name: "all", from: "woods.trees", sink: "warehouse", to: { all_trees: { columns: { id: "_id" } } } }],
    runtime: { max_errors: 99999, workers: 1, partition_rows: 900 },
    files: {
      "ferry/connections.yaml": `connections:
        - {name: woods, type: mongo, url: "${mongo.url}", database: ${mongo.name}}
        - {name: warehouse, type: postgres, url: "\${WAREHOUSE_URL}"}`,
    },
  });
  expect((await migration.ferryc("discover")).exit).toBe(0);
  await trees.insertMany(documents, { ignoreUndefined: true });
  const edited = (document, from, to) =>
    Buffer.from(Buffer.from(BSON.serialize(document)).toString("latin1").replace(from, to), "latin1");
  await insertRaw(mongo, "trees", [
    edited({ _id: 500, live: true, word: "oak", ward: "ash" }, "ward", "word"),
    edited({ _id: 501, live: true, word: "oak" }, "oak", "o\xffk"),
  ]);

  await mongo.db.command({ profile: 2 });
  const wheres = [
    { live: "live", one: "word == 'ash'", two: "bark.depth != 3" },
    ...randomWheres({ ...CONSTANTS, "bark.depth": CONSTANTS.rings }, { live: "live" }),
  ];
  expect(await compareRuns(migration, "woods.trees", "_id", wheres)).toContain("pushed to woods: live; one; two\n");
  const sent = await mongo.db.collection("system.profile").find({ op: "query" }).toArray();
  const pushed = sent.filter(({ command }) => JSON.stringify(command).includes("$nor")).length;
  expect(pushed).toBeGreaterThan(0);
});
