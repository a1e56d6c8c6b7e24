import { trusted } from "../../sql/index.js";
import { atom, call, columnOf, type Fragment, infix, PRECEDENCE } from "../fragments/index.js";
import type { Field, Typed } from "../typed/index.js";

/** Every number up to 10^18 is an int64, with room to spare for rounding. */
const SAFE_DIGITS = 18;
const ROUNDINGS = new Set(["round", "ceil", "floor", "trunc"]);

/**
 * For a field that is multiplied by constants and rounded, as in `round(price * 100)`: a test of the field alone that
 * holds wherever the result is too large for an int64. It spares nearly every row the arithmetic.
 */
export function mayBeBeyondInt64(rounded: Typed): Fragment | undefined {
  const scaled = scaledField(rounded);
  if (!scaled || scaled.digits > SAFE_DIGITS) return undefined;
  const { alias, column } = scaled.field;
  const bound = atom(trusted(`1e${SAFE_DIGITS - scaled.digits}`));
  return infix(call("abs", columnOf(alias, column)), ">", bound, PRECEDENCE.compare);
}

/** A value is at most the field times 10^`digits`, whatever their signs. */
interface Scaled {
  readonly field: Field;
  readonly digits: number;
}

/** The bound on such a value before it is rounded. Undefined for any other. */
export function scaledField(rounded: Typed): Scaled | undefined {
  const isRounding = rounded.kind === "call" && ROUNDINGS.has(rounded.fn) && rounded.args.length === 1;
  return isRounding ? multipleOfField(rounded.args[0]) : undefined;
}

function multipleOfField(value: Typed | undefined): Scaled | undefined {
  if (value?.type.kind !== "decimal") return undefined;
  if (value.kind === "field") return { field: value.field, digits: 0 };
  if (value.kind !== "operation" || value.operator !== "*") return undefined;
  const factor = value.args.find(({ kind }) => kind === "literal");
  const scaled = factor && multipleOfField(value.args.find((operand) => operand !== factor));
  const digits = Math.max(0, Math.ceil(Math.log10(Math.abs(Number(factor?.literal)))));
  return scaled && Number.isFinite(digits) ? { ...scaled, digits: scaled.digits + digits } : undefined;
}
