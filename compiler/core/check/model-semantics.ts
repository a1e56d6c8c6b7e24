import type { DataType } from "../../../runtime/plan/index.js";
import { childrenOf, type Expr } from "../../syntax/grammar/index.js";
import type { ArithmeticOperator, Kind, Semantics, Unified } from "../coercions/index.js";
import { scanRegex } from "../dialects/index.js";
import {
  allOf,
  converted,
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
  canConvert,
  DATE,
  DECIMAL,
  digitsOf,
  digitsOfType,
  fromDataType,
  INT64,
  isAssignable,
  isNumber,
  isoDateTime,
  isScalar,
  isTime,
  literalText,
  modelKindName,
  modelTypeName,
  ONLY_NULL,
  parseCastType,
  parseModelType,
  roomFor,
  sameType,
  UTF8,
  WALL_CLOCK,
  wholeDigits,
  widest,
} from "../types/index.js";

type Allowed = readonly [DataType, ...DataType[]];

const ALLOWED: Partial<Record<Kind, Allowed>> = { number: [INT64, DECIMAL], bool: [BOOL], time: [WALL_CLOCK, DATE] };

// A checked cast repeats its operand, so the SQL of casts within casts grows geometrically.
const MAX_CAST_DEPTH = 3;

/** In a model `7 / 2` is 3.5, a zero divisor gives null, decimals keep count of their digits, and nothing is unwrapped. */
export const MODEL_SEMANTICS: Semantics = {
  language: "models",
  number,
  expect: (operand, kind) => oneOf(operand, ALLOWED[kind] ?? [UTF8]),
  count: (operand) => oneOf(operand, [INT64]),
  asText,
  joinable: asText,
  nullable: (value) => value,
  unify,
  equatable(operands) {
    const unified = unify(operands);
    return isProblem(unified) ? unified : unified.values;
  },
  orderable(operands) {
    const at = operands.find(({ type }) => type.kind === "json")?.expr;
    return at ? { problem: `\`${at.text}\` is a variant, which has no order`, at } : operands;
  },
  arithmetic: (operator, left, right) => dateArithmetic(operator, left, right) ?? arithmetic(operator, left, right),
  cast,
  pattern(pattern) {
    const { problem } = scanRegex(pattern, { anchored: false, captures: true });
    return problem ? { problem } : { pattern };
  },
};

function number(expr: Expr): Typed | Problem | undefined {
  if (expr.kind !== "number") return undefined;
  const text = expr.digits.replace(/^(-?)\./, "$10.").replace(/\.$/, ".0");
  if (literalText(text, DECIMAL) === undefined) return { problem: `write out the digits of \`${expr.text}\`` };
  const { precision, scale } = digitsOf(text);
  return literalOf(text, literalText(text, INT64) === undefined ? roomFor(precision - scale, scale) : INT64);
}

/** The operand, if it is of one of these kinds. The first is what a `null` becomes. */
function oneOf(operand: Operand, allowed: Allowed): Operand | Problem {
  const { type, expr } = operand;
  if (type.kind === "null") return { ...nullOf(allowed[0]), expr };
  if (allowed.some(({ kind }) => kind === type.kind)) return operand;
  const expected = allowed.map(({ kind }) => modelKindName(kind)).join(" or ");
  const problem = `expected ${expected}, and \`${expr.text}\` is ${modelTypeName(type)}`;
  return { problem, help: "convert it with `cast(… as T)`", at: expr };
}

function asText(operand: Operand): Typed | Problem {
  const { type } = operand;
  return type.kind === "utf8" || !isScalar(type) ? oneOf(operand, [UTF8]) : operation("to_text", UTF8, [operand]);
}

/** A quoted literal takes the type of the others. */
function unify(operands: readonly Operand[]): Unified | Problem {
  const known = operands.filter(({ type }) => type.kind !== "null");
  const [first = known[0], ...others] = known.filter(({ expr }) => expr.kind !== "string");
  if (!first) return { type: ONLY_NULL, values: operands };
  let { type } = first;
  for (const other of others) {
    if (sameType(type, other.type)) continue;
    if (isNumber(type) && isNumber(other.type)) type = widest(type, other.type);
    else if (isTime(type) && isTime(other.type)) type = WALL_CLOCK;
    else {
      const problem = `\`${other.expr.text}\` is ${modelTypeName(other.type)}, and \`${first.expr.text}\` is ${modelTypeName(type)}`;
      return { problem, help: "convert one with `cast(… as T)`", at: other.expr };
    }
  }
  const values = allOf(operands.map((operand) => inCommonType(operand, type)));
  return isProblem(values) ? values : { type, values };
}

