// What mongodump says of a collection, beside its file or in an archive.
import type { LeftBehind } from "../../plan/index.js";
import type { Definition } from "../../records/index.js";

export interface Metadata {
  readonly collectionName?: unknown;
  readonly indexes?: unknown;
  readonly options?: { readonly validator?: unknown; readonly viewOn?: unknown; readonly timeseries?: unknown };
}

export const OPLOG = "it is the writes that were made during the dump, which only `mongorestore --oplogReplay` applies";

/** Why a dump has none of this collection's documents. */
export function withoutDocuments(name: string, { options }: Metadata): LeftBehind | undefined {
  if (options?.timeseries) {
    const reason = "a dump holds it only as compressed buckets; write it with mongoexport, or read it from MongoDB";
    return { kind: "time series", name, reason };
  }
  const reason = "a dump holds only its definition; write its documents with mongoexport";
  return options?.viewOn ? { kind: "view", name, reason } : undefined;
}

/** Why a collection of this name is not the database's own data. */
export function whyInternal(collection: string): string | undefined {
  if (collection.startsWith("system.buckets.")) return "it is the compressed buckets of a time series";
  return collection.startsWith("system.") ? "it is one of MongoDB's own collections" : undefined;
}

/** `place` is where the metadata stands. */
export async function definitionIn(metadata: Metadata | undefined, place: string): Promise<Definition> {
  const unread = { indexes: [], unread: `${place} is not as mongodump writes it` };
  if (!metadata) return unread;
  const { EJSON } = await import("bson");
  try {
    const indexes = Array.isArray(metadata.indexes) ? metadata.indexes : [];
    // A dump writes even 1 as `{"$numberInt": "1"}`.
    return EJSON.serialize(EJSON.deserialize({ indexes, validator: metadata.options?.validator })) as Definition;
  } catch {
    return unread;
  }
}
