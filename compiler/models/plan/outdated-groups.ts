import {
  type Code,
  code,
  deleteFrom,
  ident,
  insert,
  type Select,
  select,
  sql,
  type Statement,
  table,
  type TableName,
} from "../../sql/index.js";
import type { QueryContext, Relation } from "../lower/index.js";
import { hasKeyAmong } from "../lower/silver/index.js";
import type { PlanContext } from "./plan-context.js";

// An incremental rollup's write leaves alone a group that its mart has no rows for. That group may be history, or its
// rows may have moved to another. The mart's rows from before its build tell which.

/** Adds the step that sets a mart's stored rows aside, if an incremental rollup will need them. */
export function rememberRows(mart: Relation, context: PlanContext): void {
  const { name } = mart.name;
  if (mart.name.layer !== "gold" || !context.project.relations.some(({ rollsUp }) => rollsUp?.name.name === name))
    return;
  const note = "The rows before this build, which tell a rollup the groups that rows have left.";
  const rows = context.temporary(
    `${name}_previous`,
    note,
    select({ columns: [sql`*`], from: table(context.placeOf(mart.name)) }),
  );
  context.previousRows.set(name, { mart, rows });
}

/** Adds the steps that take out of a rollup's stored groups the rows which have moved, or have been removed. */
export function correctGroups(rollup: Relation, context: PlanContext): void {
  const { rollsUp } = rollup;
  const previous = rollsUp && context.previousRows.get(rollsUp.name.name);
  if (!previous) return;
  const { mart, rows } = previous;
  const [self, { dialect }] = [context.placeOf(rollup.name), context];
  const keyOf = ({ key }: Relation, from: TableName): Select => select({ columns: key.map(ident), from: table(from) });
  const remove = (groups: string): Statement => deleteFrom(self, [hasKeyAmong(rollup, keyOf(rollup, groups), dialect)]);
  const name = "correct stored groups";
  if (!rollsUp.forgetsRows) {
    const note = "Removes the groups that the mart had rows for. Those that it still has are written again.";
    context.prepare({ name, note, statements: [remove(rows)] });
    return;
  }

  const notIn = (other: TableName): Code[] => [code`NOT ${hasKeyAmong(mart, keyOf(mart, other), dialect)}`];
  const aged = context.temporary(
    `${rollup.name.name}_aged`,
    "The rows that have left the mart with bronze. They stay counted.",
    select({ columns: [sql`*`], from: table(rows), where: notIn(context.placeOf(mart.name)) }),
  );
  if (rollsUp.quarantined) {
    const isQuarantined = hasKeyAmong(mart, rollsUp.quarantined(context, ident(aged)), dialect);
    const note = "These are still in bronze, so they have not aged out.";
    const statements = [deleteFrom(aged, [isQuarantined])];
    context.prepare({ name: "leave out quarantined rows", note, statements }, { onlyInRun: true });
  }
  const key = rollup.key.map(ident);
  const outdated = context.temporary(
    `${rollup.name.name}_outdated`,
    "The groups that had any other row.",
    select({ columns: key, from: table(rows), where: notIn(aged), groupBy: key }),
  );
  const remaining = select({
    columns: [sql`*`],
    from: table(aged),
    where: [hasKeyAmong(rollup, keyOf(rollup, outdated), dialect)],
  });
  const overRemaining: QueryContext = {
    dialect,
    runId: context.runId,
    runTime: context.runTime,
    shared: (shared, alias) => context.shared(shared, alias),
    ref: () => sql`_remaining`,
  };
  const columns = rollup.columns.map((column) => column.name);
  const write = insert({
    with: [{ name: "_remaining", statement: remaining }],
    table: self,
    columns,
    rows: rollup.select(overRemaining),
  });
  const note = "Each outdated group is left with its aged rows, unless the next steps replace it.";
  context.prepare({ name, note, statements: [remove(outdated), write] });
}
