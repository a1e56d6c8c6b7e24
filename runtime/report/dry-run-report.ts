import type { RunReport } from "../results/index.js";

/** The report of a run that was undone. Its `exit` is 0 if the real run would succeed, and 7 if it would not. */
export interface DryRunReport extends RunReport {
  readonly dryRun: {
    /** The most records that were read of each flow. */
    readonly sample?: number;
    /** What the run would send to alter or empty the tables that exist, in order. */
    readonly statements: readonly string[];
  };
}

export function dryRunOf(report: RunReport): DryRunReport["dryRun"] | undefined {
  return (report as Partial<DryRunReport>).dryRun;
}
