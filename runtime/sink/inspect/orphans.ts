import type { Client } from "pg";
import { quoteName, quoteText } from "../../postgres/index.js";
import { type ForeignKey, rowsOf, type Table } from "./describe-tables.js";
import { type Example, MAX_EXAMPLES, readExamples } from "./examples.js";

type Reference = Pick<ForeignKey, "columns" | "references">;

const ofChild = (column: string): string => `child.${quoteName(column)}`;

function orphanRows(table: Table, { columns, references }: Reference): string {
  const theirs = references.columns.map((column) => `parent.${quoteName(column)}`).join(", ");
  const ours = columns.map(ofChild).join(", ");
  return `FROM ${rowsOf(table)} AS child WHERE num_nulls(${ours}) = 0
    AND NOT EXISTS (SELECT FROM ${references.table} AS parent WHERE (${theirs}) = (${ours}))`;
}

export async function countOrphans(client: Client, table: Table, key: Reference): Promise<number> {
  const { rows } = await client.query<{ count: string }>(`SELECT count(*) ${orphanRows(table, key)}`);
  return Number(rows[0]?.count);
}

/** A query for a `digest` and a `count` of each value that refers to nothing. */
export function orphanDigests(table: Table, key: Reference): string {
  const values = `ROW(${key.columns.map(ofChild).join(", ")})::text`;
  return `SELECT hashtextextended(${values} COLLATE "C", 0)::text AS digest, count(*) ${orphanRows(table, key)} GROUP BY 1`;
}

/** Some of the values that refer to nothing, each with the key of a row that holds it. */
export function listOrphans(client: Client, table: Table, key: Reference): Promise<readonly Example[]> {
  const named = (columns: readonly string[]): string =>
    `concat_ws(', ', ${columns.map((column) => `${quoteText(`${column} = `)} || ${ofChild(column)}::text`).join(", ")})`;
  const rowKey = table.indexes.find(({ primary }) => primary)?.columns.filter((column) => column !== null);
  const row = rowKey === undefined ? "" : ` || ' (in the row ' || min(${named(rowKey)}) || ')'`;
  const columns = key.columns.map(ofChild).join(", ");
  return readExamples(
    client,
    `SELECT ${named(key.columns)}${row} AS value, count(*) ${orphanRows(table, key)}
     GROUP BY ${columns} ORDER BY ${columns} LIMIT ${MAX_EXAMPLES}`,
  );
}
