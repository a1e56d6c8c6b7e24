import type { ExitCode, Problem } from "../common/index.js";
import type { Tally } from "./counts.js";
import type { RunEvent } from "./run-event.js";
import type { Check, ModelReport } from "./run-report.js";

/**
 * `copying`: the first load is under way, while changes are captured.
 * `following`: every flow is loaded, and changes are applied.
 * `switched`: a cutover has committed, and only has to tidy up.
 */
export type FollowPhase = "copying" | "following" | "switched";

/** Where a followed migration stands. Plain JSON. */
export interface FollowStatus {
  readonly phase: FollowPhase;
  /** Whether a follower is running. */
  readonly running: boolean;
  /** How old the oldest write may be that the targets lack. Absent while `copying`. */
  readonly lagSeconds?: number;
  readonly sources: readonly SourceStatus[];
  readonly flows: readonly FollowedFlowStatus[];
  /** The tables for which `refuse_new_tables` would refuse a cutover, if any. A follower tells of them in a notice instead. */
  readonly newTables?: readonly string[];
}

export interface SourceStatus {
  readonly connection: string;
  /** Every write up to so long ago is captured. */
  readonly capturedSecondsAgo: number;
  /** The log that ferryc's slot holds back on the source. Absent if there is no slot, or the source cannot be asked. */
  readonly retainedBytes?: number;
  /** How far back a log of fixed size reaches. */
  readonly retainedSeconds?: number;
  /** When a write was last captured, in ISO 8601. */
  readonly lastWriteAt?: string;
}

export interface FollowedFlowStatus {
  readonly name: string;
  /** `waiting`: it reads an entity under `reload`, directly or through other flows, so it is right only after cutover. */
  readonly state: "loading" | "following" | "waiting" | "paused";
  /** Why it is paused, and what to do. */
  readonly problem?: Pick<Problem, "code" | "message" | "help">;
  /** Keys to apply. A record that changed twice may count twice. */
  readonly queued: number;
  /** Every record of one of its entities is to be read again, after a `TRUNCATE` or `--resync`. */
  readonly rereading: boolean;
  /** The age of the oldest write in the queue. */
  readonly oldestSeconds?: number;
  readonly deadLetters: number;
}

/** The steps of a cutover, in order. `--quick` may leave out `verifying`, and has `validating` last. */
export type CutoverStep = "draining" | "reloading" | "verifying" | "switching" | "switched" | "validating" | "tidying";

/** What a follower or a cutover tells its caller as it goes. A load and a verification give a run's events. */
export type FollowEvent =
  | RunEvent
  /** About every second. */
  | { readonly kind: "follow-status"; readonly status: FollowStatus }
  /** At `switched`, the application may be pointed at the sink. */
  | { readonly kind: "cutover-step"; readonly step: CutoverStep; readonly reliedOn?: string }
  /** In place of the steps up to `switched`, from a repeated cutover. The targets lack any write to a source since. */
  | { readonly kind: "already-switched"; readonly switchedAt?: string };

/** What a cutover came to. Plain JSON. */
export interface CutoverReport {
  readonly cutover_version: 1;
  readonly name: string;
  /**
   * `done`: the targets are right and are the application's. `check_failed` without `switched`: nothing was changed,
   * and following goes on. With it, a foreign key that `--quick` validated afterwards has failed, or a model has,
   * or a repeated cutover found that the targets differ from the sources.
   */
  readonly outcome: "done" | "check_failed";
  readonly exit: ExitCode;
  readonly switched: boolean;
  /** In ISO 8601. No later write to a source is in the targets. */
  readonly switchedAt?: string;
  /** An earlier cutover had switched, so this one tidied up and compared. `checks` has only those that it made. */
  readonly repeated: boolean;
  readonly quick: boolean;
  /** Under `--quick`: when the oldest of the verifications that it relied on passed, in ISO 8601. */
  readonly reliedOn?: string;
  /** The rows that were compared with the source and found equal. */
  readonly equalRows: number;
  /** Of each flow that was compared and has any, as a run of the final source would count them. Absent if none has. */
  readonly tallies?: readonly { readonly flow: string; readonly tallies: readonly Tally[] }[];
  readonly deadLetters: number;
  readonly sequencesMoved: number;
  /** When a source write was last captured, in ISO 8601. */
  readonly lastWriteAt?: string;
  /** The connections on which a slot or a publication was dropped. */
  readonly cleaned: readonly string[];
  readonly checks: readonly Check[];
  readonly models?: readonly ModelReport[];
  readonly notices: readonly string[];
  readonly seconds: number;
}
