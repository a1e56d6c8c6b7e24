// Reads a flow's sources again, maps them into temporary tables with the flow's own SQL, and compares those with the
// targets.
export { borrowOthersRows } from "./borrowed-rows.js";
export { comparableText, expectedText, takesAnyValue } from "./comparable-text.js";
export { compareTable, isStamp } from "./compare-table.js";
export {
  flowMatches,
  type FlowVerification,
  type LiveCounts,
  type RowDifference,
  type TableVerification,
  type Unaccounted,
} from "./flow-verification.js";
export { keysMayClash } from "./letters-last.js";
export { readAgain } from "./read-again.js";
export { ScratchFlow } from "./scratch-flow.js";
export { settleCopies } from "./settle-copies.js";
export { examplesAllowed, followedLetters, verifyFlow, type VerifyFlowOptions, verifyGroup } from "./verify-flow.js";
