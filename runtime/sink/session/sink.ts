import type { Condition, Plan, PlanFlow, Step } from "../../plan/index.js";
import type { TargetCounts } from "../../results/index.js";
import type { Database } from "../../sources/index.js";
import type { ExistingRows } from "../../store/index.js";

/**
 * One sink, as one run sees it. The functions that take it open and end their own connections, so no client of an
 * embedded database may be open meanwhile. Each can be repeated after a kill at any point.
 */
export interface Sink {
  readonly database: Database;
  readonly plan: Plan;
  readonly sqlOf: (step: Step) => string;
  /** `startedAt` is in ISO 8601. */
  readonly run: { readonly id: string; readonly startedAt: string };
  /** The sequences that `schema_data` has given the source's position, each with its schema. */
  readonly positioned?: ReadonlySet<string>;
  /** Tells the user something that stops nothing, such as whom a step is waiting for. */
  readonly notify?: (message: string) => void;
}

export interface FlowLoad {
  readonly flow: PlanFlow;
  readonly conditions: readonly Condition[];
}

/** What a run means to write to one sink. */
export interface Load {
  readonly flows: readonly FlowLoad[];
  readonly existingRows: ExistingRows;
  /** Changes are applied to the targets after the load, until a cutover. */
  readonly follows?: boolean;
}

/** A flow whose partitions and `gather` have all committed. */
export interface LoadedFlow {
  readonly flow: PlanFlow;
  /** The totals of `report.written`. A target that is left out gained nothing. */
  readonly written: readonly TargetCounts[];
  /** The last value of the source's sequence, by the name of the driver's column that a target column `copies`. */
  readonly sourceSequences: Readonly<Record<string, string>>;
  /** Why `expect:` cannot be judged in this run, if it cannot. */
  readonly skipExpect?: string;
}
