// The type rules of the operators. Each takes typed operands and a language's semantics, and gives the typed operation
// or a problem. Their SQL is in `../lower/`.

export { arithmetic, asFloat, negate, signChange } from "./arithmetic.js";
export { between, compare, distinct, equatable, isIn, nullTest, withJsonUnwrapped } from "./comparison.js";
export { caseOf, connective, not, truthTest } from "./logic.js";
export { shifted, shiftIn } from "./interval.js";
export { concatenate, joinable, like } from "./text-operators.js";
