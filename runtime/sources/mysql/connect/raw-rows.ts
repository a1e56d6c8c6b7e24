// In a row as the server sends it, each field is a length and then that much text. A first byte below these is the length.

export const NULL_FIELD = 0xfb;
/** Two bytes of length follow it. After the next two marks, three and eight do. */
const LONG_LENGTH = 0xfc;

/** Rows of a result, left as the bytes that the server sent. */
export class RawRows {
  readonly bytes: Buffer;
  /** Where each row's first field is. */
  readonly starts: readonly number[];
  readonly columns: number;

  constructor(bytes: Buffer, starts: readonly number[], columns: number) {
    this.bytes = bytes;
    this.starts = starts;
    this.columns = columns;
  }

  get size(): number {
    return this.starts.length;
  }

  cells(row: number): (Buffer | null)[] {
    let at = this.starts[row]!;
    const cells: (Buffer | null)[] = [];
    for (let column = 0; column < this.columns; column += 1) {
      const [start, end] = [this.textAt(at), this.endOf(at)];
      cells.push(this.bytes[at] === NULL_FIELD ? null : this.bytes.subarray(start, end));
      at = end;
    }
    return cells;
  }

  /** Where the text of the field at `at` begins. */
  textAt(at: number): number {
    const mark = this.bytes[at]!;
    return at + (mark < LONG_LENGTH ? 1 : mark === LONG_LENGTH ? 3 : mark === LONG_LENGTH + 1 ? 4 : 9);
  }

  endOf(at: number): number {
    const [mark, text] = [this.bytes[at]!, this.textAt(at)];
    if (mark < LONG_LENGTH) return mark === NULL_FIELD ? text : text + mark;
    return text + this.bytes.readUIntLE(at + 1, Math.min(text - at - 1, 6));
  }
}
