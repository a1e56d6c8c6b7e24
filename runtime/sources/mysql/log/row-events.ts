// A table map lists a table's columns, and the row events after it hold rows in the server's storage format, one value after
// another. So the length of every type must be known, though only the key's values are read.
import { inflateSync } from "node:zlib";

export const TYPE = {
  varchar: 15,
  bit: 16,
  timestamp: 17,
  datetime: 18,
  time: 19,
  decimal: 246,
  enum: 247,
  set: 248,
  char: 254,
};
/** By type: integers, floats, a date and a year. */
const FIXED_BYTES: Readonly<Record<number, number>> = { 1: 1, 2: 2, 3: 4, 8: 8, 9: 3, 4: 4, 5: 8, 10: 3, 13: 1 };
const TIME_BYTES: Readonly<Record<number, number>> = { [TYPE.timestamp]: 4, [TYPE.datetime]: 5, [TYPE.time]: 3 };
const FLOATS = [4, 5];
/** A compressed blob, a vector, JSON, a blob and geometry. */
const BLOBS = [140, 242, 245, 252, 255];
const COMPRESSED_VARCHAR = 141;
const COLUMN_NAMES = 4;

export interface MappedColumn {
  readonly type: number;
  /** The bytes of its value, or with `isCounted`, of the length that comes before its value. */
  readonly bytes: number;
  readonly isCounted?: boolean;
  /** A decimal's digits before its point. */
  readonly whole?: number;
  /** The digits after the point of a decimal or a time. */
  readonly scale?: number;
}

export interface TableMap {
  readonly columns: readonly MappedColumn[];
  /** In lower case. None unless `binlog_row_metadata` is `FULL`. */
  readonly names: readonly string[];
}

/** Reads an event from front to back, and throws at its end. */
export class Cursor {
  readonly #bytes: Buffer;
  #at = 0;

  constructor(bytes: Buffer) {
    this.#bytes = bytes;
  }

  get left(): number {
    return this.#bytes.length - this.#at;
  }

  skip(length: number): void {
    if (length > this.left) throw new RangeError("an event is cut short");
    this.#at += length;
  }

  take(length: number): Buffer {
    this.skip(length);
    return this.#bytes.subarray(this.#at - length, this.#at);
  }

  integer(length: number): number {
    this.skip(length);
    return this.#bytes.readUIntLE(this.#at - length, length);
  }

  /** An integer whose first byte says how long it is. */
  packed(): number {
    const first = this.integer(1);
    return first < 0xfc ? first : first === 0xfe ? Number(this.take(8).readBigUInt64LE()) : this.integer(first - 0xfa);
  }

  /** A name between its length and a NUL. */
  name(): string {
    return this.take(this.integer(1) + 1)
      .subarray(0, -1)
      .toString();
  }
}

/** What follows the names of a table map's database and table. It throws for a type that it does not know. */
export function readTableMap(event: Cursor): TableMap {
  const types = [...event.take(event.packed())];
  const details = new Cursor(event.take(event.packed()));
  const columns = types.map((type) => columnOf(type, details));
  event.skip(Math.ceil(types.length / 8));
  const names: string[] = [];
  while (event.left > 0) {
    const [kind, field] = [event.integer(1), new Cursor(event.take(event.packed()))];
    if (kind === COLUMN_NAMES) while (field.left > 0) names.push(field.take(field.packed()).toString().toLowerCase());
  }
  return { columns, names };
}

function columnOf(type: number, details: Cursor): MappedColumn {
  const counted = (longest: number): MappedColumn => ({ type, bytes: longest > 255 ? 2 : 1, isCounted: true });
  const [fixed, time] = [FIXED_BYTES[type], TIME_BYTES[type]];
  if (FLOATS.includes(type)) details.skip(1);
  if (fixed) return { type, bytes: fixed };
  if (time) {
    const scale = details.integer(1);
    return { type, bytes: time + Math.ceil(scale / 2), scale };
  }
  if (BLOBS.includes(type)) return { type, bytes: details.integer(1), isCounted: true };
  if (type === TYPE.varchar || type === COMPRESSED_VARCHAR) return counted(details.integer(2));
  const [first, second] = [details.integer(1), details.integer(1)];
  if (type === TYPE.bit) return { type, bytes: second + Math.sign(first) };
  if (type === TYPE.decimal)
    return { type, bytes: decimalBytes(first - second) + decimalBytes(second), whole: first - second, scale: second };
  if (type !== TYPE.char) throw new RangeError(`there is no column type ${type}`);
  if (first === TYPE.enum || first === TYPE.set) return { type: first, bytes: second };
  // Two bits of a `char`'s length are kept, inverted, in its type.
  return counted((((first & 0x30) ^ 0x30) << 4) + second);
}

/** Nine digits take four bytes. */
export function decimalBytes(digits: number): number {
  return 4 * Math.floor(digits / 9) + Math.ceil((digits % 9) / 2);
}

export interface RowsFormat {
  readonly write: "insert" | "update" | "delete";
  readonly hasExtraData: boolean;
  readonly isCompressed: boolean;
}

/** A value's bytes. It is undefined if the image leaves its column out, as a minimal one does with those that were not set. */
export type Value = Buffer | null | undefined;

/** For each row, the values of the `wanted` columns in each of its images. An updated row has two: as it was, and as it is. */
export function* valuesIn(
  event: Cursor,
  format: RowsFormat,
  { columns }: TableMap,
  wanted: readonly number[],
): Generator<Value[][]> {
  if (format.hasExtraData) event.skip(event.integer(2) - 2);
  if (event.packed() !== columns.length) throw new RangeError("a row does not match its table");
  const images = Array.from({ length: format.write === "update" ? 2 : 1 }, () => {
    const present = event.take(Math.ceil(columns.length / 8));
    return columns.flatMap((column, at) => (hasBit(present, at) ? { ...column, part: wanted.indexOf(at) } : []));
  });
  const rows = format.isCompressed ? new Cursor(inflated(event)) : event;
  do {
    yield images.map((image) => {
      const values: Value[] = wanted.map(() => undefined);
      const nulls = rows.take(Math.ceil(image.length / 8));
      for (const [nth, { bytes, isCounted, part }] of image.entries()) {
        const isNull = hasBit(nulls, nth);
        const length = isNull ? 0 : isCounted ? rows.integer(bytes) : bytes;
        if (part < 0) rows.skip(length);
        else values[part] = isNull ? null : rows.take(length);
      }
      return values;
    });
  } while (rows.left > 0);
}

/** The rest of an event that MariaDB has compressed. */
export function inflated(event: Cursor): Buffer {
  event.skip(event.integer(1) & 0x07);
  return inflateSync(event.take(event.left));
}

function hasBit(bits: Buffer, nth: number): boolean {
  return ((bits[nth >> 3]! >> (nth & 7)) & 1) === 1;
}
