import { DATE } from "../../../core/types/index.js";
import { bracketed, code, select, sql, tableAt } from "../../../sql/index.js";
import { type RelationName } from "../../core/index.js";
import type { DateDimension } from "../../read/index.js";
import { roleColumnName, roleColumns } from "../../resolve/gold/index.js";
import type { Relation } from "../index.js";

/** The calendar's columns are named as those of a date role would be. */
export const CALENDAR_ROLE = "date";

export function calendarTable(calendar: DateDimension): RelationName {
  return { layer: "gold", name: calendar.name };
}

/** A row for each day of the catalog's years, with the first day of each period that it is in. */
export function calendarRelation(calendar: DateDimension): Relation {
  const columns = roleColumns(CALENDAR_ROLE, "day");
  return {
    span: calendar.span,
    path: calendar.path,
    name: calendarTable(calendar),
    role: "calendar",
    columns,
    key: [roleColumnName(CALENDAR_ROLE, "day")],
    materialization: "full",
    partitionBy: [],
    sharing: {
      partOfRow: sql`CAST(extract(year FROM date_day) AS text)`,
      parts: Array.from({ length: calendar.endYear - calendar.startYear + 1 }, (_, at) =>
        String(calendar.startYear + at),
      ),
    },
    audits: [],
    select: ({ dialect }) =>
      select({
        columns: columns.map(({ name, period }) => {
          const start = period === "day" ? sql`calendar.today` : dialect.truncate(period, sql`calendar.today`, DATE);
          return code`${start} AS ${dialect.ident(name)}`;
        }),
        from: tableAt(bracketed([dialect.daysOfYears(calendar.startYear, calendar.endYear, sql`today`)]), "calendar"),
      }),
  };
}
