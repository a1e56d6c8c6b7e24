import type { Client } from "pg";
import type { LoadedPlan, PlanInput, RowInput, Step } from "../../runtime/plan/index.js";
import { copyOut, quoteName } from "../../runtime/postgres/index.js";
import { documentSource } from "../../runtime/records/documents/index.js";
import { type Chunk, chunkMaker, type Source } from "../../runtime/records/index.js";
import { ROW_FORMAT } from "../../runtime/records/rows/index.js";
import { readRelation } from "../../runtime/sources/postgres/catalog/index.js";
import {
  describeRows,
  keyOrder,
  queryIn,
  readStagedEntity,
  rowBatches,
} from "../../runtime/sources/postgres/read/index.js";
import type { FixtureLine } from "./fixtures.js";
import { schemaOf, tableOf } from "./test-schemas.js";

// An entity is always one chunk, so that a record's position in its chunk tells which record it is.
const ONE_CHUNK = { chunkBytes: Number.MAX_SAFE_INTEGER, chunkRecords: Number.MAX_SAFE_INTEGER };
const NEVER = new AbortController().signal;

type SqlOf = (step: Step) => string;

/** A table's rows through the plan's own `extract`, held in memory. None if it is empty or does not exist yet. */
export async function rowChunk(
  client: Client,
  input: RowInput,
  { plan, sqlOf }: LoadedPlan,
): Promise<Chunk | undefined> {
  const relation = await readRelation(client, [tableOf(plan, input.connection, input.relation)]);
  if (!relation) return undefined;
  // The fixtures of a source of plain rows are in a Postgres table too, whose columns have the staged types.
  const columns = input.columns.map((name) => `source.${quoteName(name)}`).join(", ");
  const extract = input.extract
    ? queryIn(schemaOf(plan, input.connection), input, sqlOf(input.extract))
    : `SELECT ${columns} FROM ${relation.rows} AS source`;
  const stream = copyOut(client, `COPY (\n${extract}${keyOrder(input)}\n) TO STDOUT (FORMAT binary)`, NEVER);
  for await (const batch of rowBatches(stream, ONE_CHUNK)) {
    const values = Array.from({ length: batch.size }, (_, row) => batch.values(row));
    const records = await describeRows(client, await readStagedEntity(client, input, relation, extract), values);
    // Spelt as a dead letter, a row can be read as the plain values that its own source would give.
    if (!input.extract)
      return chunkMaker(input)(await ROW_FORMAT.restore(input, records, { ...ONE_CHUNK, signal: NEVER, sqlOf }));
    return chunkMaker(input)({
      size: batch.size,
      unreadable: [],
      write: (from, to, out) => batch.write(from, to, out),
      sourceIds: async () => records.map(({ sourceId }) => sourceId),
      describe: async (positions) => positions.flatMap((position) => records[position] ?? []),
    });
  }
  return undefined;
}

export async function documentChunk(
  input: PlanInput,
  lines: readonly FixtureLine[],
  sqlOf: SqlOf,
): Promise<Chunk | undefined> {
  const source = documentSource({ records: () => lines.map((line) => line.text) });
  for await (const batch of source.read(input, { kind: "all" }, { ...ONE_CHUNK, signal: NEVER, sqlOf })) {
    return chunkMaker(input)(batch);
  }
  return undefined;
}

/**
 * Serves chunks that were read beforehand, since the embedded Postgres's one connection is the sink's while a flow
 * loads. A snapshot is taken as a flow starts, which is when `refresh` can read what earlier flows wrote.
 */
export function fixtureSource(chunks: ReadonlyMap<PlanInput, Chunk | undefined>, refresh: () => Promise<void>): Source {
  return {
    format: { restore: () => Promise.reject(new Error("a test replays nothing")) },
    discover: (entity) => Promise.reject(new Error(`a test takes \`${entity}\` from the lock`)),
    inspect: async ({ entity }) => ({ identity: entity, distinctKeys: false }),
    async snapshot() {
      await refresh();
      return { id: "fixtures", alive: () => true, release: async () => {} };
    },
    partition: async () => ({ ranges: [{}] }),
    async *read(input) {
      if (!chunks.has(input)) throw new Error(`\`${input.entity}\` was not read beforehand`);
      const chunk = chunks.get(input);
      if (chunk) yield chunk;
    },
    isTransient: () => false,
    close: async () => {},
  };
}
