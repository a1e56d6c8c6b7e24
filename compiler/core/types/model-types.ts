import type { DataType } from "../../../runtime/plan/index.js";
import { isScalar } from "./postgres-type.js";
import { BOOL, DATE, DECIMAL, INT64, JSON_TYPE, UTF8, WALL_CLOCK } from "./scalar-types.js";
import { isNumber, isTime, sameType } from "./type-predicates.js";

// Models use the types that every engine has, under names of their own. Their timestamp is UTC's wall clock, and only
// a value on its way to a column can be a decimal without digits.

export const MAX_PRECISION = 38;

export interface Digits {
  readonly precision: number;
  readonly scale: number;
}

/** The type of `_quality_flags` and `failed_rules`, which no document can name. */
export const NAMES: DataType = { kind: "list", element: UTF8 };

const NAMED_TYPES: ReadonlyMap<string, DataType> = new Map(
  Object.entries({ string: UTF8, int: INT64, bool: BOOL, date: DATE, timestamp: WALL_CLOCK, variant: JSON_TYPE }),
);

export function decimal(precision: number, scale: number): DataType {
  return { kind: "decimal", digits: { precision, scale } };
}

export function vector(scalar: "float32" | "float16", dimensions: number): DataType {
  return { kind: "list", element: { kind: "float", bits: 32 }, vector: { scalar, dimensions } };
}

export function isVector(type: DataType): boolean {
  return type.kind === "list" && type.vector !== undefined;
}

/** The type that a model writes as `text`, if it is one. */
export function parseModelType(text: string): DataType | undefined {
  const digits = /^decimal\(([1-9]\d?), ?(\d\d?)\)$/.exec(text);
  if (digits) {
    const [precision, scale] = [Number(digits[1]), Number(digits[2])];
    return precision <= MAX_PRECISION && scale <= precision ? decimal(precision, scale) : undefined;
  }
  const [, bits, dimensions] = /^vector\(float(32|16), ?([1-9]\d{0,4})\)$/.exec(text) ?? [];
  return bits ? vector(bits === "32" ? "float32" : "float16", Number(dimensions)) : NAMED_TYPES.get(text);
}

/** As a model writes it. */
export function modelTypeName(type: DataType): string {
  if (type.kind === "decimal" && type.digits) return `decimal(${type.digits.precision},${type.digits.scale})`;
  if (type.kind === "list") return type.vector ? `vector(${type.vector.scalar}, ${type.vector.dimensions})` : "names";
  return modelKindName(type.kind);
}

export function modelKindName(kind: DataType["kind"]): string {
  return kind === "utf8" ? "string" : kind === "json" ? "variant" : kind;
}

/** Whether a model may store every value of `from` as `to`. An `int` is not a `decimal`: that takes `to_decimal`. */
export function isAssignable(from: DataType, to: DataType): boolean {
  if (sameType(from, to)) return true;
  if (to.kind === "json") return isScalar(from);
  if (from.kind !== "decimal" || to.kind !== "decimal") return false;
  if (!from.digits || !to.digits) return !to.digits;
  return from.digits.scale <= to.digits.scale && wholeDigits(from.digits) <= wholeDigits(to.digits);
}

/** Whether a model may cast the one to the other. */
export function canConvert(from: DataType, to: DataType): boolean {
  if (to.kind === "list" || from.kind === "list") return false;
  const general = [from, to].some(({ kind }) => kind === "utf8" || kind === "json");
  const intAndBool = [from.kind, to.kind].sort().join() === "bool,int";
  return general || intAndBool || from.kind === to.kind || [isNumber, isTime].some((is) => is(from) && is(to));
}

/** The type of models that holds exactly the values of `type`, if there is one. */
export function fromDataType(type: DataType): DataType | undefined {
  switch (type.kind) {
    case "int":
      return type.bits === 64 && !type.signed ? decimal(20, 0) : INT64;
    case "timestamp":
      return WALL_CLOCK;
    case "struct":
      return JSON_TYPE;
    default:
      return ["utf8", "bool", "date", "decimal", "json"].includes(type.kind) ? type : undefined;
  }
}

/** The type that a bronze column is read as. What no type of models holds is read as its text. */
export function bronzeType(type: DataType | undefined): DataType {
  // A bounded numeric can still hold NaN, so its digits promise nothing.
  if (type?.kind === "float" || type?.kind === "decimal") return DECIMAL;
  if (type?.kind === "list" || type?.kind === "null") return JSON_TYPE;
  return (type && fromDataType(type)) ?? UTF8;
}

export function wholeDigits({ precision, scale }: Digits): number {
  return precision - scale;
}

export function digitsOfType(type: DataType | undefined): Digits | undefined {
  return type?.kind === "int" ? { precision: 19, scale: 0 } : type?.kind === "decimal" ? type.digits : undefined;
}

/** A decimal with room for these digits, unbounded if that is more than a model's decimal can have. */
export function roomFor(whole: number, scale: number): DataType {
  return whole + scale <= MAX_PRECISION ? decimal(Math.max(whole + scale, 1), scale) : DECIMAL;
}

/** The narrowest decimal that holds the values of both numeric types, with `carry` more whole digits. */
export function widest(a: DataType, b: DataType, carry: number = 0): DataType {
  const [left, right] = [digitsOfType(a), digitsOfType(b)];
  if (!left || !right) return DECIMAL;
  return roomFor(Math.max(wholeDigits(left), wholeDigits(right)) + carry, Math.max(left.scale, right.scale));
}
