import type { Client } from "pg";
import { quoteText } from "../../../postgres/index.js";
import type { Partitioning, Range } from "../../../records/index.js";
import type { CatalogColumn, CatalogRelation } from "../catalog/index.js";

// A range is `{from?, to?}`: keys from `from` up to but not including `to`, each a list of values as Postgres prints
// them. Only Postgres ever compares them, so every type and collation is cut in its own order.

const PAGES_TO_ESTIMATE = 300;
/** Rows that share a page often have neighbouring keys, so it is pages that make a sample even. */
const PAGES_PER_RANGE = 24;
/** Reading the key's index costs less than sorting a larger sample. */
const LARGEST_SAMPLE = 0.25;
const AS_PRINTED = { getTypeParser: () => (text: string) => text };

/** A small table is cut exactly, and a large one by a sample of its pages. Without `key` it is one range. */
export async function cutRanges(
  client: Client,
  relation: CatalogRelation,
  key: readonly CatalogColumn[],
  rows: number,
): Promise<Partitioning> {
  if (relation.pages === 0) return { ranges: [{}] };
  const sample = (share: number) =>
    `${relation.rows} AS source${share < 1 ? ` TABLESAMPLE SYSTEM (${share * 100}) REPEATABLE (0)` : ""}`;
  const counted = Math.min(1, PAGES_TO_ESTIMATE / relation.pages);
  const count = await client.query<{ count: string }>(`SELECT count(*) FROM ${sample(counted)}`);
  const estimatedRecords = Math.round(Number(count.rows[0]?.count) / counted);
  if (key.length === 0 || estimatedRecords <= rows) return { ranges: [{}], estimatedRecords };

  const wanted = Math.max(PAGES_TO_ESTIMATE, (PAGES_PER_RANGE * estimatedRecords) / rows) / relation.pages;
  const share = wanted > LARGEST_SAMPLE ? 1 : wanted;
  const columns = key.map((column) => column.sql).join(", ");
  const names = key.map((_, index) => `key${index}`).join(", ");
  const { rows: bounds } = await client.query<string[]>({
    text: `SELECT ${names}
      FROM (SELECT ${columns}, row_number() OVER (ORDER BY ${columns}) - 1 FROM ${sample(share)}) AS keys (${names}, position)
      WHERE position > 0 AND position % ${Math.max(1, Math.round(rows * share))} = 0 ORDER BY position`,
    rowMode: "array",
    types: AS_PRINTED,
  });
  const ranges = [undefined, ...bounds].map((from, index) => {
    const to = bounds[index];
    return { ...(from ? { from } : {}), ...(to ? { to } : {}) };
  });
  return { ranges, estimatedRecords };
}

/** A `WHERE` line that keeps the range, or nothing for an open one. Without `types`, bounds take their columns'. `more` are other conditions. */
export function rangeFilter(
  range: Range,
  columns: readonly string[],
  types: readonly string[] = [],
  more: readonly string[] = [],
): string {
  const compare = (operator: string, bound: unknown) => {
    if (!Array.isArray(bound)) return [];
    const values = bound.map((value, index) => quoteText(String(value)) + (types[index] ? `::${types[index]}` : ""));
    return [`(${columns.join(", ")}) ${operator} (${values.join(", ")})`];
  };
  const conditions = [...compare(">=", range.from), ...compare("<", range.to), ...more];
  return conditions.length > 0 ? `\nWHERE ${conditions.join(" AND ")}` : "";
}

/**
 * A filter for the rows whose `columns` lie in a range of another table's `key`, under that key's types and
 * collations. Where they cannot be ordered as the key is, it keeps every row.
 */
export function joinedFilter(range: Range, columns: readonly CatalogColumn[], key: readonly CatalogColumn[]): string {
  const comparable = key.flatMap((part, index) => {
    const column = columns[index];
    if (!column?.ordered || familyOf(column) !== familyOf(part)) return [];
    return [part.collation ? `${column.sql} COLLATE ${part.collation}` : column.sql];
  });
  const types = key.map((part) => part.baseType);
  return comparable.length === key.length ? rangeFilter(range, comparable, types) : "";
}

/** Types of one family put the values that they share in the same order. */
function familyOf({ field, baseType }: CatalogColumn): string {
  if (field.type.kind === "int" || field.type.kind === "decimal") return "numeric";
  return baseType === "character varying" ? "text" : baseType;
}
