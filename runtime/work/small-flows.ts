// A small flow spends its time waiting for answers, so far from the servers many of them are kept in progress at once.

import type { PlanFlow } from "../plan/index.js";
import { distantLanes } from "../postgres/index.js";
import type { Partitioning } from "../records/index.js";
import { askSource } from "./ask-source.js";
import { reachesOf } from "./distance.js";
import type { RunContext } from "./run-context.js";

const MOST_BYTES = 2 * 2 ** 20;
/** What is set aside from `memory_budget` for each. */
const LANE_BYTES = 32 * 2 ** 20;
const FEWEST_FLOWS = 3;

/** Whether the flow reads one table, whose size `isSmall` can then judge. */
export function mayBeSmall({ driver, joins }: PlanFlow): boolean {
  return driver.shape === "rows" && joins.length === 0;
}

export function isSmall({ estimatedBytes = Number.POSITIVE_INFINITY }: Pick<Partitioning, "estimatedBytes">): boolean {
  return estimatedBytes <= MOST_BYTES;
}

/** How many of these flows may be in progress at once, if they are small. A limit on the sources leaves it at one. */
export async function smallFlowLanes(context: RunContext, flows: readonly PlanFlow[]): Promise<number> {
  const { tuning } = context.loaded.plan.runtime;
  const candidates = flows.filter(mayBeSmall);
  if (candidates.length < FEWEST_FLOWS) return 1;
  const reaches = await reachesOf(context, candidates, tuning);
  if (reaches.length === 0 || !reaches.every((reach) => reach !== undefined)) return 1;
  const lanesInBudget = Math.max(1, Math.floor(tuning.memoryBudgetBytes / 2 / LANE_BYTES));
  return Math.min(distantLanes(reaches, tuning.workers), lanesInBudget);
}

/** For reading flows whole: those that are small, and how many of them to read at once. None, unless that is several. */
export async function findSmallFlows(
  context: RunContext,
  flows: readonly PlanFlow[],
): Promise<{ readonly small: readonly PlanFlow[]; readonly lanes: number }> {
  const candidates = flows.filter(mayBeSmall);
  const lanes = await smallFlowLanes(context, candidates).catch(() => 1);
  if (lanes === 1) return { small: [], lanes };
  // A source that fails here fails again when it is read, which is where that is told.
  const sizes = await Promise.all(
    candidates.map(({ driver }) =>
      askSource(context, driver.connection, (source) => source.partition(driver, Number.MAX_SAFE_INTEGER, {})).catch(
        () => ({}),
      ),
    ),
  );
  return { small: candidates.filter((_, place) => isSmall(sizes[place] ?? {})), lanes };
}
