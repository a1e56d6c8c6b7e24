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
    return this.#fieldsOf(row).map((at, column) => this.#cellAt(at, column));
  }

  /** The cells of these columns alone, which spares printing the others. */
  cellsOf(row: number, columns: readonly number[]): (Buffer | null)[] {
    const fields = this.#fieldsOf(row);
    return columns.map((column) => this.#cellAt(fields[column], column));
  }

  /** Where each of a row's fields begins, unless it is null. */
  #fieldsOf(row: number): (number | undefined)[] {
    const start = this.starts[row]!;
    let end = start + this.headBytes;
    return this.columns.map((sent, column) => {
      if (this.lacks(start, column)) return undefined;
      const at = end;
      end = endOf(sent, this.bytes, at);
      return isNullAt(sent, this.bytes, at) ? undefined : at;
    });
  }

  #cellAt(at: number | undefined, column: number): Buffer | null {
    const [{ bytes }, sent] = [this, this.columns[column]!];
    return at === undefined ? null : textOf(sent, bytes, startOf(sent, bytes, at), endOf(sent, bytes, at));
  }
}
