// The function table. A function is one entry: its parameters, its type rule, its SQL, its documentation and its
// examples. The checker, lowering, docs/functions.md and the tests all read it.

export type { Argument, LoweredArguments, ParameterKind } from "./function-spec.js";
export { identity } from "./id-functions.js";
export { arity, FUNCTIONS, signature } from "./function-table.js";
