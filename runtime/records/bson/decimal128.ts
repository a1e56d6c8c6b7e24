import { Decimal, type RowWriter, ZERO } from "../index.js";
import { DECIMAL, INT32, TWO_32, int32At, int64At } from "./bson.js";

export const EXPONENT_BIAS = 6176;
export const MAX_DIGITS = 34;

const UNITS = [1, 10, 100, 1000, 10_000];

const decimal = new Decimal();

/** The value of an int32, an int64 or a Decimal128, until the next call. */
export function decimalAt(bytes: Buffer, type: number, at: number): Decimal {
  if (type === DECIMAL) return decimal128At(bytes, at);
  const value = type === INT32 ? int32At(bytes, at) : int64At(bytes, at);
  return decimal.setInteger(Number.isSafeInteger(value) ? value : bytes.readBigInt64LE(at));
}

/** Writes a Decimal128 of few digits, as most amounts are, without spelling them out. Gives false for any other. */
export function writeShortDecimal(out: RowWriter, bytes: Buffer, at: number): boolean {
  const low = int32At(bytes, at);
  const top = int32At(bytes, at + 12);
  // The forms that are not finite have an exponent here that is far too large.
  const scale = EXPONENT_BIAS - ((top >>> 17) & 0x3fff);
  const high = (top & 0x1ffff) | int32At(bytes, at + 8) | int32At(bytes, at + 4);
  if (high !== 0 || low < 0 || scale < 0 || scale >= UNITS.length) return false;
  const whole = (low / UNITS[scale]!) | 0;
  return out.shortDecimal(top < 0, whole, low - whole * UNITS[scale]!, scale);
}

function decimal128At(bytes: Buffer, at: number): Decimal {
  decimal.form = "finite";
  decimal.digits.length = 0;
  const top = int32At(bytes, at + 12);
  decimal.negative = top < 0;
  if (((top >>> 29) & 3) === 3) {
    // IEEE 754: not a number, an infinity, or a coefficient too large to be one, which counts as zero.
    if (((top >>> 27) & 3) === 3) decimal.form = (top >>> 26) & 1 ? "nan" : "infinite";
    decimal.exponent = ((top >>> 15) & 0x3fff) - EXPONENT_BIAS;
    decimal.digits.byte(ZERO);
    return decimal;
  }
  decimal.exponent = ((top >>> 17) & 0x3fff) - EXPONENT_BIAS;
  const high = (top & 0x1ffff) * TWO_32 + (int32At(bytes, at + 8) >>> 0);
  if (high === 0 && int32At(bytes, at + 4) >>> 21 === 0) {
    decimal.digits.digits(int64At(bytes, at));
  } else {
    const text = String((BigInt(high) << 64n) | bytes.readBigUInt64LE(at));
    decimal.digits.ascii(text.length > MAX_DIGITS ? "0" : text);
  }
  return decimal;
}
