import type { Client } from "pg";
import { sendAhead } from "../postgres/index.js";
import { hasStoreTable } from "./has-store-table.js";
import type { RunScope } from "./state-store.js";

// `_ferry_restore` has a row for each change to a table that must be undone when the load is over.

const FOREIGN_KEY = "relation = $1::oid AND kind = 'dropped foreign key' AND name = $2";

/** Something done to a table for the sake of a load, and the statement that undoes it. */
export type Change = { readonly name: string; readonly statement: string } & (
  | {
      readonly kind:
        | "dropped index"
        | "dropped check"
        | "added index"
        | "added cast"
        | "paused autovacuum"
        | "disabled trigger"
        | "work table"
        // It only marks a target, under its flow's name, until cutover. Its statement is empty.
        | "followed table";
      readonly detail?: undefined;
    }
  | { readonly kind: "dropped foreign key"; readonly detail: DroppedForeignKey }
);

export interface DroppedForeignKey {
  readonly columns: readonly string[];
  /** `table` is quoted, and has its schema unless that is the sink's. */
  readonly references: { readonly table: string; readonly columns: readonly string[] };
  /** For one that was `NOT VALID` already: how many rows broke it then. Their values stay on the sink, as `orphanValues`. */
  readonly orphansBefore?: number;
}

export type RecordedChange = Change & { readonly relation: number; readonly table: string; readonly migration: string };

/** The latest record stands, since someone may have redefined the thing between two runs. */
export async function recordChange(client: Client, scope: RunScope, relation: number, change: Change): Promise<void> {
  await sendAhead(
    client,
    `INSERT INTO _ferry_restore AS earlier VALUES ($1::oid, $2, $3, $4, $5, $6)
     ON CONFLICT (relation, kind, name) DO UPDATE
     SET (migration, statement, detail) = (excluded.migration, excluded.statement, (earlier.detail - 'orphansBefore') || excluded.detail)`,
    [relation, change.kind, change.name, scope.plan.name, change.statement, change.detail ?? null],
  );
}

/** Narrows a list of changes to those that match all that it gives. */
export interface ChangeFilter {
  readonly tables?: Iterable<{ readonly oid: number }>;
  readonly migration?: string;
  readonly kind?: Change["kind"];
  readonly name?: string;
}

/** What this migration's runs have left to undo. */
export function pendingChanges(
  client: Client,
  scope: RunScope,
  filter?: ChangeFilter,
): Promise<readonly RecordedChange[]> {
  return allChanges(client, { ...filter, migration: scope.plan.name });
}

/** What any migration has left to undo. */
export async function allChanges(
  client: Client,
  { tables, migration, kind, name }: ChangeFilter,
): Promise<readonly RecordedChange[]> {
  const oids = tables && Array.from(tables, ({ oid }) => oid);
  if (oids?.length === 0 || !(await hasStoreTable(client, "_ferry_restore"))) return [];
  const { rows } = await client.query<RecordedChange>(
    `SELECT relation::oid,
       concat_ws('.', (SELECT nspname FROM pg_namespace WHERE oid = relnamespace AND nspname <> ALL (current_schemas(false))), relname) AS table,
       migration, kind, name, statement, detail - 'orphanValues' AS detail
     FROM _ferry_restore LEFT JOIN pg_class ON oid = relation
     WHERE (oid IS NOT NULL OR kind = 'added cast') AND ($1::oid[] IS NULL OR relation::oid = ANY ($1))
       AND (migration, kind, name) = (coalesce($2, migration), coalesce($3, kind), coalesce($4, name))
     ORDER BY relname, name`,
    [oids, migration, kind, name],
  );
  return rows;
}

/** What is on record of a foreign key that an earlier attempt dropped, and has not validated since. */
export async function droppedBefore(
  client: Client,
  relation: number,
  name: string,
): Promise<DroppedForeignKey | undefined> {
  const { rows } = await client.query<{ detail: DroppedForeignKey }>(
    `SELECT detail - 'orphanValues' AS detail FROM _ferry_restore WHERE ${FOREIGN_KEY}`,
    [relation, name],
  );
  return rows[0]?.detail;
}

export async function forgetChange(client: Client, change: RecordedChange): Promise<void> {
  await sendAhead(client, "DELETE FROM _ferry_restore WHERE relation = $1::oid AND kind = $2 AND name = $3", [
    change.relation,
    change.kind,
    change.name,
  ]);
}

/**
 * Adds to a dropped key's record which values break it already, since a count would let a new orphan pass for an old one.
 * The query `orphans` gives a `digest` and a `count` for each such value.
 */
export async function recordOrphans(client: Client, relation: number, key: string, orphans: string): Promise<void> {
  await client.query(
    `UPDATE _ferry_restore SET detail = detail || jsonb_build_object('orphanValues',
       (SELECT coalesce(jsonb_object_agg(digest, count), '{}') FROM (${orphans}) AS found))
     WHERE ${FOREIGN_KEY}`,
    [relation, key],
  );
}

/** How many of these `orphans` are not on a dropped key's record. ferryc 0.1.0 recorded only their count. */
export async function countUnrecordedOrphans(
  client: Client,
  relation: number,
  key: string,
  orphans: string,
): Promise<number> {
  const { rows } = await client.query<{ count: string }>(
    `WITH record AS (SELECT detail FROM _ferry_restore WHERE ${FOREIGN_KEY})
     SELECT greatest(0, sum(greatest(0, count - coalesce(known.before::bigint, 0)))
       - coalesce((SELECT (detail ->> 'orphansBefore')::bigint FROM record WHERE NOT detail ? 'orphanValues'), 0)) AS count
     FROM (${orphans}) AS found
     LEFT JOIN jsonb_each_text((SELECT detail -> 'orphanValues' FROM record)) AS known (digest, before) USING (digest)`,
    [relation, key],
  );
  return Number(rows[0]?.count);
}
