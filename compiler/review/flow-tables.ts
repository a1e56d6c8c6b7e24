import type { PlanFlow, PlanInput, PlanJoin, PlanTarget } from "../../runtime/plan/index.js";

/** A table as one flow writes it. A shared table has one of these for each writer. */
export interface Table {
  /** `<connection>.<table>` */
  readonly subject: string;
  readonly flow: PlanFlow;
  readonly target: PlanTarget;
}

export function tablesOf(flow: PlanFlow): readonly Table[] {
  return flow.targets.map((target) => ({ subject: `${flow.sink}.${target.table}`, flow, target }));
}

/** A target after its ancestors. */
export function lineOf({ flow, target }: Omit<Table, "subject">): readonly PlanTarget[] {
  const parent = flow.targets.find(({ table }) => table === target.parent);
  return [...(parent ? lineOf({ flow, target: parent }) : []), target];
}

/** The joins that a table's rows are made with: the flow's, its own and its ancestors'. */
export function joinsOf(table: Table): readonly PlanJoin[] {
  const line = lineOf(table).map((target) => target.table);
  return table.flow.joins.filter(({ target }) => target === undefined || line.includes(target));
}

export function entityOf(input: PlanInput): string {
  return `${input.connection}.${input.entity}`;
}

/** The subject of the table that an input is, if another flow writes it. */
export function writtenAs(input: PlanInput): string | undefined {
  if (input.shape !== "rows" || input.locked) return undefined;
  const { schema, name } = input.relation;
  return [input.connection, schema ?? [], name].flat().join(".");
}

/** The columns whose `on_missing` takes rows from a table: a dropped row takes those below it, and a rejected record all. */
export function removersOf(table: Table): readonly Remover[] {
  const line = lineOf(table);
  return table.flow.targets.flatMap((target) =>
    target.columns
      .filter(({ onMissing }) => onMissing === "reject" || (onMissing === "drop_row" && line.includes(target)))
      .map((column) => ({ target, column })),
  );
}

interface Remover {
  readonly target: PlanTarget;
  readonly column: PlanTarget["columns"][number];
}
