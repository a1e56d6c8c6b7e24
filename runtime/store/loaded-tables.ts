import type { Client } from "pg";
import { hasTable, sendAhead } from "../postgres/index.js";
import { hasStoreTable } from "./has-store-table.js";
import { INFERRED_LOADS } from "./migrations.js";
import type { RunScope } from "./state-store.js";

// `_ferry_tables` has a row for each table that a migration created, and `_ferry_loaded` for each that it has begun to load:
// - `parts`: the columns, key, indexes and foreign keys that it gave the table, if it created it.
// - `written`: it has written to the table, or found it empty.
// - `found_empty`: one of its runs began with the table empty, so the table has no rows from before the migration. A
//   cutover unsets it, since the application writes to the table from then on.
// - `writers`: the flows that have begun to load it since it was last empty.
// - `finished`: the table has its keys, indexes and foreign keys.
// These functions take a table by its oid.

const GONE = "NOT EXISTS (SELECT FROM pg_class WHERE oid = relation)";
const NAMED = "migration = $1 AND relation::oid = ANY ($2)";

// ferryc 0.1.0 recorded no parts. A column is as it created it if the transaction that listed the table last wrote the
// column, unless that transaction also made the list, as the restore of a dump may.
const UNTOUCHED_COLUMNS = `
  SELECT attname::text FROM _ferry_tables AS listed JOIN pg_type AS list ON list.typrelid = listed.tableoid
  JOIN pg_attribute ON attrelid = relation LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE relation = $1::oid AND listed.migration = $2 AND listed.xmin = pg_attribute.xmin AND NOT listed.xmin = list.xmin
    AND listed.xmin = coalesce(pg_attrdef.xmin, listed.xmin)`;

/** Removes what the store says of tables that have been dropped. */
export async function forgetGoneTables(client: Client): Promise<void> {
  await sendAhead(
    client,
    `
    DELETE FROM _ferry_tables WHERE ${GONE};
    DELETE FROM _ferry_loaded WHERE ${GONE};
    DELETE FROM _ferry_restore WHERE kind <> 'added cast' AND ${GONE}`,
  );
}

/** The same for work tables alone. A run that was resumed after its checks calls it on a sink that it has not migrated. */
export async function forgetGoneWorkTables(client: Client): Promise<void> {
  await sendAhead(client, `DELETE FROM _ferry_restore WHERE kind = 'work table' AND ${GONE}`);
}

/** The migration that created each of these tables, for those that one did. */
export async function creatorsOf(client: Client, oids: readonly number[]): Promise<ReadonlyMap<number, string>> {
  if (oids.length === 0 || !(await hasStoreTable(client, "_ferry_tables"))) return new Map();
  const { rows } = await client.query<{ oid: number; migration: string }>(
    "SELECT oid, migration FROM _ferry_tables JOIN pg_class ON oid = relation AND relname = name WHERE oid = ANY ($1)",
    [oids],
  );
  return new Map(rows.map(({ oid, migration }) => [oid, migration]));
}

export async function recordCreated(client: Client, scope: RunScope, table: number): Promise<void> {
  await sendAhead(client, "INSERT INTO _ferry_tables SELECT oid, relname, $2 FROM pg_class WHERE oid = $1", [
    table,
    scope.plan.name,
  ]);
}

/** Notes that this migration writes to a table, which a run must then finish, and any `parts` that it gives it. */
export async function recordLoaded(
  client: Client,
  scope: RunScope,
  table: number,
  parts: readonly string[],
): Promise<void> {
  await sendAhead(
    client,
    `INSERT INTO _ferry_loaded AS loaded VALUES ($1::oid, $2, $3, false)
     ON CONFLICT (relation, migration) DO UPDATE
     SET parts = ARRAY(SELECT DISTINCT unnest(loaded.parts || excluded.parts)), finished = false`,
    [table, scope.plan.name, parts],
  );
}

/** Adds a flow to the table's writers. If the table `isEmpty`, it is the first. */
export async function recordWriter(
  client: Client,
  scope: RunScope,
  table: number,
  flow: string,
  isEmpty: boolean,
): Promise<void> {
  await sendAhead(
    client,
    `UPDATE _ferry_loaded SET writers = CASE WHEN $4 THEN '{}' ELSE array_remove(writers, $3) END || $3::text WHERE ${NAMED}`,
    [scope.plan.name, [table], flow, isEmpty],
  );
}

