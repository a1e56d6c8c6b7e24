import type { Client } from "pg";
import { untilAborted } from "../../../common/index.js";
import { refuseSynchronous } from "./check-server.js";
import type { Followed } from "./followed.js";
import { parseLsn } from "./position.js";
import { waitUntil } from "./wait.js";

/** Where the log ended at some time, by the server's clock. */
export interface Moment {
  readonly endOfLog: bigint;
  readonly ms: number;
}

const NOW = `SELECT txid_current_snapshot()::text AS snapshot, pg_current_wal_flush_lsn() AS lsn,
  extract(epoch FROM clock_timestamp())::float8 * 1000 AS ms`;

/**
 * Waits until a new snapshot shows these transactions. A commit is streamed once it is on disk, but can be read only
 * later: much later, if it waits for a synchronous standby.
 */
export async function passGate(
  client: Client,
  followed: Followed,
  transactions: readonly number[],
  signal: AbortSignal,
): Promise<Moment> {
  let hidden = transactions;
  let moment: Moment | undefined;
  const areShown = async (): Promise<boolean> => {
    const { rows } = await untilAborted(client.query<{ snapshot: string; lsn: string; ms: number }>(NOW), signal);
    const { snapshot, lsn, ms } = rows[0]!;
    moment = { endOfLog: parseLsn(lsn), ms };
    hidden = hiddenFrom(snapshot, hidden);
    return hidden.length === 0;
  };
  await waitUntil(areShown, signal, async () => {
    await refuseSynchronous(client, followed);
    followed.notify(
      `\`${followed.server.name}\` has logged the commit of transaction ${hidden[0]} and does not show it yet; it may be waiting for a synchronous standby`,
    );
  });
  return moment!;
}

/** The committed transactions that a snapshot, `xmin:xmax:running,…`, does not show. The log has only 32 bits of an id. */
export function hiddenFrom(snapshot: string, transactions: readonly number[]): number[] {
  const shorten = (id: string): number => Number(BigInt.asUintN(32, BigInt(id)));
  const [, first = "", others = ""] = snapshot.split(":");
  const firstUnfinished = shorten(first);
  const running = new Set(others === "" ? [] : others.split(",").map(shorten));
  return transactions.filter((id) => ((id - firstUnfinished) | 0) >= 0 || running.has(id));
}
