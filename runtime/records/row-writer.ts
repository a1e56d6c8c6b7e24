import { CLEAN, type DocumentTable, type PlanInput, type RowInput } from "../plan/index.js";
import * as copy from "./binary-copy.js";
import { ByteWriter } from "./byte-writer.js";
import { type CopiedRows, writeCopiedRows } from "./copied-rows.js";
import { Decimal } from "./decimal.js";
import { writeText } from "./text.js";

const NONE = -1;
const scratch = new Decimal();

/** A staging table's rows, as a whole binary `COPY` stream. It comes in pieces if a row is too large for memory. */
export interface EncodedTable {
  readonly table: string;
  readonly data: Uint8Array | AsyncIterable<Uint8Array>;
  /** Each row with values that do not fit: its record's position, and the reasons by column. */
  readonly misfits: readonly { readonly record: number; readonly unfit: Readonly<Record<string, string>> }[];
  /** Its rows are documents or their elements, and are as those of a `CLEAN` chunk must be. */
  readonly isClean?: boolean;
}

/**
 * Takes a source's values, and writes them as the binary `COPY` of a staging table. A row is `beginRow`, one call for
 * each column in order, and `endRow`. The call is the one for the column's locked type, or `null`, or `unfit`.
 * A value that the column cannot hold exactly is never changed: it is marked as by `unfit`.
 */
export class RowWriter {
  /** For documents, the writer of each array in `staging.arrays`. Its rows are written while their parent's is open. */
  readonly children: readonly RowWriter[];
  readonly #table: string;
  readonly #columns: readonly copy.ColumnForm[];
  readonly #hasUnfitColumn: boolean;
  /** A table's row is left out if one of these columns does not fit. */
  readonly #key: readonly string[];
  /** The record's writer, then each on the way down to this one. */
  readonly #chain: readonly RowWriter[];
  readonly #isOfDocuments: boolean;
  /** Which column holds a document's key, if the plan says. */
  readonly #keyColumn: number;
  readonly #carriesKey: boolean;
  readonly #fieldCount: number;
  readonly #out = new ByteWriter();
  #misfits: EncodedTable["misfits"][number][] = [];
  /** What comes before `#out`, if a row was given in pieces. */
  #pieces: (() => Iterable<Uint8Array>)[] = [];
  #hasRawRows = false;
  /** A decimal or a key may not be as a clean chunk's must be. */
  #isOutOfRange = false;

  // The row being written: its position in its batch or array, its next column, and what does not fit.
  #position = 0;
  #column = 0;
  #unfit: [string, string][] | undefined;
  // Offsets in `#out`: of the row, of its first column, and of a value or a list that is open.
  #rowAt = 0;
  #columnsAt = 0;
  #valueAt = NONE;
  #listAt = NONE;
  #listLength = 0;
  #listFault: string | undefined;

  static for(input: PlanInput): RowWriter {
    return new RowWriter(input.shape === "rows" ? input : input.staging, []);
  }

  /** For rows that go straight into a target, which has no `_record`. */
  static withoutPositions(input: RowInput): RowWriter {
    return new RowWriter({ ...input, notesUnfit: false }, undefined);
  }

