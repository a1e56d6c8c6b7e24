// A cluster time orders the writes of a replica set or sharded cluster: seconds in its high half, a count in its low.
import { type Document, Timestamp } from "mongodb";
import type { Server } from "./server.js";

/** The time of the last write where the collection is kept, once every write up to it can be read and cannot be undone. */
export async function settledTime({ db }: Server, name: string, maxTimeMS: number): Promise<bigint | undefined> {
  const read = (readConcern: Document): Promise<Document> =>
    db.command({ find: name, projection: { _id: 1 }, limit: 1, singleBatch: true, readConcern, maxTimeMS });
  const { operationTime } = await read({ level: "local" });
  if (!(operationTime instanceof Timestamp)) return undefined;
  await read({ level: "majority", afterClusterTime: operationTime });
  return operationTime.toBigInt();
}

/** MongoDB's resume tokens begin with a type byte and the cluster time. Those of its imitations do not. */
export function timeOfToken(token: unknown): bigint | undefined {
  const data = token instanceof Object && "_data" in token ? token._data : undefined;
  const time = typeof data === "string" ? /^82([\dA-F]{16})/.exec(data)?.[1] : undefined;
  return time === undefined ? undefined : BigInt(`0x${time}`);
}

/**
 * The time up to which a stream has given every event, if its token has the time `reached`. More events may have that
 * very time: the rest of a transaction, unless the batch was empty, and those of another shard in any case.
 */
export function completeTime({ routed }: Server, reached: bigint, wasEmpty: boolean): bigint {
  return wasEmpty && !routed ? reached : reached - 1n;
}

export function secondsOf(time: bigint): number {
  return Number(time >> 32n);
}

export function latest(first: bigint, ...others: readonly bigint[]): bigint {
  return others.reduce((a, b) => (a > b ? a : b), first);
}
