import { postgres } from "../../core/dialects/index.js";
import { DATE } from "../../core/types/index.js";
import {
  aliased,
  call,
  type Code,
  code,
  type From,
  ident,
  integer,
  type Join,
  oneLine,
  quoted,
  type Relation as Source,
  select,
  type Sql,
  sql,
  tableAt,
  union,
} from "../../sql/index.js";
import { DAYS_IN, MONTHS_IN, type Period, PERIODS } from "../core/index.js";
import { CALENDAR_ROLE, clauseSql, columnsOf } from "../lower/gold/index.js";
import type { Clause, LookBack, Window } from "../read/index.js";
import { martTable, roleColumnName } from "../resolve/gold/index.js";
import type { QueryDraft } from "./query-draft.js";
import type { TimeAxis } from "./time-axis.js";

/** Where the days of the answer's periods come from, for a `SELECT`'s `from` and `where`. */
export interface DayRows extends From {
  readonly where: readonly Code[];
  readonly day: Sql;
  /** The answer's period, for each requested bucket of the axis. */
  readonly bucket: (period: Period) => Sql;
}

/** Each period of the answer, with the earlier stretch of time that an offset reads for it. */
export interface OffsetPeriods {
  readonly name: Sql;
  /** Whether a row, whose date has these buckets, lies in the stretch. */
  readonly reads: (bucket: (period: Period) => Sql) => Code[];
  readonly bucket: (period: Period) => Sql;
  /** Each period with each day of its stretch, whether or not the calendar has that day. */
  readonly days: DayRows;
}

/** As many days as each period has at most. */
export const MOST_DAYS: Readonly<Record<Period, number>> = { day: 1, week: 7, month: 31, quarter: 92, year: 366 };

function calendarBucket(period: Period): Sql {
  return sql`calendar.${ident(roleColumnName(CALENDAR_ROLE, period))}`;
}

/**
 * Every day of the catalog's years, and of any other year in which a mart that is read has rows. The calendar's table
 * would leave those rows without a period. A week that lies in two years is given whole.
 */
function calendarFrom({ calendar, bucketIn, grain }: TimeAxis, draft: QueryDraft): Source {
  const [first, last] = [integer(calendar.startYear), integer(calendar.endYear)];
  const ofMarts = draft.question.marts.map((mart) => {
    const year = sql`mart.${ident(bucketIn(mart, "year"))}`;
    return select({
      distinct: true,
      columns: [year],
      from: draft.mart(martTable(mart.name)),
      where: [
        sql`${year} NOT BETWEEN make_date(${first}, 1, 1) AND make_date(${last}, 1, 1)`,
        sql`isfinite(${year})`,
        ...draft.question
          .policy(mart)
          .map((clause) => clauseSql(clause, columnsOf(mart, sql`mart`, postgres), postgres)),
      ],
    });
  });
  const declared = select({ columns: [sql`make_date(generate_series(${first}, ${last}), 1, 1) AS new_year`] });
  const years = draft.add("years", union([declared, ...ofMarts]));
  // Postgres can tell how many rows a series of numbers has, but not one of dates.
  const today = sql`new_year + elapsed`;
  const nextYear = sql`new_year + interval '1 year'`;
  const week = postgres.truncate("week", today, DATE);
  const days = select({
    columns: PERIODS.map((period) =>
      aliased(postgres.truncate(period, today, DATE), ident(roleColumnName(CALENDAR_ROLE, period))),
    ),
    from: tableAt(years),
    ...(grain === "week"
      ? {
          joins: [eachNumber(-6, 371, sql`elapsed`)],
          where: [code`${week} > new_year - 7`, code`${week} < ${nextYear}`],
          groupBy: [today],
        }
      : { joins: [eachNumber(0, 365, sql`elapsed`)], where: [sql`${today} < ${nextYear}`] }),
  });
  return tableAt(draft.add("calendar_days", days), "calendar");
}

/** Repeats each row for each of these numbers. */
function eachNumber(first: number, last: number, name: Sql): Join {
  return { kind: "cross", relation: tableAt(call(sql`generate_series`, integer(first), integer(last)), quoted(name)) };
}

/** The calendar's days that the request's date filters keep. */
export function calendarRows(axis: TimeAxis, filters: readonly Clause[], draft: QueryDraft): DayRows {
  const column = (name: string) => ({
    sql: calendarBucket(PERIODS.find((period) => period === name) ?? "day"),
    type: DATE,
  });
  const where = filters.map((clause) => clauseSql(clause, column, postgres));
  return { from: calendarFrom(axis, draft), where, day: calendarBucket("day"), bucket: calendarBucket };
}

export function offsetPeriods(
  offsets: readonly LookBack[],
  axis: TimeAxis,
  filters: readonly Clause[],
  draft: QueryDraft,
): OffsetPeriods {
  const { grain } = axis;
  const next = (start: Sql): Sql => oneLine(postgres.addPeriods(start, 1, grain));
  let [start, end] = [calendarBucket(grain), next(calendarBucket(grain))];
  for (const offset of offsets) {
    if ("toStartOf" in offset) {
      start = oneLine(postgres.truncate(offset.toStartOf, start, DATE));
      if (grain === "week") start = oneLine(postgres.truncate(grain, start, DATE));
      end = next(start);
    } else {
      const back = (day: Sql): Sql => oneLine(postgres.addPeriods(day, -offset.window.count, offset.window.unit));
      // Going back by months can land the start and the end on one day, so the period keeps its length instead.
      [start, end] = [back(start), DAYS_IN[offset.window.unit] ? back(end) : next(back(start))];
    }
  }
  // A stretch that is itself a period is joined on equality, which Postgres can hash.
  const isPeriod = offsets.every((offset) => "toStartOf" in offset || isWholePeriods(offset.window, grain));
  const [first, beyond] = [draft.workColumn("reads_from"), draft.workColumn("reads_before")];
  const { from, where } = calendarRows(axis, filters, draft);
  const name = draft.add(
    "periods",
    select({
      columns: [
        ...axis.columns.map((column) => aliased(calendarBucket(column.period), ident(column.name))),
        aliased(start, first),
        ...(isPeriod ? [] : [aliased(end, beyond)]),
      ],
      from,
      where,
      groupBy: axis.columns.map(({ period }) => calendarBucket(period)),
    }),
  );
  const periodOf = (period: Period): Sql => {
    const column = axis.columns.find((each) => each.period === period);
    if (!column) throw new Error(`the ${period} is not among the dimensions`);
    return sql`${name}.${ident(column.name)}`;
  };
  const elapsed = draft.workColumn("elapsed");
  const day = sql`${name}.${first} + ${elapsed}`;
  return {
    name,
    reads: (bucket) =>
      isPeriod
        ? [sql`${bucket(grain)} = ${name}.${first}`]
        : [sql`${bucket("day")} >= ${name}.${first}`, sql`${bucket("day")} < ${name}.${beyond}`],
    bucket: periodOf,
    days: {
      from: tableAt(name),
      joins: [eachNumber(0, MOST_DAYS[grain] - 1, elapsed)],
      where: [code`${day} < ${isPeriod ? next(sql`${name}.${first}`) : sql`${name}.${beyond}`}`],
      day,
      bucket: periodOf,
    },
  };
}

function isWholePeriods({ count, unit }: Window, grain: Period): boolean {
  const lengths = DAYS_IN[grain] ? DAYS_IN : MONTHS_IN;
  const [window, period] = [lengths[unit], lengths[grain]];
  return grain === "day" || (window !== undefined && period !== undefined && (count * window) % period === 0);
}
