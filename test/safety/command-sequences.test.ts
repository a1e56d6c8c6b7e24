import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { startRelay } from "../chaos/relay.js";
import { createMigration } from "../runs/migration.js";
import { postgresUrl } from "../support/postgres.js";

// Random sequences of commands and edits. Each command is refused, or stops, or exits 0 over targets that account for
// every record and have their keys. An edit to a record that is loaded already excuses the flows that read it, until a
// run reads their source again.

const SEED = Number(process.env.FERRYC_TEST_SEED ?? 20_261);
const SEQUENCES = Number(process.env.FERRYC_TEST_RUNS ?? 2);
const RECORDS = 9;
/** Done, refused, unfinished, a failed check, a refused resume. */
const EXITS = [0, 4, 6, 7, 8];

const SOURCE = `CREATE TABLE people (id integer PRIMARY KEY, email text, age text, tags text[]);
  INSERT INTO people SELECT g, 'p' || g % 7, CASE WHEN g % 4 = 0 THEN ' ' ELSE '' END || g, ARRAY['a', 't' || g % 3]
  FROM generate_series(1, ${RECORDS}) AS g;
  ANALYZE people`;

function flowsWith(age) {
  const flow = (name, to, more) => ({ name, from: "app.people", sink: "warehouse", to, ...more });
  return [
    flow("people", {
      people: { key: ["id"], indexes: [["age"]], columns: { id: "id", age } },
      tags: { parent: "people", unnest: "tags", key: ["id", "n"], columns: { id: "$parent.id", n: "$index" } },
      kinds: { unnest: "tags", distinct: true, key: ["tag"], columns: { tag: "$item" } },
    }),
    flow("contacts", { contacts: { key: ["email"], columns: { email: "email", id: "id", age } } }, { mode: "upsert" }),
    flow("log", { log: { columns: { id: "id", age } } }, { where: "id != 3" }),
    flow("copy", { copy: { key: ["id"], columns: "*" } }, { from: "warehouse.people" }),
  ];
}
const FLOWS = ["people", "contacts", "log", "copy"];
/** The primary and foreign keys of each flow's tables. */
const KEYS = { people: { people: 1, tags: 2, kinds: 1 }, contacts: { contacts: 1 }, log: {}, copy: { copy: 1 } };

const someFlow = fc.constantFrom("", "", ...FLOWS.map((name) => ` --flow ${name}`));
const command = fc.oneof(
  fc
    .tuple(fc.constantFrom("run", "run --fresh", "run --fresh", "run --append"), someFlow)
    .map((words) => words.join("")),
  fc.constantFrom("resume", "retry", "retry --max-errors 99", "retry --max-errors 99"),
  someFlow.map((flow) => `replay${flow}`),
);
const killAt = fc.integer({ min: 20, max: 420 });
const step = fc.oneof(
  { weight: 5, arbitrary: fc.record({ command }) },
  { weight: 2, arbitrary: fc.record({ command, killAt }) },
  {
    weight: 3,
    arbitrary: fc.record({
      edit: fc.constantFrom("mend", "mend", "spoil", "delete", "insert", "flow"),
      id: fc.constantFrom(1, 4, 4, 8, 8, RECORDS),
    }),
  },
);
const sequence = fc.record({
  maxErrors: fc.constantFrom(3, 99, 99),
  first: fc.oneof(fc.constant({ command: "run" }), fc.record({ command: fc.constant("run"), killAt })),
  steps: fc.array(step, { minLength: 9, maxLength: 9 }),
});

describe.skipIf(!postgresUrl)("any sequence of commands", () => {
  test.each(fc.sample(sequence, { seed: SEED, numRuns: SEQUENCES }))(
    "accounts for every record after an exit 0: %#",
    async ({ maxErrors, first, steps }) => {
      const world = await createWorld(maxErrors);
      for (const each of [first, ...steps]) await (each.edit ? edit(world, each) : give(world, each));
      // Whatever came before, there is a way out.
      world.migration.setRuntime({});
      expect(await give(world, { command: "run --fresh" }), world.history.join("\n")).toBe(0);
    },
    300_000,
  );
});

async function createWorld(maxErrors) {
  const runtime = { partition_rows: 3, workers: 2, max_errors: maxErrors };
  const migration = await createMigration({ source: SOURCE, flows: flowsWith("int(age)"), runtime });
  const url = new URL(migration.warehouse.url);
  const world = {
    migration,
    history: [],
    trims: false,
    nextId: 100,
    onPacket: () => {},
    /** Flows that need their whole source read again, and those that need only their dead letters replayed. */
    needRun: new Set(FLOWS),
    needReplay: new Set(),
    /** Flows whose tables may hold rows that the source does not give. */
    added: new Set(["contacts"]),
    runs: 0,
  };
  const relay = await startRelay(Number(url.port), () => world.onPacket());
  onTestFinished(relay.close);
  url.port = String(relay.port);
  return Object.assign(world, { env: { WAREHOUSE_URL: url.href } });
}

