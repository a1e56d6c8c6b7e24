// The function table. A function is one entry: its parameters, its type rule, its SQL for flows and for models, its
// documentation and its examples. The checker, lowering, docs/functions.md and the tests all read it.

export { checkPattern } from "./check-pattern.js";
export type { Argument, LoweredArguments, ParameterKind } from "./function-spec.js";
export { identity } from "./id-functions.js";
export { arity, FUNCTIONS, isInModels, signature, worksOn } from "./function-table.js";
