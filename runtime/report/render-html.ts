import { templates } from "#generated/templates-report.js";
import { grouped, printable, utcTime } from "../common/index.js";
import type { Check, FlowReport, RunReport } from "../results/index.js";
import { dryRunOf } from "./dry-run-report.js";
import { tallyLines } from "./tally-lines.js";
import { flowState, verdictOf } from "./verdict.js";

const CHECK_KINDS: Readonly<Record<Check["kind"], string>> = {
  balance: "Records",
  count: "Row count",
  foreign_key: "Foreign key",
  unique: "Unique",
  index: "Index",
  distinct: "Lookup table",
  expect: "Assertion",
  model: "Model",
  trigger: "Trigger",
  source: "Source",
  reader: "Reader",
  schema_data: "Schema data",
  sequence: "Sequence",
  script: "Script",
  budget: "Rejected records",
};

/** A page that needs nothing else: no script, font or image. The templates escape every value. */
export function renderHtml(report: RunReport): string {
  const checks = report.checks.map(checkView);
  const others = checks.filter(({ assertion }) => !assertion);
  const dryRun = dryRunOf(report);
  const failed = checks.filter(({ status }) => status === "failed");
  const flows = report.flows.map((flow, nth) => {
    const failedChecks = failed.filter((check) => check.flow === flow.name).length;
    const isClean = flow.status === "done" && flow.counts.rejected === 0 && failedChecks === 0;
    return { ...flowView(flow), id: `f${nth}`, failedChecks, isClean, isDryRun: dryRun !== undefined };
  });
  return templates["report.html"]({
    ...report,
    verdict: verdictOf(report),
    isDryRun: dryRun !== undefined,
    statements: dryRun?.statements ?? [],
    started: utcTime(report.startedAt),
    problems: report.problems.map(({ code, message, help }) => ({ code, message, help: help ?? "" })),
    failed,
    flows,
    overview: flows.toSorted((a, b) => Number(a.isClean) - Number(b.isClean)),
    models: (report.models ?? []).map((model) => ({ ...model, rows: grouped(model.rows) })),
    assertions: checks.filter(({ assertion }) => assertion),
    checks: others,
    passed: others.filter(({ status }) => status === "passed").length,
  });
}

function checkView({ kind, flow, name, status, message, expression, left, right, examples = [] }: Check): {
  readonly status: Check["status"];
  readonly assertion: boolean;
  readonly [key: string]: unknown;
} {
  return {
    kind: CHECK_KINDS[kind],
    assertion: kind === "expect",
    flow: flow ?? "",
    name,
    status,
    message,
    expression: expression ?? "",
    hasValues: left !== undefined,
    left: left ?? "null",
    right: right ?? "null",
    examples: examples.map(({ value, count }) => ({ value: printable(value), count: grouped(count) })),
  };
}

function flowView(flow: FlowReport): object {
  const { counts } = flow;
  return {
    ...flow,
    state: flowState(flow),
    read: grouped(counts.read),
    shares: (["written", "filtered", "rejected"] as const).map((name) => ({
      name,
      amount: counts[name],
      count: grouped(counts[name]),
    })),
    targets: counts.targets.map(({ target, inserted, updated, deleted }) => ({
      target,
      amounts: [inserted, updated, deleted].map(grouped),
    })),
    filters: counts.filters.map(({ target, predicate, count }) => ({
      predicate,
      what: target === null ? "records" : `rows of ${target}`,
      count: grouped(count),
    })),
    tallies: tallyLines(counts).map(printable),
    rejections: flow.rejections.map(({ reason, count, examples }) => ({
      reason: printable(reason),
      count: grouped(count),
      examples: examples.map(({ sourceId, error }) => ({
        key: printable(sourceId ?? "no key"),
        error: printable(error),
      })),
    })),
  };
}
