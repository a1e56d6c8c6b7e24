import type { Client } from "pg";
import type { Table } from "../inspect/index.js";
import type { Sink } from "../session/index.js";
import type { Action, UnprovedCheck } from "./action.js";

// An inherited check is dropped where it is declared. A domain's may lie under arrays and other domains.
const UNPROVED_CHECKS = `
  WITH RECURSIVE above (oid) AS (
    SELECT $1::oid UNION SELECT relid::oid FROM pg_partition_tree($1::oid)
    UNION SELECT inhparent FROM pg_inherits JOIN above ON inhrelid = above.oid
  ), types (oid) AS (
    SELECT atttypid FROM pg_attribute WHERE attrelid = $1::oid
    UNION SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END FROM pg_type JOIN types USING (oid)
  )
  SELECT conname AS name, pg_get_constraintdef(pg_constraint.oid) AS definition,
    obj_description(pg_constraint.oid, 'pg_constraint') AS comment,
    CASE contypid WHEN 0 THEN 'TABLE' ELSE 'DOMAIN' END AS "holderKind",
    CASE contypid WHEN 0 THEN conrelid::regclass::text ELSE contypid::regtype::text END AS holder
  FROM pg_constraint LEFT JOIN pg_class ON pg_class.oid = conrelid LEFT JOIN pg_type ON pg_type.oid = contypid
  WHERE contype IN ('c', 'n') AND NOT convalidated AND coninhcount = 0
    AND (conrelid IN (TABLE above) OR contypid IN (TABLE types))
    AND pg_has_role(coalesce(relowner, typowner), 'USAGE')
  ORDER BY pg_constraint.oid`;

/** Whether the sink has the source's own schema, in which what is `NOT VALID` need not hold for the source's rows. */
export function mirrorsSource({ plan, database }: Sink): boolean {
  return plan.schemaData?.sink === database.name;
}

/** The `NOT VALID` checks that would turn the source's older rows away from such a sink. It only reads. */
export async function planUnprovedChecks(client: Client, sink: Sink, table: Table): Promise<Action[]> {
  if (!mirrorsSource(sink)) return [];
  const { rows } = await client.query<UnprovedCheck>(UNPROVED_CHECKS, [table.oid]);
  return rows.map((check) => ({ kind: "drop check", table, check }));
}
