import { DOCUMENT } from "../records/bson/index.js";
import { dataKeyKind, inferSchema } from "../records/documents/index.js";
import type { Definition, ScannedRecord } from "../records/index.js";
import { readIndex, UniqueCheck, withFields } from "./indexes.js";
import type { ScannedEntity } from "./scanned-entity.js";
import { Tally } from "./tally.js";
import { checkValidator, enumsOf, readValidator } from "./validator.js";
import type { ValueLog } from "./value-log.js";

export interface ScanOptions {
  readonly log: ValueLog;
  readonly sample?: number;
  readonly signal?: AbortSignal;
}

/** Reads an entity's documents once, for its tallies and for the schema that `discover` would give. */
export async function scanDocuments(
  batches: AsyncIterable<readonly ScannedRecord[]>,
  definition: Definition | undefined,
  { log, sample = Number.POSITIVE_INFINITY, signal }: ScanOptions,
): Promise<Omit<ScannedEntity, "name" | "ownName">> {
  const validator = readValidator(definition?.validator);
  const checks = (definition?.indexes ?? [])
    .flatMap((listed) => readIndex(listed) ?? [])
    .map((index) => new UniqueCheck(index, log));
  const context = { log, enums: enumsOf(validator), fields: 0, hasMoreFields: false };
  const root = new Tally(context);
  let [sampled, unreadable] = [false, 0];
  let firstUnreadable: string | undefined;

  /** Gives how many of the records the sample has room for. */
  function tally(batch: readonly ScannedRecord[]): number {
    for (let index = 0; index < batch.length; index += 1) {
      if (root.objects === sample) return index;
      const record = batch[index]!;
      if ("bytes" in record) {
        root.add(record.bytes, DOCUMENT, record.start);
        for (const check of checks) check.add(record.bytes, record.start);
      } else {
        unreadable += 1;
        firstUnreadable ??= record.reason;
      }
    }
    return batch.length;
  }

  async function* tallied(): AsyncGenerator<readonly ScannedRecord[]> {
    for await (const batch of batches) {
      signal?.throwIfAborted();
      const taken = tally(batch);
      sampled = taken < batch.length;
      yield sampled ? batch.slice(0, taken) : batch;
      if (sampled) return;
    }
  }

  const schema = await inferSchema(tallied());
  return {
    shape: "documents",
    records: root.objects,
    sampled,
    unreadable,
    firstUnreadable,
    schema,
    root,
    hasMoreFields: context.hasMoreFields,
    dataKeys: root.dataKey && schema.fields.map(({ name }) => name).filter((name) => dataKeyKind(name)),
    indexes: checks.map(({ index, column }) => ({ index: withFields(index, root), column })),
    validator: validator && checkValidator(validator, root, context.hasMoreFields),
    foreignKeys: [],
  };
}
