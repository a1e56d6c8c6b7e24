import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Diagnostic } from "../../compiler/syntax/diagnostics/index.js";
import { runPlan } from "../../runtime/execute/index.js";
import type { LoadedPlan, PlanInput } from "../../runtime/plan/index.js";
import { transaction, withClient } from "../../runtime/postgres/index.js";
import type { Chunk } from "../../runtime/records/index.js";
import type { RunReport } from "../../runtime/results/index.js";
import { Connections, type Database } from "../../runtime/sources/index.js";
import { fileStore } from "../../runtime/store/index.js";
import { inputsOf, isWrittenByPlan, type RunContext } from "../../runtime/work/index.js";
import { documentChunk, fixtureSource, rowChunk } from "./fixture-source.js";
import { createFixtureTable } from "./fixture-table.js";
import type { TestCase } from "./fixtures.js";
import { CREATE_FILTERED_TABLE } from "./plan-under-test.js";
import { resultFiles } from "./result-files.js";
import { withStandInRoles } from "./script-needs.js";
import type { TestEntity } from "./test-entities.js";
import { emptyDatabase, schemaOf, tableOf } from "./test-schemas.js";

/** Every test is this run, so that `_load_id` and `_ingested_at` are the same each time. */
const RUN = { id: "test", startedAt: "2000-01-01T00:00:00.000Z" };

export interface TestBench {
  /** Embedded, and emptied for each case. */
  readonly database: Database;
  readonly loaded: LoadedPlan;
  readonly entities: ReadonlyMap<string, TestEntity>;
}

export type CaseResult =
  | { readonly kind: "refused"; readonly diagnostics: readonly Diagnostic[] }
  | { readonly kind: "ran"; readonly report: RunReport; readonly files: ReadonlyMap<string, readonly string[]> };

type Chunks = Map<PlanInput, Chunk | undefined>;

/** Runs the plan on a case's fixtures, with the executor of a real run. */
export async function runCase(bench: TestBench, testCase: TestCase): Promise<CaseResult> {
  const { database, loaded, entities } = bench;
  await withClient(database, async (client) => {
    await emptyDatabase(client);
    await client.query(CREATE_FILTERED_TABLE);
  });
  const chunks: Chunks = new Map();
  const diagnostics = await readFixtures(bench, testCase, chunks);
  if (diagnostics.length > 0) return { kind: "refused", diagnostics };

  const workDir = mkdtempSync(join(tmpdir(), "ferryc-test-"));
  try {
    const connections = testConnections(bench, chunks);
    const state = fileStore(workDir, loaded.plan.name);
    const report = await withStandInRoles(database, () =>
      runPlan(loaded, { kind: "run", as: RUN }, { workDir, connections, state }),
    );
    const files = await withClient(database, (client) =>
      transaction(client, "public", () => resultFiles(client, { plan: loaded.plan, entities, chunks, report })),
    );
    return { kind: "ran", report, files };
  } finally {
    rmSync(workDir, { recursive: true, force: true });
  }
}

async function readFixtures(bench: TestBench, { fixtures }: TestCase, chunks: Chunks): Promise<Diagnostic[]> {
  const { plan, sqlOf } = bench.loaded;
  for (const input of plan.flows.flatMap(inputsOf).filter(({ shape }) => shape === "documents")) {
    chunks.set(input, await documentChunk(input, fixtures.get(`${input.connection}.${input.entity}`) ?? [], sqlOf));
  }
  const diagnostics: Diagnostic[] = [];
  for (const entity of bench.entities.values()) {
    const lines = fixtures.get(entity.name) ?? [];
    for (const input of entity.inputs) chunks.set(input, undefined);
    if (entity.shape === "documents" || (lines.length === 0 && !entity.readByModels)) continue;
    const table = tableOf(plan, entity.connection, entity.relation);
    await withClient(bench.database, (client) => {
      const fill = async () => {
        diagnostics.push(...(await createFixtureTable(client, table, entity, lines)));
        for (const input of entity.inputs) chunks.set(input, await rowChunk(client, input, bench.loaded));
      };
      // Two connections may each have a table of this schema and name.
      return transaction(client, schemaOf(plan, entity.connection), fill, { rollBack: !entity.readByModels });
    });
  }
  return diagnostics;
}

/** Each connection is a schema of the one embedded Postgres, and no variable or secret is needed. */
function testConnections({ database, loaded }: TestBench, chunks: Chunks): RunContext["connections"] {
  const declared = new Connections(loaded.plan.connections, { directory: loaded.directory, env: {} });
  const written = loaded.plan.flows.flatMap(inputsOf).filter(isWrittenByPlan);
  async function readWritten(connection: string): Promise<void> {
    const schema = schemaOf(loaded.plan, connection);
    for (const input of written) {
      if (input.connection !== connection || input.shape !== "rows") continue;
      const chunk = await withClient(database, (client) =>
        transaction(client, schema, () => rowChunk(client, input, loaded)),
      );
      chunks.set(input, chunk);
    }
  }
  return {
    connector: (name) => declared.connector(name),
    source: async (name) => fixtureSource(chunks, () => readWritten(name)),
    database: async (name) => ({ ...database, name, schema: schemaOf(loaded.plan, name), identity: async () => name }),
  };
}
