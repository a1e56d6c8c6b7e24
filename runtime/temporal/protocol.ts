import type { Failure } from "../executor/failure.js";
import type { StartWork, WorkProgress } from "../executor/work-task.js";
import type { PlanConnection } from "../plan/plan.js";

// All that enters Temporal's history: names and numbers. Ranges, rejections and messages hold values of records,
// so they stay in Postgres; a connection has its variables' names, and never their values.

export const WORKFLOW = "ferryRun";
export const SNAPSHOTS_SIGNAL = "snapshots";
export const SNAPSHOTS_QUERY = "snapshotsOf";
/** At each activity. */
export const MOST_ATTEMPTS = 20;

/** What a worker needs to find a run. */
export interface RunReference {
  readonly migration: string;
  readonly run: string;
  /** Tells this command's workflow from those of the run's earlier commands. */
  readonly attempt: string;
  readonly state: PlanConnection;
  /** Under `source_max_connections`, a worker keeps no connection between activities, since it would go uncounted. */
  readonly disconnects: boolean;
}

/** Postgres's ids of exported snapshots, by source connection. */
export type SnapshotIds = Readonly<Record<string, string>>;

/** All that is left of a run. The workflow continues as a new one with what is left then. */
export interface RunInput {
  readonly reference: RunReference;
  /** The step to begin with. */
  readonly from: "prepare" | "flows" | "models";
  readonly flows: readonly FlowInput[];
  /** The most activities that are scheduled at once. */
  readonly lanes: number;
  readonly pace: Pace;
  /** By flow. A flow starts only once it has its own, which for some come later, by signal. */
  readonly snapshots: Readonly<Record<string, SnapshotIds>>;
}

/** What is left of a flow. The workflow keeps it up to date. */
export interface FlowInput {
  readonly name: string;
  readonly after: readonly string[];
  readonly cut: Omit<StartWork, "kind">;
  /** Absent until the flow has been cut into partitions. */
  pending?: Stretch[];
  stagedJoins: readonly string[];
  /** Records made a partition fail before, and this is no `retry`. */
  readonly heldBack: boolean;
  ended?: "done" | "unfinished";
}

export interface Pace {
  readonly chunkBytes: number;
  readonly chunkRecords: number;
  /** One lane's share of `source_rows_per_sec`. */
  readonly rowsPerSecond?: number;
}

export interface WorkRequest extends Pace {
  readonly reference: RunReference;
  readonly flow: string;
  readonly snapshots: SnapshotIds;
}

/** Partitions `from` up to `to`. */
export interface Stretch {
  readonly from: number;
  readonly to: number;
}

export interface Activities {
  prepare(reference: RunReference): Promise<void>;
  /** Gives the number of partitions. */
  startFlow(request: WorkRequest, cut: FlowInput["cut"]): Promise<number>;
  copyJoin(request: WorkRequest, alias: string): Promise<void>;
  loadPartition(request: WorkRequest, partition: number): Promise<void>;
  finishFlow(request: WorkRequest): Promise<void>;
  finalize(reference: RunReference): Promise<void>;
  buildModels(reference: RunReference): Promise<void>;
}

/** The details of an activity's heartbeat, which the command shows and the activity's next attempt inherits. */
export interface Heartbeat {
  readonly loading?: WorkProgress & { readonly flow: string; readonly partition: number };
  readonly deadlocked?: boolean;
}

/** The details of an activity's failure. */
export type Setback = Pick<Failure, "stops">;

/** The lock that the command holds while it follows its workflow, and the owner of that workflow's notes in the state. */
export function attemptName({ attempt }: RunReference): string {
  return `attempt ${attempt}`;
}
