import type { Diagnostic } from "../../diagnostics/diagnostic.js";
import { sql } from "../../sql/sql.js";
import type { DateDimension } from "../documents/catalog.js";
import { DATE } from "../model-type.js";
import { refuse } from "../refusal.js";
import type { Relation, RelationName } from "../relations/relation.js";
import { select } from "../relations/layout.js";
import { roleColumns } from "./flatten.js";
import { martTable, roleColumnName } from "./mart.js";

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
          return sql`${start} AS ${dialect.ident(name)}`;
        }),
        from: [sql`(${dialect.daysOfYears(calendar.startYear, calendar.endYear, sql`today`)}) AS calendar`],
      }),
  };
}

export function checkCalendar(calendar: DateDimension, marts: ReadonlySet<string>): readonly Diagnostic[] {
  return [...marts]
    .filter((mart) => martTable(mart).name === calendar.name)
    .map((mart) => {
      const message = `\`${calendar.name}\` is the table of the mart \`${mart}\``;
      return refuse("GuardrailError", calendar, message, "give the calendar another `name`");
    });
}
