import {
  type Code,
  code,
  deleteFrom,
  exists,
  generatedName,
  ident,
  insert,
  type Query,
  type Relation as Source,
  type Select,
  select,
  sql,
  subquery,
  table,
  type TableName,
  tableName,
  union,
  unionAll,
} from "../../sql/index.js";
import type { Audit, QueryContext, Relation } from "../lower/index.js";
import { hasKeyAmong, keyParts, type Replacement, sameParts, strayAudit } from "../lower/silver/index.js";
import type { PlanContext } from "./plan-context.js";
import { deliveredRows } from "./replayed-rows.js";

// An incremental rollup's write leaves alone a group that its mart has no rows for. That group may be history, or its
// rows may have moved to another. The mart's rows from before its build tell which. Where the mart forgets rows, a table
// beside the rollup keeps those that are still counted, since one may come back in another group on any later night.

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

/** The table beside a rollup, of the rows that it counts and its mart no longer has. */
export interface AgedRows extends Pick<Relation, "columns"> {
  readonly name: string;
  /** What to write in place of the rollup's own rows, where some groups must count aged rows too. */
  readonly groups?: Query;
}

/** Adds the steps that take out of a rollup's stored groups the rows which have moved, or have been removed. */
export function correctGroups(
  rollup: Relation,
  context: PlanContext,
  addAudit: (audit: Audit) => void,
): AgedRows | undefined {
  const { rollsUp } = rollup;
  const previous = rollsUp && context.previousRows.get(rollsUp.name.name);
  if (!previous) return undefined;
  const { mart, rows } = previous;
  const [self, current, { dialect }] = [context.placeOf(rollup.name), context.placeOf(mart.name), context];
  const keyOf = ({ key }: Relation, from: TableName, ...where: Code[]): Select =>
    select({ columns: key.map(ident), from: table(from), where });
  const hasGroupIn = (other: TableName): Code => hasKeyAmong(rollup, keyOf(rollup, other), dialect);
  const name = "correct stored groups";
  if (!rollsUp.forgetsRows) {
    const note = "Removes the groups that the mart had rows for. Those that it still has are written again.";
    context.prepare({ name, note, statements: [deleteFrom(self, [hasGroupIn(rows)])] });
    return undefined;
  }

  const aged = context.placeOf({ layer: "gold", name: generatedName(`_ferry_aged_${rollup.name.name}`) });
  const isInMart = hasKeyAmong(mart, keyOf(mart, current), dialect);
  const left = select({ columns: rollsUp.columns.map(ident), from: table(rows), where: [code`NOT ${isInMart}`] });
  context.prepare({
    name: "list aged rows",
    note: "Those that have left the mart with bronze stay counted, for as long as their group is stored.",
    statements: [
      deleteFrom(aged, [code`NOT ${hasGroupIn(self)}`]),
      insert({ table: aged, columns: rollsUp.columns, rows: left }),
    ],
  });
  const outdated = context.temporary(
    `${rollup.name.name}_outdated`,
    "The groups that count a row which the mart has now, in that group or in another.",
    union([keyOf(rollup, rows, isInMart), keyOf(rollup, aged, isInMart)]),
  );
  if (rollsUp.quarantined) {
    const isQuarantined = hasKeyAmong(mart, rollsUp.quarantined(context, tableName(aged)), dialect);
    const note = "These are still in bronze, so they have not aged out.";
    const statements = [
      insert({ table: outdated, rows: keyOf(rollup, aged, isQuarantined) }),
      deleteFrom(aged, [isQuarantined]),
    ];
    context.prepare({ name: "leave out quarantined rows", note, statements }, { onlyInRun: true });
  }
  const parts = rollup.materialization === "incremental_by_partition" ? rollup.partitionBy : keyParts(rollup);
  const counted = (from: Source, ...where: Code[]): Select =>
    select({ columns: rollsUp.columns.map(ident), from, where });
  const isDelivered = deliveredRows(mart, context);
  const replacement: Replacement = {
    shape: mart,
    parts,
    before: (alias) => subquery(unionAll([counted(table(rows), isInMart), counted(table(aged))]), alias),
    after: (alias) => table(current, alias),
    isDelivered,
  };
  const guard = strayAudit(rollup, replacement, dialect);
  if (guard) addAudit(guard);
  const isBesideMart = (conditions: readonly Code[] = []): Code =>
    exists(table(current, "fresh"), [...sameParts(mart.columns, parts, sql`aged`, sql`fresh`, dialect), ...conditions]);
  const overRemaining: QueryContext = {
    dialect,
    runId: context.runId,
    runTime: context.runTime,
    shared: (shared, alias) => context.shared(shared, alias),
    ref: () => sql`_remaining`,
  };
  const remaining = select({ columns: [sql`*`], from: table(aged), where: [hasGroupIn(outdated)] });
  context.prepare({
    name,
    note: "Each outdated group is left with its aged rows, unless the mart has rows for it, which will replace them.",
    statements: [
      deleteFrom(aged, [isInMart]),
      deleteFrom(aged, [isBesideMart(isDelivered?.(sql`fresh`))], "aged"),
      deleteFrom(self, [hasGroupIn(outdated)]),
      insert({
        with: [{ name: "_remaining", statement: remaining }],
        table: self,
        columns: rollup.columns.map((column) => column.name),
        rows: rollup.select(overRemaining),
      }),
    ],
  });
  // The aged rows that are still beside rows of the mart are beside replayed ones, which add to them.
  const both = unionAll([counted(table(current)), counted(table(aged, "aged"), isBesideMart())]);
  return {
    name: aged.name,
    columns: mart.columns.filter((column) => rollsUp.columns.includes(column.name)),
    groups: isDelivered && { ...rollup.select(overRemaining), with: [{ name: "_remaining", statement: both }] },
  };
}
