import { setTimeout as sleep } from "node:timers/promises";
import { type Document, Timestamp } from "mongodb";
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

/** The database's events that match `filter`, from the time `from` on, in the server's batches. Some are empty. */
export async function* eventBatches(
  { db }: Server,
  filter: Document,
  from: bigint,
  signal: AbortSignal,
  batchSize = BATCH_EVENTS,
): AsyncGenerator<EventBatch, never> {
  const stages = [{ $match: { $or: [filter, { operationType: "invalidate" }] } }, { $project: PROJECTION }];
  // The driver resumes by itself after an election. In a causal session the new primary first catches up with the old.
  const session = db.client.startSession({ causalConsistency: true });
  const options = { session, batchSize, maxAwaitTimeMS: POLL_MS, fieldsAsRaw: { key: true } };
  const watch = (start: Document) =>
    db.watch<Document, ChangeEvent>(stages, { ...options, ...start, readConcern: { level: "majority" } });
  let stream = watch({ startAtOperationTime: new Timestamp(from) });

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
      const last = events.at(-1);
      const isOver = last?.operationType === "invalidate";
      const reached = timeOfToken(isOver ? last._id : stream.resumeToken);
      if (isOver) {
        // Dropping the database ends a stream, and only this way of starting gets past that.
        await stream.close();
        stream = watch({ startAfter: last._id });
      }
      yield { events, reached, now: session.operationTime?.toBigInt() };
    }
  } finally {
    // If the server cannot be told, it ends the cursor itself after a while.
    const closed = stream.close().finally(() => session.endSession());
    await Promise.race([closed.catch(() => {}), sleep(CLOSING_MS, undefined, { ref: false })]);
  }
}
