import type { Client } from "pg";
import { LISTED, listTargets, type Located, type Sink } from "../session/index.js";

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

const FAMILY = `${LISTED},
  family (name, relation) AS (
    SELECT name, relation FROM listed
    UNION SELECT name, oid FROM family JOIN pg_inherits ON inhparent = relation JOIN pg_class ON oid = inhrelid AND relispartition)`;

// A partition's copy of a key can be dropped only through the key that it came from.
const TIES = `
  WITH RECURSIVE ${FAMILY},
  tie (name, key) AS (
    SELECT name, pg_constraint.oid FROM family JOIN pg_trigger ON tgrelid = relation
    JOIN pg_constraint ON pg_constraint.oid = tgconstraint AND contype = 'f'
    UNION SELECT name, conparentid FROM tie JOIN pg_constraint ON oid = key AND conparentid <> 0)
  SELECT conname AS name, conrelid AS holder, min(tie.name::text) AS table,
    conrelid IN (SELECT relation FROM family) OR conrelid = ANY ($2::oid[]) AS own
  FROM tie JOIN pg_constraint ON oid = key AND conparentid = 0 GROUP BY conname, conrelid ORDER BY 1, 2`;

const HEIRS = `
  WITH RECURSIVE ${FAMILY}
  SELECT name AS table, inhrelid::regclass::text AS heir, relation::regclass::text AS parent
  FROM listed JOIN pg_inherits ON inhparent = relation
  WHERE NOT is_only AND inhrelid NOT IN (SELECT relation FROM family) ORDER BY 1, 2`;

/** The enforced foreign keys to or from these tables. They are `own`, and so are `alsoOwn`. */
export async function tiesOf(
  client: Client,
  { database }: Sink,
  targets: readonly Located[],
  alsoOwn: readonly number[],
): Promise<readonly Tie[]> {
  return (await client.query<Tie>(TIES, [listTargets(database, targets), alsoOwn])).rows;
}

type Heir = Readonly<Record<"table" | "parent" | "heir", string>>;

/** The tables that inherit from these, and are not partitions, unless `only` leaves them out. `heir` and `parent` are SQL. */
export async function heirsOf(
  client: Client,
  { database }: Sink,
  targets: readonly Located[],
): Promise<readonly Heir[]> {
  return (await client.query<Heir>(HEIRS, [listTargets(database, targets)])).rows;
}
