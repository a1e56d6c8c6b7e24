import type { Client } from "pg";
import { applies, type Condition, type PlanTarget, type Step } from "../../plan/index.js";
import { classifyError, errorMessage, quoteName, sendAhead, sqlState, transaction } from "../../postgres/index.js";
import { type BriefLockOptions, withBriefLocks } from "./brief-locks.js";
import type { Sink } from "./sink.js";
import { onCopies } from "./targets.js";

/** For sorting and hashing whole tables, on a few connections at once. A server's own higher setting stands. */
const MEMORY_FOR_MAINTENANCE = `SELECT set_config(name, '256MB', true) FROM (VALUES ('maintenance_work_mem')) AS setting (name)
  WHERE pg_size_bytes(current_setting(name)) < pg_size_bytes('256MB')`;

const HOUR_MS = 3_600_000;

/** The settings from which a plan's SQL reads its run. */
export function runSettings({ run }: Pick<Sink, "run">): Record<string, string> {
  return { "ferry.run_id": run.id, "ferry.started_at": run.startedAt };
}

/** A transaction with the settings that a plan's SQL expects. It starts again if it meets a lock, and so does `work`. */
export function inSink<T>(
  client: Client,
  sink: Sink,
  work: () => Promise<T>,
  options?: Pick<BriefLockOptions, "rollBack" | "patienceMs">,
): Promise<T> {
  return withBriefLocks(client, sink.database, work, { ...options, settings: runSettings(sink), notify: sink.notify });
}

/** For work that only reads the sink's tables, so that its waiting blocks nobody. It runs once. */
export function rolledBack<T>(client: Client, sink: Sink, work: () => Promise<T>): Promise<T> {
  return transaction(client, sink.database.schema, work, { rollBack: true, settings: runSettings(sink) });
}

/** A transaction that builds indexes or scans tables. It may have to wait long for another such. */
export function inMaintenance<T>(client: Client, sink: Sink, work: () => Promise<T>): Promise<T> {
  const withMemory = async (): Promise<T> => {
    if (!sink.database.embedded) await sendAhead(client, MEMORY_FOR_MAINTENANCE);
    return work();
  };
  return inSink(client, sink, withMemory, { patienceMs: HOUR_MS });
}

export interface Objection {
  readonly code: string;
  readonly message: string;
}

/** What Postgres said, if it was about the rows or the schema. A full disk or a lost connection is not. */
export function objection(error: unknown): Objection | undefined {
  const code = sqlState(error);
  if (code === undefined || (classifyError(error) !== "data" && !/^(0A|2B|3F|42|54|55000)/.test(code)))
    return undefined;
  return { code, message: errorMessage(error) };
}

const lackingSavepoints = new WeakSet<Client>();

/** While jobs share a transaction, one's savepoint would undo the others' work. So an `attempt` that fails throws. */
export async function withoutSavepoints<T>(client: Client, work: () => Promise<T>): Promise<T> {
  lackingSavepoints.add(client);
  return work().finally(() => lackingSavepoints.delete(client));
}

/** Does something that Postgres may object to, leaving the transaction usable if it does. */
export async function attempt(client: Client, work: string | (() => Promise<unknown>)): Promise<Objection | undefined> {
  const perform = (): Promise<unknown> => (typeof work === "string" ? client.query(work) : work());
  if (lackingSavepoints.has(client)) return perform().then(() => undefined);
  await sendAhead(client, "SAVEPOINT attempt");
  try {
    await perform();
    await sendAhead(client, "RELEASE attempt");
    return undefined;
  } catch (error) {
    const found = objection(error);
    if (found === undefined) throw error;
    await client.query("ROLLBACK TO attempt; RELEASE attempt");
    return found;
  }
}

export async function runSteps(
  client: Client,
  sink: Sink,
  steps: readonly Step[],
  conditions: readonly Condition[] = [],
): Promise<void> {
  for (const step of steps) if (applies(step, conditions)) await client.query(sink.sqlOf(step));
}

/** Creates these tables or types as temporary ones, which hide any of the same name until the transaction rolls back. */
export async function createAsTemporary(client: Client, sink: Sink, steps: readonly Step[]): Promise<void> {
  const { rows } = await client.query<{ search_path: string }>("SHOW search_path");
  await client.query(`SET LOCAL search_path = pg_temp, ${quoteName(sink.database.schema)}`);
  await runSteps(client, onCopies(sink), steps);
  await client.query("SELECT set_config('search_path', $1, true)", [rows[0]?.search_path]);
}

export async function countRows(client: Client, sink: Sink, target: PlanTarget): Promise<number> {
  const { rows } = await client.query<{ count: string }>(sink.sqlOf(target.count));
  return Number(rows[0]?.count);
}
