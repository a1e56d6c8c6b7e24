import { postgres } from "../../core/dialects/index.js";
import { aliased, type Code, code, ident, join, select, type Sql, sql, tableAt } from "../../sql/index.js";
import { aggregateSql, filterSql, measureSql, rowValueSql } from "../lower/gold/index.js";
import type { SemiAdditivePolicy } from "../read/index.js";
import { originOf, type RoleColumn } from "../resolve/gold/index.js";
import type { Reading } from "./expand-metric.js";
import { type MartRows, rowsOfReading } from "./mart-rows.js";
import type { QueryDraft } from "./query-draft.js";
import { columnIn } from "./resolve-column.js";

/** A reading, and the column that holds its value. */
export interface Output {
  readonly reading: Reading;
  readonly name: Sql;
}

/** A named query with one row for each group of the answer that it has rows for: the dimensions, then its outputs. */
export interface Part {
  readonly name: Sql;
  readonly outputs: readonly Output[];
}

function groupsOf(rows: MartRows, draft: QueryDraft): { readonly columns: Code[]; readonly groupBy: Sql[] } {
  const { dimensions } = draft.question;
  return {
    columns: dimensions.map((dimension) => aliased(rows.group(dimension), ident(dimension.column.name))),
    groupBy: dimensions.map(rows.group),
  };
}

/** Additive measures and distinct counts that share a mart and offsets, in one pass over the rows. */
export function plainPart(outputs: readonly [Output, ...Output[]], draft: QueryDraft): Part {
  const [{ reading: first }] = outputs;
  const rows = rowsOfReading(first, draft);
  const { columns, groupBy } = groupsOf(rows, draft);
  const values = outputs.map(({ reading, name }) => aliased(measureSql(reading.measure, rows.column, postgres), name));
  const wanted = first.offsets.length > 0 ? `${first.mart.name}_earlier` : first.mart.name;
  return { name: draft.add(wanted, select({ ...rows, columns: [...columns, ...values], groupBy })), outputs };
}

/** Aggregates each day apart, and then lets the rule choose among the days. */
export function semiAdditivePart(
  output: Output,
  { rule }: SemiAdditivePolicy,
  over: RoleColumn,
  draft: QueryDraft,
): Part {
  const { measure, metric, mart, type } = output.reading;
  const rows = rowsOfReading(output.reading, draft);
  const { columns, groupBy } = groupsOf(rows, draft);
  const day = rows.column(over.name).sql;
  const picksDay = rule === "last" || rule === "first";

  // Only buckets of the balance's own date have a last day each. All other groups share it.
  const buckets = draft.question.dimensions.filter(
    ({ byMart }) => originOf(columnIn(byMart, mart).name, mart.columns) === originOf(over.name, mart.columns),
  );
  const within = buckets.length > 0 ? sql`PARTITION BY ${join(buckets.map(rows.group))}` : sql``;
  const isPicked = draft.workColumn(`is_${rule}_day`);
  const picked = sql`${day} = ${rule === "last" ? sql`max` : sql`min`}(${day}) OVER (${within}) AS ${isPicked}`;

  const value = aggregateSql(measure.agg, rowValueSql(measure, rows.column, postgres), measure.type, postgres);
  const daily = draft.add(
    `${metric.name}_by_day`,
    select({
      columns: [...columns, aliased(value, output.name), ...(picksDay ? [picked] : [])],
      from: rows.from,
      joins: rows.joins,
      where: [...rows.where, ...filterSql(measure, rows.column, postgres), sql`${day} IS NOT NULL`],
      groupBy: [...new Set([...groupBy, day])],
    }),
  );
  // One day is left in each group where one is picked, and `max` gives its value.
  const chosen = aggregateSql(picksDay ? "max" : rule, output.name, type, postgres);
  const counts = measure.agg === "count" || measure.agg === "count_distinct";
  const total = select({
    columns: [...draft.dimensions, aliased(counts ? code`coalesce(${chosen}, 0)` : chosen, output.name)],
    from: tableAt(daily),
    where: picksDay ? [isPicked] : [],
    groupBy: draft.dimensions,
  });
  return { name: draft.add(metric.name, total), outputs: [output] };
}
