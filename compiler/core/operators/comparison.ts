import type { Comparison, Expr } from "../../syntax/grammar/index.js";
import { allComparable, type Kind, type Semantics, unwrap, withLiteralsParsed } from "../coercions/index.js";
import {
  allOf,
  exact,
  isProblem,
  literalOf,
  type Operand,
  operation,
  type Operation,
  type Operator,
  type Problem,
  quote,
  test,
  type Typed,
} from "../typed/index.js";
import { BOOL, formatType, INT32, isNumber, isScalar, isText, isTime } from "../types/index.js";

/** A flow's operands in a form that `=` compares. */
export function equatable(given: readonly Operand[]): readonly Typed[] | Problem {
  const operands = withLiteralsParsed(given);
  if (isProblem(operands)) return operands;
  const types = new Set(operands.filter(({ type }) => type.kind !== "null").map(({ type }) => formatType(type)));
  return (
    allComparable(operands) ?? {
      problem: `cannot compare ${[...types].join(" with ")}`,
      help: "convert one side, with `string(x)`, `int(x)` or `cast(x as T)`",
    }
  );
}

/** `json` among the operands, unwrapped to the kind of those that have a type. */
export function withJsonUnwrapped(operands: readonly Operand[], user: string): readonly Operand[] | Problem {
  const unordered = operands.find(
    ({ type }) => type.kind === "native" || !(isScalar(type) || ["json", "null"].includes(type.kind)),
  );
  if (unordered) return { problem: `${user} cannot order ${formatType(unordered.type)}`, at: unordered.expr };
  const types = operands.map((operand) => operand.type);
  const kind: Kind = types.some(isTime)
    ? "time"
    : types.some(isText)
      ? "text"
      : types.some((type) => type.kind === "bool")
        ? "bool"
        : "number";
  const other = types.find((type) => type.kind === "uuid" || type.kind === "binary");
  if (other && types.some((type) => type.kind === "json") && !types.some(isNumber)) {
    return {
      problem: `${user} cannot order json beside ${formatType(other)}`,
      help: "convert it, with `cast(x as T)`",
    };
  }
  return allOf(operands.map((operand) => (operand.type.kind === "json" ? unwrap(operand, kind, user) : operand)));
}

function neverTrue(user: string, nothing: Operand, { language }: Semantics): Problem {
  const help = language === "flows" ? "write `x == null` or `x != null`" : "write `is null` or `is not null`";
  return { problem: `${user} with null is never true`, help, at: nothing.expr };
}

function ordered(given: readonly Operand[], user: string, semantics: Semantics): readonly Typed[] | Problem {
  const nothing = given.find((operand) => operand.expr.kind === "null");
  // A model's rule fails only on false, so there `between` with one null bound still tests the other.
  if (nothing && !(semantics.language === "models" && given.length > 2)) return neverTrue(user, nothing, semantics);
  const operands = semantics.orderable(given, user);
  const values = isProblem(operands) ? operands : semantics.equatable(operands);
  if (isProblem(values)) return values;
  return values.map((value, position) =>
    position === 0 && isText(value.type) ? operation("by_code_point", value.type, [exact(value)]) : value,
  );
}

function condition(
  operator: Operator,
  values: readonly Typed[] | Problem,
  details?: Partial<Operation>,
): Typed | Problem {
  return isProblem(values) ? values : operation(operator, BOOL, values, details);
}

export function compare(
  operator: Comparison,
  left: Operand,
  right: Operand,
  expr: Expr,
  semantics: Semantics,
): Typed | Problem {
  if (operator === "==" || operator === "!=") {
    const [value, other] = right.expr.kind === "null" ? [left, right] : [right, left];
    if (other.expr.kind !== "null") return condition(operator, semantics.equatable([left, right]));
    return semantics.language === "flows"
      ? nullTest(value, operator === "!=", semantics)
      : neverTrue("a comparison", other, semantics);
  }
  if (semantics.language === "models" || left.type.kind !== "json" || right.type.kind !== "json") {
    return condition(operator, ordered([left, right], `\`${operator}\``, semantics));
  }
  const order = operation("json_order", INT32, [left, right], { rejects: `${quote(expr.text)}: cannot be ordered` });
  return condition(operator, [order, literalOf("0", INT32)], { nullable: true });
}

export function nullTest(operand: Typed, negated: boolean, semantics: Semantics): Typed {
  return test("is_null", semantics.nullable(operand), negated);
}

export function distinct(operands: readonly Operand[], negated: boolean, semantics: Semantics): Typed | Problem {
  return condition("distinct", semantics.equatable(operands), { negated, nullable: false });
}

/** The first operand against the rest. */
export function isIn(operands: readonly Operand[], negated: boolean, semantics: Semantics): Typed | Problem {
  return condition("in", semantics.equatable(operands), { negated });
}

/** The first operand against the two bounds. */
export function between(operands: readonly Operand[], negated: boolean, semantics: Semantics): Typed | Problem {
  return condition("between", ordered(operands, "`between`", semantics), { negated });
}
