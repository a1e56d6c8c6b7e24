// The type of a model's field that holds every value of a column unchanged.
import type { DataType, NumberSpread, PlanColumn } from "../../../runtime/plan/index.js";

export interface FieldType {
  readonly type: string;
  /** The precision and scale of an `exact_decimal` in its chain. */
  readonly exact?: readonly [number, number];
  readonly note?: string;
}

const MOST_DIGITS = 38;
/** Room for values to come, which still leaves a product of two such fields a type. */
const USUAL = { whole: 12, scale: 4 };
/** With this scale, every double of at least 0.0001 is exact. */
const DOUBLE_SCALE = 20;

/** Whether a column's type does not show that a model's decimal holds all its finite values. */
export function isUnboundedNumber(type: DataType): boolean {
  if (type.kind !== "decimal") return type.kind === "float";
  return (
    !type.digits ||
    type.digits.precision > MOST_DIGITS ||
    type.digits.scale < 0 ||
    type.digits.scale > type.digits.precision
  );
}

/** `spread` is that of the values which have been loaded, if any have. */
export function fieldType({ type }: PlanColumn, spread: NumberSpread | undefined): FieldType {
  switch (type.kind) {
    case "bool":
    case "date":
      return { type: type.kind };
    case "int":
      return { type: type.bits === 64 && !type.signed ? "decimal(20,0)" : "int" };
    case "float":
    case "decimal":
      if (spread?.hasNonFinite) return { type: "variant", note: "It has NaN or an infinity, which no decimal holds." };
      if (type.kind === "float" || !type.digits || isUnboundedNumber(type)) return exactDecimal(spread);
      return { type: `decimal(${type.digits.precision},${type.digits.scale})` };
    case "timestamp":
      return {
        type: "timestamp",
        note: type.zone ? undefined : "It has no zone. To date a mart by it, give its mapping `zone_in`.",
      };
    case "json":
    case "list":
    case "struct":
    case "null":
      return { type: "variant" };
    case "binary":
      return { type: "string", note: "Its bytes are written in hex, after `\\x`." };
    case "utf8":
    case "uuid":
    case "enum":
    case "native":
      return { type: "string" };
  }
}

function exactDecimal(spread: NumberSpread | undefined): FieldType {
  if (spread && spread.whole + spread.scale > MOST_DIGITS) {
    return { type: "variant", note: `Its values need more than the ${MOST_DIGITS} digits of a decimal.` };
  }
  const { whole: seenWhole, scale: seenScale } = spread ?? { whole: 0, scale: DOUBLE_SCALE };
  const wantedScale = seenScale <= USUAL.scale ? USUAL.scale : Math.max(seenScale, DOUBLE_SCALE);
  const scale = Math.min(wantedScale, MOST_DIGITS - seenWhole);
  const precision =
    scale > USUAL.scale ? MOST_DIGITS : Math.min(MOST_DIGITS, Math.max(USUAL.whole, seenWhole + 2) + scale);
  const seen = spread ? `Its values have up to ${seenScale} decimal places.` : "No value of it has been loaded.";
  return {
    type: `decimal(${precision},${scale})`,
    exact: [precision, scale],
    note: `${seen} One that does not fit stops the build.`,
  };
}
