import type { PlanInput, PushedFilter, RowInput, Step } from "../../../plan/index.js";
import { quoteName, quoteRelation } from "../../../postgres/index.js";

/** An `extract` step without its semicolon, so that clauses can follow it. */
function queryOf(extract: string): string {
  return extract.trimEnd().replace(/;$/, "");
}

/**
 * The same, reading the input's relation even if `pg_catalog` has one of that name. Postgres looks there before the
 * search path, which must stay so, or a table named `date` would hide the type; but it looks at a CTE sooner still.
 */
export function queryIn(schema: string, { relation, columns, only }: RowInput, extract: string): string {
  if (relation.schema !== undefined || !relation.name.startsWith("pg_")) return queryOf(extract);
  const table = quoteRelation({ schema, name: relation.name });
  const rows = `SELECT ${columns.map(quoteName).join(", ")} FROM ${only ? "ONLY " : ""}${table}`;
  return `WITH ${quoteName(relation.name)} AS NOT MATERIALIZED (${rows})\n${queryOf(extract)}`;
}

/** SQL that is true for a row `source` that the filter drops. */
export function droppedBy({ step }: PushedFilter, sqlOf: (step: Step) => string): string {
  return step ? `(\n${queryOf(sqlOf(step))}\n)` : "false";
}

export function keyColumns(input: PlanInput): readonly string[] {
  return input.key.map((name) => `source.${quoteName(name)}`);
}

/** The `ORDER BY` line that gives source order, or nothing without a key. */
export function keyOrder(input: PlanInput): string {
  return input.key.length > 0 ? `\nORDER BY ${keyColumns(input).join(", ")}` : "";
}
