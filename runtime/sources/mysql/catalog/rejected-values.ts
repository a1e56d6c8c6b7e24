// The values that will reject their rows, as the server can count them for `init`.
import type { Column } from "./columns.js";
import { TYPE_QUESTIONS, zeroOf } from "./discover.js";
import type { Table } from "./tables.js";

interface Rejected {
  /** The SQL of such a value, for a column that can have one. */
  readonly test: (column: Column, table: Table) => string | undefined;
  readonly what: string;
  /** What keeps the row, with `…` for the column. */
  readonly advice: (column: Column) => string;
}

const asNull = (): string => "`try(…)` makes it null";

export const REJECTED = {
  notInCalendar: {
    test: notInCalendar,
    what: "a date that the calendar lacks",
    // The lock has it as text if it has zero dates too.
    advice: ({ field }) => `\`try(…::${field.type.kind})\` makes it null`,
  },
  nul: {
    test: (column) => (column.field.type.kind === "utf8" ? `LOCATE(X'00', ${bytesOf(column)}) > 0` : undefined),
    what: "a NUL character",
    advice: () => "`without_nul(…)` removes it",
  },
  nulInJson: {
    // `\u0000`, once each `\\` is gone.
    test: (column) =>
      column.field.type.kind === "json"
        ? `LOCATE(X'5C7530303030', REPLACE(${bytesOf(column)}, X'5C5C', '')) > 0`
        : undefined,
    what: "a NUL character in JSON",
    advice: asNull,
  },
  notInUnicode: {
    test: ({ printsExactly, selected }) => (printsExactly ? undefined : `LEFT(${selected}, 1) = X'FF'`),
    what: "a character that Unicode lacks",
    advice: asNull,
  },
  noLabel: {
    test: ({ field: { type }, sql }) =>
      type.kind === "enum" && !type.labels.includes("") ? `${sql} + 0 = 0` : undefined,
    what: "the `''` that stands for an invalid value",
    advice: () => "`nullif(…, '')` makes it null",
  },
} satisfies Record<string, Rejected>;

function bytesOf({ sql }: Column): string {
  return `CONVERT(CONVERT(${sql} USING utf8mb4) USING binary)`;
}

/** By arithmetic on its digits, since the server's functions give null for such a date. */
function notInCalendar(column: Column, table: Table): string | undefined {
  if (!zeroOf(column)) return undefined;
  const digits = `(${column.sql} + 0) DIV ${column.dataType === "date" ? 1 : 1_000_000}`;
  const [year, month, day] = [`${digits} DIV 10000`, `${digits} DIV 100 % 100`, `${digits} % 100`];
  // The calendar repeats every 400 years.
  const lastDay = `DAY(LAST_DAY((2000 + ${year} % 400) * 10000 + ${month} * 100 + 1))`;
  const becomesNull = TYPE_QUESTIONS.zero(column, table) ?? "FALSE";
  return `NOT (${becomesNull}) AND (${year} = 0 OR ${month} = 0 OR ${day} = 0 OR ${day} > ${lastDay})`;
}
