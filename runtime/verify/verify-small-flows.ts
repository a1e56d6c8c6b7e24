import pLimit from "p-limit";
import type { PlanFlow } from "../plan/index.js";
import type { Snapshot } from "../records/index.js";
import { askSource, findSmallFlows, type RunContext, snapshotIds } from "../work/index.js";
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
  const { small, lanes } = await findSmallFlows(context, flows.filter(standsAlone));
  const held = new Map<string, Snapshot>();
  try {
    for (const name of new Set(small.map(({ driver }) => driver.connection))) {
      const snapshot = await askSource(context, name, async (source) => source.snapshot?.()).catch(() => undefined);
      if (snapshot) held.set(name, snapshot);
    }
    const snapshots = snapshotIds(held);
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
