// The checker: from an expression's syntax, a scope and a language's semantics to a typed tree and diagnostics. It
// writes no SQL, and changes nothing that it is given.

export { applyFunction } from "./check-call.js";
export { checkCondition, checkExpression } from "./check-expression.js";
export { checkDefault } from "./literals.js";
export { MODEL_SEMANTICS } from "./model-semantics.js";
export { checkList, elementIn, navigate } from "./paths.js";
export { type Checked, checkedAt, type Scope } from "./scope.js";
