import { EXIT, FerryError } from "../../common/index.js";
import type { DocumentInput, PlanInput } from "../../plan/index.js";
import { DOCUMENT, int32At } from "../bson/index.js";
import type { Batch, ReadOptions, RecordFormat } from "../index.js";
import { DocumentWalker } from "./document-walker.js";
import { changeKeyOf } from "./origin.js";
import { type RawDocument, type RawRecord, type RecordBatches, isReadable } from "./raw-record.js";
import { sourceIdReader } from "./source-id.js";
import { restoreRecord, storeRecord } from "./stored-record.js";

/** Gives the whole of records that were read with only some of their fields. */
export type Complete = (records: readonly RawRecord[]) => Promise<readonly RawRecord[]>;

export function documentInput(input: PlanInput): DocumentInput {
  if (input.shape === "documents") return input;
  throw new FerryError({
    code: "F0112",
    exit: EXIT.refused,
    message: `the plan reads \`${input.connection}.${input.entity}\` as a table, but it holds documents`,
    help: "run `ferryc compile` again",
  });
}

/** The format of every source of documents. */
export const documentFormat: RecordFormat = {
  async restore(planned, copies) {
    const input = documentInput(planned);
    const records = copies.map(({ record }) => restoreRecord(record));
    return batchOf(records, new DocumentWalker(input.staging, input.key), input, undefined);
  },
};

/** Puts records into batches of the size asked for. */
export async function* documentBatches(
  groups: RecordBatches,
  input: DocumentInput,
  { chunkBytes, chunkRecords, signal }: ReadOptions,
  complete?: Complete,
): AsyncGenerator<Batch> {
  const walker = new DocumentWalker(input.staging, input.key);
  let records: RawRecord[] = [];
  let bytes = 0;
  for await (const group of groups) {
    signal.throwIfAborted();
    for (const record of group) {
      records.push(record);
      bytes += sizeOf(record);
      if (bytes < chunkBytes && records.length < chunkRecords) continue;
      yield batchOf(records, walker, input, complete);
      records = [];
      bytes = 0;
    }
  }
  if (records.length > 0) yield batchOf(records, walker, input, complete);
}

function sizeOf(record: RawRecord): number {
  return isReadable(record) ? int32At(record.bytes, record.start) + (record.text?.length ?? 0) : record.original.length;
}

function batchOf(
  records: readonly RawRecord[],
  walker: DocumentWalker,
  input: DocumentInput,
  complete: Complete | undefined,
): Batch {
  const unreadable: { record: number; reason: string }[] = [];
  records.forEach((record, index) => {
    if (!isReadable(record)) unreadable.push({ record: index, reason: record.reason });
  });
  const idOf = sourceIdReader(input.key);
  return {
    size: records.length,
    unreadable,
    write(from, to, out) {
      for (let index = from; index < to; index += 1) {
        const { bytes, start } = records[index] as RawDocument;
        walker.writeRow(out, index, bytes, DOCUMENT, start);
      }
    },
    sourceIds: async () => records.map(idOf),
    changeKeys: async (positions) => positions.map((position) => changeKeyOf(records[position]!)),
    async describe(positions) {
      const chosen = positions.map((position) => records[position]!);
      return (complete ? await complete(chosen) : chosen).map((record) => ({
        sourceId: idOf(record),
        record: storeRecord(record),
      }));
    },
  };
}
