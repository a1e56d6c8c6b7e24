// Resolves a flow's names against the lock and types its expressions: from its config to the IR. Each pass is a pure
// function that returns its result with its diagnostics. `resolveFlow` runs them for one flow; `typeReferences`,
// `linkTargets` and `checkBetweenFlows` then settle what flows say of each other's tables.

export { checkBetweenFlows } from "./between-flows.js";
export { lineageOf } from "./lineage.js";
export { enumOf, type ForeignKey, type Links, linkTargets } from "./links.js";
export { type KnownEntity, resolveFlow } from "./resolve-flow.js";
export { typeReferences } from "./type-references.js";
