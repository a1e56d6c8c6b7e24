import type { Client } from "pg";
import { holdSequences, listSequences } from "../postgres/index.js";

/** What a database had before a rehearsal, and others may be using. */
export interface Existing {
  /** The sequences, and the tables that hold rows. */
  readonly oids: readonly number[];
  /** The role can move a sequence that it does not own, and so cannot hold. */
  readonly hasOthersSequences: boolean;
}

// By the statistics, since a table's size cannot be read without a lock.
const IN_USE = `SELECT oid FROM pg_class
  WHERE relkind = 'S' OR relkind IN ('r', 'm') AND (relpages > 0 OR pg_stat_get_live_tuples(oid) > 0)`;

const BLOCKING = `SELECT FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND relation = ANY ($1)
  AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock') LIMIT 1`;

export async function readExisting(client: Client): Promise<Existing> {
  const { rows } = await client.query<{ oid: number }>(IN_USE);
  const hasOthersSequences = (await listSequences(client)).some(({ usable, owned }) => usable && !owned);
  return { oids: rows.map(({ oid }) => oid), hasOthersSequences };
}

/** Has the rollback undo whatever is done to the existing sequences. */
export async function holdExisting(client: Client, { oids }: Existing): Promise<void> {
  const existing = new Set(oids);
  const sequences = (await listSequences(client)).filter(({ oid, owned }) => owned && existing.has(oid));
  await holdSequences(client, sequences);
}

/** Whether the transaction keeps others from writing to any of it. */
export async function blocksWriters(client: Client, { oids }: Existing): Promise<boolean> {
  return (await client.query(BLOCKING, [oids])).rowCount === 1;
}
