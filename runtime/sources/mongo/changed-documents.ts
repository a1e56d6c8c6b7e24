import type { Document } from "mongodb";
import { changeKeyOf, idOfChangeKey, type RawDocument } from "../../records/documents/index.js";
import type { ChangeKey } from "../../records/index.js";
import { equalTo, listedValue } from "./driver-value.js";
import { ELEMENT_OVERHEAD } from "./join-filter.js";

/** Far below a command's 16 MiB, since the server holds several copies of a list while it plans. */
const LIST_BYTES = 4 * 1024 * 1024;
/** The server plans an `$or` branch by branch. */
const MOST_BRANCHES = 500;

/** The documents that have these keys, each once. `find` runs one query, which the index on `_id` can answer. */
export async function* changedDocuments(
  keys: readonly ChangeKey[],
  find: (filter: Document) => AsyncIterable<RawDocument[]>,
): AsyncGenerator<RawDocument[]> {
  const filters = [...filtersFor(keys)];
  if (filters.length === 1) return yield* find(filters[0]!);
  // Two queries find one document if their keys are equal for the server. One query may find two, on different shards.
  const firstFoundBy = new Map<ChangeKey | null, Document>();
  for (const filter of filters) {
    for await (const documents of find(filter)) {
      yield documents.filter((document) => {
        const key = changeKeyOf(document);
        if (!firstFoundBy.has(key)) firstFoundBy.set(key, filter);
        return firstFoundBy.get(key) === filter;
      });
    }
  }
}

function* filtersFor(keys: readonly ChangeKey[]): Generator<Document> {
  let listed: unknown[] = [];
  let branches: Document[] = [];
  let size = 0;
  function* flush(): Generator<Document> {
    if (listed.length > 0) yield { _id: { $in: listed } };
    if (branches.length > 0) yield { $or: branches };
    [listed, branches, size] = [[], [], 0];
  }
  for (const key of keys) {
    const id = idOfChangeKey(key);
    const cost = id.bytes.length + ELEMENT_OVERHEAD;
    if (size + cost > LIST_BYTES || branches.length === MOST_BRANCHES) yield* flush();
    size += cost;
    const value = listedValue(id);
    if (value === undefined) branches.push({ _id: equalTo(id) });
    else listed.push(value);
  }
  yield* flush();
}
