import type { Client } from "pg";
import { hasTable } from "../postgres/index.js";
import { STORE_TABLES } from "./migrations.js";

// These functions work in the transaction's schema. `tables` are those of the store's that it has, which are fewer
// where an earlier ferryc made them.

/** Each of their rows names its migration. */
const BY_MIGRATION = [
  "_ferry_tables",
  "_ferry_loaded",
  "_ferry_restore",
  "_ferry_done",
  "_ferry_dlq",
  "_ferry_scripts",
  "_ferry_large_objects",
  "_ferry_runs",
];
const OWN_TAGS = "SELECT tag FROM _ferry_id_tags WHERE migrations <@ ARRAY[$1::text] AND $1 = ANY (migrations)";

/** What only the store knows of a migration, and so cannot be made again. */
export interface Irreplaceable {
  readonly deadLetters: number;
  /** Numbers of `id_of` that no other migration uses. */
  readonly ids: number;
  /** Records of scripts that have run. */
  readonly scripts: number;
}

export async function countIrreplaceable(
  client: Client,
  tables: readonly string[],
  migration: string,
): Promise<Irreplaceable> {
  const count = async (table: string, condition: string): Promise<number> => {
    if (!tables.includes(table)) return 0;
    return Number((await client.query(`SELECT count(*) FROM ${table} WHERE ${condition}`, [migration])).rows[0].count);
  };
  const isAlone = (await otherMigrations(client, tables, migration)).length === 0;
  const hasTags = tables.includes("_ferry_id_tags");
  return {
    deadLetters: await count("_ferry_dlq", "migration = $1"),
    ids: await count(
      "_ferry_ids",
      isAlone || !hasTags ? `${isAlone} AND $1::text IS NOT NULL` : `tag IN (${OWN_TAGS})`,
    ),
    scripts: await count("_ferry_scripts", "migration = $1"),
  };
}

/** The other migrations that have rows in the store. */
export async function otherMigrations(client: Client, tables: readonly string[], migration: string): Promise<string[]> {
  const followed = (await hasTable(client, "_ferry_following")) ? ["_ferry_following"] : [];
  const queries = [
    ...[...BY_MIGRATION.filter((table) => tables.includes(table)), ...followed].map(
      (table) => `SELECT migration FROM ${table}`,
    ),
    ...(tables.includes("_ferry_id_tags") ? ["SELECT unnest(migrations) AS migration FROM _ferry_id_tags"] : []),
  ];
  if (queries.length === 0) return [];
  const all = `SELECT DISTINCT migration FROM (${queries.join(" UNION ALL ")}) AS used WHERE migration <> $1 ORDER BY 1`;
  return (await client.query<{ migration: string }>(all, [migration])).rows.map((row) => row.migration);
}

/**
 * Drops the store's tables, or if other migrations use them, deletes this one's rows. Gives those others. `runs` are the
 * ids of its runs, as far as its state store knows them.
 */
export async function forgetMigration(
  client: Client,
  tables: readonly string[],
  migration: string,
  runs: readonly string[],
): Promise<string[]> {
  const all = STORE_TABLES.filter((table) => tables.includes(table)).join(", ");
  if (all === "") return [];
  let others = await otherMigrations(client, tables, migration);
  if (others.length === 0) {
    // Another may be writing its first rows.
    await client.query(`LOCK TABLE ${all}`);
    others = await otherMigrations(client, tables, migration);
  }
  if (others.length === 0) await client.query(`DROP TABLE ${all}`);
  else await deleteRows(client, tables, migration, runs);
  return others;
}

async function deleteRows(
  client: Client,
  tables: readonly string[],
  migration: string,
  runs: readonly string[],
): Promise<void> {
  const send = async (needed: readonly string[], statement: string, ...more: unknown[]): Promise<void> => {
    if (needed.every((table) => tables.includes(table))) await client.query(statement, [migration, ...more]);
  };
  // This migration's rows stay in its tables, so another's `--fresh` must ask before it empties one.
  await send(
    ["_ferry_loaded"],
    `UPDATE _ferry_loaded SET found_empty = false
     WHERE relation IN (SELECT relation FROM _ferry_loaded WHERE migration = $1 AND written)`,
  );
  await send(
    ["_ferry_prepared", "_ferry_done"],
    "DELETE FROM _ferry_prepared WHERE run = ANY ($2) OR run IN (SELECT run FROM _ferry_done WHERE migration = $1)",
    runs,
  );
  await send(
    ["_ferry_works", "_ferry_runs"],
    "DELETE FROM _ferry_works WHERE run IN (SELECT id FROM _ferry_runs WHERE migration = $1)",
  );
  await send(["_ferry_ids", "_ferry_id_tags"], `DELETE FROM _ferry_ids WHERE tag IN (${OWN_TAGS})`);
  await send(["_ferry_id_tags"], `DELETE FROM _ferry_id_tags WHERE tag IN (${OWN_TAGS})`);
  await send(
    ["_ferry_id_tags"],
    "UPDATE _ferry_id_tags SET migrations = array_remove(migrations, $1) WHERE $1 = ANY (migrations)",
  );
  for (const table of BY_MIGRATION) await send([table], `DELETE FROM ${table} WHERE migration = $1`);
}
