import { counted, duration, grouped } from "../common/index.js";
import { addCounts, type FlowReport, NO_COUNTS, type RunReport } from "../results/index.js";
import { dryRunOf } from "./dry-run-report.js";

/** How a run ended, in the words that both the summary and the HTML report use. */
export interface Verdict {
  readonly tone: "good" | "warning" | "bad";
  readonly headline: string;
  readonly detail: string;
}

export function verdictOf(report: RunReport): Verdict {
  const verdict = asRun(report);
  const dryRun = dryRunOf(report);
  if (!dryRun || report.outcome === "interrupted") return verdict;
  const subject = dryRun.sample === undefined ? "The run" : "A run of this sample";
  const ending = {
    done: verdict.headline.replace("Done", "would succeed"),
    check_failed: `would fail: ${verdict.headline}`,
    unfinished: "would stop unfinished",
  }[report.outcome];
  return { ...verdict, headline: `${subject} ${ending}` };
}

function asRun(report: RunReport): Verdict {
  const { read, written, filtered, rejected, gone } = report.flows
    .map(({ counts }) => counts)
    .reduce(addCounts, NO_COUNTS);
  const parts = `${grouped(written)} written, ${grouped(filtered)} filtered, ${grouped(rejected)} rejected`;
  const took = `took ${duration(report.seconds)}`;
  const closed = gone ? `; ${grouped(gone)} gone` : "";
  const detail = report.flows.length === 0 ? took : `${counted(read, "record")} read: ${parts}${closed}; ${took}`;
  switch (report.outcome) {
    case "done":
      return done(report, rejected, detail);
    case "check_failed": {
      const failed = report.checks.filter(({ status }) => status === "failed").length;
      return { tone: "bad", headline: `${counted(failed, "check")} failed`, detail };
    }
    case "unfinished":
      return { tone: "bad", headline: "Unfinished", detail };
    case "interrupted":
      return { tone: "warning", headline: "Interrupted", detail };
  }
}

function done({ models = [], checks }: RunReport, rejected: number, detail: string): Verdict {
  const quarantined = models.reduce((sum, { effect, rows }) => sum + (effect.endsWith("quarantined") ? rows : 0), 0);
  const warned = checks.filter(({ status }) => status === "warned").length;
  const amounts = { "rejected record": rejected, "quarantined row": quarantined, warning: warned };
  const found = Object.entries(amounts).flatMap(([noun, amount]) => (amount > 0 ? counted(amount, noun) : []));
  if (found.length === 0) return { tone: "good", headline: "Done", detail };
  return { tone: "warning", headline: `Done, with ${found.join(" and ")}`, detail };
}

/** `done`, or how far a flow got and why no further. */
export function flowState({ status, blockedBy, partitions }: FlowReport): string {
  if (status === "blocked") return `blocked by ${blockedBy}`;
  if (status === "done" || partitions.total === 0) return status;
  return `${status} with ${partitions.done} of ${counted(partitions.total, "partition")} done`;
}
