// Reads `ferry/`: the manifest, connections, runtime and flows, checked as far as they can be without the source lock.
// The files under `models/` are passed on as text.

export type { Config, ConnectionConfig, FollowConfig, ModelsConfig, SchemaDataConfig, SourceLock } from "./config.js";
export {
  type ColumnConfig,
  type EntityConfig,
  type ExpressionColumnConfig,
  type FlowConfig,
  INGESTION_COLUMNS,
  type JoinConfig,
  type JoinKeyConfig,
  type NamedExpression,
  type NestColumnConfig,
  type Ordering,
  type TargetConfig,
} from "./flow-config.js";
export { hashConfig, withSortedKeys } from "./hash-config.js";
export { includeMatcher, isYamlUnder } from "./include-pattern.js";
export { explainLostQuotes } from "./lost-quotes.js";
export { meaningOf } from "./meaning.js";
export { Problems } from "./problems.js";
export { type ConfigReading, type LoadOptions, readConfig } from "./read-config.js";
export { TO_FILL_IN } from "./read-expression.js";
export { type ConfigFiles, LOCK_FILE } from "./read-layout.js";
export { compareText, sortedBy } from "./sorted-by.js";
