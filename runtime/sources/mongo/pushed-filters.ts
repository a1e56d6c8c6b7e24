import { BSON, type Document } from "mongodb";
import type { PushedFilter } from "../../plan/index.js";
import type { FilteredCounts } from "../../records/index.js";
import { unlessRefused } from "./errors.js";
import { type Query, rawBatches } from "./raw-batches.js";
import type { Server } from "./server.js";

const SAMPLED = 200;
/** Testing and counting documents on the server pays only if most of them then stay there. */
const LEAST_SHARE_DROPPED = 0.75;
const COUNTED_AT_A_TIME = 100_000;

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

/** Counts what the queries find. Testing a document is dear, so the last filter is left to the read. */
export async function countRange(
  server: Server,
  name: string,
  queries: readonly Query[],
  filters: readonly PushedFilter[],
  signal: AbortSignal,
): Promise<FilteredCounts> {
  const dropped: number[] = [];
  for (const filter of filters.slice(0, -1)) {
    const dropping = queries.map((query) => narrowed(query, queryOf(filter)));
    dropped.push(await countFound(server, name, dropping, signal));
  }
  return { dropped, total: await countFound(server, name, queries, signal) };
}

async function countFound(
  server: Server,
  name: string,
  queries: readonly Query[],
  signal: AbortSignal,
): Promise<number> {
  let count = 0;
  for (const query of queries) {
    if (query.min || query.max) {
      // Only `find` takes bounds on an index, so each document comes as its key.
      for await (const batch of rawBatches(server, name, { ...query, projection: { _id: 1 } }, COUNTED_AT_A_TIME)) {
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
