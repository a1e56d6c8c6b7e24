import type { PlanFlow } from "../../plan/index.js";
import type { Snapshot } from "../../records/index.js";
import type { RunEvent } from "../../results/index.js";
import type { Sink } from "../../sink/index.js";
import {
  askSource,
  capacityOf,
  type FlowTask,
  inputsOf,
  inspectFlows,
  type RunContext,
  sharedRate,
  snapshotIds,
  throttleOf,
  type WorkContext,
} from "../../work/index.js";

export interface ReadAgainOptions {
  /** By connection: snapshots to read in. Any other connection gets a new one. */
  readonly snapshots?: FlowTask["snapshots"];
  /** For a flow that is followed: as in `FlowTask`. */
  readonly after?: FlowTask["after"];
  /** So many flows are read at once, and share the memory and this throttle. */
  readonly beside?: { readonly lanes: number } & Pick<WorkContext, "throttle">;
  readonly onEvent?: (event: RunEvent) => void;
}

export interface SecondReading {
  readonly work: (flow: PlanFlow) => WorkContext;
  readonly taskOf: (flow: PlanFlow) => FlowTask;
  /** The flows of which no two records have one key in the source. */
  readonly distinctKeys: ReadonlySet<string>;
}

/** Lets `read` read these flows' sources, each in one snapshot if it can hold one. */
export async function readAgain<T>(
  context: RunContext,
  sink: Sink,
  flows: readonly PlanFlow[],
  options: ReadAgainOptions,
  read: (reading: SecondReading) => Promise<T>,
): Promise<T> {
  const { tuning } = context.loaded.plan.runtime;
  const { distinctKeys } = await inspectFlows(context, flows);
  const rate = tuning.sourceRowsPerSec;
  const throttle = options.beside?.throttle ?? (rate === undefined ? undefined : throttleOf(sharedRate(rate)));
  const work = (flow: PlanFlow): WorkContext => ({
    ...context,
    throttle,
    onProgress: ({ read: records, rejected }) =>
      options.onEvent?.({
        kind: "flow-progress",
        flow: flow.name,
        read: records,
        rejected,
        partitions: 0,
        partitionsDone: 0,
      }),
  });
  const snapshots = new Map<string, Snapshot>();
  try {
    // With one connection there is none to hold a snapshot. Each entity is still read by one statement.
    const frozen = tuning.sourceMaxConnections === 1 ? [] : flows.flatMap(inputsOf).map(({ connection }) => connection);
    for (const name of new Set(frozen)) {
      if (Object.hasOwn(options.snapshots ?? {}, name)) continue;
      const snapshot = await askSource(context, name, async (source) => source.snapshot?.());
      if (snapshot) snapshots.set(name, snapshot);
    }
    const workers = options.beside?.lanes ?? 1;
    const taskOf = (flow: PlanFlow): FlowTask => ({
      ...capacityOf({ ...tuning, workers }, { embedded: sink.database.embedded, snapshots: workers }),
      run: { ...sink.run, kind: "run" },
      flow: flow.name,
      conditions: distinctKeys.has(flow.name) ? [] : ["keys_may_repeat"],
      sinks: [flow.sink],
      after: options.after,
      snapshots: { ...options.snapshots, ...snapshotIds(snapshots) },
    });
    return await read({ work, taskOf, distinctKeys });
  } finally {
    for (const snapshot of snapshots.values()) await snapshot.release();
  }
}
