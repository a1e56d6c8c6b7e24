// Whether the targets are what the sources give. compare/ answers that for sources at rest. live/ builds on it for
// sources that are followed, where a difference may be a change that is on its way.
export {
  flowMatches,
  type FlowVerification,
  keysMayClash,
  type LiveCounts,
  type RowDifference,
  ScratchFlow,
  type TableVerification,
  type Unaccounted,
  verifyFlow,
} from "./compare/index.js";
export type { Verification } from "./verification.js";
export { DEFAULT_LIMIT, type VerifyOptions, verifyPlan } from "./verify-plan.js";
