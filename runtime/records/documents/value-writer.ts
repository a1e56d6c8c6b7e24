import type { DataType } from "../../plan/index.js";
import * as bson from "../bson/index.js";
import { DAY_MS, decimalAt, fitsPostgres, stepText } from "../bson/index.js";
import { Decimal, isArrayType, type RowWriter, writeText } from "../index.js";
import { type Fault, writeExtendedJson } from "../json/index.js";
import { misfit } from "./misfit.js";

/** Writes a value that is not null, or gives the reason that it does not fit. The caller then discards what was begun. */
export type WriteValue = (out: RowWriter, bytes: Buffer, type: number, at: number) => Fault | undefined;

export function valueWriter(type: DataType): WriteValue {
  switch (type.kind) {
    case "bool":
      return writeBool;
    case "utf8":
    case "enum":
      return writeUtf8;
    case "binary":
      return writeBinary;
    case "uuid":
      return writeUuid;
    case "date":
      return writeDate;
    case "timestamp":
      return writeTimestamp;
    case "int":
      return integerWriter(type.bits, type.signed);
    case "float":
      return floatWriter(type.bits);
    case "decimal":
      return decimalWriter(type.digits);
    case "json":
    case "null":
      return writeJson;
    case "struct":
      return jsonWriter(bson.DOCUMENT, "an object");
    case "list":
      return isArrayType(type) ? listWriter(valueWriter(type.element)) : jsonWriter(bson.ARRAY, "an array");
    case "native":
      return (_, bytes, found, at) => misfit(bytes, found, at, `Postgres's ${type.name}`);
  }
}

/** Whether an `int64` column would take the value. */
export function isInteger(bytes: Buffer, type: number, at: number): boolean {
  return !Number.isNaN(integerAt(bytes, type, at));
}

/** As `write`, for a value that may be null or missing. Only `json` tells BSON's `undefined` from null. */
export function writeValue(
  out: RowWriter,
  write: WriteValue,
  bytes: Buffer,
  type: number,
  at: number,
): Fault | undefined {
  const isNull = type === bson.NULL || type === bson.MISSING || (type === bson.UNDEFINED && write !== writeJson);
  if (!isNull) return write(out, bytes, type, at);
  out.null();
  return undefined;
}

const writeBool: WriteValue = (out, bytes, type, at) => {
  if (type !== bson.BOOLEAN) return misfit(bytes, type, at, "a bool");
  out.bool(bytes[at] !== 0);
  return undefined;
};

const writeUtf8: WriteValue = (out, bytes, type, at) => {
  if (type === bson.STRING) {
    const fault = writeText(out.beginText(), bytes, at + 4, at + 3 + bson.int32At(bytes, at));
    if (fault) return ` ${fault}`;
  } else if (type === bson.OBJECT_ID) out.beginText().hex(bytes, at, at + 12);
  else return misfit(bytes, type, at, "text");
  out.endValue();
  return undefined;
};

const writeBinary: WriteValue = (out, bytes, type, at) => {
  if (type !== bson.BINARY) return misfit(bytes, type, at, "binary");
  out.binary(bson.binaryAt(bytes, at));
  return undefined;
};

const writeUuid: WriteValue = (out, bytes, type, at) => {
  if (!bson.isUuid(bytes, type, at)) return misfit(bytes, type, at, "a UUID (16 bytes of subtype 4)");
  out.uuid(bytes, at + 5);
  return undefined;
};

const writeTimestamp: WriteValue = (out, bytes, type, at) => {
  if (type !== bson.DATE) return misfit(bytes, type, at, "a date");
  if (!fitsPostgres(bytes, at)) return misfit(bytes, type, at, "within Postgres's years, 4714 BC to 294276");
  const ms = bson.int64At(bytes, at);
  if (Math.abs(ms) < 2 ** 50) {
    const seconds = Math.floor(ms / 1000);
    out.timestamp(seconds, (ms - seconds * 1000) * 1000);
  } else {
    // So far in the future, a double may not hold the milliseconds, or their quotient.
    const exact = bytes.readBigInt64LE(at);
    out.timestamp(Number(exact / 1000n), Number(exact % 1000n) * 1000);
  }
  return undefined;
};

