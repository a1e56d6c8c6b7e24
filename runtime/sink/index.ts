// What ferryc does to a sink around the load itself. Each folder imports only those above it:
//   session/    the sink as a run sees it, where its targets are, and transactions that never wait long for a lock
//   inspect/    reading the catalog: tables, types, triggers, orphans
//   alter/      changes to targets as typed actions: deciding on them, their SQL, applying and undoing them
//   preflight/  what is refused before any write
//   phases/     preparing the targets, finishing and checking them, and restoring them after a stop
//   follow/     keeping targets fit to take changes, and finishing them at cutover
export { createEnums, createStandIns } from "./alter/index.js";
export {
  abandonSink,
  finishFollowing,
  readyToFollow,
  refuseUnguarded,
  suspendAgain,
  validateForeignKeys,
} from "./follow/index.js";
export {
  changedByReading,
  describeTable,
  describeTargets,
  isUniqueOn,
  type MappedColumn,
  mappedColumns,
  originParts,
  type Table,
  triggerNotices,
  watchingTriggers,
} from "./inspect/index.js";
export {
  buildKeys,
  checkExpect,
  dropWorkTables,
  finalizeSink,
  findConflicts,
  prepareSink,
  restoreSink,
} from "./phases/index.js";
export { type FlowFindings, type Preflight, preflightSink } from "./preflight/index.js";
export {
  type FlowLoad,
  flowsOn,
  attempt,
  inMaintenance,
  inSink,
  type Load,
  type LoadedFlow,
  onCopies,
  quoteCopy,
  LISTED,
  listTargets,
  quoteTarget,
  relationOf,
  rolledBack,
  runSettings,
  runSteps,
  type Sink,
  targetRows,
  targetsOf,
  writersOf,
} from "./session/index.js";
