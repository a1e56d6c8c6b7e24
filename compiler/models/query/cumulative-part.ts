import { postgres } from "../../core/dialects/index.js";
import { DATE } from "../../core/types/index.js";
import { ident, integer, sql, type Sql } from "../../sql/index.js";
import { aliased, select, subquery } from "../core/index.js";
import { aggregateSql, filteredValueSql, measureSql } from "../lower/gold/index.js";
import type { Accumulation, LookBack } from "../read/index.js";
import { roleColumnName } from "../resolve/gold/index.js";
import type { Reading } from "./expand-metric.js";
import { filteredRows } from "./mart-rows.js";
import type { Output, Part } from "./parts.js";
import { calendarRows, offsetPeriods } from "./periods.js";
import type { QueryDraft } from "./query-draft.js";
import type { AxisFilters, TimeAxis } from "./time-axis.js";

/**
 * A running total. The mart is aggregated by day first, and days are paired with days before rows are joined to them,
 * so the only join that is not on equality is between two lists of dates.
 */
export function cumulativePart(output: Output, { lookBack, periodAgg }: Accumulation, draft: QueryDraft): Part {
  const { reading } = output;
  const { metric, measure } = reading;
  const { axis, axisFilters, dimensions } = draft.question;
  const filters = axisFilters.get(reading.mart);
  if (!axis || !filters) throw new Error(`${metric.name} was planned without a time axis`);

  const [asOf, rowDay] = [draft.workColumn("as_of_day"), draft.workColumn("row_day")];
  const averages = periodAgg === "average" && axis.grain !== "day";
  const days = draft.add("days", daysToReport(reading, averages ? "every" : periodAgg, axis, filters, draft));
  const daily = draft.add(`${metric.name}_by_day`, byDay(output, axis, filters, draft));
  const axisColumns = axis.columns.map(({ name }) => ident(name));
  const dated = subquery(select({ columns: [rowDay], from: [daily], groupBy: [rowDay] }));
  const windows = draft.add(
    `${metric.name}_windows`,
    select({
      columns: [...axisColumns, asOf, rowDay],
      from: [days, sql`JOIN ${dated} AS parts ON ${rowDay} <= ${asOf} AND ${rowDay} ${reachesBack(lookBack, asOf)}`],
      groupBy: [...axisColumns, asOf, rowDay],
    }),
  );

  const total = aggregateSql(measure.agg === "count" ? "sum" : measure.agg, output.name, measure.type, postgres);
  const groups = dimensions.map(({ column }) => ident(column.name));
  const running = draft.add(
    averages ? `${metric.name}_running` : metric.name,
    select({
      columns: [...groups, aliased(total, output.name)],
      from: [windows, sql`JOIN ${daily} USING (${rowDay})`],
      groupBy: averages ? [...groups, asOf] : groups,
    }),
  );
  if (!averages) return { name: running, outputs: [output] };
  const mean = select({
    columns: [...groups, sql`avg(${output.name}) AS ${output.name}`],
    from: [running],
    groupBy: groups,
  });
  return { name: draft.add(metric.name, mean), outputs: [output] };
}

function reachesBack(lookBack: LookBack, day: Sql): Sql {
  if ("toStartOf" in lookBack) return sql`>= ${postgres.truncate(lookBack.toStartOf, day, DATE)}`;
  return sql`> ${postgres.addPeriods(day, -lookBack.window.count, lookBack.window.unit)}`;
}

/** For each period of the answer, the day whose running total it shows, or every day if it shows their mean. */
function daysToReport(
  { offsets }: Reading,
  which: Accumulation["periodAgg"] | "every",
  axis: TimeAxis,
  filters: AxisFilters,
  draft: QueryDraft,
): Sql {
  const { from, where, day, bucket } =
    offsets.length > 0
      ? offsetPeriods(offsets, axis, filters.periods, draft).days
      : calendarRows(axis, filters.periods, draft);
  const picksDay = which !== "every" && axis.grain !== "day";
  return select({
    columns: [
      ...axis.columns.map(({ name, period }) => aliased(bucket(period), ident(name))),
      aliased(picksDay ? sql`${which === "last" ? sql`max` : sql`min`}(${day})` : day, draft.workColumn("as_of_day")),
    ],
    from,
    where,
    groupBy: picksDay ? axis.columns.map(({ period }) => bucket(period)) : [],
  });
}

/** Each day's aggregate; for a distinct count, which cannot be added up from days, each day's distinct values. */
function byDay({ reading, name }: Output, axis: TimeAxis, filters: AxisFilters, draft: QueryDraft): Sql {
  const { measure, mart } = reading;
  const rows = filteredRows(mart, filters.rows, draft);
  const others = draft.question.dimensions
    .filter(({ column }) => column.kind !== "role")
    .map(({ column }) => rows.group(column));
  const day = rows.column(roleColumnName(axis.role, "day")).sql;
  const distinct = measure.agg === "count_distinct";
  const value = (distinct ? filteredValueSql : measureSql)(measure, rows.column, postgres);
  const columns = [...others, aliased(day, draft.workColumn("row_day")), aliased(value, name)];
  // By position, since the value may be a constant, which GROUP BY would itself take for one.
  return select({ ...rows, columns, groupBy: [...others, day, ...(distinct ? [integer(columns.length)] : [])] });
}
