import { postgres } from "../../core/dialects/index.js";
import { DATE } from "../../core/types/index.js";
import {
  aliased,
  type Code,
  code,
  ident,
  integer,
  join,
  joinOn,
  type Select,
  select,
  type Sql,
  sql,
  subquery,
  tableAt,
  unionAll,
} from "../../sql/index.js";
import { aggregateSql, filteredValueSql, measureSql } from "../lower/gold/index.js";
import type { Accumulation, LookBack } from "../read/index.js";
import type { Reading } from "./expand-metric.js";
import { filteredRows } from "./mart-rows.js";
import type { Output, Part } from "./parts.js";
import { calendarRows, offsetPeriods } from "./periods.js";
import type { QueryDraft } from "./query-draft.js";
import type { AxisFilters, TimeAxis } from "./time-axis.js";

/** A running total: the mart is aggregated by day, and the days are then totalled for each day that is reported. */
export function cumulativePart(output: Output, { lookBack, periodAgg }: Accumulation, draft: QueryDraft): Part {
  const { reading } = output;
  const { metric, measure } = reading;
  const { axis, axisFilters } = draft.question;
  const filters = axisFilters.get(reading.mart);
  if (!axis || !filters) throw new Error(`${metric.name} was planned without a time axis`);

  const averages = periodAgg === "average" && axis.grain !== "day";
  const days = draft.add("days", daysToReport(reading, averages ? "every" : periodAgg, axis, filters, draft));
  const daily = draft.add(`${metric.name}_by_day`, byDay(output, axis, filters, draft));
  const input = { output, days, daily, axisColumns: axis.columns.map(({ name }) => ident(name)) };
  const totals =
    lookBack || measure.agg === "median" ? windowTotals(input, lookBack, draft) : allTimeTotals(input, draft);
  const running = draft.add(averages ? `${metric.name}_running` : metric.name, totals);
  if (!averages) return { name: running, outputs: [output] };
  const mean = select({
    columns: [...draft.dimensions, sql`avg(${output.name}) AS ${output.name}`],
    from: tableAt(running),
    groupBy: draft.dimensions,
  });
  return { name: draft.add(metric.name, mean), outputs: [output] };
}

/** What a running total is worked out from. */
interface DailyInput {
  readonly output: Output;
  /** The named query of `daysToReport`. */
  readonly days: Sql;
  /** The named query of `byDay`. */
  readonly daily: Sql;
  readonly axisColumns: readonly Sql[];
}

/** Days are paired with days before rows are joined to them, so the only join not on equality is of two lists of dates. */
function windowTotals(
  { output, days, daily, axisColumns }: DailyInput,
  lookBack: LookBack | undefined,
  draft: QueryDraft,
): Select {
  const { metric, measure } = output.reading;
  const [asOf, rowDay] = [draft.workColumn("as_of_day"), draft.workColumn("row_day")];
  const dated = subquery(select({ columns: [rowDay], from: tableAt(daily), groupBy: [rowDay] }), "parts");
  const inWindow = [sql`${rowDay} <= ${asOf}`, ...(lookBack ? [code`${rowDay} ${reachesBack(lookBack, asOf)}`] : [])];
  const windows = draft.add(
    `${metric.name}_windows`,
    select({
      columns: [...axisColumns, asOf, rowDay],
      from: tableAt(days),
      joins: [joinOn(dated, inWindow)],
      groupBy: [...axisColumns, asOf, rowDay],
    }),
  );
  const total = aggregateSql(measure.agg === "count" ? "sum" : measure.agg, output.name, measure.type, postgres);
  return select({
    columns: [...draft.dimensions, aliased(total, output.name)],
    from: tableAt(windows),
    joins: [joinOn(tableAt(daily), [sql`${daily}.${rowDay} = ${windows}.${rowDay}`])],
    groupBy: [...draft.dimensions, asOf],
  });
}

/**
 * Pairing each day with every earlier one would take quadratic time. So the days to report are put among the days that
 * have rows, and one pass in order of time carries the total along. A distinct value counts on its first day.
 */
