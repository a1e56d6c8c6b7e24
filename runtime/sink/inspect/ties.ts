import type { Client } from "pg";

// What ties a table to others, so that deleting its rows could reach theirs.

/** A foreign key to or from a table, or one of its partitions. */
export interface Tie {
  readonly name: string;
  /** The table that has the key, which may be in any schema. */
  readonly holder: number;
  /** One of the tables that it was found for. */
  readonly table: string;
  /** The holder is one of the `own` tables, or a partition of one. */
  readonly own: boolean;
}

const FAMILY = `
  listed (name, relation) AS (
    SELECT relname, pg_class.oid FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
    WHERE nspname = $1 AND relname = ANY ($2::name[])),
  family (name, relation) AS (
    TABLE listed
    UNION SELECT name, oid FROM family JOIN pg_inherits ON inhparent = relation JOIN pg_class ON oid = inhrelid AND relispartition)`;

// A partition's copy of a key can be dropped only through the key that it came from.
const TIES = `
  WITH RECURSIVE ${FAMILY},
  tie (name, key) AS (
    SELECT name, pg_constraint.oid FROM family JOIN pg_trigger ON tgrelid = relation
    JOIN pg_constraint ON pg_constraint.oid = tgconstraint AND contype = 'f'
    UNION SELECT name, conparentid FROM tie JOIN pg_constraint ON oid = key AND conparentid <> 0)
  SELECT conname AS name, conrelid AS holder, min(tie.name::text) AS table,
    conrelid IN (SELECT relation FROM family) OR conrelid = ANY ($3::oid[]) AS own
  FROM tie JOIN pg_constraint ON oid = key AND conparentid = 0 GROUP BY conname, conrelid ORDER BY 1, 2`;

const HEIRS = `
  WITH RECURSIVE ${FAMILY}
  SELECT name AS table, inhrelid::regclass::text AS heir FROM listed JOIN pg_inherits ON inhparent = relation
  WHERE inhrelid NOT IN (SELECT relation FROM family) ORDER BY 1, 2`;

/** The enforced foreign keys to or from these tables. They are `own`, and so are `alsoOwn`. */
export async function tiesOf(
  client: Client,
  schema: string,
  tables: readonly string[],
  alsoOwn: readonly number[],
): Promise<readonly Tie[]> {
  return (await client.query<Tie>(TIES, [schema, tables, alsoOwn])).rows;
}

/** The tables that inherit from these, and are not partitions. `heir` is SQL. */
export async function heirsOf(
  client: Client,
  schema: string,
  tables: readonly string[],
): Promise<readonly { readonly table: string; readonly heir: string }[]> {
  return (await client.query<{ table: string; heir: string }>(HEIRS, [schema, tables])).rows;
}
