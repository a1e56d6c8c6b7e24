// Most values are a small number, short ASCII or a time of this age. These functions turn such a value from the server's
// text into its field of a binary `COPY`, in half the time that `RowWriter` takes. They judge nothing: each gives `UNUSUAL`
// for any other value, which then goes the general way.
import type { DataType } from "../../../plan/index.js";
import { dayAt } from "../../../records/rows/index.js";

/** In place of the offset at which a field ends. */
export const UNUSUAL = -1;
/** The most bytes that a usual field takes. Its text is shorter than 251, so the server gives its length in one byte. */
export const LONGEST_USUAL = 255;

export interface UsualForm {
  readonly kind: "int4" | "int8" | "text" | "decimal" | "timestamp" | "none";
  /** For a decimal: the most digits before its point, and the digits after it. */
  readonly whole: number;
  readonly scale: number;
}

const ZERO = 0x30;
const POINT = 0x2e;
const TWO_32 = 2 ** 32;
const POWERS_OF_TEN = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000];
/** Postgres counts from 2000-01-01. A double holds every microsecond of so many days before and after it. */
const EPOCH_DAY = 10_957;
const EXACT_DAYS = 100_000;
/** The length of `2026-03-01 10:00:00`. */
const WHOLE_SECONDS = 19;

export function usualForm(type: DataType): UsualForm {
  const form = { kind: "none", whole: 0, scale: 0 } as const;
  if (type.kind === "utf8" || type.kind === "enum") return { ...form, kind: "text" };
  if (type.kind === "timestamp") return { ...form, kind: "timestamp" };
  if (type.kind === "int" && type.bits === 32) return { ...form, kind: type.signed ? "int4" : "int8" };
  if (type.kind === "int" && type.bits === 64 && type.signed) return { ...form, kind: "int8" };
  if (type.kind !== "decimal" || !type.digits || type.digits.scale < 1 || type.digits.scale > 4) return form;
  return { kind: "decimal", whole: Math.min(8, type.digits.precision - type.digits.scale), scale: type.digits.scale };
}

/** The number that one to nine digits spell. */
function digitsAt(from: DataView, start: number, end: number): number {
  if (end <= start || end - start > 9) return UNUSUAL;
  let value = 0;
  for (let at = start; at < end; at += 1) {
    const digit = from.getUint8(at) - ZERO;
    if (digit < 0 || digit > 9) return UNUSUAL;
    value = (value * 10 + digit) | 0;
  }
  return value;
}

export function putInteger(to: DataView, at: number, from: DataView, start: number, end: number, width: 4 | 8): number {
  const value = digitsAt(from, start, end);
  if (value === UNUSUAL) return UNUSUAL;
  to.setInt32(at, width);
  to.setInt32(at + 4, 0);
  to.setInt32(at + width, value);
  return at + 4 + width;
}

export function putText(to: DataView, at: number, from: DataView, start: number, end: number): number {
  const length = end - start;
  // Less one, a NUL has the high bit set, as has any byte that is not ASCII.
  let bits = 0;
  let done = 0;
  for (; done + 4 <= length; done += 4) {
    const word = from.getInt32(start + done, true);
    bits |= word | (word - 0x01_01_01_01);
    to.setInt32(at + 4 + done, word, true);
  }
  for (; done < length; done += 1) {
    const byte = from.getUint8(start + done);
    bits |= byte | (byte - 1);
    to.setUint8(at + 4 + done, byte);
  }
  to.setInt32(at, length);
  return (bits & 0x80_80_80_80) === 0 ? at + 4 + length : UNUSUAL;
}

/** As three digits in base 10000, of which two are before the point. */
export function putDecimal(
  to: DataView,
  at: number,
  from: DataView,
  start: number,
  end: number,
  form: UsualForm,
): number {
  const point = end - form.scale - 1;
  if (point <= start || point - start > form.whole || from.getUint8(point) !== POINT) return UNUSUAL;
  const whole = digitsAt(from, start, point);
  const fraction = digitsAt(from, point + 1, end);
  if (whole === UNUSUAL || fraction === UNUSUAL) return UNUSUAL;
  const high = (whole / 10_000) | 0;
  to.setInt32(at, 14);
  to.setInt32(at + 4, 0x3_0001);
  to.setInt32(at + 8, form.scale);
  to.setInt32(at + 12, (high << 16) | (whole - high * 10_000));
  to.setInt16(at + 16, fraction * POWERS_OF_TEN[4 - form.scale]!);
  return at + 18;
}

/** The column is a date or a time, so the server has written a time of day that exists, if not a day that does. */
export function putTimestamp(to: DataView, at: number, from: Buffer, start: number, end: number): number {
  const decimals = end - start - WHOLE_SECONDS - 1;
  if (decimals < -1 || decimals > 6) return UNUSUAL;
  const day = dayAt(from, start);
  if (day === undefined || Math.abs(day - EPOCH_DAY) > EXACT_DAYS) return UNUSUAL;
  const minutes = pairAt(from, start + 11) * 60 + pairAt(from, start + 14);
  let fraction = 0;
  for (let digit = end - decimals; digit < end; digit += 1) fraction = (fraction * 10 + from[digit]! - ZERO) | 0;
  const seconds = (day - EPOCH_DAY) * 86_400 + minutes * 60 + pairAt(from, start + 17);
  const micros = seconds * 1e6 + (decimals > 0 ? fraction * POWERS_OF_TEN[6 - decimals]! : 0);
  const high = Math.floor(micros / TWO_32);
  to.setInt32(at, 8);
  to.setInt32(at + 4, high);
  to.setUint32(at + 8, micros - high * TWO_32);
  return at + 12;
}

function pairAt(from: Buffer, at: number): number {
  return (from[at]! - ZERO) * 10 + from[at + 1]! - ZERO;
}
