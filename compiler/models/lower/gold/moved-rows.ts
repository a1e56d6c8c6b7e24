import {
  aliased,
  allOf,
  anyOf,
  caseOf,
  type Code,
  code,
  type Select,
  select,
  type Sql,
  sql,
} from "../../../sql/index.js";
import {
  type EntityMart,
  type FieldColumn,
  fieldColumn,
  type Join,
  martTable,
  rolesOf,
} from "../../resolve/gold/index.js";
import type { Audit, QueryContext } from "../index.js";
import { type MartRows, martRows } from "./mart-rows.js";

// An incremental mart keeps a line that has left its base, so no build writes that line again. If its order is then
// given another date, the line would stay in a period that its order is no longer in.

export function followsJoinedDates(mart: EntityMart): boolean {
  return mart.materialization !== "full" && joinedDates(mart).length > 0;
}

/** A kept row that moved to another partition would be lost as soon as a build replaced that partition. */
export function canMoveRows({ materialization, partitionBy, columns }: EntityMart): boolean {
  return (
    materialization === "incremental_by_key" ||
    partitionBy.every(({ value }) => !fieldColumn(value.column, columns)?.join)
  );
}

/** The stored rows whose joined dates have changed, whole and as they should now be. What no join finds stays as stored. */
export function movedRows(mart: EntityMart, context: QueryContext, self: Sql): Select {
  const rows = martRows(mart, context, self);
  const columns = [...mart.columns.values()].map((column) => {
    const join = fieldColumn(column.name, mart.columns)?.join;
    const stored = rows.column(column.name);
    const value = join
      ? caseOf([{ when: isKnown(join, mart, rows), result: rows.value(column) }], { otherwise: stored })
      : stored;
    return aliased(value, context.dialect.ident(column.name));
  });
  return select({ ...rows, layout: "listed", columns, where: [hasMoved(mart, rows)] });
}

/** Stops a build that has not moved such rows, as other tools never do. */
export function movedRowsAudit(mart: EntityMart): Audit {
  const dates = joinedDates(mart).map(({ name }) => name);
  const otherwise = canMoveRows(mart) ? "" : ", or give the mart `materialization: incremental_by_key`";
  return {
    name: `${martTable(mart.name).name}_dates`,
    blocking: true,
    description: `Stored rows whose ${dates.join(" or ")} has since changed, which would be counted at the wrong time. Deliver those rows of ${mart.base.name} again${otherwise}.`,
    violations(context, self) {
      const rows = martRows(mart, context, self);
      return select({ ...rows, columns: mart.key.map((name) => rows.column(name)), where: [hasMoved(mart, rows)] });
    },
  };
}

/** The joined columns that have a role, or that a join is as of. */
function joinedDates({ columns, joins }: EntityMart): readonly FieldColumn[] {
  const names = new Set([
    ...rolesOf(columns).map(({ source }) => source),
    ...joins.flatMap(({ step }) => step.asOf?.value ?? []),
  ]);
  return [...names].flatMap((name) => fieldColumn(name, columns) ?? []).filter(({ join }) => join);
}

function hasMoved(mart: EntityMart, rows: MartRows): Code {
  const changes = joinedDates(mart).map((date) => {
    const differs = code`${rows.value(date)} IS DISTINCT FROM ${rows.column(date.name)}`;
    return date.join ? allOf([isKnown(date.join, mart, rows), differs]) : differs;
  });
  return anyOf(changes);
}

/** Whether a join's row is still there. History is kept whole, so a join as of a joined date needs only that date's row. */
function isKnown(join: Join, mart: EntityMart, rows: MartRows): Code {
  const anchor = join.step.asOf && fieldColumn(join.step.asOf.value, mart.columns)?.join;
  if (!anchor) return allOf(join.relationship.via.map(({ to }) => sql`${rows.column(to.value, join)} IS NOT NULL`));
  const needed = new Set([anchor, join.from ?? anchor]);
  return allOf([...needed].map((earlier) => isKnown(earlier, mart, rows)));
}
