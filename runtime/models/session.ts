import { setTimeout as sleep } from "node:timers/promises";
import type { Client, QueryResult } from "pg";
import type { PlanModels, Step } from "../plan/index.js";
import { quoteRelation, transaction, withClient } from "../postgres/index.js";
import { runSettings } from "../sink/index.js";
import type { Database } from "../sources/index.js";
import { waitingForLocks } from "./wait-for-locks.js";

/** A plan's models on their database. */
export interface Warehouse {
  readonly database: Database;
  readonly project: string;
  readonly models: PlanModels;
  readonly sqlOf: (step: Step) => string;
  readonly notify?: (message: string) => void;
  /** `startedAt` is the only clock that the SQL has. */
  readonly run: { readonly id: string; readonly startedAt: string };
}

/** Rows as Postgres prints them. */
export type TextRows = QueryResult<Record<string, string | null>>;

export interface Session {
  readonly client: Client;
  readonly project: string;
  /** Gives the result of the step's last statement. */
  readonly perform: (step: Step) => Promise<TextRows>;
}

const AS_TEXT = { getTypeParser: () => (text: string) => text };
const PLANNING = {
  // Tables that this transaction has just filled have no statistics, and a join of two could go quadratic.
  enable_nestloop: "off",
  // A work table is analyzed only to tell the small side of a join, for which 3,000 rows are enough.
  default_statistics_target: "10",
  // Its hash table is in shared memory, of which a container has less than one join may take.
  enable_parallel_hash: "off",
};
// The default of 4 MB sends the sort of any real table to disk.
const ENOUGH_MEMORY =
  "SELECT set_config('work_mem', '64MB', true) WHERE pg_size_bytes(current_setting('work_mem')) < 64 * 1024 * 1024";

// Projects with one prefix share tables, so they take turns. Waiting for the lock would leave the snapshot stale.
const TAKE_TURN = "SELECT WHERE pg_try_advisory_xact_lock(hashtext('ferryc models'), hashtext($1))";
const TURN_POLL_MS = 500;

/**
 * Runs `work` in one transaction, in which every statement sees the sources as they were when it began. It starts
 * again if it had to give up a lock.
 */
export function inSession<T>(warehouse: Warehouse, work: (session: Session) => Promise<T>): Promise<T> {
  const { database, project, models, sqlOf, run, notify } = warehouse;
  const gold = models.tables[0]?.schema.replace(/silver$/, "gold") ?? "";
  const others = [
    ...models.tables,
    ...models.sources.map(({ relation }) => ({ ...relation, schema: relation.schema ?? database.schema })),
  ].map(quoteRelation);
  return withClient(database, (client) => {
    const perform = async (step: Step): Promise<TextRows> => {
      const results: TextRows | TextRows[] = await client.query({ text: sqlOf(step), types: AS_TEXT });
      return [results].flat().reduce((_, last) => last);
    };
    const start = async (): Promise<{ result: T } | undefined> => {
      if ((await client.query(TAKE_TURN, [gold])).rowCount === 0) return undefined;
      await client.query(ENOUGH_MEMORY);
      return { result: await work({ client, project, perform }) };
    };
    return waitingForLocks(client, { others, notify }, async (lock_timeout) => {
      const settings = { ...runSettings({ run }), lock_timeout, ...PLANNING };
      for (let polls = 0; ; polls += 1) {
        const done = await transaction(client, database.schema, start, { settings, snapshot: true });
        if (done) return done.result;
        if (polls === 0) notify?.("another ferryc is writing models in the same schemas; waiting");
        await sleep(TURN_POLL_MS);
      }
    });
  });
}
