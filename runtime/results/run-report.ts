import type { ExitCode, Problem } from "../common/index.js";
import type { FlowStrategy, PlanModelTable } from "../plan/index.js";
import type { Counts } from "./counts.js";

/** `report.json`: what a run has done over all its attempts. Plain JSON. */
export interface RunReport {
  readonly report_version: 1;
  readonly name: string;
  readonly run: string;
  readonly configHash: string;
  readonly command: "run" | "resume" | "retry" | "replay";
  readonly outcome: Outcome;
  readonly exit: ExitCode;
  /** ISO 8601. `startedAt` is the run's, and `seconds` this attempt's. */
  readonly startedAt: string;
  readonly endedAt: string;
  readonly seconds: number;
  readonly flows: readonly FlowReport[];
  /** What it did to the models' tables. Absent if it did not get to them. */
  readonly models?: readonly ModelReport[];
  readonly checks: readonly Check[];
  /** Why it is unfinished. The last one's `help` gives the command that continues it. */
  readonly problems: readonly Problem[];
  readonly notices: readonly string[];
}

export type Outcome = "done" | "check_failed" | "unfinished" | "interrupted";

/** `blocked`: a flow that it waits for did not finish. `stopped`: the run ended before it did. */
export type FlowStatus = "done" | "failed" | "blocked" | "stopped";

export interface FlowReport {
  readonly name: string;
  /** `<connection>.<entity>`. */
  readonly source: string;
  readonly sink: string;
  readonly strategy: FlowStrategy;
  readonly status: FlowStatus;
  readonly blockedBy?: string;
  readonly partitions: { readonly total: number; readonly done: number; readonly failed: number };
  /** Committed work only. */
  readonly counts: Counts;
  /** The commonest reasons, commonest first. */
  readonly rejections: readonly RejectionGroup[];
}

export interface RejectionGroup {
  readonly target: string | null;
  /** The column, its expression and what was wrong, without the value. */
  readonly reason: string;
  readonly count: number;
  /** A few. `error` is the dead letter's whole message. Both hold the records' own text. */
  readonly examples: readonly { readonly sourceId: string | null; readonly error: string }[];
}

export interface ModelReport {
  /** With its schema. */
  readonly table: string;
  readonly role: PlanModelTable["role"];
  /** What happened to that many rows. */
  readonly effect: "built" | "written" | "versioned" | "quarantined" | "resolved" | "still quarantined";
  readonly rows: number;
}

export interface Check {
  readonly kind:
    | "balance"
    | "count"
    | "foreign_key"
    | "unique"
    | "index"
    | "distinct"
    | "expect"
    | "model"
    | "trigger"
    | "source"
    | "reader"
    | "script"
    | "schema_data"
    | "sequence"
    | "budget";
  readonly flow?: string;
  /** The flow, table, constraint or assertion that was checked. */
  readonly name: string;
  /** `warned`: it found something, and is one of those that only report. */
  readonly status: "passed" | "failed" | "warned" | "skipped";
  /** What was checked and what was found, or why it was skipped. */
  readonly message: string;
  /** For an assertion or a count. */
  readonly expression?: string;
  readonly left?: string | null;
  readonly right?: string | null;
  /** Some of the values at fault. */
  readonly examples?: readonly { readonly value: string; readonly count: number }[];
}
