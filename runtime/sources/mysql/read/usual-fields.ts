// Most values are an integer, a small decimal, short ASCII or a time of this age. These functions turn such a value from the
// server's bytes into its field of a binary `COPY`, in half the time that `RowWriter` takes. They judge nothing: each gives
// `UNUSUAL` for any other value, which then goes the general way.
import type { DataType } from "../../../plan/index.js";
import { EPOCH_DAY, POINT, POWERS_OF_TEN, ZERO } from "../../../records/index.js";
import { dayOf } from "../../../records/rows/index.js";
import type { SentColumn } from "../connect/index.js";

/** In place of the offset at which a field ends. */
export const UNUSUAL = -1;
/** The most bytes that a usual field takes. Its text is shorter than 251, so the server gives its length in one byte. */
export const LONGEST_USUAL = 255;

export interface UsualForm {
  readonly kind: "integer" | "text" | "decimal" | "timestamp" | "none";
  /** For a decimal: the most digits before its point, and the digits after it. */
  readonly whole: number;
  readonly scale: number;
}

const TWO_32 = 2 ** 32;
/** A double holds every microsecond of so many days before and after Postgres's epoch. */
const EXACT_DAYS = 100_000;

export function usualForm(sent: SentColumn, type: DataType): UsualForm {
  const form = { kind: "none", whole: 0, scale: 0 } as const;
  if (sent.form === "datetime" && type.kind === "timestamp") return { ...form, kind: "timestamp" };
  const isAsWide = type.kind === "int" && type.signed && type.bits === sent.width * 8;
  if (sent.form === "integer" && sent.width >= 4 && isAsWide) return { ...form, kind: "integer" };
  if (sent.form !== "text") return form;
  if (type.kind === "utf8" || type.kind === "enum") return { ...form, kind: "text" };
  if (type.kind !== "decimal" || !type.digits || type.digits.scale < 1 || type.digits.scale > 4) return form;
  return { kind: "decimal", whole: Math.min(8, type.digits.precision - type.digits.scale), scale: type.digits.scale };
}

/** Reverses four or eight bytes. Of four, the high and the low half are the same, and are written to the same place. */
export function putInteger(
  to: DataView,
  at: number,
  from: DataView,
  start: number,
  { width, isUnsigned }: SentColumn,
): number {
  const high = from.getInt32(start + width - 4, true);
  to.setInt32(at, width);
  to.setInt32(at + 4, high);
  to.setInt32(at + width, from.getInt32(start, true));
  return isUnsigned && high < 0 ? UNUSUAL : at + 4 + width;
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

/** The days since 1970, if the calendar has that day. The server sends nothing for its zero date. */
export function binaryDay(from: Buffer, start: number, end: number): number | undefined {
  return end > start ? dayOf(from[start]! | (from[start + 1]! << 8), from[start + 2]!, from[start + 3]!) : undefined;
}

/** After the day come the hour, minute and second, and then the microseconds, as far as they are not zero. */
export function putTimestamp(to: DataView, at: number, from: Buffer, start: number, end: number): number {
  const day = binaryDay(from, start, end);
  if (day === undefined || Math.abs(day - EPOCH_DAY) > EXACT_DAYS) return UNUSUAL;
  const seconds = end > start + 4 ? (from[start + 4]! * 60 + from[start + 5]!) * 60 + from[start + 6]! : 0;
  const fraction = end > start + 7 ? from[start + 7]! | (from[start + 8]! << 8) | (from[start + 9]! << 16) : 0;
  const micros = ((day - EPOCH_DAY) * 86_400 + seconds) * 1e6 + fraction;
  const high = Math.floor(micros / TWO_32);
  to.setInt32(at, 8);
  to.setInt32(at + 4, high);
  to.setUint32(at + 8, micros - high * TWO_32);
  return at + 12;
}
