// A sink as one run sees it, and the transactions in which ferryc works on it. Those never wait long for a lock.
export { batchesOf, IMPATIENT, maintain, type Maintenance, runBatch } from "./batches.js";
export { inParallel } from "./in-parallel.js";
export { type Refusal, refuse } from "./refusal.js";
export type { FlowLoad, Load, LoadedFlow, Sink } from "./sink.js";
export {
  flowsOn,
  LISTED,
  listTargets,
  type Located,
  onCopies,
  quoteCopy,
  quoteTarget,
  relationOf,
  targetRows,
  targetsOf,
  writersOf,
} from "./targets.js";
export {
  attempt,
  countRows,
  createAsTemporary,
  inMaintenance,
  inSink,
  type Objection,
  objection,
  rolledBack,
  runSettings,
  runSteps,
} from "./transactions.js";
