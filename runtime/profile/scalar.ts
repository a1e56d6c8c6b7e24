import { hash as digest } from "node:crypto";
import { redact } from "../common/index.js";
import * as bson from "../records/bson/index.js";
import { ByteWriter, Decimal } from "../records/index.js";

/** The first byte of a scalar, which says how to read the rest. */
export const FORM = {
  text: 1,
  /** An ObjectId, or its hex. */
  id: 2,
  /** A whole number, of whatever type. */
  integer: 3,
  uuid: 4,
  binary: 5,
  double: 6,
  decimal: 7,
  date: 8,
  bool: 9,
  /** As Postgres printed it. */
  printed: 10,
} as const;

/** Of a longer value, this many bytes are kept, and the SHA-256 of them all. */
export const KEPT_BYTES = 200;
const SHOWN_CHARACTERS = 60;
const HEX = Buffer.from("0123456789abcdef");
const HEX_VALUE = new Int8Array(256).fill(-1);
for (const [value, byte] of HEX.entries()) HEX_VALUE[byte] = value;

/** Text without its case and spacing. */
export function folded(text: string): string {
  return text.replace(/\s/g, "").toLowerCase();
}

/** One value at a time, as bytes that are equal whenever two values would be equal once loaded. */
export class Scalar {
  readonly bytes = Buffer.alloc(1 + KEPT_BYTES + 32);
  readonly #view = new DataView(this.bytes.buffer, this.bytes.byteOffset);
  length = 0;
  /** The same for texts that differ only in case or spacing. */
  hash = 0;
  /** After `setText`: it is short, and is ASCII with no NUL. */
  isPlain = false;

  /** False for a value that is no scalar, or is of one of BSON's rarer types. */
  set(bytes: Buffer, type: number, at: number): boolean {
    if (type === bson.STRING) this.setText(bytes, at + 4, at + 3 + bson.int32At(bytes, at));
    else if (type === bson.OBJECT_ID) this.setBytes(FORM.id, bytes, at, at + 12);
    else if (type === bson.INT32) this.setNumber(bson.int32At(bytes, at));
    else if (type === bson.INT64) this.setBytes(FORM.integer, bytes, at, at + 8);
    else if (type === bson.DOUBLE) this.setNumber(bytes.readDoubleLE(at));
    else if (type === bson.DECIMAL) this.setDecimal(bson.decimalAt(bytes, type, at));
    else if (type === bson.DATE) this.setBytes(FORM.date, bytes, at, at + 8);
    else if (type === bson.BOOLEAN) this.setBytes(FORM.bool, bytes, at, at + 1);
    else if (type !== bson.BINARY) return false;
    else this.setBytes(bson.isUuid(bytes, type, at) ? FORM.uuid : FORM.binary, bson.binaryAt(bytes, at));
    return true;
  }

  setText(source: Buffer, start = 0, end = source.length): void {
    this.isPlain = false;
    if (end - start > KEPT_BYTES) return this.setBytes(FORM.text, source, start, end);
    if (end - start === 24 && this.#setHex(source, start)) return;
    const { bytes } = this;
    let [hash, bits, length] = [0, 0, 1];
    for (let at = start; at < end; at += 1) {
      const byte = source[at]!;
      bytes[length++] = byte;
      bits |= byte | (byte - 1);
      if (byte > 32 || (byte !== 32 && (byte < 9 || byte > 13))) hash = bson.hashWith(hash, byte | 32);
    }
    this.isPlain = (bits & 0x80) === 0;
    if (!this.isPlain) {
      hash = 0;
      for (const byte of Buffer.from(folded(source.toString("utf8", start, end))))
        hash = bson.hashWith(hash, byte | 32);
    }
    this.#finish(FORM.text, length, hash);
  }

  setBytes(form: number, source: Buffer, start = 0, end = source.length): void {
    const { bytes } = this;
    let length = 1;
    for (let at = start; at < end && length <= KEPT_BYTES; at += 1) bytes[length++] = source[at]!;
    if (end - start > KEPT_BYTES) length += digest("sha256", source.subarray(start, end), "buffer").copy(bytes, length);
    this.#hashBytes(form, length);
  }

  setNumber(value: number): void {
    if (!Number.isSafeInteger(value)) {
      this.#view.setFloat64(1, Number.isNaN(value) ? Number.NaN : value, true);
      return this.#hashBytes(FORM.double, 9);
    }
    this.#view.setInt32(1, value | 0, true);
    this.#view.setInt32(5, Math.floor(value / bson.TWO_32), true);
    this.#hashBytes(FORM.integer, 9);
  }

  setDecimal(decimal: Decimal): void {
    if (fitsDouble(decimal)) return this.setNumber(nearestNumber(decimal));
    const { bytes, length } = decimal.digits;
    let significant = length;
    while (significant > 0 && bytes[significant - 1] === HEX[0]) significant -= 1;
    if (significant === 0) return this.setNumber(0);
    const exponent = decimal.exponent + length - significant;
    const text = (decimal.negative ? "-" : "") + bytes.toString("latin1", 0, significant);
    if (significant <= DOUBLE_DIGITS && exponent < 0 && exponent > -300)
      return this.setNumber(Number(`${text}e${exponent}`));
    const whole = exponent >= 0 && significant + exponent <= 19 ? BigInt(text + "0".repeat(exponent)) : undefined;
    if (whole === undefined || BigInt.asIntN(64, whole) !== whole) {
      return this.setBytes(FORM.decimal, Buffer.from(`${text}e${exponent}`));
    }
    this.#view.setBigInt64(1, whole, true);
    this.#hashBytes(FORM.integer, 9);
  }

  /** The bytes, as a string that can be kept and compared. */
  stored(): string {
    return this.bytes.toString("latin1", 0, this.length);
  }

  #setHex(source: Buffer, start: number): boolean {
    for (let index = 0; index < 12; index += 1) {
      const byte = (HEX_VALUE[source[start + 2 * index]!]! << 4) | HEX_VALUE[source[start + 2 * index + 1]!]!;
      if (byte < 0) return false;
      this.bytes[1 + index] = byte;
    }
    this.#hashBytes(FORM.id, 13);
    this.isPlain = true;
    return true;
  }

