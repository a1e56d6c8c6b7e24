import type { Client, QueryResult } from "pg";
import type { Database } from "../connectors/connector.js";
import { EXIT, FerryError } from "../ferry-error.js";
import type { PlanModels } from "../plan/models.js";
import type { Step } from "../plan/step.js";
import { transaction, withClient } from "../postgres/transaction.js";

/** A plan's models on their database. */
export interface Warehouse {
  readonly database: Database;
  readonly project: string;
  readonly models: PlanModels;
  readonly sqlOf: (step: Step) => string;
  /** `startedAt` is the only clock that the SQL has. */
  readonly run: { readonly id: string; readonly startedAt: string };
}

/** Rows as Postgres prints them. */
export type TextRows = QueryResult<Record<string, string | null>>;

export interface Session {
  readonly client: Client;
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

/** Runs `work` in one transaction, in which every statement sees the sources as they were when it began. */
export function inSession<T>({ database, sqlOf, run }: Warehouse, work: (session: Session) => Promise<T>): Promise<T> {
  const settings = { "ferry.run_id": run.id, "ferry.started_at": run.startedAt, ...PLANNING };
  return withClient(database, (client) => {
    const perform = async (step: Step): Promise<TextRows> => {
      const results: TextRows | TextRows[] = await client.query({ text: sqlOf(step), types: AS_TEXT });
      return [results].flat().reduce((_, last) => last);
    };
    const start = async (): Promise<T> => {
      await client.query(ENOUGH_MEMORY);
      return work({ client, perform });
    };
    return transaction(client, database.schema, start, { settings, snapshot: true });
  });
}

export function refusal(message: string, help: string): FerryError {
  return new FerryError({ code: "F0112", exit: EXIT.refused, message, help });
}
