// Resolves entities: joins each to its mappings, steps and rules, and types every field. It refuses what cannot be
// resolved.

export { bronzeTables, modelSourcesToLock } from "./bronze-tables.js";
export { zoneOf } from "./check-zones.js";
export {
  type Entity,
  type Field,
  isBuilt,
  type Reconcile,
  type ReconcileSide,
  type Rule,
  type Silver,
} from "./entity.js";
export {
  type BronzeTable,
  type ChainStep,
  type ChainValue,
  type ComputedValue,
  type Feed,
  type FieldValue,
  holdsAllRows,
  isNeverNull,
  holdsWholePartitions,
  mayDeleteRows,
  pathType,
} from "./feed.js";
export { admittedValues, boundType, hasCast, mayGiveNull, sortsOn } from "./field-rules.js";
export { pathsRead } from "./resolve-feed.js";
export { resolveSilver } from "./resolve-silver.js";
export {
  directFields,
  directName,
  isMerged,
  keyColumns,
  rowColumns,
  rowIdType,
  tableColumns,
} from "./table-columns.js";
export type { WiredOutput, WiredStep } from "./wired-step.js";
