import type { Ancestor } from "../../../plan/index.js";
import { transaction, withClient } from "../../../postgres/index.js";
import type { ConnectionOptions } from "../../connector/index.js";
import type { Server } from "../connect/index.js";
import { inSchema } from "./in-schema.js";
import { TABLES } from "./survey-queries.js";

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

/** The names of the tables in a connection's schema. Its client is ended at once, and not kept for later. */
export async function listTables({ connect, schema }: Server): Promise<string[]> {
  const { rows } = await withClient({ connect }, (client) =>
    transaction(client, schema, () => client.query<{ name: string }>(TABLES, [schema]), { readOnly: true }),
  );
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
