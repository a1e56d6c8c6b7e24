import { type Diagnostic, error } from "../../syntax/diagnostics/index.js";
import { type BinaryOperator, childrenOf, type Expr } from "../../syntax/grammar/index.js";
import { type Semantics, unwrap } from "../coercions/index.js";
import {
  between,
  caseOf,
  compare,
  concatenate,
  connective,
  distinct,
  isIn,
  like,
  negate,
  not,
  nullTest,
  shifted,
  shiftIn,
  truthTest,
} from "../operators/index.js";
import { exact, isProblem, type Operand, type Problem, quote, type Typed } from "../typed/index.js";
import { applyFunction, settleCall } from "./check-call.js";
import { FLOW_SEMANTICS } from "./flow-semantics.js";
import { readLiteral } from "./literals.js";
import { type Checked, checkedAt, type Scope } from "./scope.js";

/** Resolves an expression's names in `scope`, and types it. */
export function checkExpression(expr: Expr, scope: Scope, semantics: Semantics = FLOW_SEMANTICS): Checked {
  const { value, diagnostics } = check(expr, scope, semantics);
  return { value: value && exact(value), diagnostics };
}

/** Like `checkExpression`, for a flow's condition: a bool, or `json` that must hold one. */
export function checkCondition(expr: Expr, scope: Scope): Checked {
  const { value, diagnostics } = checkExpression(expr, scope);
  const condition = value && unwrap({ ...value, expr }, "bool", "a condition");
  if (!condition || !isProblem(condition)) return { value: condition, diagnostics };
  return { diagnostics: [...diagnostics, error("F0111", expr, condition.problem, "compare it with something")] };
}

function check(expr: Expr, scope: Scope, semantics: Semantics): Checked {
  const literal = readLiteral(expr) ?? semantics.number(expr);
  if (literal) return checkedAt(expr, literal);
  if (expr.kind === "path") return scope.read(expr);
  const settled = expr.kind === "call" ? (scope.call?.(expr) ?? settleCall(expr, scope, semantics)) : undefined;
  if (settled) return settled;
  const shift = semantics.language === "models" ? shiftIn(expr) : undefined;
  const children = shift ? [shift.time] : childrenOf(expr);
  const diagnostics: Diagnostic[] = [];
  const operands: Operand[] = [];
  for (const child of children) {
    const checked = check(child, scope, semantics);
    diagnostics.push(...checked.diagnostics);
    if (checked.value) operands.push(Object.assign({}, checked.value, { expr: child }));
  }
  if (operands.length < children.length) return { diagnostics };
  const [time] = operands;
  const applied = checkedAt(expr, shift && time ? shifted(time, shift, semantics) : apply(expr, operands, semantics));
  return { value: applied.value, diagnostics: [...diagnostics, ...applied.diagnostics] };
}

function apply(expr: Expr, operands: readonly Operand[], semantics: Semantics): Typed | Problem {
  if (expr.kind === "call") return applyFunction(expr, operands, semantics);
  const [first, second = first] = operands;
  if (!first || !second) throw new Error(`${expr.kind} has no operand`);
  switch (expr.kind) {
    case "unary":
      return expr.operator === "not" ? not(first, semantics) : negate(first, expr, semantics);
    case "binary":
      return binary(expr.operator, first, second, expr, semantics);
    case "in":
      return isIn(operands, expr.negated, semantics);
    case "between":
      return between(operands, expr.negated, semantics);
    case "like":
      return like(operands, expr.negated, expr.ignoreCase, semantics);
    case "is":
      return expr.test === "null"
        ? nullTest(first, expr.negated, semantics)
        : truthTest(first, expr.test, expr.negated, semantics);
    case "distinct":
      return distinct(operands, expr.negated, semantics);
    case "case":
      return caseOf(operands, expr.subject !== undefined, semantics);
    case "cast":
      return semantics.cast(first, expr.typeName, expr.text);
    default:
      throw new Error(`${expr.kind} takes no operand`);
  }
}

function binary(
  operator: BinaryOperator,
  left: Operand,
  right: Operand,
  expr: Expr,
  semantics: Semantics,
): Typed | Problem {
  switch (operator) {
    case "and":
    case "or":
      return connective(operator, left, right, semantics);
    case "||":
      return concatenate(left, right, semantics);
    case "+":
    case "-":
    case "*":
    case "/":
    case "%":
      return semantics.arithmetic(operator, left, right, quote(expr.text));
    default:
      return compare(operator, left, right, expr, semantics);
  }
}
