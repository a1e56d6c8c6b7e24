import type { ExitCode } from "../../runtime/common/index.js";
import type { DryRunRequest } from "../../runtime/dry-run/index.js";
import { runPlan, type RunRequest } from "../../runtime/execute/index.js";
import type { LoadedPlan } from "../../runtime/plan/index.js";
import { writeReports } from "../../runtime/report/index.js";
import type { RunEvent, RunReport } from "../../runtime/results/index.js";
import { openCluster } from "../../runtime/schedule/temporal/index.js";
import type { Cli } from "../cli.js";
import { locationFlags, withLocationFlags } from "../location-flags.js";
import { type TemporalOptions, temporalTarget } from "../temporal-options.js";
import { askYesOrNo, canAsk } from "./ask-yes-or-no.js";
import { attend } from "./attend.js";
import { showProgress } from "./progress.js";
import { saveReport } from "./save-report.js";
import { summary } from "./summary.js";

export interface RunCommandOptions extends TemporalOptions {
  readonly plan?: string;
}

/** Runs a plan at the terminal: shows how it goes, stops it on a signal, and gives its exit code. */
export async function runAtTerminal(
  cli: Cli,
  plan: LoadedPlan,
  request: RunRequest,
  options: RunCommandOptions,
): Promise<ExitCode> {
  const target = temporalTarget(options);
  const cluster = target && (await openCluster(plan.plan, target, process.env));
  const { onEvent, stop: stopProgress } = showProgress(cli);
  const notify = (message: string): void => onEvent({ kind: "notice", message });

  async function runAndReport(signal: AbortSignal): Promise<ExitCode> {
    const confirm = canAsk(cli) ? askYesOrNo : undefined;
    const how = { workDir: cli.workDir, signal, onEvent, confirm, schedule: cluster?.schedule };
    const report = await runPlan(plan, request, how).finally(stopProgress);
    return showReport(cli, report, options);
  }

  return attend(cli, { options, notify, afterLeaving: "`ferryc resume` continues the run" }, (signal) =>
    runAndReport(signal).finally(() => cluster?.close()),
  );
}

/** The same for a dry run. */
export async function dryRunAtTerminal(
  cli: Cli,
  plan: LoadedPlan,
  request: DryRunRequest,
  options: RunCommandOptions,
): Promise<ExitCode> {
  const { dryRunPlan } = await import("../../runtime/dry-run/index.js");
  const progress = showProgress(cli);
  const onEvent = (event: RunEvent): void =>
    event.kind === "run-started" ? cli.note("starting a dry run") : progress.onEvent(event);
  const notify = (message: string): void => onEvent({ kind: "notice", message });
  return attend(cli, { options, notify, afterLeaving: "nothing is kept" }, async (signal) => {
    const report = await dryRunPlan(plan, request, { workDir: cli.workDir, signal, onEvent }).finally(progress.stop);
    return showReport(cli, report, options);
  });
}

async function showReport(cli: Cli, report: RunReport, options: RunCommandOptions): Promise<ExitCode> {
  const reportPath = await saveReport(cli, "run", () => writeReports(report, cli.workDir));
  cli.note("");
  cli.result(summary(report, { reportPath, flags: locationFlags(cli, options) }, cli.paint), report);
  cli.report(
    report.problems.map(({ code, message, help }) => ({
      severity: "error",
      code,
      message,
      help: help && withLocationFlags(help, cli, options),
    })),
  );
  return report.exit;
}
