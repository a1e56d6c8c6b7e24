import { count } from "../../compiler/syntax/diagnostics/index.js";
import { EXIT, printable, redact, utcTime } from "../../runtime/common/index.js";
import { type MigrationStatus, runStatus, type RunSummary } from "../../runtime/execute/index.js";
import { tallyLines } from "../../runtime/report/index.js";
import type { FlowReport, FollowStatus } from "../../runtime/results/index.js";
import { aboutNewTables } from "../../runtime/work/index.js";
import type { Command } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { headline, statusRows } from "../following/status-rows.js";
import { locationFlags, withLocationFlags } from "../location-flags.js";
import type { Paint } from "../paint.js";
import { paragraphs } from "../running/summary.js";

const STATUS_WORDS = {
  done: ["green", "done"],
  check_failed: ["red", "a check failed"],
  unfinished: ["yellow", "unfinished or in progress"],
  superseded: ["dim", "ended by a later run"],
} as const satisfies Record<RunSummary["status"], Readonly<Parameters<Paint>>>;

/** For a follower's load that is done. Its migration is done only at the cutover. */
const LOAD_WORDS = {
  following: ["green", "loaded"],
  cutover: ["green", "followed, and cut over"],
  abandoned: ["yellow", "followed, and abandoned"],
} as const satisfies Record<NonNullable<RunSummary["follows"]>, Readonly<Parameters<Paint>>>;

export const command: Command<{ readonly plan?: string }> = {
  arguments: { "[run]": "the run to show in full (default: the latest)" },
  options: [planOption],
  examples: {
    "ferryc status": "list the runs, and show where the latest stands",
    "ferryc status --format json": "the same, for a script, or for monitoring a follower's lag",
  },
  async run(cli, { plan }, [run]) {
    const status = await runStatus(await currentPlan(cli, { plan }), run, { workDir: cli.workDir });
    const { name, follow } = status;
    const followed = follow
      ? followLines(name, follow, (text) => withLocationFlags(text, cli, { plan }), cli.paint)
      : [];
    // Once changes are applied, the counts of the first load are history.
    const showsRuns = !follow || run !== undefined || (follow.phase === "copying" && status.run !== undefined);
    const runs = showsRuns ? runLines(status, locationFlags(cli, { plan }), cli.paint) : [];
    cli.result(paragraphs([followed, runs]), status);
    return EXIT.done;
  },
};

function followLines(name: string, status: FollowStatus, located: (text: string) => string, paint: Paint): string[] {
  const idle = "no follower is running: `ferryc follow` continues, and `ferryc follow --abandon` gives up";
  const unread = status.newTables && aboutNewTables(status.newTables, true);
  const advice = [
    ...(unread ? [`${unread.message}: ${unread.help}`] : []),
    ...status.flows.flatMap((flow) => (flow.problem?.help ? `${flow.name}: ${flow.problem.help}` : [])),
    ...(status.phase === "switched"
      ? ["the targets are the application's: `ferryc cutover` does what is left"]
      : status.running
        ? []
        : [idle]),
  ];
  return [
    paint("bold", headline(name, status)),
    ...statusRows(status).map(({ text, style }) => (style ? paint(style, text) : text)),
    ...(advice.length > 0 ? ["", ...advice.map((line) => paint("yellow", printable(redact(located(line)))))] : []),
  ];
}

function runLines({ name, runs, run, follow }: MigrationStatus, flags: string, paint: Paint): string[] {
  if (!run) return [`\`${name}\` has no runs yet`];
  const listed = runs.map(({ id, kind, startedAt, status, follows }) => {
    const isLoad = follows === "abandoned" || (follows !== undefined && status === "done");
    const [style, words] = isLoad ? LOAD_WORDS[follows] : STATUS_WORDS[status];
    return `  ${id}  ${kind.padEnd(6)}  ${utcTime(startedAt)}  ${paint(style, words)}`;
  });
  const faults = [
    ...run.checks.filter(({ status }) => status === "failed").map((check) => `${check.name}: ${check.message}`),
    ...run.problems.map(({ message }) => message),
  ];
  const next = run.problems.length > 0 ? "retry" : "resume";
  return [
    paint("bold", `${name}: ${count(runs.length, "run")}`),
    ...listed,
    "",
    paint("bold", `run ${run.id}`),
    ...run.flows.flatMap((flow) => flowLines(flow, run.follows ? "loaded" : "done")),
    ...faults.map((fault) => `  ${paint("red", "failed")} ${printable(fault)}`),
    ...(run.status === "unfinished" && !follow
      ? ["", `unless it is in progress, continue it with \`ferryc ${next} ${run.id}${flags}\``]
      : []),
  ];
}

function flowLines({ name, status, blockedBy, partitions, counts, rejections }: FlowReport, done: string): string[] {
  const state = { done, failed: "failed", blocked: `blocked by ${blockedBy}`, stopped: "unfinished" }[status];
  const progress = partitions.total > 0 ? `, ${partitions.done} of ${count(partitions.total, "partition")}` : "";
  const { read, written, filtered, rejected } = counts;
  return [
    `  ${name}: ${state}${progress}: ${read} read, ${written} written, ${filtered} filtered, ${rejected} rejected`,
    ...tallyLines(counts).map((line) => `    ${printable(line)}`),
    ...rejections.map((group) => `    ${group.count} × ${printable(group.reason)}`),
  ];
}
