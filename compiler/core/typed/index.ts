// The typed expression tree, which checking gives and lowering takes: its nodes, how they are built, and the two
// walks over it, `fieldsRead` and `failures`. It is readonly data, and holds no SQL.

export {
  alsoFailing,
  computedFrom,
  converted,
  exact,
  fieldRead,
  functionCall,
  literalOf,
  nullOf,
  operation,
  test,
  unchecked,
} from "./build.js";
export { failures, triedBy, tries } from "./failures.js";
export { fieldsRead, operandsOf } from "./fields-read.js";
export { allOf, article, hasSome, isProblem, type Operand, type Problem, quote } from "./problem.js";
export { type Remembered, remembered } from "./remembered.js";
export { replaced } from "./replace.js";
export type {
  Call,
  Case,
  Facts,
  Failure,
  Field,
  Member,
  Operation,
  Operator,
  Table,
  ModelOperator,
  Typed,
} from "./typed.js";
