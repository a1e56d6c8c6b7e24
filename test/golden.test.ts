import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { compile } from "../compiler/compile.js";
import { buildProject } from "../project/disk/build-project.js";
import { openProject } from "../project/disk/open-project.js";
import { readConfigFiles } from "../project/disk/read-config-files.js";
import { runPlan } from "../runtime/execute/run-plan.js";
import { loadPlan } from "../runtime/plan/load-plan.js";
import { withClient } from "../runtime/postgres/transaction.js";
import { Connections } from "../runtime/sources/connections.js";
import { openEmbeddedDatabase } from "../runtime/sources/pglite/database.js";
import { connectors } from "../runtime/sources/registry.js";
import { diagnosticsText, goldenCases } from "./support/golden.js";
import { createDatabase, postgresUrl } from "./support/postgres.js";
import { createProject } from "./support/project.js";

const SINK = "warehouse";

// One embedded Postgres serves every case, since starting it takes longer than running one.
let embedded;
afterAll(() => embedded?.close());

async function emptyEmbedded() {
  embedded ??= await openEmbeddedDatabase(SINK);
  const schemas = "SELECT quote_ident(nspname) FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema)'";
  await query(embedded, `DROP SCHEMA ${(await query(embedded, schemas)).join(", ")} CASCADE; CREATE SCHEMA public`);
  return embedded;
}

async function serverDatabase(setUp?) {
  const database = await createDatabase();
  onTestFinished(() => database.drop());
  if (setUp) await database.client.query(setUp);
  return database.url;
}

async function query(database, sql) {
  const types = { getTypeParser: () => (text) => text };
  const text = `SET TimeZone = 'UTC'; SET search_path = public; ${sql}`;
  const results = await withClient(database, (client) => client.query({ text, rowMode: "array", types }));
  return results.flatMap(({ rows }) => rows.map((row) => row.map((value) => value ?? "∅").join("|")));
}

async function sourceEnv({ sourceSql }) {
  return sourceSql ? { SOURCE_URL: await serverDatabase(sourceSql) } : {};
}

function compileCase({ dir }) {
  const { files: sources, links } = readConfigFiles(dir);
  return { sources, ...compile(sources, { connectors: connectors(), links }) };
}

async function runCase(golden, onEmbedded) {
  const env = { ...(await sourceEnv(golden)), SINK_URL: onEmbedded ? "" : await serverDatabase() };
  const loaded = loadPlan(compileCase(golden).files, join(golden.dir, "../compiled"));
  const opened = new Connections(loaded.plan.connections, { directory: loaded.directory, env });
  onTestFinished(() => opened.close());
  const { schema } = opened.options(SINK);
  const sink = onEmbedded ? { ...(await emptyEmbedded()), schema } : await opened.database(SINK);
  const connections = {
    connector: (name) => opened.connector(name),
    source: (name) => opened.source(name),
    database: async (name) => (name === SINK ? sink : opened.database(name)),
  };
  const workDir = createProject().dir;

  if (golden.sinkSql) await query(sink, golden.sinkSql);
  for (const { request, outcome, sql, rows } of golden.steps) {
    if (sql) expect(await query(sink, sql), sql).toEqual(rows);
    else {
      const report = await runPlan(loaded, request, { workDir, env, connections });
      const faults = [...report.problems, ...report.checks.filter(({ status }) => status === "failed")];
      expect(report.outcome, JSON.stringify(faults, undefined, 2)).toBe(outcome);
    }
  }
}

/** Writes the lock of a case that has just been added. */
async function discover(golden) {
  const project = openProject(golden.dir, { env: await sourceEnv(golden) });
  await buildProject(project, { discover: true, saveLock: true }).catch((cause) => {
    if (!existsSync(join(golden.dir, "sources.lock.yaml"))) throw cause;
  });
}

describe("the SQL that a reviewer reads", () => {
  const { sources, files } = compileCase(goldenCases().find(({ name }) => name === "split-and-unnest"));
  const flowLines = (compiled) =>
    [...compiled].flatMap(([path, text]) => (path.startsWith("flows/") ? text.trimEnd().split("\n") : []));

  test("load.sql is the mapping alone, in at most 85 lines", () => {
    const load = files.get("flows/repairs/load.sql");
    expect(load.trimEnd().split("\n").length).toBeLessThanOrEqual(85);
    expect(load).not.toMatch(/_ferry_rejected|_ferry_written|Only if/);
  });

  test("no line of a flow's files is over 130 characters", () => {
    expect(flowLines(files).filter((line) => line.length > 130)).toEqual([]);
  });

  test("a change to one column changes only its own lines", () => {
    const edited = [...sources].map(([path, text]) => [path, text.replace("lower(bike.make)", "upper(bike.make)")]);
    const before = flowLines(files);
    const after = flowLines(compile(new Map(edited), { connectors: connectors() }).files);
    expect(after.filter((line, nth) => line !== before[nth]).map((line) => line.trim())).toEqual([
      'pg_temp.upper(record."bike.make") AS new_bike',
      'pg_temp.upper(record."bike.make") AS bike,',
    ]);
  });
});

describe.each(goldenCases().map((golden) => [golden.name, golden]))("%s", (name, golden) => {
  test("compiles to its snapshot", async () => {
    const lacksLock = compileCase(golden).diagnostics.some(({ message }) => message.startsWith("the lock lacks"));
    if (lacksLock && !process.env.CI) await discover(golden);
    const { files, diagnostics, sources, plan } = compileCase(golden);
    const outputs = new Map(files);
    if (diagnostics.length > 0) outputs.set("diagnostics.txt", diagnosticsText(diagnostics, sources));

    expect(plan === undefined, outputs.get("diagnostics.txt")).toBe(name.startsWith("error-"));
    for (const [path, text] of outputs) await expect(text).toMatchFileSnapshot(golden.snapshotPath(path));
    expect(
      golden.snapshotFiles().filter((path) => !outputs.has(path)),
      "leftover snapshots",
    ).toEqual([]);
  });

  if (!golden.steps) return;
  test.skipIf(!postgresUrl)("gives its rows on Postgres", () => runCase(golden, false));
  // A source is a server, so no flow can read a table of PGlite.
  if (compileCase(golden).plan?.flows.some(({ driver }) => driver.connection === SINK)) return;
  test.skipIf(golden.sourceSql && !postgresUrl)("gives its rows on PGlite", () => runCase(golden, true));
});
