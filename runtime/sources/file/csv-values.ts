// Stages a CSV field as the type that the lock gives it. Without a `format`, each type has one spelling, so nothing is guessed.
import type { DataType, Field } from "../../plan/index.js";
import { COLON, MINUS, NINE, POINT, SPACE, ZERO } from "../../records/index.js";
import { dayAt, type TextWriter, textWriter, twoDigits } from "../../records/rows/index.js";
import { FORMAT_HELP, formatWriter } from "./csv-spellings.js";
import { refusal } from "./export-file.js";

const [PLUS, T, Z] = [0x2b, 0x54, 0x5a];
const [TRUE, FALSE] = [Buffer.from("true"), Buffer.from("false")];
const LOWER_CASE = 0x20;

/** Spaces around a value that is not text are dropped, and `""` is null. */
export function fieldWriter({ name, type, format }: Field, withoutNul = false): TextWriter {
  if (type.kind === "utf8" && format === undefined) return textWriter(type, withoutNul);
  const write = format === undefined ? valueWriter(type) : formatWriter(type, format);
  if (!write) throw refusal(`the lock gives \`${name}\` a \`format\` that its type does not take`, FORMAT_HELP);
  return (out, bytes, start, end) => {
    while (start < end && bytes[start] === SPACE) start += 1;
    while (end > start && bytes[end - 1] === SPACE) end -= 1;
    if (start === end) out.null();
    else write(out, bytes, start, end);
  };
}

function valueWriter(type: DataType): TextWriter {
  if (type.kind === "bool") return writeBool;
  if (type.kind === "timestamp") return timeWriter(type.zone !== undefined);
  const write = textWriter(type);
  if (type.kind !== "int") return write;
  return (out, bytes, start, end) => {
    const first = bytes[start] === MINUS ? start + 1 : start;
    if (bytes[first] !== ZERO || end === first + 1 || !isDigit(bytes[first + 1]!)) write(out, bytes, start, end);
    else out.unfit("it has a leading zero, which a number would lose");
  };
}

function isDigit(byte: number): boolean {
  return byte >= ZERO && byte <= NINE;
}

const writeBool: TextWriter = (out, bytes, start, end) => {
  const word = end - start === TRUE.length ? TRUE : FALSE;
  let at = 0;
  while (at < word.length && (bytes[start + at]! | LOWER_CASE) === word[at]) at += 1;
  if (at === word.length && start + at === end) out.bool(word === TRUE);
  else out.unfit("it is neither true nor false");
};

/** A time with an offset never fits a wall clock, or the other way round, since either would shift it by hours. */
function timeWriter(hasOffset: boolean): TextWriter {
  const reason = `it is not an ISO 8601 time ${hasOffset ? "with" : "without"} an offset`;
  return (out, bytes, start, end) => {
    const day = end - start >= 10 ? dayAt(bytes, start) : undefined;
    let [at, seconds, micros] = [start + 10, 0, 0];
    if (end - at >= 6 && (bytes[at] === T || bytes[at] === SPACE) && bytes[at + 3] === COLON) {
      seconds = upTo(23, bytes, at + 1) * 3600 + upTo(59, bytes, at + 4) * 60;
      at += 6;
      if (end - at >= 3 && bytes[at] === COLON) {
        seconds += upTo(59, bytes, at + 1);
        at += 3;
        if (end - at >= 2 && bytes[at] === POINT && isDigit(bytes[at + 1]!)) {
          let worth = 100_000;
          for (at += 1; at < end && worth > 0 && isDigit(bytes[at]!); at += 1, worth = (worth / 10) | 0) {
            micros += (bytes[at]! - ZERO) * worth;
          }
          while (at < end && bytes[at] === ZERO) at += 1;
        }
      }
    }
    if (hasOffset) seconds -= at > start + 10 ? offsetAt(bytes, at, end) : Number.NaN;
    if (day === undefined || Number.isNaN(seconds) || (!hasOffset && at !== end)) out.unfit(reason);
    else out.timestamp(day * 86_400 + seconds, micros);
  };
}

/** The two digits at `at`, or NaN. */
function upTo(most: number, bytes: Buffer, at: number): number {
  const value = twoDigits(bytes, at);
  return value >= 0 && value <= most ? value : Number.NaN;
}

/** The seconds in `Z`, `+02`, `-0330` or `+05:30`, or NaN. */
function offsetAt(bytes: Buffer, start: number, end: number): number {
  const length = end - start;
  if (length === 1 && bytes[start] === Z) return 0;
  const sign = bytes[start] === PLUS ? 1 : bytes[start] === MINUS ? -1 : Number.NaN;
  const hasMinutes = length === 5 || (length === 6 && bytes[start + 3] === COLON);
  const minutes = hasMinutes ? upTo(59, bytes, end - 2) : length === 3 ? 0 : Number.NaN;
  return sign * (upTo(15, bytes, start + 1) * 3600 + minutes * 60);
}
