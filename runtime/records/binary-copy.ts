import type { DataType } from "../plan/index.js";
import { ZERO } from "./ascii.js";
import type { ByteWriter } from "./byte-writer.js";
import type { Decimal } from "./decimal.js";

// Postgres's binary `COPY` is a header, the rows and a trailer. A row is a count of fields, and a field is a length and
// then that many bytes. All numbers are big-endian.

export const COPY_HEADER = Buffer.from("PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0", "latin1");
/** In place of a row's count of fields. */
export const TRAILER = -1;
/** In place of a field's length. */
export const NULL_LENGTH = -1;
/** A field that holds an `integer`, as a row's position does. */
export const POSITION_BYTES = 8;
export const JSONB_VERSION = 1;

const TWO_32 = 2 ** 32;
/** Postgres counts from 2000-01-01. */
export const EPOCH_DAY = 10_957;
const EPOCH_SECOND = EPOCH_DAY * 86_400;
/** In days since 1970: 4714-11-24 BC, and the ends of the years 5874897 and 294276. */
export const FIRST_DAY = -2_440_588;
export const END_OF_DATES = 2_145_042_906;
export const END_OF_TIMESTAMPS = 106_762_940;

export type ValueKind = Exclude<DataType["kind"], "enum" | "null" | "struct" | "list">;

/** How a staging column holds its values. It follows the compiler's `postgresType`. */
export interface ColumnForm {
  readonly name: string;
  /** Of its value, or of each element if it is an array. */
  readonly kind: ValueKind;
  readonly isArray: boolean;
  /** The id of that type, which an array begins with. */
  readonly oid: number;
  /** The bytes of an integer or a float. An integer of 16 is a `numeric`. */
  readonly width: number;
  /** An integer is at least `least`, and below `limit`. */
  readonly least: number;
  readonly limit: number;
  readonly digits: { readonly precision: number; readonly scale: number } | undefined;
}

/** Whether a value of this type is staged as a Postgres array. Any other list is `jsonb`. */
export function isArrayType(type: DataType): boolean {
  return type.kind === "list" && kindOf(type.element) !== "json";
}

export function columnForm(name: string, columnType: DataType): ColumnForm {
  const isArray = isArrayType(columnType);
  const type = isArray && columnType.kind === "list" ? columnType.element : columnType;
  const bits = "bits" in type ? type.bits : 0;
  const isUnsigned = type.kind === "int" && !type.signed;
  const width = Math.max(2, bits / (isUnsigned ? 4 : 8));
  const limit = 2 ** (isUnsigned ? bits : bits - 1);
  const digits = type.kind === "decimal" ? type.digits : undefined;
  const least = isUnsigned ? 0 : -limit;
  return { name, kind: kindOf(type), isArray, oid: oidOf(type, width), width, least, limit, digits };
}

function kindOf({ kind }: DataType): ValueKind {
  if (kind === "null" || kind === "struct" || kind === "list") return "json";
  return kind === "enum" ? "utf8" : kind;
}

const OIDS = { bool: 16, binary: 17, utf8: 25, date: 1082, decimal: 1700, uuid: 2950, json: 3802, native: 0 } as const;

function oidOf(type: DataType, width: number): number {
  const kind = kindOf(type);
  if (kind === "int") return { 2: 21, 4: 23, 8: 20 }[width] ?? OIDS.decimal;
  if (kind === "float") return width === 4 ? 700 : 701;
  if (kind === "timestamp") return "zone" in type && type.zone !== undefined ? 1184 : 1114;
  return OIDS[kind];
}

/** Appends a field of eight bytes, given as halves of which only the low 32 bits count. */
export function writeInt64Field(out: ByteWriter, high: number, low: number): void {
  const at = out.claim(12);
  const { view } = out;
  view.setInt32(at, 8);
  view.setInt32(at + 4, high);
  view.setInt32(at + 8, low);
}

/** Appends the microseconds since Postgres's epoch, worked out in halves because they pass 2^53. */
export function writeTimestampField(out: ByteWriter, unixSeconds: number, micros: number): void {
  const seconds = unixSeconds - EPOCH_SECOND;
  const high = Math.floor(seconds / TWO_32);
  const low = (seconds - high * TWO_32) * 1e6 + micros;
  writeInt64Field(out, high * 1e6 + Math.floor(low / TWO_32), low);
}

const NUMERIC_SIGN = { positive: 0, negative: 0x4000, nan: 0xc000, infinity: 0xd000, negativeInfinity: 0xf000 };

/** Whether a `numeric` without a precision holds it. */
export function fitsNumeric({ digits, exponent }: Decimal): boolean {
  return digits.length + exponent <= 131_072 && exponent >= -16_383;
}

/** Appends a `numeric`: digits in base 10000, aligned on the decimal point. */
export function writeNumericField(out: ByteWriter, { form, negative, digits, exponent }: Decimal): void {
  const { bytes, length } = digits;
  const header = out.claim(12) + 4;
  if (form !== "finite") {
    const infinity = negative ? NUMERIC_SIGN.negativeInfinity : NUMERIC_SIGN.infinity;
    out.bytes.fill(0, header, header + 8);
    out.view.setInt32(header - 4, 8);
    return out.view.setUint16(header + 4, form === "nan" ? NUMERIC_SIGN.nan : infinity);
  }
  let power = length - 1 + exponent;
  const weight = power >> 2;
  for (let index = 0, group = 0; index < length || (power & 3) !== 3; index += 1, power -= 1) {
    group = group * 10 + (index < length ? bytes[index]! - ZERO : 0);
    if ((power & 3) !== 0) continue;
    out.int16BE(group);
    group = 0;
  }
  const { view } = out;
  view.setInt32(header - 4, out.length - header);
  view.setUint16(header, weight - (exponent >> 2) + 1);
  view.setInt16(header + 2, weight);
  view.setUint16(header + 4, negative ? NUMERIC_SIGN.negative : NUMERIC_SIGN.positive);
  view.setInt16(header + 6, exponent < 0 ? -exponent : 0);
}

export const POWERS_OF_TEN = Array.from({ length: 10 }, (_, power) => 10 ** power);

/** Appends a `numeric` of at most eight digits before the point and four after it, several times faster than any other. */
export function writeShortNumericField(
  out: ByteWriter,
  negative: boolean,
  whole: number,
  fraction: number,
  scale: number,
): void {
  const at = out.claim(18);
  const { view } = out;
  const high = (whole / 10_000) | 0;
  view.setInt32(at, 14);
  // Three digits in base 10000, of which two are before the point. Postgres drops any that is a leading or trailing zero.
  view.setInt32(at + 4, 0x3_0001);
  view.setInt32(at + 8, ((negative ? NUMERIC_SIGN.negative : NUMERIC_SIGN.positive) << 16) | scale);
  view.setInt32(at + 12, (high << 16) | (whole - high * 10_000));
  view.setInt16(at + 16, fraction * POWERS_OF_TEN[4 - scale]!);
}
