import { POSITION_BYTES } from "./binary-copy.js";
import type { ByteWriter } from "./byte-writer.js";

/** Whole rows that Postgres itself sent as a binary `COPY`. */
export interface CopiedRows {
  readonly bytes: Buffer;
  /** Row `n` lies between `offsets[n]` and the next. */
  readonly offsets: readonly number[];
  readonly from: number;
  readonly to: number;
  /** How many bytes at the end of each row are left out. */
  readonly surplus: number;
}

/** Appends the rows, each with its position before its `columns` fields. */
export function writeCopiedRows(out: ByteWriter, rows: CopiedRows, columns: number, firstPosition: number): void {
  const { bytes, offsets, from, to, surplus } = rows;
  const [first, last] = [offsets[from]!, offsets[to]!];
  // The two bytes more are for the trailer, so that it does not double the buffer.
  let at = out.claim(last - first + POSITION_BYTES * (to - from) + 2);
  const { bytes: output, view } = out;
  // Put at the far end first: moving a row inside one buffer is several times cheaper than copying it across.
  const shift = out.length - last;
  bytes.copy(output, shift + first, first, last);
  for (let row = from; row < to; row += 1) {
    const start = offsets[row]! + 2;
    const end = offsets[row + 1]! - surplus;
    view.setInt16(at, columns + 1);
    view.setInt32(at + 2, 4);
    view.setInt32(at + 6, firstPosition + row - from);
    at += 2 + POSITION_BYTES;
    output.copyWithin(at, shift + start, shift + end);
    at += end - start;
  }
  out.length = at;
}
