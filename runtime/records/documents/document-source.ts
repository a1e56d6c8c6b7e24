import type { Source } from "../index.js";
import { documentBatches, documentFormat, documentInput } from "./document-batches.js";
import { inferSchema } from "./infer-schema.js";
import { readByKey } from "./read-by-key.js";
import { type RawRecord, recordFrom } from "./raw-record.js";

/** A plain object, the bytes of a BSON document, or the text of one in Extended JSON. */
export type SourceDocument = object | Uint8Array | string;

/** All that a source of documents has to provide. */
export interface DocumentProvider {
  /** Every document of an entity, from its first, each time it is called. An `_id` field is its key. */
  records(entity: string): Iterable<SourceDocument> | AsyncIterable<SourceDocument>;
  /** Changes when the entity is no longer the one a run began with, so that a resume is refused. No secret. */
  identity?(entity: string): string | Promise<string>;
  /** Whether an error from `records` is passing, so that the read is worth repeating. */
  isTransient?(error: unknown): boolean;
  close?(): void | Promise<void>;
}

/** Makes a whole source of a provider: discovery, staging, dead letters and replay. An entity is one partition. */
export function documentSource(provider: DocumentProvider): Source {
  async function* batches(entity: string): AsyncGenerator<RawRecord[]> {
    const { serialize } = await import("bson");
    let number = 0;
    const place = (): string => `${entity}, record ${number}`;
    for await (const document of provider.records(entity)) {
      number += 1;
      if (typeof document === "string") yield [recordFrom("json", Buffer.from(document), place)];
      else
        yield [recordFrom("bson", Buffer.from(document instanceof Uint8Array ? document : serialize(document)), place)];
    }
  }
  return {
    format: documentFormat,
    discover: (entity, { sample }) => inferSchema(batches(entity), sample),
    documents: batches,
    inspect: async ({ entity }) => ({ identity: (await provider.identity?.(entity)) ?? entity, distinctKeys: false }),
    partition: async () => ({ ranges: [{}] }),
    read(planned, selection, options) {
      const input = documentInput(planned);
      const all = (): AsyncGenerator<RawRecord[]> => batches(input.entity);
      if (selection.kind === "keys") return readByKey(input, selection.keys, all, options);
      return documentBatches(all(), input, options);
    },
    isTransient: (error) => provider.isTransient?.(error) ?? false,
    close: async () => provider.close?.(),
  };
}
