import type { Expr } from "../../../syntax/grammar/index.js";
import { nameOf } from "./names-in.js";

const WHOLE = ["path", "call", "null", "bool", "number", "string", "case", "cast"];

/** An expression in one spelling, whatever its spacing, letter case and spare parentheses were. */
export function printExpression(expr: Expr): string {
  const not = "negated" in expr && expr.negated ? "not " : "";
  switch (expr.kind) {
    case "path":
      return nameOf(expr);
    case "null":
      return "null";
    case "bool":
      return String(expr.value);
    case "number":
      return expr.digits;
    case "string":
      return `'${expr.value.replaceAll("'", "''")}'`;
    case "call":
      return `${expr.name}(${list(expr.args)})`;
    case "cast":
      return `cast(${printExpression(expr.operand)} as ${expr.typeName.toLowerCase().replaceAll(", ", ",")})`;
    case "unary":
      return `${expr.operator === "not" ? "not " : "-"}${operand(expr.operand)}`;
    case "binary":
      return `${operand(expr.left)} ${expr.operator === "==" ? "=" : expr.operator} ${operand(expr.right)}`;
    case "in":
      return `${operand(expr.operand)} ${not}in (${list(expr.list)})`;
    case "between":
      return `${operand(expr.operand)} ${not}between ${operand(expr.low)} and ${operand(expr.high)}`;
    case "like": {
      const escaped = expr.escape ? ` escape ${operand(expr.escape)}` : "";
      return `${operand(expr.operand)} ${not}${expr.ignoreCase ? "ilike" : "like"} ${operand(expr.pattern)}${escaped}`;
    }
    case "is":
      return `${operand(expr.operand)} is ${not}${expr.test}`;
    case "distinct":
      return `${operand(expr.left)} is ${not}distinct from ${operand(expr.right)}`;
    case "case": {
      const arms = expr.arms.map(({ when, result }) => `when ${printExpression(when)} then ${printExpression(result)}`);
      const otherwise = expr.otherwise ? [`else ${printExpression(expr.otherwise)}`] : [];
      return ["case", ...(expr.subject ? [operand(expr.subject)] : []), ...arms, ...otherwise, "end"].join(" ");
    }
  }
}

function operand(expr: Expr): string {
  return WHOLE.includes(expr.kind) ? printExpression(expr) : `(${printExpression(expr)})`;
}

function list(exprs: readonly Expr[]): string {
  return exprs.map(printExpression).join(", ");
}
