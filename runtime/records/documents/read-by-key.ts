import type { DocumentInput } from "../../plan/index.js";
import { documentAt } from "../bson/index.js";
import type { Batch, KeyMatch, ReadOptions, SourceKey } from "../index.js";
import { documentBatches } from "./document-batches.js";
import { type RawDocument, type RawRecord, type RecordBatches, isReadable } from "./raw-record.js";
import { keyFields, sourceIdReader } from "./source-id.js";

/** Reads at least the records that have the keys of these documents. Reading all of the entity will do. */
export type Search = (keys: readonly RawDocument[]) => RecordBatches;

/** The key by which `readByKey` finds this record again. */
export function documentKey(record: RawRecord, key: readonly string[]): SourceKey | undefined {
  return keyFields(record, key)?.bytes.toString("base64");
}

/** Answers a selection by keys, for any source of documents. */
export async function* readByKey(
  input: DocumentInput,
  keys: readonly SourceKey[],
  search: Search,
  options: ReadOptions,
): AsyncGenerator<Batch> {
  const wanted = keys.map((key) => ({ bytes: Buffer.from(key, "base64"), start: 0 }));
  const { found, keyless } = await find(wanted, input.key, search);
  const records: RawRecord[] = keyless ? [keyless] : [];
  const matches: (KeyMatch | null)[] = keyless ? [null] : [];
  for (const [key, match] of found.entries()) {
    if (!match) continue;
    records.push(match.record);
    matches.push({ key, isShared: match.isShared });
  }
  for await (const batch of documentBatches([records], input, options)) {
    yield { ...batch, matches: matches.splice(0, batch.size) };
  }
}

/** Each document as the source has it now, where exactly one has its key; otherwise as it was given. */
export async function refresh(
  records: readonly RawRecord[],
  key: readonly string[],
  search: Search,
): Promise<RawRecord[]> {
  const { found } = await find(records, key, search);
  return records.map((record, index) => (found[index]?.isShared === false ? found[index].record : record));
}

interface Found {
  readonly record: RawRecord;
  isShared: boolean;
}

/** The first record with the key of each of these, and the first unreadable one whose key cannot be told. */
async function find(
  wanted: readonly RawRecord[],
  key: readonly string[],
  search: Search,
): Promise<{ found: (Found | undefined)[]; keyless?: RawRecord }> {
  const idOf = sourceIdReader(key);
  const ids = wanted.map(idOf);
  const byId = new Map<string | null, Found | undefined>(ids.map((id) => [id, undefined]));
  byId.delete(null);
  let keyless: RawRecord | undefined;
  for await (const group of byId.size > 0 ? search(wanted.filter(isReadable)) : []) {
    for (const record of group) {
      const id = idOf(record);
      if (id === null && !isReadable(record)) keyless ??= detached(record);
      const earlier = byId.get(id);
      if (earlier) earlier.isShared = true;
      else if (byId.has(id)) byId.set(id, { record: detached(record), isShared: false });
    }
  }
  return { found: ids.map((id) => byId.get(id)), keyless };
}

/** A copy that does not keep its whole group in memory. */
function detached(record: RawRecord): RawRecord {
  if (!isReadable(record)) return { ...record, original: Buffer.from(record.original) };
  const { bytes, start, text } = record;
  return { bytes: Buffer.from(documentAt(bytes, start)), start: 0, text: text && Buffer.from(text) };
}
