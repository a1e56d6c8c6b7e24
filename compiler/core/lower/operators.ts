// The operators that are written alike in flows and in models, on every engine. Each language's own are beside this file.
import { sql } from "../../sql/index.js";
import { bracketed, type Fragment, fragment, infix, is, joined, operand, PRECEDENCE } from "../fragments/index.js";
import type { LoweredArguments } from "../functions/index.js";
import type { Operation, Operator } from "../typed/index.js";

export type Lowering = (args: LoweredArguments, operation: Operation) => Fragment;

export function binary(operator: string, precedence: number): Lowering {
  return ([a, b = a]) => infix(a, operator, b, precedence);
}

export function not({ negated }: Operation): string {
  return negated ? "NOT " : "";
}

/** `subject [NOT] WORD rest`. */
export function match(subject: Fragment, word: string, rest: Fragment, operation: Operation): Fragment {
  return infix(subject, `${not(operation)}${word}`, rest, PRECEDENCE.match);
}

export function negative(number: Fragment): Fragment {
  return { ...fragment`-${operand(number)}`, precedence: PRECEDENCE.sign };
}

export const OPERATORS = {
  "||": binary("||", PRECEDENCE.other),

  "==": binary("=", PRECEDENCE.compare),
  "!=": binary("<>", PRECEDENCE.compare),
  "<": binary("<", PRECEDENCE.compare),
  "<=": binary("<=", PRECEDENCE.compare),
  ">": binary(">", PRECEDENCE.compare),
  ">=": binary(">=", PRECEDENCE.compare),
  distinct: ([a, b = a], operation) => infix(a, `IS ${not(operation)}DISTINCT FROM`, b, PRECEDENCE.is),
  in: ([x, ...list], operation) => match(x, "IN", bracketed(sql`(`, list, sql`)`), operation),
  between: ([x, ...bounds], operation) => {
    const operands = bounds.map((bound) => operand(bound, PRECEDENCE.match));
    return match(x, "BETWEEN", joined(operands, " AND "), operation);
  },

  and: binary("AND", PRECEDENCE.and),
  or: binary("OR", PRECEDENCE.or),
  not: ([x]) => ({ ...fragment`NOT ${operand(x, PRECEDENCE.match)}`, precedence: PRECEDENCE.not }),
  is_null: ([x], operation) => is(x, `${not(operation)}NULL`),
} satisfies Partial<Record<Operator, Lowering>>;
