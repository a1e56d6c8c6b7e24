import type {
  CsvLayout,
  DataType,
  DocumentTable,
  Plan,
  PlanConnection,
  PlanFlow,
  PlanInput,
} from "../../runtime/plan/index.js";
import { formatType, isHeldAsJsonb } from "../core/types/index.js";
import { pathText } from "../flows/ir/index.js";
import { type Change, diffByName, ifChanged, meanTheSame } from "./core/index.js";
import { widens } from "./diff-columns.js";
import { diffTables } from "./diff-tables.js";

const none = (): readonly Change[] => [];
const keptOnly = { added: none, dropped: none };

/** What changed in the flows. Tuning is left out, since it changes no row. */
export function diffFlows(old: Plan | undefined, current: Plan): readonly Change[] {
  if (!old) return diffTables([], current.flows);
  const types = diffByName(typesRead(old), typesRead(current), ([node]) => node, { ...keptOnly, kept: diffTypeRead });
  const retyped = new Set(types.flatMap((change) => (change.class === "RESTATING" ? change.subject : [])));
  const sinks = new Set(current.flows.map((flow) => flow.sink));
  const byName = ({ name }: { readonly name: string }): string => name;
  return [
    ...diffTables(old.flows, current.flows, retyped),
    ...diffByName(old.connections, current.connections, byName, {
      ...keptOnly,
      kept: (before, after) => diffConnection(before, after, sinks.has(after.name)),
    }),
    ...types,
    ...diffByName(csvFiles(old), csvFiles(current), byName, { ...keptOnly, kept: diffUnreadRows }),
    ...diffByName(old.flows, current.flows, byName, { ...keptOnly, kept: diffChecks }),
    ...diffErrorPolicy("runtime", old.runtime, current.runtime),
  ];
}

// A path is left out: it is relative to wherever each plan was written.
function diffConnection(old: PlanConnection, current: PlanConnection, isSink: boolean): readonly Change[] {
  const setting = ({ type, options }: PlanConnection, key: string): string | undefined => {
    const value = key === "type" ? type : options[key];
    return typeof value === "string" ? value : undefined;
  };
  return ["type", "url", "database", "schema"].flatMap((key) =>
    ifChanged(
      isSink ? "BREAKING" : "RESTATING",
      `connection:${current.name}`,
      key,
      setting(old, key),
      setting(current, key),
    ),
  );
}

type TypeRead = readonly [node: string, type: DataType, format?: string];

function inputsOf(plan: Plan): readonly PlanInput[] {
  return plan.flows.flatMap((flow) => [flow.driver, ...flow.joins.map(({ input }) => input)]);
}

function typesRead(plan: Plan): readonly TypeRead[] {
  const inputs = inputsOf(plan);
  return [...new Map(inputs.flatMap(typesOfInput).map((read) => [read[0], read])).values()];
}

function typesOfInput(input: PlanInput): readonly TypeRead[] {
  const entity = `${input.connection}.${input.entity}`;
  if (input.shape === "documents") return typesOfTable(entity, input.staging);
  const fields = input.locked?.fields.filter(({ name }) => input.columns.includes(name)) ?? [];
  return fields.map(({ name, type, format }) => [`${entity}.${pathText([name])}`, type, format]);
}

function typesOfTable(node: string, { columns, arrays }: DocumentTable): readonly TypeRead[] {
  const at = (path: Parameters<typeof pathText>[0]): string => (path.length > 0 ? `${node}.${pathText(path)}` : node);
  return [
    ...columns
      .filter(({ read, only }) => read === "value" && only !== "integers")
      .map(({ path, type }): TypeRead => [at(path), type]),
    ...arrays.flatMap(({ path, staging }) => typesOfTable(`${at(path)}[*]`, staging)),
  ];
}

// The same expression can mean something else for another type: `a / 2` truncates only an integer.
function diffTypeRead([node, old, oldFormat]: TypeRead, [, current, format]: TypeRead): readonly Change[] {
  if (oldFormat !== format) return ifChanged("RESTATING", node, "locked format", oldFormat, format);
  if (isHeldAsJsonb(old) && isHeldAsJsonb(current)) return [];
  const kind = old.kind === current.kind && widens(old, current) ? "WIDENING" : "RESTATING";
  return ifChanged(kind, node, "locked type", formatType(old), formatType(current));
}

type CsvFile = CsvLayout & { readonly name: string };

function csvFiles(plan: Plan): readonly CsvFile[] {
  const files = inputsOf(plan).flatMap((input) =>
    input.shape === "rows" && input.locked?.csv
      ? { ...input.locked.csv, name: `${input.connection}.${input.entity}` }
      : [],
  );
  return [...new Map(files.map((file) => [file.name, file])).values()];
}

function diffUnreadRows(old: CsvFile, current: CsvFile): readonly Change[] {
  return (["units", "subtotals", "total", "footer"] as const).flatMap((key) =>
    ifChanged("RESTATING", current.name, `locked ${key}`, JSON.stringify(old[key]), JSON.stringify(current[key])),
  );
}

function diffChecks(old: PlanFlow, current: PlanFlow): readonly Change[] {
  const subject = `flow:${current.name}`;
  const waits = ({ after }: PlanFlow): string | undefined =>
    after.flatMap(({ flow, reason }) => (reason === "declared" ? [flow] : [])).join(", ") || undefined;
  const expectation = (name: string, before?: string, after?: string): readonly Change[] =>
    meanTheSame(before, after) ? [] : ifChanged("ADDITIVE", subject, `expect ${name}`, before, after);
  return [
    ...diffByName(old.expect, current.expect, ({ name }) => name, {
      added: ({ name, expression }) => expectation(name, undefined, expression),
      dropped: ({ name, expression }) => expectation(name, expression),
      kept: (before, after) => expectation(after.name, before.expression, after.expression),
    }),
    ...ifChanged("ADDITIVE", subject, "depends_on", waits(old), waits(current)),
    ...ifChanged("ADDITIVE", subject, "new_fields", old.newFields, current.newFields),
    ...diffErrorPolicy(subject, old.runtime, current.runtime),
  ];
}

function diffErrorPolicy(subject: string, old: PlanFlow["runtime"], current: PlanFlow["runtime"]): readonly Change[] {
  return [
    ...ifChanged("ADDITIVE", subject, "on_error", old.onError, current.onError),
    ...ifChanged("ADDITIVE", subject, "max_errors", old.maxErrors?.toString(), current.maxErrors?.toString()),
    ...ifChanged("ADDITIVE", subject, "dead_letters", old.deadLetters, current.deadLetters),
  ];
}
