import { setTimeout as sleep } from "node:timers/promises";
import {
  type ChangeStream,
  type Document,
  MongoNetworkError,
  Timestamp,
  type TopologyDescriptionChangedEvent,
} from "mongodb";
import { untilAborted } from "../../common/index.js";
import { timeOfToken } from "./cluster-time.js";
import type { Server } from "./server.js";

/** The server also ends a batch at 16 MiB. */
const BATCH_EVENTS = 20_000;
/** Only an empty batch shows that a transaction is over, so a barrier waits this long. */
const POLL_MS = 250;
const CLOSING_MS = 1000;

/** A whole event can be too large to send. The key is in an array because the driver leaves only arrays' items raw. */
const PROJECTION = { operationType: 1, clusterTime: 1, ns: 1, to: 1, key: ["$documentKey"] };

interface Namespace {
  readonly db: string;
  readonly coll?: string;
}

export interface ChangeEvent {
  /** Its resume token. */
  readonly _id: unknown;
  readonly operationType: string;
  readonly clusterTime: Timestamp;
  readonly ns?: Namespace;
  /** The new name, for a rename. */
  readonly to?: Namespace;
  /** A BSON document of the `_id` and of any shard key. */
  readonly key: readonly [Uint8Array | null];
}

export interface EventBatch {
  readonly events: readonly ChangeEvent[];
  /** The time of the stream's token after these events. None on an imitation of MongoDB. */
  readonly reached: bigint | undefined;
  /** The time of the server's last write. */
  readonly now: bigint | undefined;
}

/** If the driver hears from a new primary first, it marks the old one as unknown with no event about that server. */
function losesPrimary({ previousDescription, newDescription }: TopologyDescriptionChangedEvent): boolean {
  return [...previousDescription.servers].some(
    ([address, { type }]) => type === "RSPrimary" && newDescription.servers.get(address)?.type !== "RSPrimary",
  );
}

/** The database's events that match `filter`, from the time `from` on, in the server's batches. Some are empty. */
export async function* eventBatches(
  { db }: Server,
  filter: Document,
  from: bigint | "now",
  signal: AbortSignal,
  batchSize = BATCH_EVENTS,
): AsyncGenerator<EventBatch, never> {
  const stages = [{ $match: { $or: [filter, { operationType: "invalidate" }] } }, { $project: PROJECTION }];
  const session = db.client.startSession({ causalConsistency: false });
  const options = { session, batchSize, maxAwaitTimeMS: POLL_MS, fieldsAsRaw: { key: true } };
  let isCursorClosed = false;
  function watch(start: Document): ChangeStream<Document, ChangeEvent> {
    isCursorClosed = false;
    return db
      .watch<Document, ChangeEvent>(stages, { ...options, ...start, readConcern: { level: "majority" } })
      .once("close", () => (isCursorClosed = true));
  }
  // A stream outlives its server's step-down. Were that server cut off from the rest, it would pass for an idle one.
  let isDeposed = false;
  function onTopologyChange(change: TopologyDescriptionChangedEvent): void {
    isDeposed ||= losesPrimary(change);
  }
  db.client.on("topologyDescriptionChanged", onTopologyChange);
  let stream = watch(from === "now" ? {} : { startAtOperationTime: new Timestamp(from) });

  async function nextBatch(): Promise<ChangeEvent[]> {
    const events: ChangeEvent[] = [];
    do {
      const event = await stream.tryNext();
      if (event) events.push(event);
    } while (stream.bufferedCount() > 0);
    return events;
  }

  try {
    for (;;) {
      signal.throwIfAborted();
      const events = await untilAborted(nextBatch(), signal);
      if (isDeposed) throw new MongoNetworkError("the primary has stepped down, or was lost");
      const last = events.at(-1);
      const isOver = last?.operationType === "invalidate";
      const reached = timeOfToken(isOver ? last._id : stream.resumeToken);
      if (isOver) {
        // Dropping the database ends a stream, and only this way of starting gets past that.
        await stream.close();
        stream = watch({ startAfter: last._id });
      } else if (isCursorClosed) {
        // The driver has resumed by itself, perhaps on a server that was restored, or that has yet to catch up with the
        // token. The reader must start again, with its checks.
        throw new MongoNetworkError("the change stream was interrupted");
      }
      yield { events, reached, now: session.clusterTime?.clusterTime.toBigInt() };
    }
  } finally {
    db.client.off("topologyDescriptionChanged", onTopologyChange);
    // If the server cannot be told, it ends the cursor itself after a while.
    const closed = stream.close().finally(() => session.endSession());
    await Promise.race([closed.catch(() => {}), sleep(CLOSING_MS, undefined, { ref: false })]);
  }
}
