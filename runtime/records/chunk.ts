import type { PlanInput } from "../plan/index.js";
import { type EncodedTable, RowWriter } from "./row-writer.js";
import type { Batch } from "./source.js";

/** A batch that is ready for staging. Its `unreadable` also has the rows of a table that an unfit value keeps out of staging. */
export interface Chunk extends Batch {
  /** The records from `from` up to `to`, for each staging table. */
  encode(from: number, to: number): readonly EncodedTable[];
}

/** Makes chunks of an input's batches. They share one writer, and so one buffer. */
export function chunkMaker(input: PlanInput): (batch: Batch) => Chunk {
  const writer = RowWriter.for(input);
  return (batch) => {
    let whole: readonly EncodedTable[] | undefined;
    const encodeWhole = () => (whole ??= encode(writer, batch, 0, batch.size));
    return {
      size: batch.size,
      isSpooled: batch.isSpooled,
      get unreadable() {
        if (input.shape === "documents") return batch.unreadable;
        const lost = (encodeWhole()[0]?.misfits ?? []).filter(
          ({ unfit }) => !input.notesUnfit || input.key.some((name) => Object.hasOwn(unfit, name)),
        );
        const unfit = lost.map(({ record, unfit }) => ({
          record,
          reason: reasonOf(unfit),
        }));
        return [...batch.unreadable, ...unfit].sort((a, b) => a.record - b.record);
      },
      write: (from, to, out) => batch.write(from, to, out),
      encode: (from, to) =>
        input.shape === "rows" && to - from === batch.size ? encodeWhole() : encode(writer, batch, from, to),
      sourceIds: () => batch.sourceIds(),
      describe: (records) => batch.describe(records),
      changeKeys: batch.changeKeys?.bind(batch),
    };
  };
}

function encode(writer: RowWriter, batch: Batch, from: number, to: number): EncodedTable[] {
  const gaps = batch.unreadable.map(({ record }) => record).filter((record) => record >= from && record < to);
  return writer.encode(() => {
    let start = from;
    for (const end of [...gaps, to]) {
      if (end > start) writer.records(start, end, () => batch.write(start, end, writer));
      start = end + 1;
    }
  });
}

function reasonOf(unfit: Readonly<Record<string, string>>): string {
  const reasons = Object.entries(unfit).map(([column, reason]) => `column \`${column}\`: ${reason}`);
  return reasons.join("; ");
}
