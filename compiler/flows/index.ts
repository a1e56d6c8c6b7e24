// Compiles flows. `compileFlows` puts them in order, and takes each through three stages: `resolve/` builds the IR of
// `ir/` from its config and the lock, `analyse/` derives what must be staged and kept, and `lower/` writes the SQL.
// `follow/` writes what a followed flow needs besides, and plan-flow.ts puts it all in order for the plan.

export { type CompiledFlows, compileFlows } from "./compile-flows.js";
export { explainPlan } from "./explain-plan.js";
export { sourcesToLock } from "./sources-to-lock.js";
export { entitiesOf, writtenTables } from "./written-tables.js";
