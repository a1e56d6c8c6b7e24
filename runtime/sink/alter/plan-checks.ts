import type { Client } from "pg";
import { LOOKS_BEYOND_ROW } from "../../postgres/index.js";
import type { Table } from "../inspect/index.js";
import type { Sink } from "../session/index.js";
import type { Action, SuspendedCheck } from "./action.js";

// Postgres cannot validate the check of a domain that is stored inside another type, so such a one could not come back.
const IS_NESTED_DOMAIN = `EXISTS (
    SELECT FROM pg_attribute JOIN pg_class AS holder ON holder.oid = attrelid
    WHERE atttypid = pg_type.typarray OR (atttypid = contypid AND holder.relkind = 'c')
  ) OR EXISTS (SELECT FROM pg_type AS derived WHERE derived.typbasetype IN (pg_type.oid, pg_type.typarray))`;

// An inherited check is dropped where it is declared. A domain's may lie under arrays and other domains.
const CHECKS = `
  WITH RECURSIVE above (oid) AS (
    SELECT $1::oid UNION SELECT relid::oid FROM pg_partition_tree($1::oid)
    UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = above.oid
  ), types (oid) AS (
    SELECT atttypid FROM pg_attribute WHERE attrelid = $1::oid
    UNION SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END FROM pg_type JOIN types USING (oid)
  )
  SELECT conname AS name, pg_get_constraintdef(pg_constraint.oid) AS definition, convalidated AS "isValid",
    obj_description(pg_constraint.oid, 'pg_constraint') AS comment,
    CASE contypid WHEN 0 THEN 'TABLE' ELSE 'DOMAIN' END AS "holderKind",
    CASE contypid WHEN 0 THEN conrelid::regclass::text ELSE contypid::regtype::text END AS holder
  FROM pg_constraint LEFT JOIN pg_class ON pg_class.oid = conrelid LEFT JOIN pg_type ON pg_type.oid = contypid
  WHERE contype IN ('c', 'n') AND coninhcount = 0
    AND (conrelid IN (TABLE above) OR (contypid <> 0 AND contypid IN (TABLE types)))
    AND (NOT convalidated OR ${LOOKS_BEYOND_ROW} AND (contypid = 0 OR NOT (${IS_NESTED_DOMAIN})))
    AND pg_has_role(coalesce(relowner, typowner), 'USAGE')
  ORDER BY pg_constraint.oid`;

/** Whether the sink has the source's own schema, in which what is `NOT VALID` need not hold for the source's rows. */
export function mirrorsSource({ plan, database }: Sink): boolean {
  return plan.schemaData?.sink === database.name;
}

/**
 * The checks that could turn the source's rows away from such a sink: those that are `NOT VALID`, and those that may read
 * a table which is not loaded yet. It only reads.
 */
export async function planCheckDrops(client: Client, sink: Sink, table: Table): Promise<Action[]> {
  if (!mirrorsSource(sink)) return [];
  const { rows } = await client.query<SuspendedCheck>(CHECKS, [table.oid]);
  return rows.map((check) => ({ kind: "drop check", table, check }));
}
