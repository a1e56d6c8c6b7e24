import { COPY_HEADER, NULL_LENGTH, type ReadOptions, type RowWriter, TRAILER } from "../../../records/index.js";
import type { Rows } from "./copy-rows.js";
import { SpooledRow } from "./spooled-row.js";

const SMALLEST_BUFFER = 256 * 1024;
/** A row in memory is copied several times, so a larger one goes through a file. */
const LARGEST_ROW_IN_MEMORY = 8 * 2 ** 20;

/** Rows of a binary `COPY`, left as the bytes that the source sent. */
export class RowBatch implements Rows {
  readonly #bytes: Buffer;
  /** Where each row starts, and then where the last one ends. */
  readonly #offsets: readonly number[];
  readonly #isNoted: boolean;

  constructor(bytes: Buffer, offsets: readonly number[], columns: number) {
    this.#isNoted = offsets.length > 1 && bytes.readInt16BE(offsets[0]) > columns;
    this.#bytes = bytes;
    this.#offsets = offsets;
  }

  get size(): number {
    return this.#offsets.length - 1;
  }

  write(from: number, to: number, out: RowWriter): void {
    // A row with a note is never written, so what is left out is the length of a null.
    out.rawRows({ bytes: this.#bytes, offsets: this.#offsets, from, to, surplus: this.#isNoted ? 4 : 0 });
  }

  values(row: number): readonly (Buffer | null)[] {
    return this.#isNoted ? this.#fields(row).slice(0, -1) : this.#fields(row);
  }

  note(row: number): string | undefined {
    return this.#hasNote(row) ? this.#fields(row).at(-1)?.toString() : undefined;
  }

  /** A null ends in 0xFF, which the text of a note never does. */
  #hasNote(row: number): boolean {
    return this.#isNoted && this.#bytes[this.#start(row + 1) - 1] !== 0xff;
  }

  #fields(row: number): readonly (Buffer | null)[] {
    let at = this.#start(row) + 2;
    return Array.from({ length: this.#bytes.readInt16BE(this.#start(row)) }, () => {
      const length = this.#bytes.readInt32BE(at);
      at += 4 + Math.max(0, length);
      return length === NULL_LENGTH ? null : this.#bytes.subarray(at - length, at);
    });
  }

  #start(row: number): number {
    const offset = this.#offsets[row];
    if (offset === undefined) throw new RangeError(`no row ${row} in a batch of ${this.size}`);
    return offset;
  }
}

/** Rows from the bytes that `record_send` gives, in which each field begins with the id of its type. */
export function sentRows(records: readonly Buffer[], columns: number): Rows {
  const parts: Buffer[] = [];
  const offsets = [0];
  for (const record of records) {
    parts.push(record.subarray(2, 4));
    for (let at = 4; at < record.length; ) {
      parts.push(record.subarray(at + 4, (at += 8 + Math.max(0, record.readInt32BE(at + 4)))));
    }
    offsets.push(offsets.at(-1)! + record.length - 2 - 4 * record.readInt32BE(0));
  }
  return new RowBatch(Buffer.concat(parts), offsets, columns);
}

/**
 * Cuts a binary `COPY` stream into batches at row boundaries. A field past `columns` is a note. A row too large for
 * memory is a batch of its own, which lasts only until the next is asked for.
 */
export async function* rowBatches(
  stream: AsyncIterable<Uint8Array>,
  limits: Pick<ReadOptions, "chunkBytes" | "chunkRecords">,
  columns = Number.POSITIVE_INFINITY,
): AsyncGenerator<Rows> {
  const pieces = stream[Symbol.asyncIterator]();
  const next = async (): Promise<Uint8Array | undefined> => (await pieces.next()).value as Uint8Array | undefined;
  const more = async (): Promise<Uint8Array> => (await next()) ?? cutShort();
  let buffer = Buffer.alloc(0);
  let filled = 0;
  // The batch being gathered lies between `start` and `end`. Bytes before it belong to batches already given out.
  let [start, end] = [0, COPY_HEADER.length];
  let offsets = [end];
  const batch = (): RowBatch => new RowBatch(buffer.subarray(start, end), offsets, columns);
  try {
    for (let piece = await next(); piece; ) {
      if (filled + piece.length > buffer.length) {
        const larger = Buffer.allocUnsafe(Math.max(SMALLEST_BUFFER, 2 * (filled - start + piece.length)));
        filled = buffer.copy(larger, 0, start, filled);
        [buffer, start, end] = [larger, 0, end - start];
      }
      buffer.set(piece, filled);
      filled += piece.length;
      for (let after = rowEnd(buffer, end, filled); after !== undefined; after = rowEnd(buffer, end, filled)) {
        end = after;
        offsets.push(end - start);
        if (offsets.length <= limits.chunkRecords && end - start < limits.chunkBytes) continue;
        yield batch();
        [start, offsets] = [end, [0]];
      }
      if (filled - end <= Math.max(LARGEST_ROW_IN_MEMORY, limits.chunkBytes)) {
        piece = await next();
        continue;
      }
      if (offsets.length > 1) yield batch();
      const { row, rest } = await SpooledRow.read(buffer.subarray(end, filled), more, columns);
      [piece, buffer, filled, start, end, offsets] = [rest, Buffer.alloc(0), 0, 0, 0, [0]];
      try {
        yield row;
      } finally {
        await row.close();
      }
    }
  } finally {
    await pieces.return?.();
  }
  if (filled !== end + 2 || buffer.readInt16BE(end) !== TRAILER) cutShort();
  if (offsets.length > 1) yield batch();
}

function cutShort(): never {
  throw new Error("the COPY stream was cut short");
}

/** Where the row at `start` ends, if it is a row and all of it has arrived. */
function rowEnd(bytes: Buffer, start: number, filled: number): number | undefined {
  if (start + 2 > filled) return undefined;
  const fields = bytes.readInt16BE(start);
  let at = start + 2;
  for (let field = 0; field < fields; field += 1) {
    if (at + 4 > filled) return undefined;
    at += 4 + Math.max(0, bytes.readInt32BE(at));
  }
  return fields === TRAILER || at > filled ? undefined : at;
}
