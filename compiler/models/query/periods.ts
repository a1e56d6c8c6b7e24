import { ident, literal, type Sql, sql } from "../../sql/sql.js";
import { postgres } from "../dialects/postgres.js";
import type { Period } from "../documents/vocabulary.js";
import { CALENDAR_ROLE, calendarTable } from "../marts/calendar-relation.js";
import { roleColumnName } from "../marts/mart.js";
import type { Clause } from "../metrics/condition.js";
import { clauseSql } from "../metrics/condition-sql.js";
import type { LookBack, Window } from "../metrics/metric.js";
import { DATE } from "../model-type.js";
import { aliased, select } from "../relations/layout.js";
import type { QueryDraft } from "./query-draft.js";
import type { TimeAxis } from "./time-axis.js";

/** Where the days of the answer's periods come from, for a `SELECT`'s `from` and `where`. */
export interface CalendarRows {
  readonly from: readonly Sql[];
  readonly where: readonly Sql[];
  /** The answer's period, for each requested bucket of the axis. */
  readonly bucket: (period: Period) => Sql;
}

/** Each period of the answer, with the earlier stretch of time that an offset reads for it. */
export interface OffsetPeriods {
  readonly name: Sql;
  /** Whether a row, whose date has these buckets, lies in the stretch. */
  readonly reads: (bucket: (period: Period) => Sql) => Sql;
  readonly bucket: (period: Period) => Sql;
}

const DAYS = { day: 1, week: 7 } as Partial<Record<Period, number>>;
const MONTHS = { month: 1, quarter: 3, year: 12 } as Partial<Record<Period, number>>;

export function calendarBucket(period: Period): Sql {
  return sql`calendar.${ident(roleColumnName(CALENDAR_ROLE, period))}`;
}

/** The table may hold other projects' years too. */
export function calendarFrom({ calendar }: TimeAxis, draft: QueryDraft): Sql {
  const day = (year: number, monthDay: string): Sql => literal(`${String(year).padStart(4, "0")}-${monthDay}`);
  const years = sql`BETWEEN ${day(calendar.startYear, "01-01")} AND ${day(calendar.endYear, "12-31")}`;
  const column = ident(roleColumnName(CALENDAR_ROLE, "day"));
  return sql`(SELECT * FROM ${draft.table(calendarTable(calendar))} WHERE ${column} ${years}) AS calendar`;
}

/** The calendar's days that the request's date filters keep. */
export function calendarRows(axis: TimeAxis, filters: readonly Clause[], draft: QueryDraft): CalendarRows {
  const column = (name: string) => ({
    sql: sql`calendar.${ident(CALENDAR_ROLE + name.slice(axis.role.length))}`,
    type: DATE,
  });
  const where = filters.map((clause) => clauseSql(clause, column, postgres));
  return { from: [calendarFrom(axis, draft)], where, bucket: calendarBucket };
}

export function offsetPeriods(
  offsets: readonly LookBack[],
  axis: TimeAxis,
  filters: readonly Clause[],
  draft: QueryDraft,
): OffsetPeriods {
  const { grain } = axis;
  const next = (start: Sql): Sql => postgres.addPeriods(start, 1, grain);
  let [start, end] = [calendarBucket(grain), next(calendarBucket(grain))];
  for (const offset of offsets) {
    if ("toStartOf" in offset) {
      start = postgres.truncate(offset.toStartOf, start, DATE);
      if (grain === "week") start = postgres.truncate(grain, start, DATE);
      end = next(start);
    } else {
      const back = (day: Sql): Sql => postgres.addPeriods(day, -offset.window.count, offset.window.unit);
      // Going back by months can land the start and the end on one day, so the period keeps its length instead.
      [start, end] = [back(start), DAYS[offset.window.unit] ? back(end) : next(back(start))];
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
  return {
    name,
    reads: (bucket) =>
      isPeriod
        ? sql`${bucket(grain)} = ${name}.${first}`
        : sql`${bucket("day")} >= ${name}.${first} AND ${bucket("day")} < ${name}.${beyond}`,
    bucket: (period) => sql`${name}.${ident(roleColumnName(axis.role, period))}`,
  };
}

function isWholePeriods({ count, unit }: Window, grain: Period): boolean {
  const lengths = DAYS[grain] ? DAYS : MONTHS;
  const [window, period] = [lengths[unit], lengths[grain]];
  return grain === "day" || (window !== undefined && period !== undefined && (count * window) % period === 0);
}
