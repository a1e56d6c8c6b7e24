// Types the expressions of recipes, rules and metrics, and writes them as SQL.

export { checkExpression } from "./check-expression.js";
export { checkMeanings } from "./check-meanings.js";
export { lowerExpression } from "./lower-expression.js";
export { nameOf, namesIn } from "./names-in.js";
export { printExpression } from "./print-expression.js";
export type { TypedExpression } from "./typed-expression.js";
