import { type Diagnostic, error } from "../../syntax/diagnostics/index.js";
import { type BinaryOperator, childrenOf, type Expr } from "../../syntax/grammar/index.js";
import { convertValue, unwrap } from "../coercions/index.js";
import {
  arithmetic,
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
  truthTest,
} from "../operators/index.js";
import { exact, isProblem, type Operand, type Problem, type Typed } from "../typed/index.js";
import { parseCastType } from "../types/index.js";
import { applyFunction, settleCall } from "./check-call.js";
import { readLiteral } from "./literals.js";
import { type Checked, checkedAt, type Scope } from "./scope.js";

/** Resolves an expression's names in `scope`, and types it. */
export function checkExpression(expr: Expr, scope: Scope): Checked {
  const { value, diagnostics } = check(expr, scope);
  return { value: value && exact(value), diagnostics };
}

/** Like `checkExpression`, for a condition: a bool, or `json` that must hold one. */
export function checkCondition(expr: Expr, scope: Scope): Checked {
  const { value, diagnostics } = checkExpression(expr, scope);
  const condition = value && unwrap({ ...value, expr }, "bool", "a condition");
  if (!condition || !isProblem(condition)) return { value: condition, diagnostics };
  return { diagnostics: [...diagnostics, error("F0111", expr, condition.problem, "compare it with something")] };
}

function check(expr: Expr, scope: Scope): Checked {
  const literal = readLiteral(expr);
  if (literal) return checkedAt(expr, literal);
  if (expr.kind === "path") return scope.read(expr);
  const settled = expr.kind === "call" ? (scope.call?.(expr) ?? settleCall(expr, scope)) : undefined;
  if (settled) return settled;
  const children = childrenOf(expr);
  const diagnostics: Diagnostic[] = [];
  const operands: Operand[] = [];
  for (const child of children) {
    const checked = check(child, scope);
    diagnostics.push(...checked.diagnostics);
    if (checked.value) operands.push(Object.assign({}, checked.value, { expr: child }));
  }
  if (operands.length < children.length) return { diagnostics };
  const applied = checkedAt(expr, apply(expr, operands));
  return { value: applied.value, diagnostics: [...diagnostics, ...applied.diagnostics] };
}

function apply(expr: Expr, operands: readonly Operand[]): Typed | Problem {
  if (expr.kind === "call") return applyFunction(expr, operands);
  const [first, second = first] = operands;
  if (!first || !second) throw new Error(`${expr.kind} has no operand`);
  switch (expr.kind) {
    case "unary":
      return expr.operator === "not" ? not(first) : negate(first, expr);
    case "binary":
      return binary(expr.operator, first, second, expr);
    case "in":
      return isIn(operands, expr.negated);
    case "between":
      return between(operands, expr.negated);
    case "like":
      return like(operands, expr.negated, expr.ignoreCase);
    case "is":
      return expr.test === "null" ? nullTest(first, expr.negated) : truthTest(first, expr.test, expr.negated);
    case "distinct":
      return distinct(operands, expr.negated);
    case "case":
      return caseOf(operands, expr.subject !== undefined);
    case "cast": {
      const type = parseCastType(expr.typeName);
      return "problem" in type ? type : convertValue(first, type, expr.text);
    }
    default:
      throw new Error(`${expr.kind} takes no operand`);
  }
}

function binary(operator: BinaryOperator, left: Operand, right: Operand, expr: Expr): Typed | Problem {
  switch (operator) {
    case "and":
    case "or":
      return connective(operator, left, right);
    case "||":
      return concatenate(left, right);
    case "+":
    case "-":
    case "*":
    case "/":
    case "%":
      return arithmetic(operator, left, right, expr);
    default:
      return compare(operator, left, right, expr);
  }
}
