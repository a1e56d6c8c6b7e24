import type { DataType } from "../../../runtime/plan/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import { type ArithmeticOperator, isOrdinaryFloat, type Semantics, unwrap, wholeNumber } from "../coercions/index.js";
import {
  exact,
  isProblem,
  type Operand,
  operation,
  type Operation,
  type Problem,
  quote,
  type Typed,
} from "../typed/index.js";
import {
  DECIMAL,
  FLOAT64,
  formatType,
  INT64,
  INT64_RANGE,
  integerRange,
  isWithin,
  type Range,
} from "../types/index.js";

const COMPUTE = {
  "+": (a: bigint, b: bigint) => a + b,
  "-": (a: bigint, b: bigint) => a - b,
  "*": (a: bigint, b: bigint) => a * b,
};

/** In a flow, two integers give an int64, a float with any number a float64, and the rest an exact decimal. */
export function arithmetic(operator: ArithmeticOperator, left: Operand, right: Operand, text: string): Typed | Problem {
  const a = unwrap(left, "number", `\`${operator}\``);
  const b = unwrap(right, "number", `\`${operator}\``);
  if (isProblem(a)) return a;
  if (isProblem(b)) return b;
  if (a.type.kind === "float" || b.type.kind === "float") {
    return mayOverflow(operator, FLOAT64, [asFloat(a), asFloat(b)], text);
  }
  if (a.type.kind === "int" && b.type.kind === "int") return ofIntegers(operator, wholeNumber(a), wholeNumber(b), text);
  return neverOverflows(operator, DECIMAL, a, b, text);
}

function divides(operator: ArithmeticOperator): operator is "/" | "%" {
  return operator === "/" || operator === "%";
}

function neverOverflows(operator: ArithmeticOperator, type: DataType, a: Typed, b: Typed, text: string): Typed {
  const mayBeByZero = divides(operator) && !(Math.abs(Number(b.literal)) > 0);
  return operation(operator, type, [a, b], { rejects: mayBeByZero ? `${text}: division by zero` : undefined });
}

function mayOverflow(operator: ArithmeticOperator, type: DataType, args: readonly Typed[], text: string): Typed {
  const reason = divides(operator) ? "division by zero, or overflow" : `overflows ${formatType(type)}`;
  return operation(operator, type, args, { options: ["may overflow"], rejects: `${text}: ${reason}` });
}

function ofIntegers(operator: ArithmeticOperator, a: Typed, b: Typed, text: string): Typed {
  if (canOverflow(operator, rangeOf(a), rangeOf(b))) return mayOverflow(operator, INT64, [a, b], text);
  const wide = isBigint(a) || isBigint(b) ? a : operation("cast", INT64, [a]);
  return neverOverflows(operator, INT64, wide, b, text);
}

function canOverflow(operator: ArithmeticOperator, a: Range, b: Range): boolean {
  // Only the least int64 divided by -1 does.
  if (divides(operator)) return operator === "/" && a[0] <= INT64_RANGE[0] && isWithin([-1n, -1n], b);
  const extremes = a.flatMap((x) => b.map((y) => COMPUTE[operator](x, y)));
  return !extremes.every((extreme) => isWithin([extreme, extreme], INT64_RANGE));
}

function isBigint({ type, literal }: Typed): boolean {
  return literal === undefined && type.kind === "int" && type.bits === 64;
}

function rangeOf({ type, literal }: Typed): Range {
  if (literal !== undefined) return [BigInt(literal), BigInt(literal)];
  return type.kind === "int" ? integerRange(type) : INT64_RANGE;
}

/** A number as an argument that Postgres takes for a float64. */
export function asFloat(number: Operand): Typed {
  if (number.type.kind !== "decimal" || isOrdinaryFloat(number.literal)) return number;
  return operation("to_float64", FLOAT64, [number], { rejects: `${quote(number.expr.text)}: overflows float64` });
}

export function negate(operand: Operand, expr: Expr, semantics: Semantics): Typed | Problem {
  const number = semantics.expect(operand, "number", "`-`");
  if (isProblem(number)) return number;
  const { type, args, rejects } = signChange(number, quote(expr.text));
  return operation("negate", type, args, { rejects });
}

/** The type rule of what changes only a number's sign, which overflows for the least int64. */
export function signChange(number: Typed, text: string): Pick<Operation, "type" | "args" | "rejects"> {
  const { type } = number;
  if (type.kind !== "int") return { type, args: [exact(number)] };
  return { type: INT64, args: [number], rejects: type.bits < 64 ? undefined : `${text}: overflows int64` };
}
