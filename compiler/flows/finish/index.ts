// What a flow runs once, before and after its records: the tables' DDL, choosing the rows of lookup tables, and settling
// the references that could not be checked while their tables were loading.

export { conflictStep, gatherSteps } from "./gather-steps.js";
export { settleSteps } from "./settle-steps.js";
export { emitEnums, emitTarget, planPredicate } from "./target-ddl.js";
export { beginStep, endStep, workTables } from "./work-tables.js";
