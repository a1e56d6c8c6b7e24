import type { Expr } from "../../syntax/grammar/index.js";
import type { Operand, Problem, Typed } from "../typed/index.js";
import type { Unified } from "./common-type.js";
import type { Kind } from "./unwrap.js";

export type ArithmeticOperator = "+" | "-" | "*" | "/" | "%";

/**
 * What differs between the expressions of flows and of models. The checker, the operators and the function table ask it.
 * `user` names the operator or function that wants an operand, and `text` is an expression as written.
 */
export interface Semantics {
  readonly language: "flows" | "models";
  /** The value of a literal number; undefined for any other expression. */
  number(expr: Expr): Typed | Problem | undefined;
  /** The operand as a value of that kind. */
  expect(operand: Operand, kind: Kind, user: string): Operand | Problem;
  /** The operand as a count or a position. */
  count(operand: Operand, user: string): Operand | Problem;
  /** What `concat` makes of an operand. */
  asText(operand: Operand): Typed | Problem;
  /** What `||` makes of one, and `concat_ws` of its separator. */
  joinable(operand: Operand, user: string): Typed | Problem;
  /** The value as `is null` and `coalesce` see it. */
  nullable(value: Typed): Typed;
  /** The operands in one type, as the branches of `case` must be. */
  unify(operands: readonly Operand[], user: string): Unified | Problem;
  /** The operands in a form that `=` compares. */
  equatable(operands: readonly Operand[]): readonly Typed[] | Problem;
  /** The operands, if they have an order. */
  orderable(operands: readonly Operand[], user: string): readonly Operand[] | Problem;
  arithmetic(operator: ArithmeticOperator, left: Operand, right: Operand, text: string): Typed | Problem;
  cast(operand: Operand, typeName: string, text: string): Typed | Problem;
  /** A regular expression as the language's engines must be given it. */
  pattern(pattern: string): { readonly pattern: string } | Problem;
}
