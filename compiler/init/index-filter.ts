// A partial index's filter as SQL. It covers no row that the source's leaves out, so what was unique there still is.
import { ident, join, type Sql, sql } from "../sql/index.js";
import { columnLiteral } from "./column-literal.js";
import type { DocumentColumn } from "./document-columns.js";

const COMPARISONS = new Map([
  ["$eq", sql`=`],
  ["$gt", sql`>`],
  ["$gte", sql`>=`],
  ["$lt", sql`<`],
  ["$lte", sql`<=`],
]);

/** The profile's kind for each of `$type`'s names. */
const KINDS = new Map<unknown, string>([
  ["string", "string"],
  [2, "string"],
  ["objectId", "objectid"],
  ["bool", "bool"],
  ["date", "date"],
  ["number", "number"],
]);

/** Nothing if a part of it has no SQL of the same meaning. */
export function filterSql(filter: unknown, columnAt: (written: string) => DocumentColumn | undefined): Sql | undefined {
  const conditions = entriesOf(filter).map(([name, wanted]) => {
    if (name === "$and" || name === "$or") {
      const parts = Array.isArray(wanted) ? wanted.map((part) => filterSql(part, columnAt)) : [];
      const joined = joinAll(parts, name === "$and" ? " AND " : " OR ");
      return joined && sql`(${joined})`;
    }
    const column = columnAt(name);
    const tests = entriesOf(wanted).filter(([operator]) => operator !== "$date");
    const all = tests.length > 0 ? tests : [["$eq", wanted] as const];
    return (
      column &&
      joinAll(
        all.map(([operator, operand]) => testSql(column, operator, operand)),
        " AND ",
      )
    );
  });
  return joinAll(conditions, " AND ");
}

function testSql(column: DocumentColumn, operator: string, operand: unknown): Sql | undefined {
  const [name, kinds] = [ident(column.name), column.field?.kinds ?? []];
  if (operator === "$eq" && operand === null) return sql`${name} IS NULL`;
  const isOfType = operator === "$type" && KINDS.has(operand) && kinds.every(({ kind }) => kind === KINDS.get(operand));
  if (isOfType || (operator === "$exists" && operand)) return sql`${name} IS NOT NULL`;
  if (operator === "$in") {
    const values = joinAll(Array.isArray(operand) ? operand.map((one) => columnLiteral(column, one)) : [], ", ");
    return values && sql`${name} IN (${values})`;
  }
  const [comparison, value] = [COMPARISONS.get(operator), columnLiteral(column, operand)];
  if (!comparison || !value) return undefined;
  const kind = column.type?.kind;
  // MongoDB orders text by its bytes. Postgres puts NaN above every number, where MongoDB's comparisons leave it out.
  if (kind === "utf8" && operator !== "$eq" && operand !== "") return sql`${name} COLLATE "C" ${comparison} ${value}`;
  const takesNaN = operator.startsWith("$gt") && (kind === "float" || kind === "decimal");
  return sql`${name} ${comparison} ${value}${takesNaN ? sql` AND ${name} <> 'NaN'` : sql``}`;
}

function entriesOf(value: unknown): [string, unknown][] {
  return typeof value === "object" && value !== null ? Object.entries(value) : [];
}

function joinAll(parts: readonly (Sql | undefined)[], separator: string): Sql | undefined {
  return parts.length > 0 && parts.every((part) => part !== undefined) ? join(parts, separator) : undefined;
}
