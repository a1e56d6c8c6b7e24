import type { Condition } from "../plan/index.js";
import type { Range, Snapshot } from "../records/index.js";
import type { RunFlow, RunRecord, WorkResult } from "../store/index.js";
import type { Failure } from "./failure.js";
import { type RunContext, sinkNames } from "./run-context.js";

/** One transaction of a flow, as plain JSON. Performing it again gives the first result and writes nothing. */
export type WorkTask = FlowTask & WorkDetails;

/** A flow's work, with what performing it needs. */
export type WorkDetails =
  StartWork | { readonly kind: "join"; readonly alias: string } | PartitionWork | { readonly kind: "finish" };

export interface StartWork {
  readonly kind: "start";
  readonly partitionRows: number;
  readonly lanes?: number;
}

export interface PartitionWork {
  readonly kind: "partition";
  readonly partition: number;
  readonly range: Range;
  /** Waits for the flow's other partitions and holds them off, so that a deadlock between them cannot recur. */
  readonly alone?: boolean;
}

export interface FlowTask extends Pick<RunFlow, "oneLane" | "keysMayClash" | "appended" | "mayBeOtherSource"> {
  readonly run: Pick<RunRecord, "id" | "startedAt" | "kind" | "stored" | "errorLimits">;
  readonly flow: string;
  readonly conditions: readonly Condition[];
  /** The sinks of all the run's flows, over which its budget counts. */
  readonly sinks: readonly string[];
  /** By source connection. */
  readonly snapshots: Readonly<Record<string, string>>;
  /** Present for a flow that is followed. By source connection, as in `ReadOptions`. */
  readonly after?: Readonly<Record<string, string>>;
  readonly chunkBytes: number;
  readonly chunkRecords: number;
  /** As in `ReadOptions`. */
  readonly stagedColumnsOnly?: boolean;
}

export type WorkOutcome = { readonly result: WorkResult } | { readonly failure: Failure };

export interface WorkContext extends RunContext {
  /** Resolves when the sources may be asked for this many records more. Absent if there is no limit. */
  readonly throttle?: (records: number, signal: AbortSignal) => Promise<void>;
  /** Called after each chunk, with this attempt's totals. */
  readonly onProgress?: (progress: WorkProgress) => void;
}

export interface WorkProgress {
  readonly read: number;
  readonly rejected: number;
}

/** A work of a run's flow, to be read in these snapshots and in chunks of this size. */
export function workTask(
  context: RunContext,
  { id, startedAt, kind, stored, errorLimits, flows, follows }: RunRecord,
  flow: string,
  work: WorkDetails,
  { snapshots, chunkBytes, chunkRecords }: Pick<FlowTask, "snapshots" | "chunkBytes" | "chunkRecords">,
): WorkTask {
  const {
    conditions = [],
    oneLane,
    keysMayClash,
    appended,
    mayBeOtherSource,
  } = flows.find(({ name }) => name === flow) ?? {};
  const sinks = sinkNames(context, flows);
  const run = { id, startedAt, kind, stored, errorLimits };
  const found = { conditions, oneLane, keysMayClash, appended, mayBeOtherSource };
  return { ...work, run, flow, ...found, sinks, snapshots, after: follows?.after, chunkBytes, chunkRecords };
}

/** Snapshots as a task names them: their ids, by connection. */
export function snapshotIds(snapshots: ReadonlyMap<string, Snapshot> = new Map()): FlowTask["snapshots"] {
  return Object.fromEntries([...snapshots].map(([connection, { id }]) => [connection, id]));
}
