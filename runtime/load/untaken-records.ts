// The records of a `many` join that no written record took. They are in no table and no dead letter, so they are counted.
import type { Client } from "pg";
import { untakenTallies } from "../apply/index.js";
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
  const totalOf = async (alias: string): Promise<number | undefined> =>
    (await storedResult(client, task.run.id, flow.name, "start"))?.joined?.[alias];
  return untakenTallies(client, flow, loaded.sqlOf, totalOf);
}