function inCommonType(operand: Operand, type: DataType): Operand | Problem {
  const { expr } = operand;
  if (operand.type.kind === "null") return { ...nullOf(type), expr };
  if (expr.kind === "string" && type.kind !== "utf8") {
    const text = literalText(expr.value, type);
    if (text === undefined) return { problem: `${expr.text} is not a value of ${modelTypeName(type)}`, at: expr };
    return { ...literalOf(text, type), expr };
  }
  const isWidened = operand.type.kind === "date" && type.kind === "timestamp";
  return isWidened ? { ...operation("cast", type, [operand]), expr } : operand;
}

function dateArithmetic(operator: ArithmeticOperator, left: Operand, right: Operand): Typed | Problem | undefined {
  if (left.type.kind !== "date" || (operator !== "+" && operator !== "-")) return undefined;
  if (operator === "-" && right.type.kind === "date") return operation("days_between", INT64, [right, left]);
  const days = oneOf(right, [INT64]);
  if (isProblem(days)) return days;
  return operation("add_days", DATE, [left, operator === "-" ? operation("negate", INT64, [days]) : days]);
}

function arithmetic(operator: ArithmeticOperator, left: Operand, right: Operand): Typed | Problem {
  const [a, b] = [oneOf(left, [INT64, DECIMAL]), oneOf(right, [INT64, DECIMAL])];
  if (isProblem(a)) return a;
  if (isProblem(b)) return b;
  if (operator === "/") return operation(operator, DECIMAL, [a, b], { nullable: true });
  // Engines read a small literal as 32 bits, in which two of them could overflow.
  const isNarrow = a.type.kind === "int" && a.kind !== "field" && b.kind !== "field";
  const args = [isNarrow ? operation("cast", INT64, [a]) : a, b];
  return operation(operator, resultType(operator, a.type, b.type), args, operator === "%" ? { nullable: true } : {});
}

function resultType(operator: ArithmeticOperator, left: DataType, right: DataType): DataType {
  if (left.kind === "int" && right.kind === "int") return INT64;
  if (operator !== "*") return widest(left, right, 1);
  const [a, b] = [digitsOfType(left), digitsOfType(right)];
  return a && b ? roomFor(wholeDigits(a) + wholeDigits(b), a.scale + b.scale) : DECIMAL;
}

function castDepth(expr: Expr): number {
  const inner = childrenOf(expr).reduce((deepest, child) => Math.max(deepest, castDepth(child)), 0);
  return inner + Number(expr.kind === "cast");
}

function cast(operand: Operand, typeName: string): Typed | Problem {
  if (castDepth(operand.expr) >= MAX_CAST_DEPTH) {
    return { problem: `casts nest at most ${MAX_CAST_DEPTH} deep`, help: "convert the value in its mapping instead" };
  }
  const named = parseCastType(typeName);
  const type = parseModelType(typeName.toLowerCase()) ?? ("problem" in named ? undefined : fromDataType(named));
  if (!type) {
    const help = "expected string, int, decimal(p,s), bool, date, timestamp or variant";
    return { problem: `a model has no type \`${typeName}\``, help };
  }
  if (operand.type.kind === "null") return nullOf(type);
  // Postgres works out a constant's error branch even if it is not taken, so `date '2026-03-01'` is read here.
  const time =
    isTime(type) && operand.expr.kind === "string"
      ? isoDateTime(operand.expr.value.replace(/^ +| +$/g, ""))
      : undefined;
  if (time) return literalOf(type.kind === "date" ? time.slice(0, 10) : time, type);
  if (!canConvert(operand.type, type)) {
    return { problem: `${modelTypeName(operand.type)} cannot be cast to ${modelTypeName(type)}` };
  }
  // A variant is read by way of its text, so its own null is no failure.
  const isRead = operand.type.kind === "json" && type.kind !== "json";
  const from = isRead ? converted(operand, UTF8) : operand;
  return converted(from, type, { rejects: castCanFail(from.type, type) ? `not ${modelTypeName(type)}` : undefined });
}

function castCanFail(from: DataType, to: DataType): boolean {
  if (from.kind === "utf8") return to.kind !== "utf8";
  return isNumber(from) && isNumber(to) && !isAssignable(from, to);
}
