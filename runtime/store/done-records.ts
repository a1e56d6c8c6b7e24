import type { Client } from "pg";
import { hasTable, quoteText, sendAhead, transaction, withClient } from "../postgres/index.js";
import type { Database } from "../sources/index.js";
import type { RunScope, WorkRecord, WorkResult } from "./state-store.js";

// `_ferry_done` has a row for each work that has committed. The row is written in the work's own transaction.

export const BEGIN_WORK = "begin";

// The LIMIT makes each an index probe, however few rows the planner believes the table to have.
const SOME_WORKS = `SELECT flow, work, result
FROM json_to_recordset($2) AS wanted (flow text, work text),
  LATERAL (SELECT result FROM _ferry_done WHERE (run, flow, work) = ($1, wanted.flow, wanted.work) LIMIT 1) AS done`;

export type WorkId = Pick<WorkRecord, "flow" | "work">;

/** Records the `begin` of each of these flows, without which none of its other works can be claimed. */
export async function recordBegun(
  client: Client,
  scope: RunScope,
  flows: readonly Pick<WorkRecord, "flow" | "result">[],
): Promise<void> {
  await sendAhead(
    client,
    `INSERT INTO _ferry_done (migration, run, work, flow, result)
     SELECT $1, $2, '${BEGIN_WORK}', flow, result FROM json_to_recordset($3) AS begun (flow text, result json)
     ON CONFLICT DO NOTHING`,
    [scope.plan.name, scope.run.id, JSON.stringify(flows)],
  );
}

/**
 * Inserts a work's done-record, and takes a share of the advisory lock `lockKey`. It gives false if the work has
 * committed already, or a later run has taken over the flow. It waits for any transaction that has the same claim.
 */
export async function claimWork(
  client: Client,
  scope: RunScope,
  { flow, work }: WorkId,
  lockKey: string,
): Promise<boolean> {
  const { rowCount } = await client.query(
    `INSERT INTO _ferry_done (run, flow, work, migration)
     SELECT $1, $2, $3, $4 FROM pg_advisory_xact_lock_shared(${lockKey})
     WHERE $3 = '${BEGIN_WORK}' OR EXISTS (SELECT FROM _ferry_done WHERE (run, flow, work) = ($1, $2, '${BEGIN_WORK}'))
     ON CONFLICT DO NOTHING`,
    [scope.run.id, flow, work, scope.plan.name],
  );
  return rowCount === 1;
}

export async function recordResult(
  client: Client,
  run: string,
  { flow, work }: WorkId,
  result: WorkResult,
): Promise<void> {
  await sendAhead(client, "UPDATE _ferry_done SET result = $4, rejected = $5 WHERE (run, flow, work) = ($1, $2, $3)", [
    run,
    flow,
    work,
    JSON.stringify(result),
    result.counts?.rejected ?? 0,
  ]);
}

export async function storedResult(
  client: Client,
  run: string,
  flow: string,
  work: string,
): Promise<WorkResult | undefined> {
  const { rows } = await client.query<{ result: string }>(
    "SELECT result FROM _ferry_done WHERE (run, flow, work) = ($1, $2, $3)",
    [run, flow, work],
  );
  return rows[0] && (JSON.parse(rows[0].result) as WorkResult);
}

/** Everything that a run has committed on this database, or only those of these works that it has. */
export async function readDoneRecords(
  database: Database,
  run: string,
  only?: readonly WorkId[],
): Promise<WorkRecord[]> {
  const rows = await readRows<WorkId & { result: string }>(
    database,
    only ? SOME_WORKS : "SELECT flow, work, result FROM _ferry_done WHERE run = $1",
    only ? [run, JSON.stringify(only)] : [run],
  );
  return rows.map(({ flow, work, result }) => ({ flow, work, result: JSON.parse(result) as WorkResult }));
}

/** The flows that a migration has begun on a sink, each with the run that last took it over. */
export function begunFlows(
  database: Database,
  migration: string,
): Promise<{ flow: string; run: string; finished: boolean }[]> {
  const query = `SELECT flow, run, bool_or(work = 'finish') AS finished FROM _ferry_done
    WHERE migration = $1 AND work IN ('${BEGIN_WORK}', 'finish') GROUP BY flow, run`;
  return readRows(database, query, [migration]);
}

function readRows<Row>(database: Database, query: string, values: string[]): Promise<Row[]> {
  const read = async (client: Client): Promise<Row[]> =>
    (await hasTable(client, "_ferry_done")) ? (await client.query(query, values)).rows : [];
  return withClient(database, (client) => transaction(client, database.schema, () => read(client), { readOnly: true }));
}

/** How many records a flow has rejected, summed over so many done-records. */
export interface RejectedSum {
  readonly flow: string;
  readonly sum: string;
  readonly records: number;
}

export async function sumRejected(client: Client, run: string, flows: readonly string[]): Promise<RejectedSum[]> {
  const { rows } = await client.query<RejectedSum>(
    `SELECT flow, sum(rejected), count(*)::int AS records FROM _ferry_done
     WHERE run = $1 AND flow = ANY ($2) AND rejected > 0 GROUP BY flow`,
    [run, flows],
  );
  return rows;
}

/** Moves a flow's sum to its first done-record, where it is quick to read. Each work's own count stays in its result. */
export async function foldRejected(client: Client, run: string, flow: string, sum: string): Promise<void> {
  await client.query("UPDATE _ferry_done SET rejected = 0 WHERE (run, flow) = ($1, $2) AND rejected > 0", [run, flow]);
  await client.query("UPDATE _ferry_done SET rejected = $4 WHERE (run, flow, work) = ($1, $2, $3)", [
    run,
    flow,
    BEGIN_WORK,
    sum,
  ]);
}

/** A condition, as SQL, that holds for the rows of any table that were written since a run started this flow. */
export function writtenSinceStart(run: string, flow: string): string {
  const start = `(run, flow, work) = (${quoteText(run)}, ${quoteText(flow)}, 'start')`;
  return `age(xmin) <= (SELECT age(xmin) FROM _ferry_done WHERE ${start})`;
}

/** Those of these flows that a run has begun, each with the age of the transaction that started it, if one has. */
export async function startsOf(
  client: Client,
  run: string,
  flows: readonly string[],
): Promise<Map<string, number | null>> {
  const { rows } = await client.query<{ flow: string; age: number | null }>(
    `SELECT flow, max(age(xmin)) FILTER (WHERE work = 'start') AS age FROM _ferry_done
     WHERE run = $1 AND flow = ANY ($2) AND work IN ('${BEGIN_WORK}', 'start') GROUP BY flow`,
    [run, flows],
  );
  return new Map(rows.map(({ flow, age }) => [flow, age]));
}

/** After this, no work of another run of these flows can be claimed. */
export async function endOtherRuns(client: Client, scope: RunScope, flows: readonly string[]): Promise<void> {
  await sendAhead(client, "DELETE FROM _ferry_done WHERE migration = $1 AND flow = ANY ($2) AND run <> $3", [
    scope.plan.name,
    flows,
    scope.run.id,
  ]);
}
