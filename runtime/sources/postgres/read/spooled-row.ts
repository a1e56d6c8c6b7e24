import { readSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { tmpdir } from "node:os";
import { namelessFile } from "../../../common/index.js";
import { errorMessage } from "../../../postgres/index.js";
import { NULL_LENGTH, type RowWriter } from "../../../records/index.js";
import type { Rows, RowValue } from "./copy-rows.js";
import { LETTER_BYTES, tooLarge } from "./record-json.js";

const PIECE_BYTES = 256 * 1024;

/** Where a value lies in the file. */
interface Extent {
  readonly start: number;
  readonly length: number;
}

/** One row of a binary `COPY` that is too large for memory, in a temporary file that has no name. */
export class SpooledRow implements Rows {
  readonly size = 1;
  readonly isSpooled = true;
  readonly #fields: Extent[] = [];
  #note: Extent | undefined;

  private constructor(private readonly file: FileHandle) {}

  /** Takes a row that begins with `head` and goes on in what `more` gives. `rest` is what came after it. */
  static async read(
    head: Uint8Array,
    more: () => Promise<Uint8Array>,
    columns: number,
  ): Promise<{ row: SpooledRow; rest: Uint8Array }> {
    const row = new SpooledRow(await namelessFile().catch(cannotSpool));
    let [rest, written] = [head, 0];
    const store = async (count: number): Promise<Extent> => {
      const start = written;
      while (written < start + count) {
        if (rest.length === 0) rest = await more();
        const part = rest.subarray(0, start + count - written);
        await row.file.writeFile(part).catch(cannotSpool);
        [rest, written] = [rest.subarray(part.length), written + part.length];
      }
      return { start, length: count };
    };
    try {
      const count = row.#bytes(await store(2)).readInt16BE();
      while (row.#fields.length < count) {
        const length = row.#bytes(await store(4)).readInt32BE();
        row.#fields.push({ ...(await store(Math.max(0, length))), length });
      }
      if (count > columns) row.#note = row.#fields.pop();
      return { row, rest };
    } catch (error) {
      await row.close();
      throw error;
    }
  }

  write(_from: number, _to: number, out: RowWriter): void {
    out.rawRowInPieces(() => this.#pieces());
  }

  /** The bytes of the fields, less the note. */
  *#pieces(): Generator<Uint8Array> {
    const last = this.#fields.at(-1);
    const end = last ? last.start + Math.max(0, last.length) : 0;
    for (let start = 2; start < end; start += PIECE_BYTES) {
      yield this.#bytes({ start, length: Math.min(PIECE_BYTES, end - start) });
    }
  }

  /** The smallest values, as many as a dead letter holds, and stand-ins for the others. */
  values(): readonly RowValue[] {
    let total = 0;
    const smallest = [...this.#fields].sort((a, b) => a.length - b.length);
    const kept = new Set(smallest.filter(({ length }) => (total += length) <= LETTER_BYTES));
    return this.#fields.map((field) => {
      if (field.length === NULL_LENGTH) return null;
      return kept.has(field) ? this.#bytes(field) : { standIn: tooLarge(field.length) };
    });
  }

  note(): string | undefined {
    return this.#note && this.#note.length !== NULL_LENGTH ? this.#bytes(this.#note).toString() : undefined;
  }

  close(): Promise<void> {
    return this.file.close();
  }

  #bytes({ start, length }: Extent): Buffer {
    const bytes = Buffer.allocUnsafe(length);
    if (readSync(this.file.fd, bytes, 0, length, start) < length) throw new Error("a temporary file was cut short");
    return bytes;
  }
}

function cannotSpool(cause: unknown): never {
  throw new Error(
    `a large row does not fit in ${tmpdir()}, so set TMPDIR to a directory with room: ${errorMessage(cause)}`,
  );
}
