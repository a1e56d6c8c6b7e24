import type { Client } from "pg";
import type { PlanTarget } from "../plan/index.js";
import { quoteRelation } from "../postgres/index.js";

// The columns that own one of the sequences `$1` or have it in their default, but for those that `$2` lists as loaded.
const UNLOADED_COLUMNS = `WITH drawing AS (
  SELECT objid AS sequence, refobjid AS relation, refobjsubid AS number FROM pg_depend
  WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass AND deptype IN ('a', 'i')
  UNION
  SELECT refobjid, adrelid, adnum FROM pg_depend JOIN pg_attrdef ON classid = pg_attrdef.tableoid AND objid = pg_attrdef.oid
  WHERE refclassid = 'pg_class'::regclass
), loaded AS (
  SELECT to_regclass(relation) AS relation, columns FROM json_to_recordset($2) AS target (relation text, columns text[])
)
SELECT name, has_column_privilege(attrelid, attnum, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE')
    AND NOT row_security_active(attrelid) AS readable,
  format('SELECT FROM %s%s WHERE %I IS NOT NULL LIMIT 1', CASE relkind WHEN 'r' THEN 'ONLY ' END, attrelid::regclass, attname) AS probe
FROM unnest($1::text[]) AS name
JOIN drawing ON sequence = name::regclass
JOIN pg_attribute ON (attrelid, attnum) = (relation, number)
JOIN pg_class ON pg_class.oid = attrelid AND relkind IN ('r', 'p')
WHERE NOT EXISTS (
  SELECT FROM loaded WHERE attname = ANY (columns)
    AND (loaded.relation = attrelid OR loaded.relation IN (SELECT relid FROM pg_partition_ancestors(attrelid)))
)`;

/** Those of the sink's sequences that may have numbered rows there, in a column that no flow writes. */
export async function withOwnNumbers(
  client: Client,
  sequences: readonly string[],
  targets: readonly PlanTarget[],
): Promise<ReadonlySet<string>> {
  const used = new Set<string>();
  if (sequences.length === 0) return used;
  const loaded = targets.map(({ table, relation, columns }) => ({
    relation: quoteRelation(relation ?? { name: table }),
    columns: columns.map(({ name }) => name),
  }));
  const { rows } = await client.query<{ name: string; readable: boolean; probe: string }>(UNLOADED_COLUMNS, [
    sequences,
    JSON.stringify(loaded),
  ]);
  for (const { name, readable, probe } of rows) {
    if (!readable || (await client.query(probe)).rows.length > 0) used.add(name);
  }
  return used;
}
