import { Option } from "commander";
import { counted, EXIT, grouped, printable } from "../../runtime/common/index.js";
import { tallyLines } from "../../runtime/report/index.js";
import type { Check } from "../../runtime/results/index.js";
import {
  DEFAULT_LIMIT,
  type FlowVerification,
  type RowDifference,
  type TableVerification,
  type Unaccounted,
  verifyPlan,
} from "../../runtime/verify/index.js";
import { type Command, positiveInteger } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { flowOption } from "../flow-option.js";
import { withLocationFlags } from "../location-flags.js";
import type { Paint } from "../paint.js";
import { withLocatedHelp } from "../running/attend.js";
import { showProgress } from "../running/progress.js";
import { checkLines, KEYLESS, paragraphs } from "../running/summary.js";

const KINDS = ["missing", "extra", "different"] as const;

const limitOption = new Option("--limit <n>", "the most keys to list of each kind of difference in a table")
  .argParser(positiveInteger)
  .default(DEFAULT_LIMIT);

export const command: Command<{ readonly plan?: string; readonly flow?: readonly string[]; readonly limit: number }> = {
  options: [planOption, flowOption, limitOption],
  examples: {
    "ferryc verify": "compare every target with what its source gives today",
    "ferryc verify --flow orders --limit 500": "one flow, listing more of the keys",
  },
  async run(cli, { plan, flow, limit }) {
    const loaded = await currentPlan(cli, { plan });
    const { onEvent, stop } = showProgress(cli);
    const verification = await verifyPlan(loaded, { flows: flow, limit, onEvent })
      .finally(stop)
      .catch((error: unknown) => {
        throw withLocatedHelp(error, cli, { plan });
      });
    const { flows, matches, paused = [] } = verification;
    const checks = [...flows, verification].flatMap((each) => each.checks ?? []);
    const blocks = [
      ...flows.map((each) => flowLines(each, cli.paint)),
      checkLines(checks, cli.paint),
      matches ? [`${cli.paint("green", "Verified.")} ${whatMatches(flows)}`] : [],
    ];
    cli.note("");
    cli.result(paragraphs(blocks), verification);
    if (matches) return EXIT.done;
    const located = (help?: string) => help && withLocationFlags(help, cli, { plan });
    cli.report(paused.map(({ code, message, help }) => ({ severity: "error", code, message, help: located(help) })));
    const differences = whatDiffers(flows, checks);
    if (paused.length > 0 && differences === "") return EXIT.unfinished;
    const help = flows.some(({ live }) => live)
      ? "a cutover would fail too. Mend the source for a failed check; a wrong record is loaded again when it next changes, or by `ferryc follow --resync`"
      : "a source, a flow or a target has changed since the run, or the run is unfinished";
    cli.report([{ severity: "error", code: "F0701", message: differences, help: located(help) }]);
    return EXIT.checkFailed;
  },
};

function sum<T>(items: readonly T[], of: (item: T) => number | undefined): number {
  return items.reduce((total, item) => total + (of(item) ?? 0), 0);
}

function whatMatches(flows: readonly FlowVerification[]): string {
  if (flows.some(({ live }) => live)) {
    const waiting = flows.filter(({ live }) => live?.waiting).length;
    return `No record is wrong${waiting > 0 ? `; the cutover will compare ${counted(waiting, "waiting flow")}` : ""}.`;
  }
  const tables = flows.flatMap((each) => each.tables);
  const rows = sum(tables, ({ expected }) => expected);
  return `The sources give exactly the ${counted(rows, "row")} of ${counted(tables.length, "table")}.`;
}

function whatDiffers(flows: readonly FlowVerification[], checks: readonly Check[]): string {
  const tables = flows.flatMap((each) => each.tables);
  const differing = tables.filter(({ matches }) => !matches).length;
  const wrong = sum(flows, ({ live }) => live?.wrong);
  const unaccounted = sum(flows, (each) => each.unaccounted.count);
  const stale = sum(flows, ({ staleLetters }) => staleLetters?.count);
  const failed = checks.filter(({ status }) => status === "failed").length;
  return [
    wrong > 0 && `${counted(wrong, "record")} ${wrong === 1 ? "is" : "are"} wrong`,
    differing > 0 && `the sources do not match ${differing} of ${counted(tables.length, "table")}`,
    unaccounted > 0 && `neither a target nor _ferry_dlq holds ${counted(unaccounted, "rejected record")}`,
    stale > 0 && `_ferry_dlq has stale letters for ${counted(stale, "record")}`,
    failed > 0 && `${counted(failed, "check")} failed`,
  ]
    .filter(Boolean)
    .join(", and ");
}

