// Keeping targets up with a source that is still written to. The log only names keys: capture.ts queues them on the
// sink, and a batch (apply-batch.ts, change-batch.ts) reads those records again, takes back the rows that they made, and
// loads them with the flow's own SQL. Doing so twice is harmless, so nothing has to be recovered after a kill.
export { type Applied, applyBatch, lockFlows, requeueClashes, settledFlows } from "./apply-batch.js";
export { passBarrier } from "./barrier.js";
export { capture } from "./capture.js";
export { ChangeBatch, followTask } from "./change-batch.js";
export { currentFingerprints, findChangedInputs, FlowPaused, refuseDriftedInputs } from "./fingerprints.js";
export { changedFlows, flowHash } from "./flow-hash.js";
export { readFollowStatus } from "./follow-status.js";
export {
  currentFollowing,
  currentPositions,
  type FlowInput,
  flowInputs,
  followOf,
  followRefusal,
  followSink,
  loggedInputs,
  onSink,
  reloadedInputs,
  sinkName,
  waitingFlows,
  withReaders,
} from "./followed-plan.js";
export { type Logs, openLog, openLogs } from "./logs.js";
export { storageOf } from "./storage.js";
