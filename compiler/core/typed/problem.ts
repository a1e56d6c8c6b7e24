import type { DataType } from "../../../runtime/plan/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import { formatType } from "../types/index.js";
import type { Typed } from "./typed.js";

/** A typed expression with the syntax that it came from, for messages. */
export type Operand = Typed & { readonly expr: Expr };

/** Why an operator or a function cannot take its operands. */
export interface Problem {
  readonly problem: string;
  readonly help?: string;
  /** The operand at fault, if it is one alone. */
  readonly at?: Expr;
  /** F0111, for types, unless it says otherwise. */
  readonly code?: string;
}

export function isProblem(outcome: object): outcome is Problem {
  return "problem" in outcome;
}

/** All the values, or the first problem. */
export function allOf<T extends Typed>(outcomes: readonly (T | Problem)[]): readonly T[] | Problem {
  return outcomes.find(isProblem) ?? outcomes.filter((outcome): outcome is T => !isProblem(outcome));
}

export function hasSome<T>(operands: readonly T[]): operands is readonly [T, ...T[]] {
  return operands.length > 0;
}

const LONGEST_QUOTE = 120;

/** An expression's text as a rejection quotes it: on one line, and cut if it is long. */
export function quote(text: string): string {
  const line = text
    .slice(0, 4 * LONGEST_QUOTE)
    .replace(/\s*\n\s*/g, " ")
    .trim();
  if (line.length <= LONGEST_QUOTE) return line;
  const characters = Array.from(line);
  return characters.length > LONGEST_QUOTE ? `${characters.slice(0, LONGEST_QUOTE).join("")}…` : line;
}

/** The type's name after "not" or "needs": `an int64`, `a date`, `json`. */
export function article(type: DataType): string {
  const name = type.kind === "struct" ? "struct" : formatType(type);
  if (["json", "utf8", "binary", "null"].includes(type.kind)) return name;
  return `${/^[ei]/.test(name) ? "an" : "a"} ${name}`;
}
