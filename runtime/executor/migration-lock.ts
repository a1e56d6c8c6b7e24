import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "pg";
import type { Database } from "../connectors/connector.js";
import { EXIT, FerryError } from "../ferry-error.js";
import { begin, withClient } from "../postgres/transaction.js";
import { advisoryKey } from "./advisory-key.js";
import { backOff } from "./patiently.js";
import { endSessions } from "./sessions.js";

// A server takes a moment to notice that the lock's holder has been killed.
const TRIES = 10;
const BETWEEN_TRIES_MS = 100;

export interface MigrationLock {
  release(): Promise<void>;
}

/**
 * Keeps other processes from running this migration on a sink. The lock belongs to a transaction, so it works through
 * a pooler. If its connection drops it is taken again, and `onTaken` is called only if another process got there first.
 */
export async function lockMigration(
  database: Database,
  migration: string,
  onTaken: (error: FerryError) => void,
): Promise<MigrationLock> {
  const taken = new FerryError({
    code: "F0607",
    exit: EXIT.refused,
    message: `another process is running \`${migration}\` on \`${database.name}\``,
    help: "wait until it ends, or stop it; `ferryc status` shows how far it is",
  });
  const key = keyOf(database, migration);
  const released = new AbortController();
  const { signal } = released;

  async function acquire(): Promise<Client> {
    const client = await database.connect();
    try {
      await begin(client, database.schema, { readOnly: true });
      for (let tried = 0; tried < TRIES; tried += 1) {
        if ((await client.query(`SELECT WHERE pg_try_advisory_xact_lock(${key})`)).rowCount) return client;
        await sleep(BETWEEN_TRIES_MS, undefined, { signal });
      }
      throw taken;
    } catch (error) {
      await client.end();
      throw error;
    }
  }

  async function keep(first: Client): Promise<void> {
    let client: Client | undefined = first;
    for (let attempt = 1; !signal.aborted; attempt += 1) {
      try {
        client ??= await acquire();
        attempt = 1;
        await once(client, "end", { signal });
      } catch (error) {
        if (error === taken) return onTaken(taken);
        await sleep(backOff(attempt), undefined, { signal }).catch(() => {});
      }
      // Rolling back first frees the lock before `release` returns, and not merely soon after.
      await client?.query("ROLLBACK").catch(() => {});
      await client?.end();
      client = undefined;
    }
  }

  const keeping = keep(await acquire());
  const release = async (): Promise<void> => {
    released.abort();
    await keeping;
  };
  // The workers of a command that was killed may still be writing.
  await endSessions(database, migration).catch(async (error: unknown) => {
    await release();
    throw error;
  });
  return { release };
}

/** Whether some process holds that lock. */
export async function isLocked(database: Database, migration: string): Promise<boolean> {
  const query = `SELECT WHERE NOT pg_try_advisory_xact_lock_shared(${keyOf(database, migration)})`;
  return withClient(database, async (client) => Boolean((await client.query(query)).rowCount));
}

function keyOf({ schema }: Database, migration: string): string {
  return advisoryKey("migration", schema, migration);
}
