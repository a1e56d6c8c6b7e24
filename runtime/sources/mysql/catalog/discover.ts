// Two types depend on a column's values. A `tinyint(1)` is a bool only if it holds nothing but 0 and 1. A date or a time
// that has been all zeros is locked by `init` as text, so that a flow can say what becomes of that value.
import type { EntitySchema, Field } from "../../../plan/index.js";
import type { DiscoveryOptions } from "../../../records/index.js";
import type { Session } from "../connect/index.js";
import { type Column, sizesOf } from "./columns.js";
import type { Table } from "./tables.js";

/** For each question about a table's values, what a column must be to be asked, and the SQL of a value that says yes. */
export type Questions<Name extends string> = Readonly<
  Record<Name, (column: Column, table: Table) => string | undefined>
>;

export const TYPE_QUESTIONS: Questions<"beyondBool" | "zero"> = {
  beyondBool: (column, table) => (mayBeBool(column, table) ? `${column.sql} NOT IN (0, 1)` : undefined),
  zero: (column, table) => (zeroOf(column) && !table.key.includes(column) ? `${column.sql} + 0 = 0` : undefined),
};

/** Flows are written for the locked type, so values that have come or gone since do not change it. */
export async function discoverTable(
  session: Session,
  table: Table,
  { sample, locked }: DiscoveryOptions,
): Promise<EntitySchema> {
  const count = await countValues(session, table, TYPE_QUESTIONS, sample);
  return schemaOf(table, (question, column) => {
    const { type, declared } = locked?.fields.find(({ name }) => name === column.name) ?? {};
    if (question === "beyondBool" && (type?.kind === "bool" || type?.kind === "int"))
      return Number(type.kind === "int");
    const isLockedAsText = type?.kind === "utf8" && declared === column.field.declared;
    return question === "zero" && isLockedAsText && TYPE_QUESTIONS.zero(column, table) ? 1 : count(question, column);
  });
}

/** How many values of each column say yes to each question, in one pass. */
export async function countValues<Name extends string>(
  session: Session,
  table: Table,
  questions: Questions<Name>,
  sample?: number,
): Promise<(question: Name, column: Column) => number> {
  const columns = table.columns.filter(({ readable }) => readable);
  const asked = (Object.keys(questions) as Name[]).flatMap((question) =>
    columns.flatMap((column) => {
      const test = questions[question](column, table);
      return test === undefined ? [] : [{ question, column, test }];
    }),
  );
  if (asked.length === 0) return () => 0;
  const used = [...new Set(asked.map(({ column }) => column.sql))].join(", ");
  const rows = sample === undefined ? table.sql : `(SELECT ${used} FROM ${table.sql} LIMIT ${sample}) AS sample`;
  const [counts = []] = await session.query(
    `SELECT ${asked.map(({ test }) => `SUM(${test})`).join(", ")} FROM ${rows}`,
  );
  return (question, column) =>
    Number(counts[asked.findIndex((each) => each.question === question && each.column === column)] ?? 0);
}

export function schemaOf(
  table: Table,
  count: (question: "beyondBool" | "zero", column: Column) => number,
): EntitySchema {
  const fields = table.columns.map((column): Field => {
    const isBool = mayBeBool(column, table) && count("beyondBool", column) === 0;
    return isBool ? { ...column.field, type: { kind: "bool" } } : column.field;
  });
  const plainFields = fields.map(
    (field, at): Field => (count("zero", table.columns[at]!) > 0 ? { ...field, type: { kind: "utf8" } } : field),
  );
  const differs = plainFields.some((field, at) => field !== fields[at]);
  return {
    fields,
    ...(differs && { plainFields }),
    key: table.key.map(({ name }) => name),
    relation: { name: table.name },
  };
}

/** One that numbers its rows or refers to others is a number, whatever it holds so far. */
export function mayBeBool(column: Column, { key, foreignKeys }: Table): boolean {
  const isId =
    (key.length === 1 && key[0] === column) || foreignKeys.some(({ columns }) => columns.includes(column.name));
  return column.columnType.startsWith("tinyint(1)") && !isId && !column.extra.includes("auto_increment");
}

/** How the server prints the zero of a column of dates or times. */
export function zeroOf(column: Column): string | undefined {
  const { kind } = column.field.type;
  if (kind !== "timestamp") return kind === "date" ? "0000-00-00" : undefined;
  const [digits = 0] = sizesOf(column);
  return `0000-00-00 00:00:00${digits > 0 ? `.${"0".repeat(digits)}` : ""}`;
}
