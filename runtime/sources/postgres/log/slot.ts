import type { Client } from "pg";
import { EXIT, FerryError, untilAborted } from "../../../common/index.js";
import { sqlState, withClient } from "../../../postgres/index.js";
import { type Followed, onSource } from "./followed.js";
import { formatLsn, parseLsn } from "./position.js";
import { nameOldestTransactions } from "./transactions.js";
import { PATIENCE_MS, waitUntil } from "./wait.js";

/** How long the sender of a follower that has stopped is given to go by itself. */
const GRACE_MS = 1000;
const LONGEST_DROP_MS = 30_000;

export interface Slot {
  /** The process that is using it. */
  readonly pid: number | null;
  readonly isInThisDatabase: boolean;
  readonly isInvalidated: boolean;
  /** Postgres sends no transaction that committed before this. */
  readonly confirmed: string | null;
  readonly retainedBytes: number | null;
  readonly endOfLog: string;
  readonly isPublished: boolean;
}

// Older servers lack the columns that are read through JSON.
const SLOT = `SELECT active_pid AS pid,
  database = current_database() AS "isInThisDatabase",
  restart_lsn IS NULL OR to_json(slot) ->> 'wal_status' = 'lost' OR to_json(slot) ->> 'invalidation_reason' IS NOT NULL
    AS "isInvalidated",
  confirmed_flush_lsn AS confirmed,
  (pg_current_wal_insert_lsn() - restart_lsn)::float8 AS "retainedBytes",
  pg_current_wal_insert_lsn() AS "endOfLog",
  EXISTS (SELECT FROM pg_publication WHERE pubname = $2) AS "isPublished"
FROM pg_replication_slots AS slot WHERE slot_name = $1`;

export async function readSlot(client: Client, { slot, publication }: Followed): Promise<Slot | undefined> {
  return (await client.query<Slot>(SLOT, [slot, publication.name])).rows[0];
}

/** The slots that the same migration has in this database for other sinks. They share its publication. */
export async function otherSlots(
  client: Client,
  { slot, publication }: Followed,
): Promise<{ readonly name: string; readonly isActive: boolean }[]> {
  const { rows } = await client.query<{ name: string; isActive: boolean }>(
    `SELECT slot_name AS name, active AS "isActive" FROM pg_replication_slots
     WHERE database = current_database() AND slot_name ~ $1 AND slot_name <> $2 ORDER BY name`,
    [`^${publication.name}_[0-9a-f]{16}$`, slot],
  );
  return rows;
}

/** A sink that was dropped, as after a rehearsal, leaves its slot behind, and nothing else would ever name that. */
export async function warnOfIdleSlots(client: Client, followed: Followed): Promise<string[]> {
  const idle = (await otherSlots(client, followed)).filter(({ isActive }) => !isActive);
  return idle.map(
    ({ name }) =>
      `\`${followed.server.name}\` keeps its log for another sink of this migration, whose follower is not running; if that sink is gone, run SELECT pg_drop_replication_slot('${name}')`,
  );
}

/** Refuses a slot that cannot give all the log after `from`. Postgres itself would skip what is lost without a word. */
export function refuseLostLog(followed: Followed, slot: Slot | undefined, from: bigint): asserts slot is Slot {
  const lost = (why: string) => lostLog(followed, `its replication slot ${followed.slot} ${why}`);
  if (!slot?.isInThisDatabase) throw lost("is gone");
  if (slot.isInvalidated || slot.confirmed === null) throw lost("was invalidated, as by max_slot_wal_keep_size");
  if (parseLsn(slot.confirmed) > from) throw lost(`is at ${slot.confirmed}, ahead of the sink's ${formatLsn(from)}`);
  if (parseLsn(slot.endOfLog) < from) {
    throw lostLog(followed, `it ends at ${slot.endOfLog}, before the sink's ${formatLsn(from)}, as after a restore`);
  }
  if (!slot.isPublished) throw lostLog(followed, `its publication ${followed.publication.name} is gone`);
}

export function lostLog({ server }: Followed, why: string): FerryError {
  return new FerryError({
    code: "F0630",
    exit: EXIT.unfinished,
    message: `some of the log of \`${server.name}\` is lost: ${why}`,
    help: "run `ferryc follow --resync`, which reads every record again",
  });
}

/** Gives the place where the new slot begins. Postgres waits for open transactions first, and that goes on if this is aborted. */
export async function createSlot(followed: Followed, signal: AbortSignal): Promise<bigint> {
  const create = async (client: Client): Promise<bigint> => {
    const { rows: own } = await client.query<{ pid: number }>("SELECT pg_backend_pid() AS pid");
    const query = "SELECT lsn FROM pg_create_logical_replication_slot($1, 'pgoutput')";
    const creating = client.query<{ lsn: string }>(query, [followed.slot]);
    try {
      return parseLsn(String((await untilAborted(creating, signal)).rows[0]?.lsn));
    } catch (error) {
      if (signal.aborted) await withClient(followed.server, (other) => endProcess(other, own[0]?.pid));
      throw error;
    }
  };
  const explaining = setTimeout(() => void nameOldestTransactions(followed).catch(() => {}), PATIENCE_MS);
  return onSource(followed, create, { lock_timeout: "0" }).finally(() => clearTimeout(explaining));
}

/** Drops the slot if there is one, ending the process that still uses it. */
export function dropSlot(followed: Followed): Promise<void> {
  const began = performance.now();
  return withClient(followed.server, (client) => {
    const isGone = async (): Promise<boolean> => {
      const slot = await readSlot(client, followed);
      if (!slot) return true;
      const waited = performance.now() - began;
      if (slot.pid && waited > GRACE_MS) await endProcess(client, slot.pid);
      try {
        await client.query("SELECT pg_drop_replication_slot($1)", [followed.slot]);
        return true;
      } catch (error) {
        const state = sqlState(error);
        if (state === "42704" || (state === "55006" && waited < LONGEST_DROP_MS)) return false;
        throw error;
      }
    };
    return waitUntil(isGone, undefined, () => {});
  });
}

async function endProcess(client: Client, pid: number | undefined): Promise<void> {
  await client.query("SELECT pg_terminate_backend($1)", [pid]);
}
