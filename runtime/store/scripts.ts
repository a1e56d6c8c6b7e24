import type { Client } from "pg";

// `_ferry_scripts` has a row for each script that has run, written in the script's own transaction.

export interface ScriptRecord {
  readonly path: string;
  readonly hash: string;
}

/** It also reads a sink that has no store yet. With `optional`, a role that may not read the table finds none. */
export async function readScriptRecords(client: Client, migration: string, optional = false): Promise<ScriptRecord[]> {
  const { rows: found } = await client.query<{ readable: boolean | null }>(
    "SELECT has_table_privilege(to_regclass('_ferry_scripts'), 'SELECT') AS readable",
  );
  const readable = found[0]?.readable ?? null;
  if (readable === null || (optional && !readable)) return [];
  const query = "SELECT path, hash FROM _ferry_scripts WHERE migration = $1 ORDER BY path";
  return (await client.query<ScriptRecord>(query, [migration])).rows;
}

/** False if the script is on record already. It waits for any transaction that is recording it. */
export async function recordScript(client: Client, migration: string, { path, hash }: ScriptRecord): Promise<boolean> {
  const { rowCount } = await client.query(
    "INSERT INTO _ferry_scripts (migration, path, hash) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
    [migration, path, hash],
  );
  return rowCount === 1;
}
