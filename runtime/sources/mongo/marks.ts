// The proof that a collection was not written to between two moments. Whatever is in doubt gives no proof.
import { MongoError, Timestamp } from "mongodb";
import { settledTime, timeOfToken } from "./cluster-time.js";
import type { Server } from "./server.js";

/** Long enough for an idle shard, which moves its clock on every ten seconds. */
const PATIENCE_MS = 12_000;
const MAJORITY_WAIT_MS = 2000;
const POLL_MS = 200;

/** The storage engine counts these as they happen, so they show a write that is still running, and the TTL monitor's. */
const STORAGE_WRITES = ["insert calls", "modify", "remove calls", "truncate calls", "update calls"];

interface Mark {
  /** What must be the same later: the server's process, its election, the collection's UUID and its counters. */
  readonly state: string;
  /** The cluster time after which a change stream must be empty. A standalone server has none. */
  readonly after?: string;
}

/** `uuid` gives the collection's UUID, or nothing if it cannot be seen. */
export function markCollection(server: Server, name: string, uuid: () => Promise<string>): Promise<string | undefined> {
  return unlessInDoubt(async () => {
    const mark = await currentMark(server, name, uuid);
    return mark && JSON.stringify(mark);
  });
}

export async function isCollectionUnchanged(
  server: Server,
  name: string,
  uuid: () => Promise<string>,
  mark: string,
): Promise<boolean> {
  const then: Partial<Mark> = mark.startsWith("{") ? JSON.parse(mark) : {};
  const unchanged = await unlessInDoubt(async (deadline) => {
    const now = await currentMark(server, name, uuid);
    if (!now || now.state !== then.state) return false;
    if (now.after === undefined || then.after === undefined) return now.after === then.after;
    return hasNoEvents(server, name, BigInt(then.after), BigInt(now.after), deadline);
  });
  return unchanged === true;
}

/** Nothing, if the server refuses the work or takes long over it. */
async function unlessInDoubt<T>(work: (deadline: AbortSignal) => Promise<T>): Promise<T | undefined> {
  const deadline = AbortSignal.timeout(PATIENCE_MS);
  const late = new Promise<undefined>((resolve) => deadline.addEventListener("abort", () => resolve(undefined)));
  try {
    return await Promise.race([work(deadline), late]);
  } catch (error) {
    if (error instanceof MongoError) return undefined;
    throw error;
  }
}

async function currentMark(server: Server, name: string, uuidOf: () => Promise<string>): Promise<Mark | undefined> {
  const { db, routed } = server;
  // A secondary may apply, while it is being read, a write from before the mark.
  if (db.readPreference.mode !== "primary") return undefined;
  const [hello, uuid] = [await db.command({ hello: 1 }), await uuidOf()];
  const process: unknown = hello.topologyVersion?.processId;
  if (!uuid || !process || !hello.isWritablePrimary) return undefined;
  if (!routed && hello.setName === undefined) {
    const counters = await writeCounters(server, name);
    return counters && { state: JSON.stringify([process, uuid, counters]) };
  }
  // A failover can undo a write that was read, and a change stream shows neither.
  const primaries = routed ? await writeCounters(server, name) : [process, hello.electionId];
  const after = await settledTime(server, name, MAJORITY_WAIT_MS);
  return primaries && after !== undefined ? { state: JSON.stringify([uuid, primaries]), after: `${after}` } : undefined;
}

/** For each server that holds some of the collection. An imitation of MongoDB lacks some, and then gives none. */
async function writeCounters({ db }: Server, name: string): Promise<unknown[] | undefined> {
  const stages = [{ $collStats: { latencyStats: {}, storageStats: {} } }, { $sort: { shard: 1 } }];
  const servers = await db.collection(name).aggregate(stages).toArray();
  const counters = servers.flatMap(({ host, latencyStats, storageStats }) => [
    host,
    latencyStats?.writes?.ops,
    storageStats?.count,
    storageStats?.size,
    ...STORAGE_WRITES.map((counter) => storageStats?.wiredTiger?.cursor?.[counter]),
  ]);
  return counters.length === 0 || counters.includes(undefined) ? undefined : counters;
}

/** Whether the collection's change stream gets from one cluster time to another without an event. */
async function hasNoEvents(
  { db }: Server,
  name: string,
  after: bigint,
  until: bigint,
  deadline: AbortSignal,
): Promise<boolean> {
  if (until < after) return false;
  // A stream's first position is where it was asked to start, which must not pass for a time that it has searched.
  const start = new Timestamp(after);
  const stages = [{ $match: { clusterTime: { $gt: start } } }, { $project: { _id: 1 } }];
  const stream = db.collection(name).watch(stages, { startAtOperationTime: start, maxAwaitTimeMS: POLL_MS });
  try {
    while (!deadline.aborted && (await stream.tryNext()) === null && !stream.closed) {
      const reached = timeOfToken(stream.resumeToken);
      if (reached === undefined || reached >= until) return reached !== undefined;
    }
    return false;
  } finally {
    await stream.close();
  }
}
