import type { DataType } from "../../../runtime/plan/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import { parseLiteral, readsLiterals } from "../coercions/index.js";
import {
  article,
  exact,
  isProblem,
  literalOf,
  nullOf,
  type Operand,
  operation,
  type Problem,
  type Typed,
} from "../typed/index.js";
import {
  BOOL,
  DECIMAL,
  INT64,
  INT64_RANGE,
  integerRange,
  isHeldAsJsonb,
  isNumber,
  isScalar,
  isWithin,
  ONLY_NULL,
} from "../types/index.js";
import { type Checked, checkedAt } from "./scope.js";

const MAX_DIGITS = 6000;

/** The value of a literal, unless it is a number; undefined for any other expression. */
export function readLiteral(expr: Expr): Typed | undefined {
  if (expr.kind === "null") return nullOf(ONLY_NULL);
  if (expr.kind === "bool") return operation(expr.value ? "true" : "false", BOOL, []);
  return expr.kind === "string" ? literalOf(expr.value) : undefined;
}

/** The value of a flow's number, a negative one included. */
export function readNumber(expr: Expr): Typed | Problem | undefined {
  if (expr.kind === "number") return number(expr.digits);
  const isNegative = expr.kind === "unary" && expr.operator === "-" && expr.operand.kind === "number";
  return isNegative ? number(`-${expr.operand.digits}`) : undefined;
}

function number(digits: string): Typed | Problem {
  if (digits.length + Math.abs(Number(/e(.*)/i.exec(digits)?.[1] ?? 0)) > MAX_DIGITS) {
    return { problem: `a number has at most ${MAX_DIGITS} digits` };
  }
  const isInt = /^-?\d+$/.test(digits) && isWithin([BigInt(digits), BigInt(digits)], INT64_RANGE);
  return literalOf(digits, isInt ? INT64 : DECIMAL);
}

/** A column's `default:`. The column must hold it exactly, and its SQL calls no helper, so that it can stand in DDL. */
export function checkDefault(expr: Expr, type: DataType): Checked {
  const read = readLiteral(expr) ??
    readNumber(expr) ?? {
      problem: "a default is a literal or `now()`",
      help: "text is quoted: `\"'new'\"`",
    };
  const value = isProblem(read) ? read : asDefault({ ...read, expr }, type);
  return checkedAt(expr, isProblem(value) ? value : { ...value, type });
}

function asDefault(given: Operand, type: DataType): Typed | Problem {
  const text = given.expr.kind === "bool" ? String(given.expr.value) : (given.literal ?? "");
  const unfit = { problem: `${given.expr.text} is not ${article(type)}` };
  if (given.type.kind === "null") return operation("untyped_null", type, [], { nullable: true });
  if (given.type.kind === "bool" && isNumber(type))
    return { ...unfit, help: `write \`default: ${Number(text === "true")}\`` };
  if (type.kind === "bool" && /^[01]$/.test(given.expr.text))
    return { ...unfit, help: `write \`default: ${given.expr.text === "1"}\`` };
  if (given.type.kind === "bool")
    return type.kind === "bool" ? given : type.kind === "json" ? spelled(text, type) : unfit;
  if (isNumber(given.type)) return type.kind === "json" ? spelled(text, type) : holdsNumber(type, text) ? given : unfit;
  if (readsLiterals(type)) {
    const parsed = parseLiteral(given, type);
    return isProblem(parsed) || parsed.type.kind === type.kind ? parsed : unfit;
  }
  switch (type.kind) {
    case "utf8":
      return given;
    case "enum":
      return type.labels.includes(text) ? given : unfit;
    case "list":
      return text === "{}" || text === "[]" ? spelled(isScalar(type.element) ? "{}" : "[]", type) : unfit;
    default:
      return isHeldAsJsonb(type) && isJson(text) ? spelled(text, type) : unfit;
  }
}

function spelled(text: string, type: DataType): Typed {
  return exact(literalOf(text, type));
}

function holdsNumber(type: DataType, digits: string): boolean {
  if (type.kind === "float") return Number.isFinite(type.bits === 32 ? Math.fround(Number(digits)) : Number(digits));
  if (type.kind === "decimal" && !type.digits) return true;
  const [, whole, fraction = ""] = /^(-?\d*)(?:\.(\d*?)0*)?$/.exec(digits) ?? [];
  if (whole === undefined) return false;
  const value = /\d/.test(whole) ? BigInt(whole) : 0n;
  if (type.kind === "int") return fraction === "" && isWithin([value, value], integerRange(type));
  if (type.kind !== "decimal" || !type.digits) return false;
  const { precision, scale } = type.digits;
  return fraction.length <= scale && whole.replace(/^-?0*/, "").length <= precision - scale;
}

function isJson(text: string): boolean {
  try {
    return JSON.parse(text) !== undefined;
  } catch {
    return false;
  }
}
