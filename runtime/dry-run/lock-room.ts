import type { Client } from "pg";
import { EXIT, FerryError, grouped } from "../common/index.js";
import type { LoadedPlan, PlanFlow } from "../plan/index.js";
import type { Database } from "../sources/index.js";
import { targetNames } from "./target-names.js";

// A table is locked with its indexes and its TOAST table, and one that is dropped with its types and defaults too.
const LOCKS_PER_TABLE = 6;
const LOCKS_PER_WORK_TABLE = 8;

const ROOM = `SELECT current_setting('max_locks_per_transaction')::int AS each,
  current_setting('max_connections')::int + current_setting('max_prepared_transactions')::int AS sessions,
  ARRAY(SELECT name FROM unnest($1::text[]) AS name WHERE to_regclass(name) IS NOT NULL) AS existing`;

interface Load {
  readonly flows: readonly PlanFlow[];
  /** How many tables the models have. */
  readonly models: number;
  readonly isSample: boolean;
}

/** A server has one table of locks, and if a dry run on these sinks filled it, every other session could fail. */
export async function refuseTooManyLocks(
  client: Client,
  { sqlOf }: LoadedPlan,
  sinks: readonly Database[],
  load: Load,
): Promise<void> {
  const targets = sinks.flatMap((sink) => targetNames(load.flows, sink));
  const { rows } = await client.query<{ each: number; sessions: number; existing: string[] }>(ROOM, [targets]);
  const { each = 0, sessions = 1, existing = [] } = rows[0] ?? {};
  let needed = (targets.length + load.models) * LOCKS_PER_TABLE;
  for (const sink of sinks) {
    for (const flow of load.flows.filter((one) => one.sink === sink.name)) {
      const isNew = !targetNames([flow], sink).some((name) => existing.includes(name));
      if (flow.directCopy && isNew && !load.isSample) continue;
      const { stage, functions } = flow.programs;
      const staging = stage.map(sqlOf).join().split("CREATE TEMP").length - 1;
      needed += (staging + flow.workTables.length) * LOCKS_PER_WORK_TABLE + functions.length;
    }
  }
  if (needed <= each * sessions) return;
  throw new FerryError({
    code: "F0663",
    exit: EXIT.refused,
    message: `a dry run is one transaction, which would hold about ${grouped(needed)} locks on \`${sinks[0]?.name}\`, and that server has room for ${grouped(each * sessions)}`,
    help: `try fewer flows at a time, with --flow; or set the server's max_locks_per_transaction to ${Math.ceil(needed / sessions)}`,
  });
}
