import type { DataType } from "../../../runtime/plan/index.js";
import { isNumber } from "./type-predicates.js";

const ISO = /^(\d{4}-\d\d-\d\d)(?:[Tt ](\d\d:\d\d)(:\d\d)?(\.\d{1,6})?(Z|[+-]\d\d:\d\d)?)?$/;
const INT_LIMIT = 2n ** 63n;

/** An ISO date or timestamp as `YYYY-MM-DD HH:MM:SS[.f]` in UTC, if it is a real one. */
export function isoDateTime(text: string): string | undefined {
  const [, day, minute = "00:00", second = ":00", fraction = "", offset = "Z"] = ISO.exec(text) ?? [];
  const wall = `${day}T${minute}${second}`;
  const [asWritten, instant] = [new Date(`${wall}Z`), new Date(wall + offset)];
  // Date carries 30 February over into March.
  if (Number.isNaN(instant.getTime()) || !asWritten.toISOString().startsWith(wall)) return undefined;
  const utc = instant.toISOString();
  return /^(?!0000)\d{4}-/.test(utc) ? `${utc.slice(0, 10)} ${utc.slice(11, 19)}${fraction}` : undefined;
}

/** `text` in the form that `Dialect.literal` takes, if it is a value of the type, whatever a decimal's digits. */
export function literalText(text: string, type: DataType): string | undefined {
  switch (type.kind) {
    case "utf8":
      return text.includes("\0") ? undefined : text;
    case "int":
      return /^[+-]?\d+$/.test(text) && BigInt(text) >= -INT_LIMIT && BigInt(text) < INT_LIMIT
        ? BigInt(text).toString()
        : undefined;
    case "decimal":
      return /^[+-]?\d+(\.\d+)?$/.test(text) ? text.replace(/^\+/, "") : undefined;
    case "bool":
      return /^(true|false)$/i.test(text) ? text.toLowerCase() : undefined;
    case "date":
      return text.length === 10 ? isoDateTime(text)?.slice(0, 10) : undefined;
    case "timestamp":
      return isoDateTime(text);
    default:
      return undefined;
  }
}

/** How many digits a decimal literal has, and how many of them follow the point: `0.01` has 2 and 2. */
export function digitsOf(text: string): { precision: number; scale: number } {
  const [whole = "", fraction = ""] = text.replace(/^[+-]?0*/, "").split(".");
  return { precision: Math.max(whole.length + fraction.length, 1), scale: fraction.length };
}

/** Like `literalText`, but a decimal must also fit the type's digits. */
export function storableText(text: string, type: DataType): string | undefined {
  const value = literalText(text, type);
  if (value === undefined || type.kind !== "decimal" || !type.digits) return value;
  const [whole = "", fraction = ""] = value.replace(/^-?0*/, "").split(".");
  const { precision, scale } = type.digits;
  return whole.length <= precision - scale && fraction.replace(/0+$/, "").length <= scale ? value : undefined;
}

/** Negative if `a` is the lesser. Both have passed `literalText`. */
export function compareLiterals(a: string, b: string, type: DataType): number {
  if (!isNumber(type)) return a < b ? -1 : Number(a > b);
  const scale = Math.max(digitsOf(a).scale, digitsOf(b).scale);
  const scaled = (text: string): bigint => BigInt(text.replace(".", "") + "0".repeat(scale - digitsOf(text).scale));
  return Math.sign(Number(scaled(a) - scaled(b)));
}
