import { EXIT, type ExitCode, FerryError } from "../../runtime/common/index.js";
import { runPlan, type RunRequest } from "../../runtime/execute/index.js";
import type { LoadedPlan } from "../../runtime/plan/index.js";
import { errorMessage } from "../../runtime/postgres/index.js";
import { writeReports } from "../../runtime/report/index.js";
import type { RunReport } from "../../runtime/results/index.js";
import { openCluster } from "../../runtime/schedule/temporal/index.js";
import { plainProblem } from "../../runtime/work/index.js";
import { askYesOrNo } from "./ask-yes-or-no.js";
import { type Cli, shownPath } from "../cli.js";
import { locationFlags } from "../location-flags.js";
import { showProgress } from "./progress.js";
import { summary } from "./summary.js";
import { type TemporalOptions, temporalTarget } from "../temporal-options.js";

export interface RunCommandOptions extends TemporalOptions {
  readonly plan?: string;
}

const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;
const LEAVE_AFTER_MS = 500;
/** Behind a pooler, a frozen server can hold up a stop for ever. */
const LONGEST_STOP_MS = 45_000;

/** Runs a plan at the terminal: shows how it goes, stops it on a signal, and gives its exit code. */
export async function runAtTerminal(
  cli: Cli,
  plan: LoadedPlan,
  request: RunRequest,
  options: RunCommandOptions,
): Promise<ExitCode> {
  const target = temporalTarget(options);
  const cluster = target && (await openCluster(plan.plan, target, process.env));
  const { onEvent, stop: stopProgress } = await showProgress(cli);
  const stop = new AbortController();
  const onSignal = (): void => {
    // Leaving at once is as safe as being killed; only dropped foreign keys stay out until the next attempt.
    if (stop.signal.aborted) process.exit(EXIT.interrupted);
    onEvent({ kind: "notice", message: "stopping; press Ctrl-C again to leave at once" });
    stop.abort();
    setTimeout(() => {
      onEvent({
        kind: "notice",
        message: "leaving, since a server does not answer; `ferryc resume` continues the run",
      });
      process.exit(EXIT.interrupted);
    }, LONGEST_STOP_MS).unref();
  };
  for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  const flags = locationFlags(cli, options);
  const located = (help: string | undefined): string | undefined =>
    help?.replace(/`ferryc [^`]*/g, (command) => command + flags);
  try {
    const confirm = process.stdin.isTTY && process.stderr.isTTY && cli.format !== "json" ? askYesOrNo : undefined;
    const how = { workDir: cli.workDir, signal: stop.signal, onEvent, confirm, schedule: cluster?.schedule };
    const report = await runPlan(plan, request, how).finally(stopProgress);
    const reportPath = await saveReports(cli, report);
    cli.note("");
    cli.result(summary(report, { reportPath, flags }, cli.paint), report);
    cli.report(
      report.problems.map(({ code, message, help }) => ({
        severity: "error",
        code,
        message,
        help: located(help),
      })),
    );
    return report.exit;
  } catch (error) {
    if (!(error instanceof FerryError) || !/`ferryc (run|resume|retry|replay)/.test(error.help ?? "")) throw error;
    throw new FerryError({ ...plainProblem(error), help: located(error.help) });
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
    await cluster?.close();
    // A source may still be scanning a large file for an answer that nobody wants any more.
    if (stop.signal.aborted) setTimeout(() => process.exit(), LEAVE_AFTER_MS).unref();
  }
}

/** The data is where it is whether or not a report can be written, so that failure changes no exit code. */
async function saveReports(cli: Cli, report: RunReport): Promise<string | undefined> {
  try {
    return shownPath(await writeReports(report, cli.workDir));
  } catch (error) {
    if (!(error instanceof Error && "syscall" in error)) throw error;
    const message = `cannot write the run's report: ${errorMessage(error)}`;
    cli.report([{ severity: "warning", code: "F0101", message, help: "choose another directory with --work-dir" }]);
    return undefined;
  }
}
