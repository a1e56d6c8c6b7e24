import pLimit from "p-limit";
import type { PlanFlow } from "../plan/index.js";
import type { Snapshot } from "../records/index.js";
import { askSource, isSmall, mayBeSmall, type RunContext, smallFlowLanes } from "../work/index.js";
import { type FlowVerification, verifyFlow, type VerifyFlowOptions } from "./compare/index.js";

/**
 * Far from the servers, verifies several small flows at once, in one snapshot of each source. A flow that it gives no
 * result for, even because of a failure, is left to be verified in its turn.
 */
export async function verifySmallFlows(
  context: RunContext,
  flows: readonly PlanFlow[],
  options: VerifyFlowOptions,
): Promise<FlowVerification[]> {
  const candidates = flows.filter((flow) => mayBeSmall(flow) && standsAlone(flow));
  const lanes = await smallFlowLanes(context, candidates).catch(() => 1);
  if (lanes === 1) return [];
  const sizes = await Promise.allSettled(
    candidates.map(({ driver }) =>
      askSource(context, driver.connection, (source) => source.partition(driver, Number.MAX_SAFE_INTEGER, {})),
    ),
  );
  const small = candidates.filter((_, place) => sizes[place]?.status === "fulfilled" && isSmall(sizes[place].value));
  const held = new Map<string, Snapshot>();
  try {
    for (const name of new Set(small.map(({ driver }) => driver.connection))) {
      const snapshot = await askSource(context, name, async (source) => source.snapshot?.()).catch(() => undefined);
      if (snapshot) held.set(name, snapshot);
    }
    const snapshots = Object.fromEntries([...held].map(([name, { id }]) => [name, id]));
    const verify = (flow: PlanFlow) => verifyFlow(context, flow, { ...options, snapshots }).catch(() => []);
    return (await pLimit(lanes).map(small, verify)).flat();
  } finally {
    for (const snapshot of held.values()) await snapshot.release();
  }
}

/** Its verification involves no other flow's records or tables. */
function standsAlone({ cycle, targets, looksIn = [] }: PlanFlow): boolean {
  return !cycle && looksIn.length === 0 && targets.every(({ sharedBy }) => !sharedBy);
}
