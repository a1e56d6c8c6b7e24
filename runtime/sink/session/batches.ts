// Small tables are worked on many at a time, in one transaction, so that they take the round trips of one. That is only
// ever a short cut: if anything fails or meets a lock, it is rolled back, and each table gets a transaction of its own.

import type { Client } from "pg";
import { isLostConnection, pipelines, together, transaction } from "../../postgres/index.js";
import { inParallel } from "./in-parallel.js";
import type { Sink } from "./sink.js";
import { inMaintenance, runSettings, withoutSavepoints } from "./transactions.js";

/** A transaction for hundreds of tables would run out of locks. */
const MOST_TABLES = 50;
/** Beside other tables' locks, or other lanes, a transaction gives way almost at once. */
export const IMPATIENT = { lock_timeout: "100ms" };

/** Cuts a list into batches, in order. `tablesOf` is how many tables an item locks, or nothing if it must be alone. */
export function batchesOf<Item>(items: readonly Item[], tablesOf: (item: Item) => number | undefined): Item[][] {
  const batches: Item[][] = [];
  let filled = Number.POSITIVE_INFINITY;
  for (const item of items) {
    const tables = tablesOf(item) ?? Number.POSITIVE_INFINITY;
    filled += tables;
    if (filled > MOST_TABLES) {
      batches.push([]);
      filled = tables;
    }
    batches.at(-1)?.push(item);
  }
  return batches;
}

export interface BatchSteps<Item, Result> {
  /** Runs once in the batch's transaction, before any `job`. */
  readonly first?: () => Promise<unknown>;
  /** An item's work, which must be repeatable, and independent of the others'. */
  readonly job: (item: Item) => Promise<Result>;
  /** The same work in a transaction of its own. */
  readonly alone: (item: Item) => Promise<Result>;
}

/** Does a batch in one transaction if it can, and otherwise item by item. */
export async function runBatch<Item, Result>(
  client: Client,
  sink: Sink,
  batch: readonly Item[],
  { first, job, alone }: BatchSteps<Item, Result>,
): Promise<Result[]> {
  if (batch.length > 1 && pipelines(client)) {
    const all = async (): Promise<Result[]> => {
      await first?.();
      return withoutSavepoints(client, () => together(client, batch, job));
    };
    try {
      return await transaction(client, sink.database.schema, all, { settings: { ...runSettings(sink), ...IMPATIENT } });
    } catch (error) {
      if (isLostConnection(error)) throw error;
    }
  }
  const results: Result[] = [];
  for (const item of batch) results.push(await alone(item));
  return results;
}

/** Work that builds indexes or scans tables. */
export interface Maintenance<Result> {
  /** It is for a table that the run found empty and has left small, so it is over in a moment and disturbs nobody. */
  readonly isSmall: boolean;
  readonly work: (client: Client) => Promise<Result>;
}

/** Does the jobs a few at a time, the small ones in batches, and gives the results in order. */
export async function maintain<Result>(sink: Sink, jobs: readonly Maintenance<Result>[]): Promise<Result[]> {
  const smallLast = [...jobs.entries()].toSorted(([, a], [, b]) => Number(a.isSmall) - Number(b.isSmall));
  const results: Result[] = [];
  const batches = batchesOf(smallLast, ([, { isSmall }]) => (isSmall && !sink.database.embedded ? 1 : undefined));
  await inParallel(sink, batches, (client, batch) =>
    runBatch(client, sink, batch, {
      job: async ([place, { work }]) => (results[place] = await work(client)),
      alone: async ([place, { work }]) => (results[place] = await inMaintenance(client, sink, () => work(client))),
    }),
  );
  return results;
}
