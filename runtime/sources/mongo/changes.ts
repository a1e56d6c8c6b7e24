import { MongoServerError, Timestamp } from "mongodb";
import { EXIT, FerryError } from "../../common/index.js";
import { changeKeyOf } from "../../records/documents/index.js";
import type { ChangeKey, Changes } from "../../records/index.js";
import { type ChangeEvent, eventBatches } from "./change-stream.js";
import { completeTime, latest, secondsOf } from "./cluster-time.js";
import { notMongoDb } from "./follow-checks.js";
import { clusterId, oplogWindow } from "./oplog.js";
import { type Position, writePosition } from "./position.js";
import { asBuffer } from "./raw-batches.js";
import type { Server } from "./server.js";

const IDLE_PART_MS = 1000;

/** An event holds its key as it is, and again in hex in its token, so a key of a third of 16 MiB fills it. */
const EVENT_TOO_LARGE = 10334;

const HISTORY_LOST = new Set([
  136, // CappedPositionLost: the oplog overtook an open stream
  217, // IncompleteTransactionHistory
  280, // ChangeStreamFatalError: the event to resume after is not there
  286, // ChangeStreamHistoryLost
]);

/** The collections that are followed in one database. */
export interface Followed {
  /** The connection's name. */
  readonly name: string;
  readonly server: Server;
  readonly collections: readonly string[];
}

/** The changes after a position, a part for each of the server's batches. */
export async function* readChanges(followed: Followed, from: Position, signal: AbortSignal): AsyncGenerator<Changes> {
  const { name, server, collections } = followed;
  const filter = {
    clusterTime: { $gt: new Timestamp(from.complete) },
    $or: [{ "ns.coll": { $in: collections } }, { "to.coll": { $in: collections } }, { operationType: "dropDatabase" }],
  };
  let position = from;
  let givenAt = -Infinity;
  try {
    await checkHistory(followed, from, signal);
    // A stream's first token has the time that it starts at, before it has searched that time. So it starts at one that
    // is complete already, and leaves out that time's events. An invalidation passes the filter, and is left out below.
    for await (const batch of eventBatches(server, filter, from.complete, signal)) {
      const { reached, now } = batch;
      if (reached === undefined) throw notMongoDb(name);
      const isEmpty = batch.events.length === 0;
      const events = batch.events.filter(({ clusterTime }) => clusterTime.toBigInt() > from.complete);
      const complete = latest(position.complete, completeTime(server, reached, isEmpty));
      if (isEmpty && complete === position.complete && performance.now() - givenAt < IDLE_PART_MS) continue;
      const lastEvent = events.at(-1)?.clusterTime.toBigInt() ?? position.lastEvent;
      position = { ...position, complete, seen: latest(position.seen, reached), lastEvent };
      const behind = isEmpty && !server.routed ? 0 : secondsOf(latest(reached, now ?? 0n)) - secondsOf(reached);
      givenAt = performance.now();
      yield { ...changesIn(events, followed), position: writePosition(position), behindMs: behind * 1000 };
    }
  } catch (error) {
    if (error instanceof MongoServerError && error.code === EVENT_TOO_LARGE) {
      throw historyLost(name, "a document's `_id` is over 5 MB, which is too large for a change stream");
    }
    throw isHistoryLost(error) ? historyLost(name, ROLLED_OFF) : error;
  }
}

function changesIn(events: readonly ChangeEvent[], { server, collections }: Followed): Changes {
  const keys = new Map<string, Set<ChangeKey>>();
  const replaced = new Map<string, string>();
  const replace = (namespace: ChangeEvent["ns"], phrase: string): void => {
    const entity = namespace?.db === server.db.databaseName ? namespace.coll : undefined;
    if (entity !== undefined && collections.includes(entity)) replaced.set(entity, phrase);
  };
  for (const { operationType, ns, to, key } of events) {
    const changed = key[0] && changeKeyOf({ bytes: asBuffer(key[0]), start: 0 });
    if (changed && ns?.coll !== undefined) {
      keys.set(ns.coll, (keys.get(ns.coll) ?? new Set<ChangeKey>()).add(changed));
    } else if (operationType === "dropDatabase" || operationType === "invalidate") {
      for (const entity of collections) replaced.set(entity, "was dropped with its database");
    } else if (operationType === "rename") {
      replace(ns, "was renamed");
      replace(to, "was written over, by a rename or by `$out`");
    } else {
      replace(ns, operationType === "drop" ? "was dropped" : `had a change (${operationType}) that names no \`_id\``);
    }
  }
  return { keys, emptied: new Set(), replaced };
}

const ROLLED_OFF = "its oplog no longer reaches back to where following stopped";

/**
 * The server refuses a time that has rolled off its oplog. But it accepts one from before its set was made, and cannot
 * know that a time is from another cluster, or from a history that a restore has undone.
 */
async function checkHistory({ name, server }: Followed, from: Position, signal: AbortSignal): Promise<void> {
  const cluster = from.cluster && (await clusterId(server));
  if (cluster && cluster !== from.cluster) throw historyLost(name, "it is not the cluster that was followed before");
  const oldest = (await oplogWindow(server))?.oldest;
  if (oldest !== undefined && oldest > from.complete) throw historyLost(name, ROLLED_OFF);
  if (from.lastEvent !== undefined && (await lacksEvent(server, from.lastEvent, signal))) {
    throw historyLost(name, "its oplog lacks the last change that was followed, as after a restore from a backup");
  }
}

/** An event that has rolled off is not lacking: the oplog has gone on from it. */
async function lacksEvent(server: Server, time: bigint, signal: AbortSignal): Promise<boolean> {
  try {
    for await (const { events, reached } of eventBatches(server, {}, time, signal, 1)) {
      if (events[0]) return events[0].clusterTime.toBigInt() !== time;
      if (reached === undefined || reached > time) break;
    }
    return true;
  } catch (error) {
    if (isHistoryLost(error)) return false;
    throw error;
  }
}

function isHistoryLost(error: unknown): boolean {
  return error instanceof MongoServerError && HISTORY_LOST.has(Number(error.code));
}

function historyLost(name: string, why: string): FerryError {
  return new FerryError({
    code: "F0630",
    exit: EXIT.unfinished,
    message: `changes to \`${name}\` are lost: ${why}`,
    help: "run `ferryc follow --resync`, which reads every document again",
  });
}
