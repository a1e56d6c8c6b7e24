import { EXIT, FerryError, type Problem } from "../common/index.js";
import type { Condition, LoadedPlan, OnError, Script } from "../plan/index.js";
import type { Range } from "../records/index.js";
import type { Check, Counts, ModelReport, RejectionGroup } from "../results/index.js";
import type { Provenance } from "./provenance.js";

/** The runs of one migration. Reading creates nothing. */
export interface StateStore {
  /** Oldest first. */
  runs(): Promise<readonly RunRecord[]>;
  createRun(run: RunRecord, files: LoadedPlan["files"]): Promise<void>;
  updateRun(run: RunRecord): Promise<void>;
  /** The compiled files that the run began with. */
  planFiles(run: string): Promise<LoadedPlan["files"]>;
  works(run: string): Promise<readonly WorkRecord[]>;
  /** Each replaces any earlier record of the same work. */
  saveWorks(run: string, works: readonly WorkRecord[]): Promise<void>;
}

/** A migration and one of its runs, by which the rows of the store's tables are told apart. */
export interface RunScope {
  readonly plan: { readonly name: string };
  readonly run: { readonly id: string };
}

/** What to do about rows that the targets of `insert` flows already hold. A replay appends. */
export type ExistingRows = "refuse" | "append" | "fresh";

export interface RunRecord {
  readonly id: string;
  readonly configHash: string;
  readonly kind: "run" | "replay";
  readonly startedAt: string;
  /** `preparing` until every sink knows the run. */
  readonly status: "preparing" | "unfinished" | "done" | "check_failed";
  readonly existingRows: ExistingRows;
  /** In the plan's order. */
  readonly flows: readonly RunFlow[];
  readonly buildsModels: boolean;
  /** A replay loads the stored copies of records that the source has deleted. */
  readonly stored?: boolean;
  /** It is the load of flows that are then followed, so the checks of their rows wait for the cutover. */
  readonly follows?: FollowedLoad;
  /** From a `retry`, in place of the plan's, run-wide and in every flow. */
  readonly errorLimits?: ErrorLimits;
  /** Where each source entity without snapshots stood before it was read, by the phrase that names it. */
  readonly marks?: Readonly<Record<string, string>>;
  /** Flows whose tables a replay found on the sinks, though the state store has no run of them. */
  readonly loadedElsewhere?: readonly string[];
  /** The flows of a replay that wrote records, once it is finalized. */
  readonly changed?: readonly string[];
  /** A digest of each source entity's and each sink's identity, by a phrase that names it. */
  readonly identities: Readonly<Record<string, string>>;
  /** Likewise of each source entity's place, if its source gives one. */
  readonly places?: Readonly<Record<string, string>>;
  /** And of its path. */
  readonly paths?: Readonly<Record<string, string>>;
  /** A digest of the directory of the plan that it began with. */
  readonly project?: string;
  /** Recorded when the flows are finalized. */
  readonly checks?: readonly Check[];
  /** One for each script that the run has run. That of a script which failed is among `checks`. */
  readonly scriptChecks?: readonly Check[];
  /** From a resume, in place of the plan's scripts. */
  readonly editedScripts?: readonly Script[];
  /** Recorded, with their checks, when the run ends. */
  readonly models?: readonly ModelReport[];
}

export interface FollowedLoad {
  /** By connection: the position in its log from which changes are captured. */
  readonly after: Readonly<Record<string, string>>;
  readonly ended?: "cutover" | "abandoned";
  /** When its cutover switched, in ISO 8601. */
  readonly switchedAt?: string;
}

export interface ErrorLimits {
  readonly onError?: OnError;
  readonly maxErrors?: number;
}

export interface RunFlow {
  readonly name: string;
  readonly conditions: readonly Condition[];
  /** Source connections on which it may read what this run writes, so that it needs a snapshot of its own. */
  readonly readsOwnWrites: readonly string[];
  /** An earlier run whose checks found this flow's tables wrong, so that this run must prove them right. */
  readonly mends?: string;
  /** Checks that the flow's last run failed, and that a replay cannot make again. */
  readonly failedBefore?: readonly Check[];
  /** It writes a table that it reads. */
  readonly inPlace?: boolean;
  /** Its partitions must take turns. */
  readonly oneLane?: boolean;
  /** Triggers that may change its rows as they are written, each as a phrase. */
  readonly rewritingTriggers?: readonly string[];
  /** In a replay of an upsert: a dead letter may want the key of a record that is loaded. */
  readonly keysMayClash?: boolean;
  /** In a replay: the flow's last load was an `--append`, so its tables may hold rows that are not its own. */
  readonly appended?: boolean;
  /** Nothing shows that its driver is the entity that its dead letters came from. */
  readonly mayBeOtherSource?: boolean;
}

/**
 * One transaction of a flow: `begin`, `start`, `join <alias>`, `partition <n>` or `finish`. It has a `result` once it
 * has committed, or a `failure` if records made it fail.
 */
export interface WorkRecord {
  readonly flow: string;
  readonly work: string;
  readonly result?: WorkResult;
  readonly failure?: Problem;
  /** From a Temporal worker to the command that follows it, under an attempt's name in place of a flow's. */
  readonly notice?: string;
}

export interface WorkResult {
  /** From `begin`: whether this run created every target. */
  readonly created?: boolean;
  /** From `begin`: whether earlier runs left dead letters. Finding out scans them all, so no partition does. */
  readonly earlierLetters?: { readonly keyed: boolean; readonly keyless: boolean };
  /** From `begin`, for later runs. */
  readonly provenance?: Provenance;
  /** From `start`. */
  readonly ranges?: readonly Range[];
  readonly estimatedRecords?: number;
  readonly estimatedBytes?: number;
  /** From `start`: how many records the driver has in the snapshot, if they were counted. */
  readonly records?: number;
  /** From `start`, by alias: how many records each `many` join has that is read range by range. */
  readonly joined?: Readonly<Record<string, number>>;
  /** From the `finish` that settles a cycle: what that did to each of its flows. */
  readonly settled?: readonly { readonly flow: string; readonly counts: Counts }[];
  /** From a partition, and from `finish`. */
  readonly counts?: Counts;
  readonly rejections?: readonly RejectionGroup[];
  readonly checks?: readonly Check[];
}

/** The later run that has taken over one of this run's flows, and with it the flow's work tables. */
export function supersederOf(run: RunRecord, runs: readonly RunRecord[]): RunRecord | undefined {
  const flows = new Set(run.flows.map(({ name }) => name));
  const later = runs.slice(runs.findIndex(({ id }) => id === run.id) + 1);
  return later.find((each) => each.flows.some(({ name }) => flows.has(name)));
}

export function isFinished({ status }: RunRecord): boolean {
  return status === "done" || status === "check_failed";
}

export function unknownFormat(what: string, found: unknown): FerryError {
  return new FerryError({
    code: "F0804",
    exit: EXIT.refused,
    message: `${what} is in a format that this ferryc does not know (${String(found)})`,
    help: "use the ferryc that wrote it, or a later one",
  });
}
