import { counted, grouped, printable } from "../../runtime/common/index.js";
import { dryRunOf, flowState, tallyLines, verdictOf } from "../../runtime/report/index.js";
import type { Check, FlowReport, RunReport } from "../../runtime/results/index.js";
import type { Paint } from "../paint.js";

const MOST_REASONS = 5;
const TONES = { good: "green", warning: "yellow", bad: "red" } as const;
const STATES = { done: "green", failed: "red", blocked: "yellow", stopped: "yellow" } as const;

interface Whereabouts {
  /** Absent if the report could not be written. */
  readonly reportPath?: string;
  /** What follows a suggested command. */
  readonly flags: string;
}

/** What a run prints when it ends. The verdict comes last, where the eye is. */
export function summary(report: RunReport, { reportPath, flags }: Whereabouts, paint: Paint): string {
  const { tone, headline, detail } = verdictOf(report);
  const rejected = report.flows.some(({ counts }) => counts.rejected > 0);
  const dryRun = dryRunOf(report);
  const ending = [
    ...(dryRun ? ["This was a dry run: nothing was kept."] : []),
    `${paint(TONES[tone], `${headline}.`)} ${detail}`,
    ...(rejected && !dryRun
      ? [`Rejected records are in the sink's _ferry_dlq; after a fix, \`ferryc replay${flags}\` loads them.`]
      : []),
    ...(dryRun ? [] : keylessLines(report.flows, flags)),
    ...(reportPath === undefined ? [] : [`Report: ${reportPath}`]),
  ];
  const blocks = [
    statementLines(dryRun?.statements ?? [], paint),
    // A dry run has no dead letters in which to look the other reasons up.
    ...report.flows.map((flow) => flowLines(flow, paint, dryRun ? Infinity : MOST_REASONS)),
    modelLines(report, paint),
    checkLines(report.checks, paint),
    dryRun?.sample === undefined ? [] : [sampleLine(dryRun.sample)],
    ending,
  ];
  return paragraphs(blocks);
}

function keylessLines(flows: readonly FlowReport[], flags: string): string[] {
  return flows
    .filter(({ rejections }) => rejections.some(({ examples }) => examples.some(({ sourceId }) => sourceId === null)))
    .map(({ name }) =>
      printable(
        `Replay cannot find a record that has no key in the source. If you mend one there, load it with \`ferryc run --fresh --flow ${name}${flags}\`.`,
      ),
    );
}

/** Each block of lines that has any, with a blank line between. */
export function paragraphs(blocks: readonly (readonly string[])[]): string {
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n");
}

function statementLines(statements: readonly string[], paint: Paint): string[] {
  const lines = statements.flatMap((statement) => {
    // An action's reason follows its SQL.
    const [sql = "", reason] = statement.split("\n-- ferryc: ");
    return [...(reason === undefined ? [] : [`-- ${reason}`]), ...`${sql.replace(/;$/, "")};`.split("\n")];
  });
  const heading = paint("bold", "what the run would do to existing tables");
  return lines.length > 0 ? [heading, ...lines.map((line) => `  ${printable(line)}`)] : [];
}

function sampleLine(size: number): string {
  return `A sample of at most ${counted(size, "record")} of each flow: references (foreign keys and \`on_missing\`) and \`expect:\` were skipped.`;
}

/** Stands where a record's key would. */
export const KEYLESS = "a record that has no key in the source";

function flowLines(flow: FlowReport, paint: Paint, mostReasons: number): string[] {
  const { name, source, sink, strategy, counts, rejections } = flow;
  const heading = `${paint("bold", name)}  ${paint(STATES[flow.status], flowState(flow))}  ${source} → ${sink}`;
  const how = paint("dim", `  ${strategy.name}: ${strategy.reason}`);
  if (flow.status !== "done" && counts.read === 0 && !counts.gone) return [heading, how];
  const unlisted = rejections.slice(mostReasons).reduce((sum, { count }) => sum + count, 0);
  const lines = [
    `${grouped(counts.read)} read = ${grouped(counts.written)} written + ${grouped(counts.filtered)} filtered + ${grouped(counts.rejected)} rejected`,
    ...(counts.gone ? [`${grouped(counts.gone)} gone from the source, and no longer in _ferry_dlq`] : []),
    ...counts.targets.map(({ target, inserted, updated, deleted }) => {
      const changes = Object.entries({ updated, deleted }).flatMap(([verb, rows]) =>
        rows > 0 ? `${grouped(rows)} ${verb}` : [],
      );
      return `${target}: ${[`${counted(inserted, "row")} inserted`, ...changes].join(", ")}`;
    }),
    ...counts.filters.map(({ target, predicate, count }) => {
      const what = target === null ? counted(count, "record") : `${counted(count, "row")} of ${target}`;
      return `filtered ${what}: ${predicate}`;
    }),
    ...tallyLines(counts),
    ...rejections.slice(0, mostReasons).flatMap(({ reason, count, examples: [example] }) => {
      const heading = `rejected ${counted(count, "record")}: ${reason}`;
      if (example === undefined) return heading;
      const rest = example.error.startsWith(reason) ? example.error.slice(reason.length) : `: ${example.error}`;
      if (example.sourceId === null && rest === "")
        return [heading, `  the source has no key by which to name ${count > 1 ? "them" : "it"} here`];
      return [heading, `  ${count > 1 ? "such as " : ""}${example.sourceId ?? KEYLESS}${rest}`];
    }),
    ...(unlisted > 0 ? [`rejected ${counted(unlisted, "record")} for other reasons`] : []),
  ];
  return [heading, how, ...lines.map((line) => `  ${printable(line)}`)];
}

export function modelLines({ models = [] }: Pick<RunReport, "models">, paint: Paint): string[] {
  const lines = models.map(({ table, effect, rows }) => `  ${printable(table)}: ${counted(rows, "row")} ${effect}`);
  return lines.length > 0 ? [paint("bold", "models"), ...lines] : [];
}

/** Every assertion and script, and whatever else did not pass. */
export function checkLines(checks: readonly Check[], paint: Paint): string[] {
  if (checks.length === 0) return [];
  const styles = { passed: "green", failed: "red", warned: "yellow", skipped: "yellow" } as const;
  const tally = Object.keys(styles).flatMap((wanted) => {
    const amount = checks.filter(({ status }) => status === wanted).length;
    return amount > 0 ? `${amount} ${wanted}` : [];
  });
  const listed = checks.filter(({ kind, status }) => kind === "expect" || kind === "script" || status !== "passed");
  return [
    `${paint("bold", "checks")}  ${tally.join(", ")}`,
    ...listed.flatMap(({ kind, flow, name, status, message, examples = [] }) => [
      `  ${paint(styles[status], status)} ${printable(`${kind === "expect" ? `${flow}.expect.` : ""}${name}: ${message}`)}`,
      ...examples.map(({ value, count }) => `    ${printable(value)}: ${counted(count, "row")}`),
    ]),
  ];
}
