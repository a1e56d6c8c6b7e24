import { type ClientSession, type Document, Long } from "mongodb";
import { afterName, afterValue, closeOf, DOCUMENT, fieldOf } from "../../records/bson/index.js";
import type { RawDocument } from "../../records/documents/index.js";
import type { Server } from "./server.js";
import { unthrottled } from "./throttling.js";

/** The options of a `find` command. */
export interface Query {
  readonly filter?: Document;
  readonly projection?: Document;
  readonly sort?: Record<string, 1 | -1>;
  readonly hint?: Document;
  readonly min?: Document;
  readonly max?: Document;
  readonly limit?: number;
}

/** A collection's documents as the server sent them, in batches of at most `batchSize` and 16 MiB. */
export function rawBatches(
  server: Server,
  collection: string,
  query: Query,
  batchSize: number,
): AsyncGenerator<RawDocument[]> {
  return (server.single ? byCommands : byCursor)(server, collection, query, batchSize);
}

/** The driver's cursor parses every document's fields, even when raw. A raw command leaves the whole batch alone. */
async function* byCommands(
  { db, readConcern }: Server,
  collection: string,
  query: Query,
  batchSize: number,
): AsyncGenerator<RawDocument[]> {
  const session = db.client.startSession({ causalConsistency: false });
  const send = (command: Document): Promise<Batch> => {
    const options = { session, raw: true, readPreference: db.readPreference };
    const sent = unthrottled(() => db.command(command, options)).then(batchIn);
    sent.catch(() => {}); // it is awaited later, unless the reader stops first
    return sent;
  };
  let pending: Promise<Batch> | undefined = send({ find: collection, ...query, batchSize, readConcern });
  try {
    while (pending) {
      const { cursor, documents }: Batch = await pending;
      // The server gathers the next batch while this one is worked on.
      pending = cursor.isZero() ? undefined : send({ getMore: cursor, collection, batchSize });
      yield documents;
    }
  } finally {
    // If the server cannot be told, it ends the cursor itself after a while.
    await pending?.then(({ cursor }) => kill(db, session, collection, cursor)).catch(() => {});
    await session.endSession();
  }
}

async function kill(db: Server["db"], session: ClientSession, collection: string, cursor: Long): Promise<void> {
  if (cursor.isZero()) return;
  await db.command({ killCursors: collection, cursors: [cursor] }, { session, readPreference: db.readPreference });
}

interface Batch {
  readonly cursor: Long;
  readonly documents: RawDocument[];
}

function batchIn(reply: Document): Batch {
  const bytes = asBuffer(reply.cursor);
  const id = fieldOf(bytes, 0, "id");
  const batch = fieldOf(bytes, 0, "firstBatch") ?? fieldOf(bytes, 0, "nextBatch");
  if (!id || !batch) throw new Error("MongoDB's reply to a query has no cursor");
  const documents: RawDocument[] = [];
  const close = closeOf(bytes, batch.at);
  for (let next = batch.at + 4; next < close; ) {
    const start = afterName(bytes, next + 1);
    next = afterValue(bytes, DOCUMENT, start, close);
    documents.push({ bytes, start });
  }
  return { cursor: Long.fromBigInt(bytes.readBigInt64LE(id.at)), documents };
}

/** Where several servers could answer, only the driver knows which one holds the cursor. */
async function* byCursor(
  { db, readConcern }: Server,
  collection: string,
  { filter = {}, ...options }: Query,
  batchSize: number,
): AsyncGenerator<RawDocument[]> {
  // The driver sends only a read concern's level, and takes the time from a causal session.
  const { level, afterClusterTime } = readConcern;
  const session = afterClusterTime && db.client.startSession({ causalConsistency: true });
  if (afterClusterTime) session?.advanceOperationTime(afterClusterTime);
  const cursor = db
    .collection(collection)
    .find<Uint8Array>(filter, { ...options, batchSize, readConcern: { level }, session, raw: true });
  try {
    while (await cursor.hasNext()) {
      yield cursor.readBufferedDocuments().map((document) => ({ bytes: asBuffer(document), start: 0 }));
    }
  } finally {
    await cursor.close();
    await session?.endSession();
  }
}

export function asBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}

export async function firstDocuments(server: Server, collection: string, query: Query): Promise<RawDocument[]> {
  const documents: RawDocument[] = [];
  const limit = query.limit ?? 1;
  for await (const batch of rawBatches(server, collection, { ...query, limit }, limit)) documents.push(...batch);
  return documents;
}