const writeDate: WriteValue = (out, bytes, type, at) => {
  const ms = type === bson.DATE && fitsPostgres(bytes, at) ? bson.int64At(bytes, at) : Number.NaN;
  if (!Number.isSafeInteger(ms) || ms % DAY_MS !== 0) return misfit(bytes, type, at, "a date at midnight UTC");
  out.date(ms / DAY_MS);
  return undefined;
};

/**
 * An int32 or int64 as the nearest number, a double that is exactly an integer, and anything else as NaN. An export
 * does not tell the first two apart.
 */
function integerAt(bytes: Buffer, type: number, at: number): number {
  if (type === bson.INT32) return bson.int32At(bytes, at);
  if (type === bson.INT64) return bson.int64At(bytes, at);
  const value = type === bson.DOUBLE ? bytes.readDoubleLE(at) : Number.NaN;
  return Number.isSafeInteger(value) && !Object.is(value, -0) ? value : Number.NaN;
}

function integerWriter(bits: number, signed: boolean): WriteValue {
  const expected = signed ? `an int${bits}` : `a uint${bits}`;
  const least = signed ? -(2 ** (bits - 1)) : 0;
  // At 64 bits the subtraction is lost in rounding, just as the greatest int64 is rounded up.
  const greatest = 2 ** (signed ? bits - 1 : bits) - 1;
  return (out, bytes, type, at) => {
    const value = integerAt(bytes, type, at);
    if (!(value >= least && value <= greatest)) return misfit(bytes, type, at, expected);
    if (type !== bson.INT64 || bits < 64) out.integer(value);
    else if (signed) out.int64(bson.int32At(bytes, at + 4), bson.int32At(bytes, at));
    else out.integer(Number.isSafeInteger(value) ? value : bytes.readBigInt64LE(at));
    return undefined;
  };
}

function floatWriter(bits: 32 | 64): WriteValue {
  return (out, bytes, type, at) => {
    const value = type === bson.DOUBLE ? bytes.readDoubleLE(at) : integerAt(bytes, type, at);
    const exact =
      type === bson.DOUBLE ||
      Number.isSafeInteger(value) ||
      (type === bson.INT64 && BigInt(value) === bytes.readBigInt64LE(at));
    if (!exact || (bits === 32 && !Object.is(Math.fround(value), value))) {
      return misfit(bytes, type, at, `a float${bits}`);
    }
    out.float(value);
    return undefined;
  };
}

const wholeDouble = new Decimal();

function decimalWriter(digits: { readonly precision: number; readonly scale: number } | undefined): WriteValue {
  const expected = digits ? `a decimal(${digits.precision},${digits.scale})` : "a decimal";
  return (out, bytes, type, at) => {
    if (type === bson.DECIMAL && bson.writeShortDecimal(out, bytes, at)) return undefined;
    const whole = integerAt(bytes, type, at);
    if (type !== bson.DECIMAL && Number.isNaN(whole)) return misfit(bytes, type, at, expected);
    const decimal = type === bson.DOUBLE ? wholeDouble.setInteger(whole) : decimalAt(bytes, type, at);
    if (digits && !decimal.fits(digits.precision, digits.scale)) return misfit(bytes, type, at, expected);
    out.decimal(decimal);
    return undefined;
  };
}

const writeJson: WriteValue = (out, bytes, type, at) => {
  const fault = writeExtendedJson(out.beginJson(), bytes, type, at);
  if (!fault) out.endValue();
  return fault;
};

function jsonWriter(container: number, expected: string): WriteValue {
  return (out, bytes, type, at) =>
    type === container ? writeJson(out, bytes, type, at) : misfit(bytes, type, at, expected);
}

function listWriter(writeElement: WriteValue): WriteValue {
  return (out, bytes, found, array) => {
    if (found !== bson.ARRAY) return misfit(bytes, found, array, "an array");
    out.beginList();
    const close = bson.closeOf(bytes, array);
    for (let next = array + 4, index = 0; next < close; index += 1) {
      const type = bytes[next]!;
      const at = bson.afterName(bytes, next + 1);
      next = bson.afterValue(bytes, type, at, close);
      const fault = writeValue(out, writeElement, bytes, type, at);
      if (fault) return stepText(index) + fault;
    }
    out.endList();
    return undefined;
  };
}
