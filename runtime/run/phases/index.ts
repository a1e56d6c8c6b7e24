// A run's phases. progress.ts names them and decides what comes next; run-phases.ts does those that are not a flow's
// works.
export { assertOnTargets } from "./check-again.js";
export { restoreRun, sourceSequences } from "./finalize-run.js";
export { flowReports, strategyOf } from "./flow-reports.js";
export { committedWorks } from "./prepare-run.js";
export {
  type FlowProgress,
  phaseAfter,
  type Progress,
  type Stretch,
  WHOLE_PHASES,
  type WholePhase,
  type Work,
  type WorkEnd,
} from "./progress.js";
export { RunPhases } from "./run-phases.js";
export { verificationCheck } from "./verify-run.js";