/** This migration's flows that may have rows in a table. Absent if the sink does not say. */
export async function recordedWriters(
  client: Client,
  scope: RunScope,
  table: number,
): Promise<readonly string[] | undefined> {
  if (!(await hasTable(client, "_ferry_loaded"))) return undefined;
  // A sink that has not been migrated yet lacks the column.
  const { rows } = await client.query<{ writers: string[] | null }>(
    `SELECT to_json(loaded) -> 'writers' AS writers FROM _ferry_loaded AS loaded WHERE ${NAMED}`,
    [scope.plan.name, [table]],
  );
  return rows[0]?.writers?.length ? rows[0].writers : undefined;
}

export async function recordWritten(client: Client, scope: RunScope, tables: readonly number[]): Promise<void> {
  await sendAhead(client, `UPDATE _ferry_loaded SET written = true WHERE ${NAMED}`, [scope.plan.name, tables]);
}

export async function recordFoundEmpty(client: Client, scope: RunScope, tables: readonly number[]): Promise<void> {
  await sendAhead(client, `UPDATE _ferry_loaded SET written = true, found_empty = true WHERE ${NAMED}`, [
    scope.plan.name,
    tables,
  ]);
}

/** From now on these tables gain rows that no run could write again. */
export async function recordHandedOver(client: Client, scope: RunScope, tables: readonly number[]): Promise<void> {
  await client.query(`UPDATE _ferry_loaded SET found_empty = false WHERE ${NAMED}`, [scope.plan.name, tables]);
}

export async function recordFinished(
  client: Client,
  scope: RunScope,
  tables: readonly number[],
  finished: boolean,
): Promise<void> {
  await sendAhead(client, `UPDATE _ferry_loaded SET finished = $3 WHERE ${NAMED}`, [scope.plan.name, tables, finished]);
}

/** An emptied table holds no other migration's rows, and none of the orphans that a foreign key of it once had. */
export async function recordEmptied(client: Client, scope: RunScope, oids: readonly number[]): Promise<void> {
  await client.query(
    `WITH others AS (DELETE FROM _ferry_loaded WHERE relation::oid = ANY ($1) AND migration <> $2)
     UPDATE _ferry_restore SET detail = detail - 'orphanValues' || '{"orphansBefore": 0}'
     WHERE relation::oid = ANY ($1) AND detail ? 'orphansBefore'`,
    [oids, scope.plan.name],
  );
}

export interface GivenParts {
  readonly parts: readonly string[];
  /** The names of the columns that nobody has altered since the table was created. */
  readonly untouchedColumns: readonly string[];
}

/** What this migration gave a table that it created. It also reads a sink that has not been migrated yet. */
export async function givenParts(client: Client, scope: RunScope, relation: number): Promise<GivenParts> {
  const parts = (await hasTable(client, "_ferry_loaded"))
    ? "ARRAY(SELECT unnest(parts) FROM _ferry_loaded WHERE relation = $1::oid AND migration = $2)"
    : "'{}'::text[]";
  const { rows } = await client.query<GivenParts>(
    `SELECT ${parts} AS parts, ARRAY(${UNTOUCHED_COLUMNS}) AS "untouchedColumns"`,
    [relation, scope.plan.name],
  );
  return rows[0] as GivenParts;
}

export interface Loader {
  readonly relation: number;
  readonly migration: string;
  /** The table has no rows from before this migration, and no cutover has handed it over since. */
  readonly foundEmpty: boolean;
}

/** The migrations that may have rows in each of these tables. It also reads a sink that has not been migrated yet. */
export async function loadersOf(client: Client, oids: readonly number[]): Promise<readonly Loader[]> {
  const migrated = await hasTable(client, "_ferry_loaded");
  if (!migrated && !(await hasTable(client, "_ferry_done"))) return [];
  const loads = migrated ? "SELECT * FROM _ferry_loaded WHERE written OR NOT finished" : INFERRED_LOADS;
  const { rows } = await client.query<Loader>(
    `SELECT relation::oid, migration, found_empty AS "foundEmpty" FROM (${loads}) AS load
     WHERE relation = ANY ($1::oid[]::regclass[]) ORDER BY migration`,
    [oids],
  );
  return rows;
}

/** By oid, each table that this migration has loaded, and whether a run has finished it. */
export async function loadedTables(client: Client, scope: RunScope): Promise<ReadonlyMap<number, boolean>> {
  const { rows } = await client.query<{ oid: number; finished: boolean }>(
    "SELECT oid, finished FROM _ferry_loaded JOIN pg_class ON oid = relation WHERE migration = $1",
    [scope.plan.name],
  );
  return new Map(rows.map(({ oid, finished }) => [oid, finished]));
}