function flowLines(flow: FlowVerification, paint: Paint): string[] {
  const { name, live, tables, unaccounted, staleLetters } = flow;
  // While records are changing, a table without wrong rows need not match the source.
  const listed = live ? tables.filter(({ matches }) => !matches) : tables;
  return [
    `${paint("bold", name)}  ${recordWords(flow)}`,
    ...tallyLines(flow).map((line) => `  ${printable(line)}`),
    ...listed.flatMap((table) => tableLines(table, paint)),
    ...letterLines(unaccounted, "unaccounted", "rejected, and not in _ferry_dlq", paint),
    ...letterLines(staleLetters, "stale", "in _ferry_dlq, where a fresh run would not put them", paint),
  ];
}

function recordWords({ read, filtered, rejected, live }: FlowVerification): string {
  if (!live) return `${counted(read, "record")} read, ${grouped(filtered)} filtered, ${grouped(rejected)} rejected`;
  if (live.waiting) return "waiting: it is reloaded, and compared, at cutover";
  const { equal, changing, wrong, unexamined } = live;
  const more = unexamined ? `, ${grouped(unexamined)} more that may differ` : "";
  return `${grouped(read)} read: ${grouped(equal)} equal, ${grouped(changing)} changing, ${grouped(wrong)} wrong${more}`;
}

function letterLines(records: Unaccounted | undefined, kind: string, meaning: string, paint: Paint): string[] {
  if (!records?.count) return [];
  const { count, examples } = records;
  return [
    `  ${paint("red", `${grouped(count)} ${kind}`)}: ${meaning}`,
    ...examples.map(({ sourceId, error }) => `    ${printable(`${sourceId ?? KEYLESS}: ${error}`)}`),
    ...(count > examples.length ? [`    … and ${grouped(count - examples.length)} more ${kind}`] : []),
  ];
}

function tableLines(table: TableVerification, paint: Paint): string[] {
  const found = KINDS.filter((kind) => table[kind].count > 0);
  const faults = [table.fault ?? [], found.map((kind) => `${grouped(table[kind].count)} ${kind}`)].flat().join(", ");
  const state = table.matches ? paint("green", "all match") : paint("red", printable(faults));
  const lines = [
    ...(table.refused > 0
      ? [`not counted: ${counted(table.refused, "row")} of records that the sink refused, which are in _ferry_dlq`]
      : []),
    ...found.flatMap((kind) => {
      const { count, examples } = table[kind];
      const more = count > examples.length ? [`… and ${grouped(count - examples.length)} more ${kind}`] : [];
      return [...examples.flatMap((example) => exampleLines(table, kind, example)), ...more];
    }),
    ...(table.byColumn.length > 0
      ? [`by column: ${table.byColumn.map(({ column, count }) => `${column} in ${counted(count, "row")}`).join(", ")}`]
      : []),
  ];
  return [
    `  ${printable(table.table)}: ${counted(table.expected, "row")} from the source, ${state}`,
    ...lines.map((line) => `    ${printable(line)}`),
  ];
}

function exampleLines(table: TableVerification, kind: string, { key, columns }: RowDifference): string[] {
  const shown = (value: string | null | undefined): string =>
    typeof value === "string" && !/^-?\d+(\.\d+)?$/.test(value) ? JSON.stringify(value) : (value ?? "null");
  const names = table.key.length > 0 ? table.key : table.columns;
  return [
    `${kind.padEnd(9)} ${names.map((name, place) => `${name} = ${shown(key[place])}`).join(", ")}`,
    ...columns.map(
      ({ column, source, target }) => `  ${column}: the source gives ${shown(source)}, the target has ${shown(target)}`,
    ),
  ];
}
