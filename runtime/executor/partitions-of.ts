import type { Problem } from "../ferry-error.js";
import type { WorkResult } from "../state/state-store.js";
import type { Schedule } from "./schedule.js";
import { type PartitionWork, workName } from "./work-task.js";

export interface Partitions {
  readonly done: WorkResult[];
  /** In order. */
  readonly pending: PartitionWork[];
  /** Why records made the others fail. Only a `retry` takes those again. */
  readonly heldBack: Problem[];
}

/** Where the ledger says that a flow's partitions stand. `start` is the result that cut them. */
export function partitionsOf({ ledger, retryFailed }: Schedule, flow: string, start: WorkResult): Partitions {
  const partitions: Partitions = { done: [], pending: [], heldBack: [] };
  for (const [partition, range] of (start.ranges ?? []).entries()) {
    const work = { kind: "partition", partition, range } as const;
    const { result, failure } = ledger.find(flow, workName(work)) ?? {};
    if (result) partitions.done.push(result);
    else if (failure && !retryFailed) partitions.heldBack.push(failure);
    else partitions.pending.push(work);
  }
  return partitions;
}
