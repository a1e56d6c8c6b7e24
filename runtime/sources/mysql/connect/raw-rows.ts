import { endOf, isNullAt, type SentColumn, startOf, textOf } from "./sent-values.js";

/** A binary row begins with a zero byte, two unused bits and a bit for each column, which is set if it is null. */
const FIRST_NULL_BIT = 10;

/** Rows of a result, left as the bytes that the server sent. */
export class RawRows {
  readonly bytes: Buffer;
  /** Where each row begins. */
  readonly starts: readonly number[];
  readonly columns: readonly SentColumn[];
  /** How far into a row its first field is. Only a prepared statement's rows have anything before it. */
  readonly headBytes: number;

  constructor(bytes: Buffer, starts: readonly number[], columns: readonly SentColumn[], isBinary: boolean) {
    this.bytes = bytes;
    this.starts = starts;
    this.columns = columns;
    this.headBytes = isBinary ? Math.ceil((FIRST_NULL_BIT + columns.length) / 8) : 0;
  }

  get size(): number {
    return this.starts.length;
  }

  only(keeps: (row: number) => boolean): RawRows {
    return new RawRows(
      this.bytes,
      this.starts.filter((_, row) => keeps(row)),
      this.columns,
      this.headBytes > 0,
    );
  }

  /** Whether the row that begins at `start` has no field at all for this column, which is then null. */
  lacks(start: number, column: number): boolean {
    const bit = FIRST_NULL_BIT + column;
    return this.headBytes > 0 && (this.bytes[start + (bit >> 3)]! & (1 << (bit & 7))) !== 0;
  }

  lacksAny(start: number): boolean {
    let bits = 0;
    for (let at = 1; at < this.headBytes; at += 1) bits |= this.bytes[start + at]!;
    return bits !== 0;
  }

  cells(row: number): (Buffer | null)[] {
    const [{ bytes }, start] = [this, this.starts[row]!];
    let end = start + this.headBytes;
    return this.columns.map((column, nth) => {
      if (this.lacks(start, nth)) return null;
      const at = end;
      end = endOf(column, bytes, at);
      return isNullAt(column, bytes, at) ? null : textOf(column, bytes, startOf(column, bytes, at), end);
    });
  }
}
