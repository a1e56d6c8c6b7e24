import { postgres } from "../../core/dialects/index.js";
import { type Code, type From, joinOn, type Sql, sql, tableAt } from "../../sql/index.js";
import { clauseSql, columnsOf, type ColumnSql } from "../lower/gold/index.js";
import type { Clause } from "../read/index.js";
import { type Mart, martTable } from "../resolve/gold/index.js";
import type { Reading } from "./expand-metric.js";
import { offsetPeriods } from "./periods.js";
import type { QueryDraft } from "./query-draft.js";
import { columnIn } from "./resolve-column.js";
import type { Dimension } from "./resolve-request.js";

/** The rows of a mart that a part of the answer aggregates. */
export interface MartRows extends From {
  readonly where: readonly Code[];
  readonly column: ColumnSql;
  /** The group of the answer that a row counts in, for each dimension. Under an offset that is a later period. */
  readonly group: (dimension: Dimension) => Sql;
}

/** The rows that pass `filters` and the request's policy, each in its own period. */
export function filteredRows(mart: Mart, filters: readonly Clause[], draft: QueryDraft): MartRows {
  const column = columnsOf(mart, sql`mart`, postgres);
  return {
    from: draft.mart(martTable(mart.name)),
    where: [...filters, ...draft.question.policy(mart)].map((clause) => clauseSql(clause, column, postgres)),
    column,
    group: ({ byMart }) => column(columnIn(byMart, mart).name).sql,
  };
}

/** The rows of a reading, moved by its offsets into the periods that read them. */
export function rowsOfReading({ mart, offsets }: Reading, draft: QueryDraft): MartRows {
  const { axis, axisFilters, filters } = draft.question;
  const divided = axisFilters.get(mart);
  if (!axis || !divided || offsets.length === 0) return filteredRows(mart, filters(mart), draft);
  const rows = filteredRows(mart, divided.rows, draft);
  const periods = offsetPeriods(offsets, axis, divided.periods, draft);
  const on = periods.reads((period) => rows.column(axis.bucketIn(mart, period)).sql);
  return {
    ...rows,
    joins: [joinOn(tableAt(periods.name), on)],
    group: (dimension) =>
      dimension.column.kind === "role" ? periods.bucket(dimension.column.period) : rows.group(dimension),
  };
}
