import type { Client } from "pg";
import type { Ancestor } from "../../../plan/index.js";
import type { ConnectionOptions } from "../../connector/index.js";
import { inSchema } from "./in-schema.js";
import { notOfAnExtension } from "./survey-queries.js";

const ANCESTORS = `WITH RECURSIVE descent (ancestor, heir) AS (
  SELECT inhparent, inhrelid FROM pg_catalog.pg_inherits
  UNION
  SELECT ancestor, inhrelid FROM descent JOIN pg_catalog.pg_inherits ON inhparent = heir
)
SELECT parent.relname AS name,
  array_agg(CASE WHEN child.relnamespace = parent.relnamespace THEN child.relname::text
    ELSE child.relnamespace::regnamespace || '.' || child.relname END ORDER BY child.relname) AS heirs
FROM descent
JOIN pg_catalog.pg_class AS parent ON parent.oid = ancestor
JOIN pg_catalog.pg_class AS child ON child.oid = heir
JOIN pg_catalog.pg_namespace AS namespace ON namespace.oid = parent.relnamespace
WHERE nspname = $1::text AND parent.relname = ANY ($2::text[]) AND parent.relkind = 'r'
GROUP BY parent.relname`;

// Without `$1`, every schema. A partition is read with its table, unless some of that table is outside the schemas.
const LISTED = `WITH member AS (
  SELECT pg_class.oid, nspname, relname, relispartition,
    CASE WHEN relispartition OR relkind = 'p' THEN pg_partition_root(pg_class.oid) END AS root,
    relkind <> 'f' AND coalesce(nspname = ANY ($1::text[]), true) AS is_picked
  FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
  WHERE relkind IN ('r', 'p', 'f') AND nspname !~ '^pg_' AND nspname <> 'information_schema' AND relname !~ '^_ferry_'
)
SELECT CASE WHEN nspname = $2::text THEN relname::text ELSE nspname || '.' || relname END AS name
FROM member
WHERE is_picked AND (NOT relispartition OR root IN (SELECT root FROM member WHERE NOT is_picked))
  AND ${notOfAnExtension("pg_class", "member.oid")}
ORDER BY 1`;

/** The tables of these schemas, as flows name them: with their schema, unless that is the connection's `own`. */
export async function listTables(
  client: Client,
  own: string,
  schemas: readonly string[] | "*" = [own],
): Promise<string[]> {
  const { rows } = await client.query<{ name: string }>(LISTED, [schemas === "*" ? null : schemas, own]);
  return rows.map((table) => table.name);
}

/** Those of `tables` that others inherit from. They are in `picked`, or else in the connection's schema. */
export function listAncestors(
  name: string,
  options: ConnectionOptions,
  tables: readonly string[],
  picked?: string,
): Promise<Ancestor[]> {
  return inSchema(name, options, async (client, own) => {
    const schema = picked ?? own;
    const ancestors: Ancestor[] = [];
    for (const table of (await client.query<{ name: string; heirs: string[] }>(ANCESTORS, [schema, tables])).rows) {
      const relation = [schema, table.name].map((part) => client.escapeIdentifier(part)).join(".");
      const { rows } = await client.query(`SELECT FROM ONLY ${relation} LIMIT 1`);
      ancestors.push({ ...table, hasOwnRows: rows.length > 0 });
    }
    return ancestors;
  });
}
