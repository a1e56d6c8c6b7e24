import { BSON, type Document } from "mongodb";
import type { PushedFilter } from "../../plan/index.js";
import { unlessRefused } from "./errors.js";
import { type Query, rawBatches } from "./raw-batches.js";
import type { Server } from "./server.js";

const SAMPLED = 200;
/** The server tests each document twice, to count and to read, which pays only if most of them then stay there. */
const LEAST_SHARE_DROPPED = 0.75;
const COUNTED_AT_A_TIME = 100_000;
const NO_FIELDS = { _id: 0, _ferry_none: 1 };

function queryOf({ query = {} }: PushedFilter): Document {
  return BSON.EJSON.deserialize(query, { relaxed: false }) as Document;
}

function narrowed(query: Query, filter: Document): Query {
  return { ...query, filter: query.filter ? { $and: [query.filter, filter] } : filter };
}

/** The query, less the documents that these filters drop. */
export function withoutFiltered(query: Query, filters: readonly PushedFilter[] = []): Query {
  return filters.length > 0 ? narrowed(query, { $nor: filters.map(queryOf) }) : query;
}

/** Whether the server tests the filters as they are meant, and they drop enough of a sample to be worth it. */
export async function isWorthPushing({ db }: Server, name: string, filters: readonly PushedFilter[]): Promise<boolean> {
  const [listed] = (await unlessRefused(db.listCollections({ name }, { nameOnly: false }).toArray())) ?? [];
  // A collection's own collation would decide which strings are equal.
  if (listed?.type !== "collection" || !listed.options || listed.options.collation) return false;
  const collection = db.collection(name);
  const size = Math.min(SAMPLED, await collection.estimatedDocumentCount());
  if (size === 0) return false;
  const pipeline = [{ $sample: { size } }, { $match: { $or: filters.map(queryOf) } }, { $count: "dropped" }];
  const [sample] = (await unlessRefused(collection.aggregate<{ dropped: number }>(pipeline).toArray())) ?? [];
  return (sample?.dropped ?? 0) >= size * LEAST_SHARE_DROPPED;
}

/** How many of the documents that the queries find the filter drops. */
export async function countDropped(
  server: Server,
  name: string,
  queries: readonly Query[],
  filter: PushedFilter,
  signal: AbortSignal,
): Promise<number> {
  let count = 0;
  for (const query of queries.map((whole) => narrowed(whole, queryOf(filter)))) {
    if (query.min || query.max) {
      // Only `find` takes bounds on an index, so each comes as an empty document.
      for await (const batch of rawBatches(server, name, { ...query, projection: NO_FIELDS }, COUNTED_AT_A_TIME)) {
        signal.throwIfAborted();
        count += batch.length;
      }
    } else {
      const readConcern = { level: server.readConcern.level };
      count += await server.db.collection(name).countDocuments(query.filter, { readConcern, signal });
    }
  }
  return count;
}