function allTimeTotals({ output, days, daily, axisColumns }: DailyInput, draft: QueryDraft): Select {
  const { metric, measure } = output.reading;
  const value = output.name;
  const [asOf, rowDay] = [draft.workColumn("as_of_day"), draft.workColumn("row_day")];
  const isReported = draft.workColumn("is_reported");
  const others = draft.dimensions.filter((name) => !axisColumns.includes(name));
  const firstDay = sql`min(${rowDay}) AS ${rowDay}`;
  const additions =
    measure.agg === "count_distinct"
      ? draft.add(
          `${metric.name}_first_seen`,
          select({
            columns: [...others, firstDay, sql`count(DISTINCT ${value}) AS ${value}`],
            from: tableAt(daily),
            groupBy: [...others, value],
          }),
        )
      : daily;
  const groups = subquery(
    select({ columns: [...others, firstDay], from: tableAt(additions), groupBy: others }),
    "parts",
  );
  const timeline = draft.add(
    `${metric.name}_timeline`,
    unionAll([
      select({
        columns: [...axisColumns, ...others, asOf, sql`true AS ${isReported}`, sql`NULL AS ${value}`],
        from: tableAt(days),
        joins: [joinOn(groups, [sql`${rowDay} <= ${asOf}`])],
      }),
      select({
        columns: [...axisColumns.map(() => sql`NULL`), ...others, rowDay, sql`false`, value],
        from: tableAt(additions),
      }),
    ]),
  );
  const total = aggregateSql(
    measure.agg === "min" || measure.agg === "max" ? measure.agg : "sum",
    value,
    measure.type,
    postgres,
  );
  const perGroup = others.length > 0 ? sql`PARTITION BY ${join(others)} ` : sql``;
  const carried = draft.add(
    `${metric.name}_carried`,
    select({
      columns: [...draft.dimensions, isReported, code`${total} OVER (${perGroup}ORDER BY ${asOf}) AS ${value}`],
      from: tableAt(timeline),
    }),
  );
  return select({ columns: [...draft.dimensions, value], from: tableAt(carried), where: [isReported] });
}

function reachesBack(lookBack: LookBack, day: Sql): Code {
  if ("toStartOf" in lookBack) return code`>= ${postgres.truncate(lookBack.toStartOf, day, DATE)}`;
  return code`> ${postgres.addPeriods(day, -lookBack.window.count, lookBack.window.unit)}`;
}

/** For each period of the answer, the day whose running total it shows, or every day if it shows their mean. */
function daysToReport(
  { offsets }: Reading,
  which: Accumulation["periodAgg"] | "every",
  axis: TimeAxis,
  filters: AxisFilters,
  draft: QueryDraft,
): Select {
  const { from, joins, where, day, bucket } =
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
    joins,
    where,
    groupBy: picksDay ? axis.columns.map(({ period }) => bucket(period)) : [],
  });
}

/** Each day's aggregate. What cannot be added up from days keeps its values: a distinct count each once, a median all. */
function byDay({ reading, name }: Output, axis: TimeAxis, filters: AxisFilters, draft: QueryDraft): Select {
  const { measure, mart } = reading;
  const rows = filteredRows(mart, filters.rows, draft);
  const others = draft.question.dimensions.filter(({ column }) => column.kind !== "role");
  const groups = others.map((dimension) => aliased(rows.group(dimension), ident(dimension.column.name)));
  const day = rows.column(axis.bucketIn(mart, "day")).sql;
  const distinct = measure.agg === "count_distinct";
  const value = (distinct || measure.agg === "median" ? filteredValueSql : measureSql)(measure, rows.column, postgres);
  const columns = [...groups, aliased(day, draft.workColumn("row_day")), aliased(value, name)];
  if (measure.agg === "median") return select({ ...rows, columns });
  // By position, since the value may be a constant, which GROUP BY would itself take for one.
  return select({
    ...rows,
    columns,
    groupBy: [...others.map(rows.group), day, ...(distinct ? [integer(columns.length)] : [])],
  });
}