  private constructor(layout: RowInput | DocumentTable, above: readonly RowWriter[] | undefined) {
    this.#table = layout.table;
    this.#chain = above ? [...above, this] : [];
    this.#hasUnfitColumn = "arrays" in layout || layout.notesUnfit === true;
    this.#key = "arrays" in layout ? [] : layout.key;
    this.#columns = columnsOf(layout);
    this.#isOfDocuments = "arrays" in layout;
    this.#keyColumn = "arrays" in layout ? layout.columns.findIndex(({ name }) => name === layout.keyColumn) : NONE;
    this.#carriesKey = "arrays" in layout && layout.carriesKey === true;
    this.#fieldCount =
      this.#chain.length + Number(this.#hasUnfitColumn) + Number(this.#carriesKey) + this.#columns.length;
    this.children = "arrays" in layout ? layout.arrays.map(({ staging }) => new RowWriter(staging, this.#chain)) : [];
  }

  beginRow(): void {
    const out = this.#out;
    const chain = this.#chain;
    const { children } = this;
    this.#rowAt = out.length;
    this.#column = 0;
    this.#unfit = undefined;
    out.int16BE(this.#fieldCount);
    for (let level = 0; level < chain.length; level += 1) this.#int32(chain[level]!.#position);
    if (this.#hasUnfitColumn) out.int32BE(copy.NULL_LENGTH);
    this.#columnsAt = out.length;
    if (this.#carriesKey) this.#carryKey(chain[0]!);
    for (let index = 0; index < children.length; index += 1) children[index]!.#position = 0;
  }

  endRow(): void {
    if (this.#column !== this.#columns.length) throw this.#misuse("the end of a row");
    if (this.#keyColumn !== NONE && this.#shortKeyAt() === NONE) this.#isOutOfRange = true;
    if (this.#unfit) this.#endUnfitRow(Object.fromEntries(this.#unfit));
    this.#position += 1;
  }

  null(): void {
    this.#out.int32BE(copy.NULL_LENGTH);
    this.#advance();
  }

  /**
   * In place of a value that does not fit its column. Where staging has `_unfit`, it is null and the reason goes there,
   * so that only a flow that uses it rejects the record. Any other row is rejected. A bad element spoils its list.
   */
  unfit(reason: string): void {
    const column = this.#columns[this.#column];
    if (!column) throw this.#misuse("a misfit");
    if (this.#listAt === NONE) this.unfitPart(column.name, reason);
    else this.#listFault ??= reason;
    this.null();
  }

  /** Marks a part of the record that is no column, such as an array that gives rows. */
  unfitPart(name: string, reason: string): void {
    (this.#unfit ??= []).push([name, reason]);
  }

  bool(value: boolean): void {
    this.#expect("bool");
    this.#out.int32BE(1);
    this.#out.byte(Number(value));
    this.#advance();
  }

  /** A `number` must be a safe integer. */
  integer(value: number | bigint): void {
    const { least, limit, width } = this.#expect("int");
    const out = this.#out;
    const isExact = typeof value !== "number" || Number.isSafeInteger(value);
    if (!(isExact && value >= least && value < limit)) return this.unfit("it is not an integer in the type's range");
    if (width === 4) this.#int32(Number(value));
    else if (width === 2) {
      out.int32BE(2);
      out.int16BE(Number(value));
    } else if (width > 8) copy.writeNumericField(out, scratch.setInteger(value));
    else if (typeof value === "number") copy.writeInt64Field(out, Math.floor(value / 2 ** 32), value);
    else copy.writeInt64Field(out, Number(value >> 32n), Number(BigInt.asIntN(32, value)));
    this.#advance();
  }

  /** For an `int64` column: a value as its two halves, which spares making a `bigint` of it. */
  int64(high: number, low: number): void {
    if (this.#expect("int").limit !== 2 ** 63) throw this.#misuse("an int64");
    copy.writeInt64Field(this.#out, high, low);
    this.#advance();
  }

  float(value: number): void {
    const { width } = this.#expect("float");
    if (width === 4 && !Object.is(Math.fround(value), value)) return this.unfit("a float32 would round it");
    const out = this.#out;
    const at = out.claim(4 + width);
    out.view.setInt32(at, width);
    if (width === 4) out.view.setFloat32(at + 4, value);
    else out.view.setFloat64(at + 4, value);
    this.#advance();
  }

  /** Text is such as `-12.50` or `1e3`. */
  decimal(value: Decimal | string): void {
    const { digits } = this.#expect("decimal");
    const decimal = typeof value === "string" ? scratch.setText(value) : value;
    if (!decimal || !copy.fitsNumeric(decimal) || (digits && !decimal.fits(digits.precision, digits.scale))) {
      return this.unfit("it is not a decimal that the type holds exactly");
    }
    if (decimal.form !== "finite" || decimal.digits.length + decimal.exponent > CLEAN.digits) this.#isOutOfRange = true;
    copy.writeNumericField(this.#out, decimal);
    this.#advance();
  }

  /**
   * A decimal as the number before its point, and that of the `scale` digits after it. It writes nothing and gives false
   * unless the value is short and sure to fit, and `decimal` must then be called.
   */
  shortDecimal(negative: boolean, whole: number, fraction: number, scale: number): boolean {
    const { digits } = this.#expect("decimal");
    const wholeDigits = digits ? Math.min(8, digits.precision - digits.scale) : 8;
    if (!(scale <= 4 && whole < copy.POWERS_OF_TEN[wholeDigits]! && scale <= (digits?.scale ?? 4))) return false;
    copy.writeShortNumericField(this.#out, negative, whole, fraction, scale);
    this.#advance();
    return true;
  }

  /** A string, or its bytes in UTF-8. */
  text(value: string | Buffer): void {
    this.#endText(this.beginText(), value);
  }

  /** JSON text, for a column of `json`, a struct, or a list that is no Postgres array. */
  json(value: string | Buffer): void {
    this.#endText(this.beginJson(), value);
  }

  binary(bytes: Buffer): void {
    this.#expect("binary");
    this.#out.int32BE(bytes.length);
    this.#out.copy(bytes);
    this.#advance();
  }

  /** For a `native` column: the value in its type's binary form, as Postgres would send it. */
  native(bytes: Buffer): void {
    this.#expect("native");
    this.#out.int32BE(bytes.length);
    this.#out.copy(bytes);
    this.#advance();
  }

  /** The 16 bytes from `start`. */
  uuid(bytes: Buffer, start = 0): void {
    this.#expect("uuid");
    if (start + 16 > bytes.length) return this.unfit("it is shorter than a UUID");
    this.#out.int32BE(16);
    this.#out.copy(bytes, start, start + 16);
    this.#advance();
  }

  /** In days since 1970. */
  date(day: number): void {
    this.#expect("date");
    const isDate = Number.isInteger(day) && day >= copy.FIRST_DAY && day < copy.END_OF_DATES;
    if (!isDate) return this.unfit("it is not a date within Postgres's years");
    this.#int32(day - copy.EPOCH_DAY);
    this.#advance();
  }

  /** Whole seconds since 1970, in UTC or else on the wall clock, and the microseconds after them. */
  timestamp(seconds: number, micros = 0): void {
    this.#expect("timestamp");
    const isWhole = Number.isInteger(seconds) && Number.isInteger(micros) && micros >= 0 && micros < 1e6;
    if (!(isWhole && seconds >= copy.FIRST_DAY * 86_400 && seconds < copy.END_OF_TIMESTAMPS * 86_400)) {
      return this.unfit("it is not a time within Postgres's years");
    }
    copy.writeTimestampField(this.#out, seconds, micros);
    this.#advance();
  }

  /** For a list of scalars: each element is written as a value of its type would be, and then comes `endList`. */
  beginList(): void {
    const column = this.#columns[this.#column];
    if (!column?.isArray || this.#listAt !== NONE) throw this.#misuse("a list");
    const out = this.#out;
    this.#listAt = out.claim(4);
    this.#listLength = 0;
    this.#listFault = undefined;
    out.int32BE(1); // dimensions
    out.int32BE(0); // whether it has nulls, which Postgres works out for itself
    out.int32BE(column.oid);
    out.claim(4); // the number of elements
    out.int32BE(1); // the first index
  }

  endList(): void {
    const out = this.#out;
    if (this.#listFault !== undefined) {
      this.discard();
      return this.unfit(this.#listFault);
    }
    out.view.setInt32(this.#listAt, out.length - this.#listAt - 4);
    out.view.setInt32(this.#listAt + 16, this.#listLength);
    this.#listAt = NONE;
    this.#advance();
  }

  /** For text that is made in place: the caller appends valid UTF-8 without a NUL, and then calls `endValue`. */
  beginText(): ByteWriter {
    this.#expect("utf8");
    this.#valueAt = this.#out.claim(4);
    return this.#out;
  }

  /** Likewise for JSON. */
  beginJson(): ByteWriter {
    this.#expect("json");
    this.#valueAt = this.#out.claim(4);
    this.#out.byte(copy.JSONB_VERSION);
    return this.#out;
  }

  endValue(): void {
    this.#out.view.setInt32(this.#valueAt, this.#out.length - this.#valueAt - 4);
    this.#valueAt = NONE;
    this.#advance();
  }

  /** For whole fields that are made in place: the caller appends values that fit the next columns, and then calls `continueAt`. */
  fieldsInPlace(): ByteWriter {
    this.#isOutOfRange = true;
    return this.#out;
  }

  /** Says which column is next, and where the fields before it end. */
  continueAt(column: number, offset: number): void {
    this.#column = column;
    this.#out.length = offset;
  }

  /** In place of `endValue`: takes back the text, and leaves open any list that it is in. */
  takeBackValue(): void {
    this.#out.length = this.#valueAt;
    this.#valueAt = NONE;
  }

  /** Takes back the column's value or list, if one is open, so that the column can be written anew. */
  discard(): void {
    const begun = this.#listAt === NONE ? this.#valueAt : this.#listAt;
    if (begun !== NONE) this.#out.length = begun;
    this.#valueAt = this.#listAt = NONE;
  }

  /** For a table's staging. */
  rawRows(rows: CopiedRows): void {
    writeCopiedRows(this.#out, rows, this.#columns.length, this.#position);
    this.#position += rows.to - rows.from;
    this.#hasRawRows = true;
  }

  /** The fields of one such row that is too large for memory. They are asked for only as they are sent. */
  rawRowInPieces(fields: () => Iterable<Uint8Array>): void {
    this.beginRow();
    const before = this.#out.take();
    this.#pieces.push(() => [before], fields);
    this.#position += 1;
  }

  /** Not for sources. Gives each table's stream, parents first, of what `write` writes. */
  encode(write: () => void): EncodedTable[] {
    this.#begin();
    write();
    return this.#end();
  }

  /** Not for sources. Has `write` write the records at these positions. */
  records(from: number, to: number, write: () => void): void {
    this.#position = from;
    this.expectRows(to - from, write);
  }

  /** Not for sources. Throws unless `write` writes this many rows. */
  expectRows(count: number, write: () => void): void {
    const before = this.#position;
    write();
    const written = this.#position - before;
    if (written !== count) throw new TypeError(`a source wrote ${written} rows for ${count} records`);
  }

  #begin(): void {
    this.discard();
    this.#out.length = 0;
    this.#out.copy(copy.COPY_HEADER);
    [this.#misfits, this.#pieces, this.#hasRawRows, this.#isOutOfRange] = [[], [], false, false];
    for (const child of this.children) child.#begin();
  }

  #end(): EncodedTable[] {
    this.#out.int16BE(copy.TRAILER);
    // Raw rows were given a buffer of just their size. Otherwise the buffer has grown to fit, and is worth keeping.
    const bytes = this.#hasRawRows ? this.#out.handOver() : this.#out.take();
    const data = this.#pieces.length === 0 ? bytes : inPieces([...this.#pieces, () => [bytes]]);
    const isClean = this.#isOfDocuments && this.#misfits.length === 0 && !this.#isOutOfRange;
    const own = { table: this.#table, data, misfits: this.#misfits, isClean };
    return [own, ...this.children.flatMap((child) => child.#end())];
  }

  /** Where the field of the open row's key begins, unless that is null, long or yet to be written. */
  #shortKeyAt(): number {
    if (this.#column <= this.#keyColumn) return NONE;
    const { view } = this.#out;
    let at = this.#columnsAt;
    for (let column = 0; column < this.#keyColumn; column += 1) at += 4 + Math.max(0, view.getInt32(at));
    const length = view.getInt32(at);
    return length >= 0 && length <= CLEAN.keyBytes ? at : NONE;
  }

  // A long key is left for SQL to fill in, since a copy for each element could take any amount of memory.
  #carryKey(record: RowWriter): void {
    const at = record.#shortKeyAt();
    const { bytes, view } = record.#out;
    if (at !== NONE) return this.#out.copy(bytes, at, at + 4 + view.getInt32(at));
    this.#isOutOfRange = true;
    this.#out.int32BE(copy.NULL_LENGTH);
  }

  #expect(kind: copy.ValueKind): copy.ColumnForm {
    const column = this.#columns[this.#column];
    if (column?.kind !== kind || column.isArray !== (this.#listAt !== NONE)) throw this.#misuse(`a value of ${kind}`);
    return column;
  }

  #advance(): void {
    if (this.#listAt === NONE) this.#column += 1;
    else this.#listLength += 1;
  }

  #misuse(what: string): TypeError {
    const column = this.#columns[this.#column];
    return new TypeError(
      `a source wrote ${what} ${column ? `for the column \`${column.name}\`` : "past the last column"}`,
    );
  }

  #int32(value: number): void {
    const out = this.#out;
    const at = out.claim(8);
    out.view.setInt32(at, 4);
    out.view.setInt32(at + 4, value);
  }

  #endText(out: ByteWriter, value: string | Buffer): void {
    const bytes = typeof value === "string" ? Buffer.from(value) : value;
    // Node has replaced any half of a surrogate pair.
    const isBroken = typeof value === "string" && /\p{Surrogate}/u.test(value);
    const fault = isBroken ? "is not valid Unicode" : writeText(out, bytes, 0, bytes.length);
    if (fault === undefined) return this.endValue();
    this.takeBackValue();
    this.unfit(`it ${fault}`);
  }

  #endUnfitRow(unfit: Record<string, string>): void {
    const out = this.#out;
    this.#misfits.push({ record: (this.#chain[0] ?? this).#position, unfit });
    if (!this.#hasUnfitColumn || this.#key.some((name) => Object.hasOwn(unfit, name)))
      return void (out.length = this.#rowAt);
    // `_unfit` comes before the columns, and is seldom set: so it was written as null, and is moved in now.
    const at = this.#columnsAt;
    const json = Buffer.from(JSON.stringify(unfit));
    const end = out.claim(json.length + 1);
    out.bytes.copyWithin(at + json.length + 1, at, end);
    out.view.setInt32(at - 4, json.length + 1);
    out.bytes[at] = copy.JSONB_VERSION;
    json.copy(out.bytes, at + 1);
  }
}

function columnsOf(layout: RowInput | DocumentTable): copy.ColumnForm[] {
  if ("arrays" in layout) {
    return layout.columns.map(({ name, read, type }) =>
      copy.columnForm(name, read === "value" ? type : { kind: "utf8" }),
    );
  }
  // A table that the plan itself writes has no lock, and comes as raw rows.
  const types = new Map(layout.locked?.fields.map(({ name, type }) => [name, type]));
  return layout.columns.map((name) => copy.columnForm(name, types.get(name) ?? { kind: "null" }));
}

function inPieces(parts: readonly (() => Iterable<Uint8Array>)[]): AsyncIterable<Uint8Array> {
  return {
    async *[Symbol.asyncIterator]() {
      for (const part of parts) yield* part();
    },
  };
}
