import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { cinemaFiles, cinemaTables } from "../support/cinema.js";
import { postgresUrl } from "../support/postgres.js";
import { openDuckDb, openPostgres, startTrino } from "./engines.js";
import { runPython } from "./python.js";
import { portableOrchard, portableTables, REPLAYED, replayableOrchard } from "./portable-orchard.js";
import { buildReference } from "./reference.js";
import { preStatementsOf, upToQuery } from "./tool-steps.js";
import { valueModels } from "./value-models.js";

const MACROS = {
  execution_ts: "2030-01-01 00:00:00",
};

function expanded(text) {
  return text.replace(/--.*|'[^']*'|"[^"]*"|@(\w+)/g, (token, name) =>
    name === undefined ? token : name === "this_model" ? "this_model" : `'${MACROS[name]}'`,
  );
}

/** The query that ends a file. */
const bodyOf = (text) => text.slice(text.lastIndexOf("\n);\n") + 4);

/** SQLMesh never runs a file's own text, but what SQLGlot writes after parsing it. */
function statementsOf(files, dialect) {
  const paths = [...files.keys()].filter((path) => /^(models|audits)\/.*\.sql$/.test(path));
  const written = JSON.stringify(paths.map((path) => expanded(bodyOf(upToQuery(files.get(path))))));
  const rewritten = JSON.parse(runPython("rewrite-sql.py", written, dialect));
  return new Map(paths.map((path, at) => [path, rewritten[at]]));
}

/** Does what a first `sqlmesh plan` would, and gives the names of the audits in files that find something. */
async function build(engine, dialect, files, relations) {
  const statements = statementsOf(files, dialect);
  const violated: string[] = [];
  for (const { schema, name } of relations) {
    const [text, table] = [files.get(`models/${schema}/${name}.sql`), `${schema}."${name}"`];
    const [, columns] = /^ {2}columns \(\n([^]*?)\n {2}\)/m.exec(text);
    await engine.query(`CREATE TABLE ${table} (${columns})`);
    for (const statement of preStatementsOf(text)) {
      // The memory connector can add rows, and cannot change them.
      if (dialect === "trino" && statement.trim().startsWith("DELETE")) continue;
      await engine.query(statement.replaceAll("@this_model", table));
    }
    await engine.query(
      `INSERT INTO ${table} SELECT * FROM (${statements.get(`models/${schema}/${name}.sql`)}) AS model`,
    );
    const audits = /^ {2}audits \(\n([^]*?)\n {2}\)/m.exec(text)?.[1].split(",\n") ?? [];
    for (const audit of audits.map((call) => call.trim()).filter((call) => !call.includes("("))) {
      if ((await engine.query(statements.get(`audits/${audit}.sql`).replaceAll('"this_model"', table))).length > 0)
        violated.push(audit);
    }
  }
  return violated.sort();
}

const ENGINES = [
  ["postgres", async () => ({ open: openPostgres })],
  ["duckdb", async () => ({ open: openDuckDb })],
  ["trino", startTrino],
];

describe.skipIf(!postgresUrl).each(ENGINES)("SQLMesh's SQL on %s", (dialect, start) => {
  let server;
  beforeAll(async () => {
    server = await start();
  });
  afterAll(() => server?.stop?.());

  async function expectSameBuild(files, setUp) {
    const [reference, engine] = await Promise.all([buildReference(files, setUp), server.open()]);
    onTestFinished(() => engine.close());
    await reference.copySources(engine);
    const exported = reference.exported("sqlmesh", dialect);
    const violated = await build(engine, dialect, exported, reference.relations);
    await reference.expectSameRows(engine);
    expect(violated).toEqual(reference.violated.filter((name) => exported.has(`audits/${name}.sql`)));
    return { reference, engine, violated };
  }

  // Plain Postgres 15 cannot try to read JSON, so there malformed text stops the query.
  test.skipIf(dialect === "postgres")("gives each transform's and function's results", async () => {
    const { files, setUp } = valueModels();
    await expectSameBuild(files, setUp);
  });

  test("builds, audits and replays the orchard as ferryc does", async () => {
    const { reference, engine, violated } = await expectSameBuild(portableOrchard(), portableTables);
    expect(violated).toEqual(["pick_kg_max", "weights_reconcile"]);
    await reference.replay(replayableOrchard());
    const exported = reference.exported("sqlmesh", dialect);
    const statements = ["tree", "pick"].flatMap((entity) =>
      exported.get(`replay/${entity}.sql`).replace(/^--.*/gm, "").split(/;\n/).slice(0, -1),
    );
    for (const statement of statements) {
      // The memory connector can add rows, and cannot change them.
      const changes = dialect === "trino" && /^\s*(UPDATE|DELETE|MERGE)/.test(statement);
      if (changes) await expect(engine.query(statement)).rejects.toThrow(/does not support modifying/);
      else await engine.query(statement);
    }
    if (dialect !== "trino") await reference.expectSameRows(engine, REPLAYED);
  });

  test("builds the cinema's marts as ferryc does", async () => {
    await expectSameBuild(cinemaFiles(), cinemaTables);
  });
});
