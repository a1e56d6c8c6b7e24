// What a sink has: its tables, types, triggers and orphans, and how they compare with a flow's targets.
export {
  type BaseType,
  baseType,
  expressionToWrite,
  holdsExactly,
  isText,
  mostBytes,
  mostCharacters,
  typeToWrite,
} from "./column-types.js";
export {
  describeRelation,
  describeTable,
  describeTargets,
  type ForeignKey,
  hasColumns,
  hasRows,
  type Index,
  isKeyIndex,
  isPrintedAs,
  isUniqueOn,
  quoteBeside,
  quoteTable,
  rowsOf,
  startsWith,
  type Table,
  targetOids,
} from "./describe-tables.js";
export { existingEnums } from "./enums.js";
export { MAX_EXAMPLES, readExamples } from "./examples.js";
export { hasLooseKey, looseKeyTypes } from "./loose-keys.js";
export { type MappedColumn, mappedColumns, needsCast } from "./mapped-columns.js";
export {
  awaitsKey,
  equivalentKey,
  otherDeleteRule,
  missingIndexes,
  parentColumns,
  wantedForeignKeys,
} from "./missing-parts.js";
export { isOrigin, originParts, originReaders } from "./origins.js";
export { countOrphans, listOrphans, orphanDigests } from "./orphans.js";
export { settlingOf } from "./settling.js";
export { columnParts, laterParts, outdatedParts, partsOf, type TableParts } from "./table-parts.js";
export { heirsOf, type Tie, tiesOf } from "./ties.js";
export {
  everyTrigger,
  firingTriggers,
  settlingTriggers,
  type Trigger,
  triggerNames,
  triggerNotice,
  triggerNotices,
  unwatchable,
  watchingTriggers,
} from "./triggers.js";
export { changedByReading } from "./changed-by-reading.js";
