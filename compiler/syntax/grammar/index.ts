// The grammar of expressions, which flows and models share, and the syntax tree that it gives. It checks no name or
// type.
export { childrenOf } from "./children-of.js";
export { type ExpressionSource, parseExpression, SIGILS } from "./parse-expression.js";
export type { BinaryOperator, CallExpr, Comparison, Expr, PathExpr, Sigil } from "./syntax.js";
export { writePath } from "./write-path.js";
