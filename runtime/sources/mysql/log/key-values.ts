// From a value of a key as the binlog holds it to the cell that a `SELECT` of it gives.
import type { Cell } from "../../../records/rows/index.js";
import { type Column, sizesOf } from "../catalog/index.js";
import { decimalBytes, type MappedColumn } from "./row-events.js";

export type ValueReader = (bytes: Buffer, mapped: MappedColumn) => Cell;

/** The server's latin1 from 0x80 to 0x9f. */
const WINDOWS_1252 = "€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

const fromBigEndian = (bytes: Buffer): Cell => wellFormed(Buffer.from(bytes).swap16().toString("utf16le"));
/** Each gives UTF-8, or null for text that Unicode lacks. */
const CHARSETS: Readonly<Record<string, (bytes: Buffer) => Cell>> = {
  utf8: (bytes) => bytes,
  utf8mb3: (bytes) => bytes,
  utf8mb4: (bytes) => bytes,
  ascii: (bytes) => (bytes.every((byte) => byte < 0x80) ? bytes : null),
  latin1: (bytes) =>
    bytes.toString("latin1").replace(/[\x80-\x9f]/g, (each) => WINDOWS_1252[each.charCodeAt(0) - 0x80]!),
  ucs2: fromBigEndian,
  utf16: fromBigEndian,
  utf16le: (bytes) => wellFormed(bytes.toString("utf16le")),
  utf32: (bytes) =>
    wellFormed(
      Array.from({ length: bytes.length / 4 }, (_, at) => String.fromCodePoint(bytes.readUInt32BE(4 * at))).join(""),
    ),
};

/** None for a column whose values cannot be told apart exactly in the log, in a query and in Postgres. */
export function valueReader(column: Column): ValueReader | undefined {
  const { dataType, columnType, charset, field } = column;
  const [size = 1] = sizesOf(column);
  if (/^(tiny|small|medium|big)?int$/.test(dataType)) {
    const isUnsigned = columnType.includes("unsigned");
    return (bytes) => (isUnsigned ? littleEndian(bytes) : BigInt.asIntN(8 * bytes.length, littleEndian(bytes)));
  }
  if (/^(var)?char$|text$/.test(dataType)) {
    return CHARSETS[column.holdsUtf8 ? "utf8" : (charset ?? "")];
  }
  if (/^varbinary$|blob$/.test(dataType)) return (bytes) => bytes;
  // The log leaves out the zeros at the end.
  if (dataType === "binary") return (bytes) => Buffer.concat([bytes], size);
  if (dataType === "uuid")
    return (bytes) =>
      Buffer.concat([bytes], 16)
        .toString("hex")
        .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  if (dataType === "bit") return (bytes) => bigEndian(bytes).toString(2).padStart(size, "0");
  if (field.type.kind === "enum") {
    const { labels } = field.type;
    return (bytes) => ["", ...labels][Number(littleEndian(bytes))] ?? null;
  }
  return PLAIN_READERS[dataType];
}

const PLAIN_READERS: Readonly<Record<string, ValueReader>> = {
  year: ([year = 0]) => (year === 0 ? 0 : 1900 + year),
  date(bytes) {
    const date = bytes.readUIntLE(0, 3);
    return dateText(date >> 9, (date >> 5) & 15, date & 31);
  },
  datetime(bytes, { scale }) {
    const packed = bytes.readUIntBE(0, 5) - 2 ** 39;
    const [date, time] = [Math.floor(packed / 2 ** 17), packed % 2 ** 17];
    const day = dateText(Math.floor((date >> 5) / 13), (date >> 5) % 13, date & 31);
    return `${day} ${timeText(time)}${fractionText(bytes.subarray(5), scale)}`;
  },
  timestamp(bytes, { scale }) {
    const time = new Date(1000 * bytes.readUInt32BE()).toISOString().slice(0, 19).replace("T", " ");
    return `${bigEndian(bytes) === 0n ? "0000-00-00 00:00:00" : time}${fractionText(bytes.subarray(4), scale)}`;
  },
  time(bytes, { scale }) {
    const signed = bigEndian(bytes) - (1n << BigInt(8 * bytes.length - 1));
    const size = Buffer.from((signed < 0n ? -signed : signed).toString(16).padStart(2 * bytes.length, "0"), "hex");
    return `${signed < 0n ? "-" : ""}${timeText(size.readUIntBE(0, 3))}${fractionText(size.subarray(3), scale)}`;
  },
  // Groups of nine digits go outwards from the point. The first bit is set if it is positive, and otherwise all are inverted.
  decimal(stored, { whole = 0, scale = 0 }) {
    const isNegative = stored[0]! < 0x80;
    const bytes = Buffer.from(stored.map((byte, at) => byte ^ (isNegative ? 0xff : 0) ^ (at === 0 ? 0x80 : 0)));
    const nines = (digits: number): number[] => Array<number>(Math.floor(digits / 9)).fill(9);
    let [at, text] = [0, ""];
    for (const digits of [whole % 9, ...nines(whole), ...nines(scale), scale % 9].filter(Boolean)) {
      text += padded(bytes.readUIntBE(at, decimalBytes(digits)), digits);
      at += decimalBytes(digits);
    }
    return `${isNegative ? "-" : ""}${BigInt(text.slice(0, whole))}${scale > 0 ? `.${text.slice(whole)}` : ""}`;
  },
};

function dateText(year: number, month: number, day: number): string {
  return `${padded(year, 4)}-${padded(month, 2)}-${padded(day, 2)}`;
}

function timeText(packed: number): string {
  return [packed >> 12, (packed >> 6) & 63, packed & 63].map((part) => padded(part, 2)).join(":");
}

function fractionText(bytes: Buffer, scale = 0): string {
  return scale === 0 ? "" : `.${padded(bytes.readUIntBE(0, bytes.length), 2 * bytes.length).slice(0, scale)}`;
}

function padded(value: number, digits: number): string {
  return String(value).padStart(digits, "0");
}

function bigEndian(bytes: Buffer): bigint {
  return BigInt(`0x${bytes.toString("hex")}`);
}

function littleEndian(bytes: Buffer): bigint {
  return bytes.length === 8 ? bytes.readBigUInt64LE() : BigInt(bytes.readUIntLE(0, bytes.length));
}

function wellFormed(text: string): string | null {
  return /\p{Surrogate}/u.test(text) ? null : text;
}
