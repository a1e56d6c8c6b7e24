import type { DataType } from "../../../runtime/plan/index.js";
import { BOOL, DATE, DECIMAL, digitsOfType, INT64, roomFor, UTF8, widest } from "../../core/types/index.js";
import { join, type Sql, sql, trusted } from "../../sql/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import { asText, expectType, type Lowering, ordered, type Term, TermError, unify } from "./term.js";
import { lowerInTurn } from "./watched.js";

type Binary = Extract<Expr, { kind: "binary" }>;

export function binaryTerm(expr: Binary, left: Term, right: Term): Term {
  const { operator } = expr;
  const infix = (symbol: string, type: DataType, [a = left, b = right]: readonly Term[]): Term => ({
    expr,
    type,
    lower: (to) => sql`(${a.lower(to)} ${trusted(symbol)} ${b.lower(to)})`,
  });
  switch (operator) {
    case "and":
    case "or": {
      const sides = [expectType(left, BOOL), expectType(right, BOOL)];
      const isUndecided = (value: Sql): Sql =>
        sql`(${value} IS DISTINCT FROM ${operator === "or" ? sql`true` : sql`false`})`;
      const lower = (to: Lowering): Sql =>
        sql`(${join(lowerInTurn(sides, to, isUndecided), ` ${operator.toUpperCase()} `)})`;
      return { expr, type: BOOL, lower };
    }
    case "||":
      return infix(operator, UTF8, [asText(left), asText(right)]);
    case "==":
    case "!=":
    case "<":
    case "<=":
    case ">":
    case ">=": {
      if (left.expr.kind === "null" || right.expr.kind === "null") {
        throw new TermError(expr, "a comparison with null is never true or false", "write `is null` or `is not null`");
      }
      const [a = left, b = right] = unify([left, right]).terms;
      if (operator === "==" || operator === "!=") return infix(operator === "==" ? "=" : "<>", BOOL, [a, b]);
      return infix(operator, BOOL, [ordered(a), ordered(b)]);
    }
    default:
      return (
        dateArithmetic(expr, left, right) ??
        arithmetic(expr, expectType(left, INT64, DECIMAL), expectType(right, INT64, DECIMAL))
      );
  }
}

function dateArithmetic(expr: Binary, left: Term, right: Term): Term | undefined {
  if (left.type?.kind !== "date" || (expr.operator !== "+" && expr.operator !== "-")) return undefined;
  if (expr.operator === "-" && right.type?.kind === "date") {
    return { expr, type: INT64, lower: (to) => to.dialect.daysBetween(right.lower(to), left.lower(to)) };
  }
  const count = expectType(right, INT64);
  const days = (to: Lowering): Sql => (expr.operator === "-" ? sql`(- ${count.lower(to)})` : count.lower(to));
  return { expr, type: DATE, lower: (to) => to.dialect.addDays(left.lower(to), days(to)) };
}

function arithmetic(expr: Binary, left: Term, right: Term): Term {
  const { operator } = expr;
  if (operator === "/")
    return { expr, type: DECIMAL, lower: (to) => to.dialect.divide(left.lower(to), right.lower(to)) };
  const type = resultType(operator, left.type ?? INT64, right.type ?? INT64);
  const lower = (to: Lowering): Sql => {
    // Engines read a small literal as 32 bits, in which two of them could overflow.
    const isNarrow = left.type?.kind === "int" && ![left, right].some((term) => term.expr.kind === "path");
    const first = isNarrow ? to.dialect.cast(left.lower(to), INT64) : left.lower(to);
    const second = operator === "%" ? sql`NULLIF(${right.lower(to)}, 0)` : right.lower(to);
    return operator === "*" ? to.dialect.multiply(first, second, type) : sql`(${first} ${trusted(operator)} ${second})`;
  };
  return { expr, type, lower };
}

function resultType(operator: Binary["operator"], left: DataType, right: DataType): DataType {
  if (left.kind === "int" && right.kind === "int") return INT64;
  if (operator !== "*") return widest(left, right, 1);
  const [a, b] = [digitsOfType(left), digitsOfType(right)];
  return a && b ? roomFor(a.precision - a.scale + b.precision - b.scale, a.scale + b.scale) : DECIMAL;
}
