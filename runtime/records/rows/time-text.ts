import { COLON, MINUS, POINT, ZERO } from "../ascii.js";

const SPACE = 0x20;
const CAPITAL_T = 0x54;
const DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
/** From 0001-01-01. */
const DAYS_BEFORE_1970 = 719_162;
/** So far below zero that no sum of the other digits makes up for it. */
const NO_DIGITS = -1e6;

/** Negative unless both are digits. */
export function twoDigits(bytes: Buffer, at: number): number {
  const tens = bytes[at]! - ZERO;
  const ones = bytes[at + 1]! - ZERO;
  return tens >= 0 && tens <= 9 && ones >= 0 && ones <= 9 ? tens * 10 + ones : NO_DIGITS;
}

/** The days since 1970 of the ten bytes such as `2026-03-01` at `at`, if the calendar has that day. It has no year 0. */
export function dayAt(bytes: Buffer, at: number): number | undefined {
  if (bytes[at + 4] !== MINUS || bytes[at + 7] !== MINUS) return undefined;
  const year = twoDigits(bytes, at) * 100 + twoDigits(bytes, at + 2);
  return dayOf(year, twoDigits(bytes, at + 5), twoDigits(bytes, at + 8));
}

/** The days since 1970, if the calendar has that day. */
export function dayOf(year: number, month: number, day: number): number | undefined {
  if (year < 1 || month < 1 || month > 12 || day < 1) return undefined;
  const leapDay = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0;
  const dayOfYear = DAYS_BEFORE_MONTH[month - 1]! + (month > 2 ? leapDay : 0) + day;
  if (dayOfYear > DAYS_BEFORE_MONTH[month]! + (month > 1 ? leapDay : 0)) return undefined;
  const past = year - 1;
  return past * 365 + (past >> 2) - ((past / 100) | 0) + ((past / 400) | 0) + dayOfYear - 1 - DAYS_BEFORE_1970;
}

/** What follows a timestamp's date. One object is reused for value after value. */
export class TimeOfDay {
  seconds = 0;
  micros = 0;

  /** Whether the bytes are such as ` 10:00:00.25` or `T10:00:00+00:00`. No bytes at all are midnight. */
  read(bytes: Buffer, start: number, end: number): boolean {
    this.seconds = this.micros = 0;
    if (start === end) return true;
    if (end - start < 9 || (bytes[start] !== SPACE && bytes[start] !== CAPITAL_T)) return false;
    if (bytes[start + 3] !== COLON || bytes[start + 6] !== COLON) return false;
    const hour = twoDigits(bytes, start + 1);
    const minute = twoDigits(bytes, start + 4);
    const second = twoDigits(bytes, start + 7);
    this.seconds = hour * 3600 + minute * 60 + second;
    if (this.seconds < 0 || hour > 23 || minute > 59 || second > 59) return false;
    let at = start + 9;
    if (at < end && bytes[at] === POINT) {
      for (let worth = 100_000; ++at < end && worth >= 1; worth = (worth / 10) | 0) {
        const digit = bytes[at]! - ZERO;
        if (digit < 0 || digit > 9) break;
        this.micros += digit * worth;
      }
    }
    return at === end || bytes.toString("latin1", at, end) === "+00:00";
  }
}

/** Text such as `-838:59:59.5` as Postgres sends an interval: microseconds, then no days and no months. */
export function intervalBytes(text: string): Buffer | undefined {
  const [, sign, hours, minutes, seconds, fraction = ""] =
    /^(-?)(\d{1,6}):([0-5]\d):([0-5]\d)(?:\.(\d{1,6}))?$/.exec(text) ?? [];
  if (hours === undefined) return undefined;
  const micros =
    (Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)) * 1e6 + Number(fraction.padEnd(6, "0"));
  const bytes = Buffer.alloc(16);
  bytes.writeBigInt64BE(BigInt(sign ? -micros : micros));
  return bytes;
}
