// The expressions of recipes, rules and metrics: their names and their units. The core types them and writes their SQL.

export { checkMeanings } from "./check-meanings.js";
export { nameOf, namesIn } from "./names-in.js";
export { printExpression } from "./print-expression.js";
export { checkExpression, lowerExpression, type TypedExpression } from "./typed-expression.js";
