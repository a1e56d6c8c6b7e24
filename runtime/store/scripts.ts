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

// `--fresh` knows the keys and indexes of a table that ferryc created by their names, and would not notice that a script
// has redefined one. So the script's change is recorded as a part of the table.

const SCRIPT_PART = "the changes of ";

const DEFINITIONS = `
  SELECT relation::oid, md5(concat(
    ARRAY(SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = relation ORDER BY 1),
    ARRAY(SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = relation ORDER BY 1),
    ARRAY(SELECT concat(objid::regclass, pg_sequence) FROM pg_depend JOIN pg_sequence ON seqrelid = objid
      WHERE (classid, refclassid, refobjid) = ('pg_class'::regclass, 'pg_class'::regclass, relation) ORDER BY 1))) AS digest
  FROM _ferry_tables WHERE migration = $1`;

/** Runs a script, and notes on each table that the migration created whether it changed its keys, indexes or sequences. */
export async function recordingChanges(
  client: Client,
  migration: string,
  path: string,
  run: () => Promise<void>,
): Promise<void> {
  const read = async () => (await client.query<{ relation: number; digest: string }>(DEFINITIONS, [migration])).rows;
  const before = new Map((await read()).map(({ relation, digest }) => [relation, digest]));
  await run();
  const changed = (await read()).filter(({ relation, digest }) => before.get(relation) !== digest);
  if (changed.length === 0) return;
  await client.query(
    "UPDATE _ferry_loaded SET parts = array_append(parts, $3) WHERE migration = $1 AND relation::oid = ANY ($2)",
    [migration, changed.map(({ relation }) => relation), SCRIPT_PART + path],
  );
}

/** Whether a recorded part of a table stands for what a script did to it. */
export function isScriptPart(part: string): boolean {
  return part.startsWith(SCRIPT_PART);
}