  #hashBytes(form: number, length: number): void {
    const { bytes } = this;
    let hash = form === FORM.id ? 0 : form;
    for (let index = 1; index < length; index += 1) {
      const byte = bytes[index]!;
      // An id is hashed as its hex would be, so that it meets that hex in capitals.
      if (form === FORM.id) hash = bson.hashWith(bson.hashWith(hash, HEX[byte >> 4]!), HEX[byte & 15]!);
      else hash = bson.hashWith(hash, byte);
    }
    this.#finish(form, length, hash);
  }

  #finish(form: number, length: number, hash: number): void {
    this.bytes[0] = form;
    this.length = length;
    this.hash = mixed(hash);
  }
}

/** Makes every bit of a hash depend on all the others. */
export function mixed(hash: number): number {
  const once = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

/** A double tells any two numbers of this many digits apart. */
export const DOUBLE_DIGITS = 15;

/** Whether `nearestNumber` plainly stands for this decimal and no other. */
export function fitsDouble({ form, digits, exponent }: Decimal): boolean {
  return form !== "finite" || (digits.length <= DOUBLE_DIGITS && exponent <= 0 && exponent > -300);
}

const POWERS_OF_TEN = Array.from({ length: 23 }, (_, power) => Number(`1e${power}`));

export function nearestNumber({ form, negative, digits, exponent }: Decimal): number {
  if (form === "nan") return Number.NaN;
  let value = form === "infinite" ? Number.POSITIVE_INFINITY : 0;
  const divisor = POWERS_OF_TEN[-exponent];
  if (form === "finite" && divisor !== undefined && digits.length <= DOUBLE_DIGITS) {
    for (let index = 0; index < digits.length; index += 1) value = value * 10 + (digits.bytes[index]! & 15);
    value /= divisor;
  } else if (form === "finite") value = Number(`${digits.bytes.toString("latin1", 0, digits.length)}e${exponent}`);
  return negative ? -value : value;
}

export function dateText(ms: number): string {
  return new Date(ms).toJSON()?.replace(".000Z", "Z") ?? `${ms} ms from 1970`;
}

/** What `Scalar.stored` stands for, with no quotes. */
export function textOf(stored: string): string {
  const bytes = Buffer.from(stored.slice(1, 1 + KEPT_BYTES), "latin1");
  switch (stored.charCodeAt(0)) {
    case FORM.id:
    case FORM.binary:
      return bytes.toString("hex");
    case FORM.uuid:
      return bytes.toString("hex").replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
    case FORM.integer:
      return String(bytes.readBigInt64LE());
    case FORM.double:
      return String(bytes.readDoubleLE());
    case FORM.decimal: {
      const out = new ByteWriter();
      new Decimal().setText(bytes.toString())?.writeText(out);
      return out.take().toString();
    }
    case FORM.date:
      return dateText(bson.int64At(bytes, 0));
    case FORM.bool:
      return String(bytes[0] !== 0);
    default:
      return bytes.toString();
  }
}

/** Text as a profile holds it. A URL loses its password first, since one that is cut short would not be recognised. */
export function shortened(text: string): string {
  const characters = Array.from(redact(text.slice(0, 2000)));
  return characters.length > SHOWN_CHARACTERS
    ? `${characters.slice(0, SHOWN_CHARACTERS).join("")}…`
    : characters.join("");
}
