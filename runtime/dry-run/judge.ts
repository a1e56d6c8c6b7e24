import { counted, EXIT, grouped, type Problem } from "../common/index.js";
import { limitsOf } from "../load/index.js";
import type { Plan } from "../plan/index.js";
import type { DryRunReport } from "../report/index.js";
import type { Check, FlowReport, RunReport } from "../results/index.js";

/** These say how to continue a run, or what could not be put back. A dry run leaves neither. */
const OF_AN_UNFINISHED_RUN = ["F0600", "F0609"];

/** What only fails because all is one transaction, by the words of Postgres's message. */
const LIMITS_OF_ONE_TRANSACTION = {
  "unsafe use of new value":
    "a dry run cannot use an enum's label that it has added itself, though a run can; add the label first",
  "out of shared memory":
    "a dry run keeps all its locks until it ends, though a run does not; try fewer flows at a time, with --flow",
};

/** Turns the report of a run without limits into what the real one would come to. */
export function judge(plan: Plan, report: RunReport, dryRun: DryRunReport["dryRun"]): DryRunReport {
  const isSample = dryRun.sample !== undefined;
  const flows = isSample ? report.flows.map(withoutUntaken) : report.flows;
  const checks = [...budgetChecks(plan, flows), ...(isSample ? sampleChecks(plan, report) : report.checks)];
  const problems = report.problems.filter(({ code }) => !OF_AN_UNFINISHED_RUN.includes(code)).map(withLimit);
  const notices = report.notices.filter((notice) => !speaksOfResuming(notice));
  const found = { ...report, flows, checks, problems, notices, dryRun };
  if (report.outcome === "interrupted") return found;
  if (report.outcome === "unfinished") return { ...found, exit: EXIT.checkFailed };
  const passed = checks.every(({ status }) => status !== "failed");
  return { ...found, outcome: passed ? "done" : "check_failed", exit: passed ? EXIT.done : EXIT.checkFailed };
}

function budgetChecks(plan: Plan, flows: readonly FlowReport[]): Check[] {
  const total = flows.reduce((sum, { counts }) => sum + counts.rejected, 0);
  const checks = flows.flatMap(({ name, counts: { rejected } }) => {
    const flow = plan.flows.find((each) => each.name === name);
    return (flow && rejected > 0 ? limitsOf(plan, flow) : []).flatMap(({ setting, most, scope }): Check | [] => {
      const isOfRun = setting === "max_errors" && scope === "run";
      const spent = isOfRun ? total : rejected;
      const limit =
        setting === "on_error" ? "`on_error: fail` allows none" : `the ${scope}'s \`max_errors\` is ${grouped(most)}`;
      const message = `the run would stop, since ${counted(spent, "record")} would be rejected and ${limit}`;
      const subject = isOfRun ? { name: plan.name } : { flow: name, name };
      return spent > most ? { kind: "budget", ...subject, status: "failed", message } : [];
    });
  });
  return [...new Map(checks.map((check) => [JSON.stringify(check), check])).values()];
}

function sampleChecks(plan: Plan, { flows, checks }: RunReport): Check[] {
  const tried = plan.flows.filter(({ name }) => flows.some((flow) => flow.name === name));
  const skipped = { status: "skipped", message: "a sample's totals are not the source's" } as const;
  const assertions = tried.flatMap(({ name: flow, expect }) =>
    expect.map(({ name, expression }): Check => ({ kind: "expect", flow, name, expression, ...skipped })),
  );
  return [...checks.filter(({ kind }) => kind !== "foreign_key" && kind !== "expect"), ...assertions];
}

/** Most joined records belong to records that are not in the sample. */
function withoutUntaken(flow: FlowReport): FlowReport {
  return {
    ...flow,
    counts: { ...flow.counts, tallies: flow.counts.tallies?.filter(({ kind }) => kind !== "untaken") },
  };
}

/** Whether advice is about continuing the run, which a dry run cannot be. */
export function speaksOfResuming(text = ""): boolean {
  return text.includes("`ferryc resume");
}

function withLimit(problem: Problem): Problem {
  const [, help = problem.help] =
    Object.entries(LIMITS_OF_ONE_TRANSACTION).find(([words]) => problem.message.includes(words)) ?? [];
  return { ...problem, help: speaksOfResuming(help) ? undefined : help };
}
