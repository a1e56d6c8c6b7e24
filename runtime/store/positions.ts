// `_ferry_positions` says how far each source's log has been captured. It moves in the transaction that queues the keys.
import type { Client } from "pg";
import type { PlanPublication } from "../plan/index.js";
import type { LogPosition } from "../records/index.js";

export interface StoredPosition {
  readonly source: string;
  /** As it was planned, so that it can be dropped whatever has become of the config. */
  readonly publication: PlanPublication | null;
  /** Null while the source is being set up to keep its log. */
  readonly position: LogPosition | null;
  readonly capturedSecondsAgo: number;
  /** It grows whenever a write is captured. */
  readonly writes: number;
  /** In ISO 8601. */
  readonly lastWriteAt: string | null;
}

export async function readPositions(client: Client, migration: string): Promise<StoredPosition[]> {
  const { rows } = await client.query<StoredPosition>(
    `SELECT source, publication, position, writes::float8, to_json(written_at) AS "lastWriteAt",
       coalesce(extract(epoch FROM clock_timestamp() - captured_at), 0)::float8 AS "capturedSecondsAgo"
     FROM _ferry_positions WHERE migration = $1 ORDER BY source`,
    [migration],
  );
  return rows;
}

/** Before anything is made on a source, so that nothing is ever there without a record of it. */
export async function recordSource(
  client: Client,
  migration: string,
  source: string,
  publication: PlanPublication | undefined,
): Promise<void> {
  await client.query("INSERT INTO _ferry_positions VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", [
    migration,
    source,
    publication && JSON.stringify(publication),
  ]);
}

export async function forgetSource(client: Client, migration: string, source: string): Promise<void> {
  await client.query("DELETE FROM _ferry_positions WHERE (migration, source) = ($1, $2)", [migration, source]);
}

export interface Advance {
  /** The position that the caller takes to be stored. */
  readonly from: LogPosition | null;
  readonly to: LogPosition | null;
  readonly behindMs?: number;
  readonly writes?: number;
}

/** Gives false, and changes nothing, if the stored position is not `from`. */
export async function advancePosition(
  client: Client,
  migration: string,
  source: string,
  { from, to, behindMs, writes = 0 }: Advance,
): Promise<boolean> {
  const { rowCount } = await client.query(
    `UPDATE _ferry_positions SET position = $4, writes = writes + $6,
       captured_at = coalesce(now() - $5::float8 * interval '1 ms', captured_at),
       written_at = CASE WHEN $6 > 0 THEN now() - coalesce($5::float8, 0) * interval '1 ms' ELSE written_at END
     WHERE (migration, source) = ($1, $2) AND position IS NOT DISTINCT FROM $3`,
    [migration, source, from, to, behindMs, writes],
  );
  return rowCount === 1;
}
