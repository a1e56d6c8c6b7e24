import { advisoryKey, withClient } from "../postgres/index.js";
import type { Database } from "../sources/index.js";

/** The advisory lock that a run or a follower holds on a sink for as long as it lasts. */
export function migrationKey({ schema }: Database, migration: string): string {
  return advisoryKey("migration", schema, migration);
}

/** Whether some process holds that lock. */
export async function isRunning(database: Database, migration: string): Promise<boolean> {
  const query = `SELECT WHERE NOT pg_try_advisory_xact_lock_shared(${migrationKey(database, migration)})`;
  return withClient(database, async (client) => Boolean((await client.query(query)).rowCount));
}
