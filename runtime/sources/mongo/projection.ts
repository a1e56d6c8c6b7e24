import type { Document } from "mongodb";
import type { DocumentInput } from "../../plan/index.js";
import { elementsOf } from "../../records/bson/index.js";
import type { RawDocument } from "../../records/documents/index.js";

/** Below this many unread bytes a document, the server's work to leave them out costs more than sending them. */
const WORTHWHILE_BYTES = 1024;

/** A query cannot name a field that has a dot, begins with `$` or is empty. */
export function isQueryable(name: unknown): name is string {
  return typeof name === "string" && /^[^$.\0][^.\0]*$/.test(name);
}

/** The top-level fields that an input reads, unless it needs the whole document or a field that no query can name. */
export function fieldsRead({ staging }: DocumentInput): ReadonlySet<string> | undefined {
  const places = [...staging.columns.filter(({ read }) => read !== "key" && read !== "origin"), ...staging.arrays];
  const names = places.map(({ path }) => path[0]);
  return !staging.knownFields && !staging.lockedFields && names.every(isQueryable)
    ? new Set(["_id", ...names])
    : undefined;
}

/** A projection to `fields`, if most of what these sample documents hold is in others. */
export function projectionFor(fields: ReadonlySet<string>, sample: readonly RawDocument[]): Document | undefined {
  let read = 0;
  let unread = 0;
  for (const { bytes, start: document } of sample) {
    for (const { name, start, end } of elementsOf(bytes, document)) {
      if (fields.has(name)) read += end - start;
      else unread += end - start;
    }
  }
  const worthwhile = unread > read && unread > WORTHWHILE_BYTES * sample.length;
  return worthwhile ? Object.fromEntries([...fields].map((name) => [name, 1])) : undefined;
}
