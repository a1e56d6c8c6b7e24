// What must hold between flows once each is resolved: shared tables, and references that are settled late.
import { formatType } from "../../core/types/index.js";
import { type Diagnostic, error, type Place } from "../../syntax/diagnostics/index.js";
import { type Column, type Flow, inputsOf, isOnlyNull, settingsOf, type Target } from "../ir/index.js";
import type { Links } from "./links.js";

export function checkBetweenFlows(
  flows: readonly { readonly flow: Flow; readonly cycle: readonly string[] }[],
  links: ReadonlyMap<string, Links>,
): readonly Diagnostic[] {
  const byName = new Map(flows.map(({ flow }) => [flow.config.name, flow]));
  return flows.flatMap(({ flow, cycle: names }) => {
    const cycle = names.flatMap((name) => byName.get(name) ?? []);
    return flow.targets.flatMap((target) => {
      const writers = links.get(target.config.path)?.writers.map((writer) => writer.target) ?? [];
      return [...(target.config.shared ? checkShared(flow, target, writers) : []), ...checkLate(flow, target, cycle)];
    });
  });
}

type Settings = Readonly<Record<string, (column: Column) => string | undefined>>;

/** What all writers of a column must agree on, each with how it is written. */
const AGREED: Settings = {
  type: ({ type, postgresType }) => (postgresType === "jsonb" ? formatType(type) : postgresType),
  identity: (column) => (settingsOf(column)?.identity ? "true" : undefined),
  default: (column) => settingsOf(column)?.default?.text,
};

/** What those must agree on that give the column any value. */
const AGREED_OF_VALUES: Settings = {
  references: (column) => settingsOf(column)?.references?.value,
  on_missing: (column) => settingsOf(column)?.onMissing?.value,
  on_delete: (column) => settingsOf(column)?.onDelete?.value,
};

function nullColumn({ name, type }: Column): string {
  return `${name}: {expr: "null", type: ${JSON.stringify(formatType(type))}}`;
}

function checkShared({ config: flow }: Flow, target: Target, writers: readonly Target[]): readonly Diagnostic[] {
  const { config, columns } = target;
  const [first = target] = writers;
  const other = first.config.path;
  const diagnostics: Diagnostic[] = [];
  const differs = (place: Place, message: string, help: string, theirs: Place = first.config): void =>
    void diagnostics.push({
      ...error("F0106", place, message, help),
      related: [{ span: theirs.span, label: "the other writer" }],
    });
  if (flow.mode === "upsert") {
    const message = `an upsert would replace the rows that other flows write to \`${config.table}\``;
    diagnostics.push(
      error("F0112", config.shared ?? config, message, "use `mode: insert`, or a table of this flow's own"),
    );
  }
  const [key, otherKey] = [config, first.config].map((each) => each.key.map(({ value }) => value).join(", "));
  if (key !== otherKey)
    differs(config, `its key is (${key}), and in ${other} it is (${otherKey})`, "give both one `key:`");
  for (const lacking of first.columns.filter((one) => !columns.some((own) => own.name === one.name))) {
    const help = `if this flow has no value for it, write \`${nullColumn(lacking)}\``;
    differs(config, `it lacks the column \`${lacking.name}\`, which ${other} has`, help);
  }
  const compare = (column: Column, theirs: Column | undefined, settings: Settings): void => {
    const [setting, read] =
      (theirs && Object.entries(settings).find(([, each]) => each(column) !== each(theirs))) ?? [];
    if (!theirs || !read) return;
    const message = `its \`${setting}\` is ${read(column) ?? "not given"}, and in ${theirs.place.path} it is ${read(theirs) ?? "not given"}`;
    differs(column.place, message, `write the same \`${setting}:\` in both`, theirs.place);
  };
  for (const column of columns) {
    const alike = writers.map((writer) => writer.columns.find(({ name }) => name === column.name));
    if (!alike[0])
      differs(
        column.place,
        `${other} has no column \`${column.name}\``,
        `give it \`${nullColumn(column)}\` if it has no value for it`,
      );
    compare(column, alike[0], AGREED);
    if (!isOnlyNull(column))
      compare(
        column,
        alike.find((one) => one && !isOnlyNull(one)),
        AGREED_OF_VALUES,
      );
  }
  return diagnostics;
}

/** A reference within a cycle is settled in the tables, once all of the cycle's flows have loaded. */
function checkLate(flow: Flow, target: Target, cycle: readonly Flow[]): readonly Diagnostic[] {
  return target.columns.flatMap(({ reference, config }) => {
    if (!reference || reference.missing || config?.kind !== "expression") return [];
    const refuse = (why: string, help: string): Diagnostic =>
      error(
        "F0112",
        config.onMissing ?? config,
        `\`${reference.table}\` is complete only after this flow has loaded, and ${why}`,
        help,
      );
    const below = reference.onMissing === "drop_row" ? descendantsOf(flow, target) : [];
    const loose = below.find((child) => !child.parentKey || child.config.distinct);
    if (loose) {
      const help =
        "give it a column for each of its parent's key, as `$parent.<column>`, and no `distinct:`; or write `on_missing: set_null`";
      return refuse(`by then nothing tells which rows of \`${loose.config.table}\` go with a dropped row`, help);
    }
    const changed = [target, ...below].map((each) => each.config.table);
    const reader = cycle.find((other) => inputsOf(other).some(({ writtenAs }) => changed.includes(writtenAs ?? "")));
    if (reader)
      return refuse(
        `by then the flow \`${reader.config.name}\` has read the rows that would change`,
        "have that flow read the original source",
      );
    if (flow.follows && !flow.driver.followed && cycle.length > 1) {
      return refuse(
        "a flow that is reloaded at cutover cannot wait for one that waits for it",
        "give its source a key and follow it, or leave this `on_missing` out",
      );
    }
    if (!flow.driver.followed) return [];
    if (target.config.distinct)
      return refuse("while it is followed, a lookup table's row belongs to no one record", "leave `on_missing` out");
    return dropsItselfThroughOthers(flow, target, reference.table, cycle) && reference.onMissing === "drop_row"
      ? refuse(
          "while they are followed, two flows cannot drop each other's rows",
          "write `on_missing: set_null` in one of them",
        )
      : [];
  });
}

function descendantsOf({ targets }: Flow, target: Target): readonly Target[] {
  const below = [target];
  for (const each of targets) if (each.parent && below.includes(each.parent)) below.push(each);
  return below.slice(1);
}

/** Whether a row of the table can be dropped, through another flow's tables, for the lack of one of the target's. */
function dropsItselfThroughOthers(flow: Flow, target: Target, table: string, cycle: readonly Flow[]): boolean {
  const needed = new Set([table]);
  let isThroughOthers = false;
  // A set's iterator also visits what is added to it meanwhile.
  for (const name of needed) {
    for (const writer of cycle) {
      const written = writer.targets.find(({ config }) => config.table === name);
      const dropping =
        written?.columns.flatMap(({ reference }) => (reference?.onMissing === "drop_row" ? reference.table : [])) ?? [];
      const needs = [...dropping, ...(written?.parent ? [written.parent.config.table] : [])];
      isThroughOthers ||= writer !== flow && needs.length > 0;
      for (const each of needs) needed.add(each);
    }
  }
  return isThroughOthers && needed.has(target.config.table);
}
