import type { DataType } from "../../plan/index.js";
import { MINUS, NINE, POINT, ZERO } from "../ascii.js";
import { type Cell, Misfit } from "../cell.js";
import type { RowWriter } from "../row-writer.js";
import { textFault, writeText } from "../text.js";
import { jsonFault } from "./json-fault.js";
import { dayAt, intervalBytes, TimeOfDay } from "./time-text.js";

export type CellWriter = (out: RowWriter, cell: Cell) => void;

/** Writes the cell whose text lies between `start` and `end`, for a source that can spare making a value of it. */
export type TextWriter = (out: RowWriter, bytes: Buffer, start: number, end: number) => void;

/** A cell that the type cannot hold exactly rejects its record. With `withoutNul`, text loses its NULs and is not rejected for them. */
export function cellWriter(type: DataType, withoutNul = false): CellWriter {
  const write = textWriter(type, withoutNul);
  return (out, cell) => {
    if (cell === null) return out.null();
    if (cell instanceof Misfit) return out.unfit(cell.reason);
    if (type.kind === "int" && (typeof cell === "number" || typeof cell === "bigint")) return out.integer(cell);
    if (type.kind === "float" && typeof cell === "number") return out.float(cell);
    if (type.kind === "float" && typeof cell === "bigint" && BigInt(Number(cell)) !== cell) {
      return out.unfit("a float would round it");
    }
    const bytes = Buffer.isBuffer(cell) ? cell : Buffer.from(String(cell));
    write(out, bytes, 0, bytes.length);
  };
}

export function textWriter(type: DataType, withoutNul = false): TextWriter {
  switch (type.kind) {
    case "bool":
      return writeBool;
    case "int":
      return writeInteger;
    case "float":
      return writeFloat;
    case "decimal":
      return writeDecimal;
    case "utf8":
    case "enum":
      return withoutNul ? writeWithoutNul : writeUtf8;
    case "binary":
      return (out, bytes, start, end) => out.binary(bytes.subarray(start, end));
    case "date":
      return writeDate;
    case "timestamp":
      return writeTimestamp;
    case "uuid":
      return writeUuid;
    case "list":
      return listWriter(textWriter(type.element));
    case "native":
      return type.name === "interval" ? writeInterval : type.name.startsWith("bit") ? writeBits : writeUnknown;
    case "json":
    case "struct":
    case "null":
      return writeJson;
  }
}

/** A double holds every integer of so many digits. */
const SAFE_DIGITS = 15;
export const FLOAT_TEXT = /^-?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$|^-?Infinity$|^NaN$/i;
const UUID_TEXT = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const time = new TimeOfDay();

const writeBool: TextWriter = (out, bytes, start, end) => {
  const digit = end - start === 1 ? bytes[start]! - ZERO : -1;
  if (digit === 0 || digit === 1) out.bool(digit === 1);
  else out.unfit("it is neither 0 nor 1");
};

const writeInteger: TextWriter = (out, bytes, start, end) => {
  const first = start < end && bytes[start] === MINUS ? start + 1 : start;
  let value = 0;
  let at = first;
  for (; at < end && bytes[at]! >= ZERO && bytes[at]! <= NINE; at += 1) value = value * 10 + bytes[at]! - ZERO;
  if (at < end || at === first) out.unfit("it is not an integer");
  else if (end - first > SAFE_DIGITS) out.integer(BigInt(bytes.toString("latin1", start, end)));
  else out.integer(first > start ? 0 - value : value);
};

const writeFloat: TextWriter = (out, bytes, start, end) => {
  const text = bytes.toString("latin1", start, end);
  if (!FLOAT_TEXT.test(text)) return out.unfit("it is not a number");
  const value = Number(text.replace(/infinity/i, "Infinity"));
  const isPastRange = value === 0 ? /^[-0.]*[1-9]/.test(text) : !Number.isFinite(value) && /\d/.test(text);
  if (isPastRange) out.unfit("it is beyond the range of a float");
  else out.float(value);
};

const writeDecimal: TextWriter = (out, bytes, start, end) => {
  const first = start < end && bytes[start] === MINUS ? start + 1 : start;
  let whole = 0;
  let fraction = 0;
  let at = first;
  for (; at < end && bytes[at]! >= ZERO && bytes[at]! <= NINE; at += 1) whole = whole * 10 + bytes[at]! - ZERO;
  const point = at < end && at > first && bytes[at] === POINT ? (at += 1) : end;
  for (; at < end && bytes[at]! >= ZERO && bytes[at]! <= NINE; at += 1) fraction = fraction * 10 + bytes[at]! - ZERO;
  if (at === end && end > first && out.shortDecimal(first > start, whole, fraction, end - point)) return;
  out.decimal(bytes.toString("latin1", start, end));
};

const writeUtf8: TextWriter = (out, bytes, start, end) => {
  const fault = writeText(out.beginText(), bytes, start, end);
  if (fault === undefined) return out.endValue();
  out.takeBackValue();
  out.unfit(`it ${fault}`);
};

const writeWithoutNul: TextWriter = (out, bytes, start, end) => {
  const text = bytes.subarray(start, end);
  out.text(text.includes(0) ? Buffer.from(text.filter((byte) => byte !== 0)) : text);
};

const writeDate: TextWriter = (out, bytes, start, end) => {
  const day = end - start === 10 ? dayAt(bytes, start) : undefined;
  if (day === undefined) out.unfit("it is no date of the calendar");
  else out.date(day);
};

const writeTimestamp: TextWriter = (out, bytes, start, end) => {
  const day = end - start >= 10 ? dayAt(bytes, start) : undefined;
  if (day === undefined || !time.read(bytes, start + 10, end)) out.unfit("it is no time of the calendar");
  else out.timestamp(day * 86_400 + time.seconds, time.micros);
};

const writeUuid: TextWriter = (out, bytes, start, end) => {
  const text = bytes.toString("latin1", start, end);
  if (UUID_TEXT.test(text)) out.uuid(Buffer.from(text.replaceAll("-", ""), "hex"));
  else out.unfit("it is not a UUID");
};

const writeJson: TextWriter = (out, bytes, start, end) => {
  const text = bytes.subarray(start, end);
  const fault = textFault(text) ?? jsonFault(text.toString());
  if (fault === undefined) out.json(text);
  else out.unfit(`it ${fault}`);
};

const writeInterval: TextWriter = (out, bytes, start, end) => {
  const interval = intervalBytes(bytes.toString("latin1", start, end));
  if (interval) out.native(interval);
  else out.unfit("it is not hours, minutes and seconds");
};

const writeBits: TextWriter = (out, bytes, start, end) => {
  const packed = Buffer.alloc(4 + Math.ceil((end - start) / 8));
  packed.writeInt32BE(end - start);
  for (let bit = 0; bit < end - start; bit += 1) {
    const digit = bytes[start + bit]! - ZERO;
    if (digit !== 0 && digit !== 1) return out.unfit("it is not bits");
    packed[4 + (bit >> 3)]! |= digit << (7 - (bit & 7));
  }
  out.native(packed);
};

const writeUnknown: TextWriter = (out) => out.unfit("only a Postgres source has values of its locked type");

function listWriter(write: TextWriter): TextWriter {
  return (out, bytes, start, end) => {
    out.beginList();
    const text = bytes.subarray(start, end);
    for (let from = 0; text.length > 0 && from <= text.length; ) {
      const comma = text.indexOf(",", from);
      const to = comma < 0 ? text.length : comma;
      write(out, text, from, to);
      from = to + 1;
    }
    out.endList();
  };
}
