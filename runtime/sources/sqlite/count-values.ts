import type { DatabaseFile } from "./database-file.js";
import type { Column, Table } from "./tables.js";

/** What a declared type says that a column is for, beyond its affinity. */
export type Purpose = "bool" | "time" | "decimal" | "json";

export const TRUE_WORDS = "'1', 't', 'true', 'y', 'yes'";
export const FALSE_WORDS = "'0', 'f', 'false', 'n', 'no'";

/** SQLite gives no more than 2,000 columns. */
const COUNTS_PER_QUERY = 1000;
const DAY = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]";
const CLOCK = "[0-9][0-9]:[0-9][0-9]";

const isText = (x: string, pattern: string): string => `typeof(${x}) = 'text' AND ${x} GLOB '${pattern}'`;
const isOfSize = (x: string, least: string, limit: string): string =>
  `typeof(${x}) IN ('integer', 'real') AND abs(${x} + 0.0) >= ${least} AND abs(${x} + 0.0) < ${limit}`;

/**
 * SQL that is true of a value, and the purpose of the columns that are asked. Without one, all are. A column is compared
 * as `x + 0`, since by itself it would need its collation, which only its application may have.
 */
const QUESTIONS = {
  integer: { test: (x) => `typeof(${x}) = 'integer'` },
  real: { test: (x) => `typeof(${x}) = 'real'` },
  text: { test: (x) => `typeof(${x}) = 'text'` },
  blob: { test: (x) => `typeof(${x}) = 'blob'` },
  beyondFloat: { test: (x) => `typeof(${x}) = 'integer' AND ${x} + 0.0 <> ${x} + 0` },
  bit: { of: "bool", test: (x) => `typeof(${x}) = 'integer' AND ${x} + 0 IN (0, 1)` },
  word: { of: "bool", test: (x) => `typeof(${x}) = 'text' AND lower(${x}) || '' IN (${TRUE_WORDS}, ${FALSE_WORDS})` },
  day: { of: "time", test: (x) => isText(x, DAY) },
  clock: { of: "time", test: (x) => isText(x, `${DAY}[ T]${CLOCK}*`) },
  zoned: { of: "time", test: (x) => `(${isText(x, `${DAY}?${CLOCK}*[Z+-]*`)})` },
  spacedZone: { of: "time", test: (x) => isText(x, `${DAY}?${CLOCK}* [+-]${CLOCK}`) },
  tooFine: { of: "time", test: (x) => isText(x, `${DAY}?${CLOCK}:??.${"[0-9]".repeat(7)}*`) },
  // These sizes are of the years 763 to 3501, 1973 to 2128, and 1970 to 2128. Smaller numbers could be in any unit.
  // `parse_epoch` holds the values that are written later to the same sizes.
  julian: { of: "time", test: (x) => isOfSize(x, "2e6", "3e6") },
  seconds: { of: "time", test: (x) => isOfSize(x, "1e8", "5e9") },
  milliseconds: { of: "time", test: (x) => isOfSize(x, "5e9", "5e12") },
  tooLarge: { of: "time", test: (x) => `typeof(${x}) IN ('integer', 'real') AND abs(${x} + 0.0) >= 5e12` },
  withinDigits: {
    of: "decimal",
    test(x, column) {
      const { precision, scale } = digitsOf(column) ?? { precision: 0, scale: 0 };
      // A float has 15 digits that are sure to read back as they were written.
      const whole = `iif(typeof(${x}) = 'real', 1e${Math.min(precision, 15) - scale}, 1e${precision - scale})`;
      return `${isOfSize(x, "0", whole)} AND (typeof(${x}) = 'integer' OR round(${x}, ${scale}) = ${x} + 0)`;
    },
  },
  json: { of: "json", test: (x) => `typeof(${x}) <> 'blob' AND json_valid(${x})` },
} satisfies Record<string, { of?: Purpose; test: (x: string, column: Column) => string }>;

type Question = keyof typeof QUESTIONS;

/** How many of a column's values say yes to each question. It is 0 for one that was not asked. */
export type Counts = Readonly<Record<Question, number>>;

export function purposeOf({ declared, affinity }: Column): Purpose | undefined {
  if (/^BOOL|^BIT$|^TINYINT ?\(1\)/.test(declared)) return "bool";
  if (/^(SMALL)?DATE|^TIMESTAMP/.test(declared)) return "time";
  if (declared.startsWith("JSON")) return "json";
  return affinity === "numeric" && /DEC|NUMERIC|MONEY/.test(declared) ? "decimal" : undefined;
}

/** Those of a type such as `DECIMAL(10,2)`, if Postgres can have them. */
export function digitsOf({ declared }: Column): { precision: number; scale: number } | undefined {
  const [, precision, scale = "0"] = /\(\s*([1-9]\d?)\s*(?:,\s*(\d\d?)\s*)?\)/.exec(declared) ?? [];
  return Number(scale) <= Number(precision) ? { precision: Number(precision), scale: Number(scale) } : undefined;
}

/** The counts of each column, over every row or the first `sample`. */
export function countValues(file: DatabaseFile, table: Table, sample?: number): readonly Counts[] {
  const names = Object.keys(QUESTIONS) as Question[];
  const counts = table.columns.map(
    () => Object.fromEntries(names.map((name) => [name, 0])) as Record<Question, number>,
  );
  const asked = table.columns.flatMap((column, at) =>
    names.flatMap((name) => {
      const question = QUESTIONS[name];
      if ("of" in question && question.of !== purposeOf(column)) return [];
      return { at, name, sql: `count(*) FILTER (WHERE ${question.test(column.sql, column)})` };
    }),
  );
  const columns = table.columns.map(({ sql }) => `${sql} COLLATE BINARY AS ${sql}`).join(", ");
  const rows = sample === undefined ? table.sql : `(SELECT ${columns} FROM ${table.sql} LIMIT ${sample})`;
  for (let from = 0; from < asked.length; from += COUNTS_PER_QUERY) {
    const some = asked.slice(from, from + COUNTS_PER_QUERY);
    const [answers = []] = file.all(`SELECT ${some.map(({ sql }) => sql).join(", ")} FROM ${rows}`);
    for (const [place, { at, name }] of some.entries()) counts[at]![name] = Number(answers[place]);
  }
  return counts;
}
