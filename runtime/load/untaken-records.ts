// The records of a `many` join that no written record took. They are in no table and no dead letter, so they are counted.
import type { Client } from "pg";
import type { PlanFlow } from "../plan/index.js";
import type { Tally } from "../results/index.js";
import { storedResult, type WorkResult } from "../store/index.js";
import { askSource, type FlowTask, readOptions, type WorkContext } from "../work/index.js";

/** At a flow's start: counts the joined entities that will never be copied whole. */
export async function countJoined(
  context: WorkContext,
  task: FlowTask,
  { joins }: PlanFlow,
): Promise<WorkResult["joined"]> {
  const counts: [string, number][] = [];
  for (const { alias, input } of joins.filter(({ taken, strategy }) => taken && strategy === "co_partition")) {
    const options = readOptions(context, task, input);
    const count = await askSource(context, input.connection, async (source) => source.count?.(input, options));
    if (count !== undefined) counts.push([alias, count]);
  }
  return counts.length > 0 ? Object.fromEntries(counts) : undefined;
}

export async function countUntaken(
  client: Client,
  { loaded }: WorkContext,
  task: FlowTask,
  flow: PlanFlow,
): Promise<Tally[]> {
  const tallies: Tally[] = [];
  for (const { alias, taken } of flow.joins) {
    if (!taken) continue;
    const [row] = (await client.query<{ taken: string; total?: string }>(loaded.sqlOf(taken))).rows;
    const total = row?.total ?? (await storedResult(client, task.run.id, flow.name, "start"))?.joined?.[alias];
    // Records that share a key each take the same rows.
    const count = Math.max(0, Number(total) - Number(row?.taken));
    if (total !== undefined) tallies.push({ kind: "untaken", target: null, subject: alias, count });
  }
  return tallies;
}
