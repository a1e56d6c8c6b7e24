// A small flow spends its time waiting for answers, so far from the servers many of them are kept in progress at once.

import type { PlanFlow } from "../plan/index.js";
import { distantLanes, type Reach } from "../postgres/index.js";
import type { Partitioning } from "../records/index.js";
import { askSource } from "./ask-source.js";
import { type RunContext, sinkNames } from "./run-context.js";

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
  const { workers, memoryBudgetBytes, sourceMaxConnections, sourceRowsPerSec } = context.loaded.plan.runtime.tuning;
  const candidates = flows.filter(mayBeSmall);
  if (candidates.length < FEWEST_FLOWS || sourceMaxConnections !== undefined || sourceRowsPerSec !== undefined)
    return 1;
  const sinks = await Promise.all(sinkNames(context, flows).map((name) => context.connections.database(name)));
  if (sinks.some(({ embedded }) => embedded)) return 1;
  const sources = new Set(candidates.map(({ driver }) => driver.connection));
  const asked = [
    ...sinks.map(async (sink) => sink.reach?.()),
    ...[...sources].map((name) => askSource(context, name, async (source) => source.reach?.())),
  ];
  // A server that cannot be asked now is met again by the work itself, which knows how to wait for it.
  const reaches = await Promise.all(asked.map((reach) => reach.catch(() => undefined)));
  if (!reaches.every((reach): reach is Reach => reach !== undefined)) return 1;
  return Math.min(distantLanes(reaches, workers), Math.max(1, Math.floor(memoryBudgetBytes / 2 / LANE_BYTES)));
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
