// How an operand is made to fit its place: explicit conversions, `json` unwrapped to a kind, a type in common,
// and values made comparable. Each takes typed expressions and gives one, or a problem.

export { isOrdinaryFloat, type Unified, unify, withLiteralsParsed } from "./common-type.js";
export { allComparable, comparable, hasEquality } from "./comparable.js";
export { convertValue, toJson, toText, withoutJsonNull } from "./convert-value.js";
export { parseLiteral, readsLiterals } from "./parse-literal.js";
export type { ArithmeticOperator, Semantics } from "./semantics.js";
export { type Kind, unwrap, unwrapCount, unwrapEach, wholeNumber } from "./unwrap.js";
