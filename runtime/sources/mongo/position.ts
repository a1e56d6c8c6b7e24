import { ReadPreference, Timestamp } from "mongodb";
import type { LogPosition } from "../../records/index.js";
import type { Server } from "./server.js";

/**
 * A place in the oplog, in cluster times. It is no resume token, because a token is good only for a stream whose filter
 * still matches its event, and does not say whether the rest of its transaction has come.
 */
export interface Position {
  /** Every event up to and including this time has been given. */
  readonly complete: bigint;
  /** No event that has been given is later. It is ahead of `complete` in the middle of a transaction. */
  readonly seen: bigint;
  /** The time of the last event. A cluster that was restored to an earlier moment lacks that event. */
  readonly lastEvent?: bigint;
  /** The id of the replica set or sharded cluster, if the role may see it. */
  readonly cluster?: string;
}

export function writePosition({ complete, seen, lastEvent, cluster }: Position): LogPosition {
  return JSON.stringify({ complete: `${complete}`, seen: `${seen}`, lastEvent: lastEvent?.toString(), cluster });
}

export function readPosition(text: LogPosition): Position {
  const { complete, seen, lastEvent, cluster } = JSON.parse(text);
  return { complete: BigInt(complete), seen: BigInt(seen), lastEvent: lastEvent && BigInt(lastEvent), cluster };
}

/** The same database, read from its primary whatever the URL prefers. */
export function onPrimary(server: Server): Server {
  const db = server.db.client.db(server.db.databaseName, { readPreference: ReadPreference.primary });
  return { ...server, db, single: !server.routed };
}

/** The same database, whose reads see every write up to a position, and none that a failover could undo. */
export function readingAfter(server: Server, position: LogPosition): Server {
  const afterClusterTime = new Timestamp(readPosition(position).seen);
  return { ...onPrimary(server), readConcern: { level: "majority", afterClusterTime } };
}
