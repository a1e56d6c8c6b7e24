import { Option } from "commander";
import { counted, EXIT, grouped, printable } from "../../runtime/common/index.js";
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
import type { Paint } from "../paint.js";
import { showProgress } from "../running/progress.js";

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
    const verification = await verifyPlan(loaded, { flows: flow, limit, onEvent }).finally(stop);
    const tables = verification.flows.flatMap((each) => each.tables);
    const rows = tables.reduce((sum, { expected }) => sum + expected, 0);
    const verdict = `${cli.paint("green", "Verified.")} The sources give exactly the ${counted(rows, "row")} of ${counted(tables.length, "table")}.`;
    const blocks = verification.flows.map((each) => flowLines(each, cli.paint).join("\n"));
    cli.note("");
    cli.result([...blocks, ...(verification.matches ? [verdict] : [])].join("\n\n"), verification);
    if (verification.matches) return EXIT.done;
    const differing = tables.filter(({ matches }) => !matches).length;
    const unaccounted = verification.flows.reduce((sum, each) => sum + each.unaccounted.count, 0);
    const message = [
      ...(differing > 0 ? [`the sources do not match ${differing} of ${counted(tables.length, "table")}`] : []),
      ...(unaccounted > 0 ? [`neither a target nor _ferry_dlq holds ${counted(unaccounted, "rejected record")}`] : []),
    ].join(", and ");
    const help = "a source, a flow or a target has changed since the run, or the run is unfinished";
    cli.report([{ severity: "error", code: "F0701", message, help }]);
    return EXIT.checkFailed;
  },
};

function flowLines({ name, read, filtered, rejected, unaccounted, tables }: FlowVerification, paint: Paint): string[] {
  const records = `${counted(read, "record")} read, ${grouped(filtered)} filtered, ${grouped(rejected)} rejected`;
  return [
    `${paint("bold", name)}  ${records}`,
    ...tables.flatMap((table) => tableLines(table, paint)),
    ...unaccountedLines(unaccounted, paint),
  ];
}

function unaccountedLines({ count, examples }: Unaccounted, paint: Paint): string[] {
  if (count === 0) return [];
  return [
    `  ${paint("red", `${grouped(count)} unaccounted`)}: rejected, and not in _ferry_dlq`,
    ...examples.map(({ sourceId, error }) => `    ${printable(`${sourceId ?? "no key"}: ${error}`)}`),
    ...(count > examples.length ? [`    … and ${grouped(count - examples.length)} more unaccounted`] : []),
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