async function edit(world, { edit: kind, id }) {
  const { app, warehouse, setFlows } = world.migration;
  world.history.push(`${kind} ${id}`);
  const readers = FLOWS.filter((name) => name !== "copy");
  if (kind === "flow") {
    world.trims = !world.trims;
    setFlows(flowsWith(world.trims ? "int(trim(age))" : "int(age)"));
    for (const name of readers) (world.trims ? world.needReplay : world.needRun).add(name);
    return;
  }
  const statements = {
    mend: `UPDATE people SET age = id WHERE id = ${id}`,
    spoil: `UPDATE people SET age = 'none' WHERE id = ${id}`,
    delete: `DELETE FROM people WHERE id = ${id}`,
    insert: `INSERT INTO people VALUES (${-++world.nextId}, 'new${world.nextId}', '1', '{b}')`,
  };
  await app.client.query(statements[kind]);
  const lettered = await warehouse.rows(`SELECT flow FROM _ferry_dlq WHERE source_id = '[${id}]'`).catch(() => []);
  for (const name of readers) {
    const isLetter = kind !== "insert" && lettered.includes(name) && !world.added.has(name);
    (isLetter ? world.needReplay : world.needRun).add(name);
  }
}

async function give(world, { command: line, killAt: packets }) {
  const { child, finished } = world.migration.start(`${line} --format json`, world.env);
  let seen = 0;
  world.onPacket = () => ++seen === packets && child.kill("SIGKILL");
  const { exit, signal, stdout, stderr } = await finished;
  world.onPacket = () => {};
  world.history.push(`${line}${packets ? `, killed at ${packets}` : ""}: ${exit ?? signal} ${stderr.slice(0, 300)}`);
  if (signal === null) expect(EXITS, world.history.join("\n")).toContain(exit);
  await noteNewRuns(world, line);
  if (exit !== 0) return exit;

  const report = JSON.parse(stdout);
  const hadFinished = report.notices.some((notice) => notice.includes("had finished already"));
  for (const { kind, flow } of hadFinished ? [] : report.checks) {
    if (kind === "source") for (const needs of [world.needRun, world.needReplay]) needs.delete(flow);
  }
  const named = /--flow (\w+)/.exec(line)?.[1];
  const asked = line.startsWith("replay") ? (named ? [named] : FLOWS) : [];
  const reached = asked.includes("people") ? ["copy"] : [];
  const covered = new Set([...report.flows.map(({ name }) => name), ...asked, ...reached]);
  const owed = [...covered].filter((name) => !world.needRun.has(name) && !world.needReplay.has(name));
  await expectAccounted(world, owed);
  return exit;
}

/** A killed command may or may not have begun its run, so this asks the state. */
async function noteNewRuns(world, line) {
  const stored = await world.migration.warehouse
    .rows("SELECT record FROM _ferry_runs ORDER BY started_at")
    .catch(() => []);
  for (const { kind, existingRows, flows } of stored.slice(world.runs).map((text) => JSON.parse(text))) {
    const names = flows.map(({ name }) => name);
    for (const name of names) world.needReplay.delete(name);
    if (kind === "replay") continue;
    if (names.includes("people")) world.needRun.add("copy");
    for (const name of names) {
      world.needRun.delete(name);
      if (existingRows === "append") world.added.add(name);
      if (existingRows === "fresh" && name !== "contacts") world.added.delete(name);
    }
  }
  world.runs = stored.length;
  if (line.startsWith("run --append")) world.added.add("copy");
}

async function expectAccounted({ migration, history, added }, flows) {
  if (flows.length === 0) return;
  const { app, warehouse } = migration;
  const story = history.join("\n");
  const verification = await migration.json(`verify ${flows.map((name) => `--flow ${name}`).join(" ")}`);
  expect(verification.flows, `${story}\n${verification.stderr}`).toHaveLength(flows.length);
  for (const { name, unaccounted, tables } of verification.flows) {
    const about = `${story}\n${name}: ${JSON.stringify(tables)}`;
    expect(unaccounted.count, about).toBe(0);
    // An upsert keeps the rows of deleted records, but must not give a key to another record than its source does.
    if (name === "contacts") expect(tables[0].different.count, about).toBe(0);
    for (const { matches, missing } of tables)
      expect(added.has(name) ? missing.count === 0 : matches, about).toBe(true);

    const source = await (name === "copy" ? warehouse : app).rows("SELECT id FROM people");
    const found = await warehouse.rows(
      `SELECT id FROM ${name} UNION SELECT (source_id ->> 0)::integer FROM _ferry_dlq WHERE flow = '${name}'`,
    );
    expect(found.concat(name === "log" ? ["3"] : []), about).toEqual(expect.arrayContaining(source));
    for (const [table, keys] of Object.entries(KEYS[name])) {
      const valid = `SELECT count(*) FROM pg_constraint WHERE conrelid = '${table}'::regclass AND contype IN ('p', 'f') AND convalidated`;
      expect(await warehouse.rows(valid), `${about}\n${table}`).toEqual([String(keys)]);
    }
  }
}
