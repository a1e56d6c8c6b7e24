import type { Client } from "pg";
import { settleReferences } from "../apply/index.js";
import type { PlanFlow } from "../plan/index.js";
import { addCounts, type Counts, NO_COUNTS, type Tally } from "../results/index.js";
import { startsOf, type WorkResult } from "../store/index.js";
import { flowOf, type FlowTask, type WorkContext } from "../work/index.js";

/** If the flow is the run's last of a cycle, applies `on_missing` to the rows that all of the cycle's flows have written. */
export async function settleCycle(
  client: Client,
  context: WorkContext,
  task: FlowTask,
  { name, cycle }: PlanFlow,
): Promise<WorkResult["settled"]> {
  if (!cycle) return undefined;
  const starts = await startsOf(client, task.run.id, cycle.flows);
  const flows = cycle.flows.filter((each) => starts.has(each)).map((each) => flowOf(context, each));
  if (flows.at(-1)?.name !== name) return undefined;
  const age = Math.max(...[...starts.values()].filter((each) => each !== null));
  await client.query("SELECT set_config('ferry.written_within', $1, true)", [String(age)]);
  const tallies = await settleReferences(
    client,
    flows.flatMap((flow) => flow.cycle ?? []),
    context.loaded.sqlOf,
  );
  return flows.map((flow, nth) => ({ flow: flow.name, counts: countsOf(flow, tallies[nth] ?? []) }));
}

function countsOf({ mode }: PlanFlow, tallies: readonly Tally[]): Counts {
  const targets = tallies.flatMap(({ kind, target, count }) => {
    if (kind === "nulled" || target === null) return [];
    // A row that an upsert wrote may have been there before.
    return {
      target,
      updated: 0,
      ...(mode === "insert" ? { inserted: -count, deleted: 0 } : { inserted: 0, deleted: count }),
    };
  });
  return addCounts(NO_COUNTS, { ...NO_COUNTS, targets, tallies });
}
