// Lowers checked flows to SQL files, and to the part of plan.json that says in which order their steps run.
//
// `Tables` decides where each flow's rows are staged. The `*-steps.ts` files build steps of statement nodes over those
// tables, and `FlowFiles` prints each step into the file where a reviewer expects it.

export { amongKeys, codeOf, equal, exists, namesOf, offenders, qualified, sought, tuple } from "./expressions.js";
export { FlowFiles, type FlowStep } from "./flow-files.js";
export { emitDirectCopy, emitInput } from "./inputs.js";
export { emitJoin } from "./join-steps.js";
export { needsContest, writtenKeys } from "./key-steps.js";
export { emitLoad, reportWrittenStep } from "./load-steps.js";
export {
  compared,
  earlyTable,
  heldRows,
  holdingTable,
  indexedOrder,
  lookupWorkTables,
  preferred,
  touchedTable,
} from "./lookup-table.js";
export { createMirror, fillMirror } from "./mirror.js";
export { addedOrigin, copiedOrigin, keyDigest, originOf, type OriginPart, SOUGHT } from "./origins.js";
export { createParts, definitionOf, relationOf } from "./row-table.js";
export { sharedSteps, type SharedSteps } from "./shared-steps.js";
export { clearStep, emitStage, splitTables } from "./stage-steps.js";
export { type Project, Tables } from "./tables.js";
export { takenTable } from "./tally-steps.js";
export { countWritten, insertIntoTarget } from "./target-writes.js";
export { assertionStep, createTotals, sourceAggregates } from "./totals.js";
