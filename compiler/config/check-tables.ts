// What must hold between the targets of all flows.
import { error, type Located } from "../syntax/diagnostics/index.js";
import type { ColumnConfig, FlowConfig, TargetConfig } from "./flow-config.js";
import type { Problems } from "./problems.js";

/** A flow whose sink may be missing, which has then been reported. */
type Writer = Pick<FlowConfig, "targets"> & { readonly sink?: Located<string>; readonly sinkSchema?: string };

/**
 * Checks that a table has one writer unless all say `shared`, and that each `references:` names a table with a key of
 * one column. Gives the flows with each such name as its target's `table`.
 */
export function checkTables<Flow extends Writer>(
  flows: readonly Flow[],
  complete: boolean,
  problems: Problems,
): readonly Flow[] {
  const bySink = new Map<string | undefined, Map<string, TargetConfig>>();
  for (const { sink, targets } of flows) {
    const tables = bySink.get(sink?.value) ?? new Map<string, TargetConfig>();
    bySink.set(sink?.value, tables);
    for (const target of sink ? targets : []) {
      const first = tables.get(target.table);
      if (!first) tables.set(target.table, target);
      else if (!first.shared || !target.shared) {
        const message = `two flows write \`${sink?.value}.${target.table}\`, and a table has only one writer`;
        const [faulty, other] = target.shared ? [first, target] : [target, first];
        const help = "if both are meant to, write `shared: true` on each";
        problems.add([
          { ...error("F0106", faulty, message, help), related: [{ span: other.span, label: "the other writer" }] },
        ]);
      }
    }
  }
  return flows.map((flow) => {
    const tables = bySink.get(flow.sink?.value);
    if (!flow.sink || !tables) return flow;
    const resolve = (target: TargetConfig, column: ColumnConfig): ColumnConfig => {
      if (column.kind !== "expression" || !column.references) return column;
      const found = referenced(column.references, { flow, target, tables, complete }, problems);
      return found ? { ...column, references: { ...column.references, value: found.table } } : column;
    };
    const targets = flow.targets.map((target) => ({
      ...target,
      columns: target.columns.map((column) => resolve(target, column)),
    }));
    return { ...flow, targets };
  });
}

interface Referrer {
  readonly flow: Writer;
  readonly target: TargetConfig;
  /** Those of the flow's sink, by `table`. */
  readonly tables: ReadonlyMap<string, TargetConfig>;
  readonly complete: boolean;
}

/** A name without a schema is looked for in the referring table's, then in the connection's, and then in any. */
function referenced(
  name: Located<string>,
  { flow, target, tables, complete }: Referrer,
  problems: Problems,
): TargetConfig | undefined {
  const [written, own] = [name.value, `${flow.sinkSchema}.`];
  const near = [
    target.relation && `${target.relation.schema}.${written}`,
    written,
    written.startsWith(own) && written.slice(own.length),
  ];
  const exact = near.flatMap((each) => (each ? (tables.get(each) ?? []) : []))[0];
  const candidates = exact ? [exact] : [...tables.values()].filter((other) => other.name === written);
  const [found, second] = candidates;
  if (second) {
    const help = `write ${candidates.map(({ table }) => `\`${table}\``).join(" or ")}`;
    problems.error("F0107", name, `several schemas have a table \`${written}\``, help);
  } else if (!found && complete) {
    problems.unknown("F0107", name, `no flow writes a table \`${written}\` to \`${flow.sink?.value}\``, () =>
      tables.keys(),
    );
  } else if (found && found.key.length !== 1) {
    const has = found.key.length === 0 ? "no `key:`" : `a key of ${found.key.length} columns`;
    problems.error("F0107", name, `a column refers to a key of one column, and \`${written}\` has ${has}`);
  }
  return found;
}
