import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "pg";
import { EXIT, FerryError } from "../../common/index.js";
import { begin } from "../../postgres/index.js";
import type { Database, Notify } from "../../sources/index.js";
import { migrationKey } from "../../store/index.js";
import { backOff, endSessions, holdersOf } from "../../work/index.js";

// A server takes a moment to notice that the lock's holder has been killed.
const TRIES = 10;
const BETWEEN_TRIES_MS = 100;
// The holder keeps speaking, so that the server frees the lock of one that has frozen or been cut off.
const HEARTBEAT_MS = 10_000;
const HOLDER_SETTINGS = { idle_in_transaction_session_timeout: "45s" };
const RELEASE_MS = 2000;

class Taken extends FerryError {}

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
  notify?: Notify,
): Promise<MigrationLock> {
  const key = migrationKey(database, migration);
  const released = new AbortController();
  const { signal } = released;

  async function acquire(): Promise<Client> {
    const client = await database.connect();
    try {
      await begin(client, database.schema, { readOnly: true, settings: HOLDER_SETTINGS });
      for (let tried = 0; tried < TRIES; tried += 1) {
        if ((await client.query(`SELECT WHERE pg_try_advisory_xact_lock(${key})`)).rowCount) return client;
        await sleep(BETWEEN_TRIES_MS, undefined, { signal });
      }
      const [holder] = (await client.query<{ pid: number }>(holdersOf(key))).rows;
      const session = holder ? `, or \`SELECT pg_terminate_backend(${holder.pid})\` does so now` : "";
      throw new Taken({
        code: "F0607",
        exit: EXIT.refused,
        message: `another process is running \`${migration}\` on \`${database.name}\``,
        help: `wait until it ends, or stop it; \`ferryc status\` shows how far it is. If it is gone already, the server ends its session within a minute${session}`,
      });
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
        await whileConnected(client, signal);
      } catch (error) {
        if (error instanceof Taken) return onTaken(error);
        await sleep(backOff(attempt), undefined, { signal }).catch(() => {});
      }
      // Rolling back first frees the lock before `release` returns, and not merely soon after.
      await Promise.race([client?.query("ROLLBACK").catch(() => {}), sleep(RELEASE_MS, undefined, { ref: false })]);
      await client?.end();
      client = undefined;
    }
  }

  const keeping = keep(await acquire());
  const release = async (): Promise<void> => {
    released.abort();
    await keeping;
  };
  // The workers or the sessions of a command that was killed may still be writing.
  const ended = await endSessions(database, migration).catch(async (error: unknown) => {
    await release();
    throw error;
  });
  if (ended > 0) notify?.(`ended what an earlier command left open on \`${database.name}\`, which is rolled back`);
  return { release };
}

/** Keeps the client speaking until it is disconnected. */
async function whileConnected(client: Client, signal: AbortSignal): Promise<void> {
  let answered = true;
  const heartbeat = setInterval(() => {
    if (!answered) return;
    answered = false;
    client.query("SELECT").then(
      () => (answered = true),
      () => client.end(),
    );
  }, HEARTBEAT_MS);
  await once(client, "end", { signal }).finally(() => clearInterval(heartbeat));
}
