// What every piece of a run's work is given, and how it fails: the run's context, a task as plain JSON, reading from
// sources within the limits, and retries.
export { askSource } from "./ask-source.js";
export { type Capacity, capacityOf } from "./capacity.js";
export {
  type Failure,
  failureOf,
  isRepeatable,
  type Place,
  placeOf,
  plainProblem,
  problemIn,
  sourceError,
  StepError,
} from "./failure.js";
export { type FlowWork, workName } from "./flow-work.js";
export {
  digest,
  entityPhrase,
  type FlowsInspection,
  inspectFlows,
  isWrittenByPlan,
  sinkIdentities,
} from "./inspect-flows.js";
export { type Reading, readOptions, readSource } from "./read-source.js";
export { databaseOf, flowOf, idKeeperOf, inputsOf, type RunContext, sinkNames, sinkOf } from "./run-context.js";
export { selectFlows } from "./select-flows.js";
export { endSessions, holdersOf, worksKey } from "./session-names.js";
export { distantWorkers } from "./distance.js";
export { findSmallFlows, isSmall, mayBeSmall, smallFlowLanes } from "./small-flows.js";
export { type SharedRate, sharedRate, throttleOf } from "./throttle.js";
export { backOff, RETRY_LIMITS, withRetries } from "./with-retries.js";
export {
  type FlowTask,
  type PartitionWork,
  snapshotIds,
  type StartWork,
  type WorkContext,
  type WorkDetails,
  type WorkOutcome,
  type WorkProgress,
  type WorkTask,
  workTask,
} from "./work-task.js";
export {
  compareSchema,
  readDeclarations,
  refuseSchemaChanges,
  SCHEMA_CHANGES_HELP,
  type SchemaComparison,
} from "./schema-changes.js";
export { aboutNewTables, findNewTables, newTablesIn, refuseNewTables } from "./new-tables.js";
