// What every stage of the models shares: their vocabulary, the names of tables and the kinds of refusal.

export { firstStageFindings, type Refusal, refuse } from "./refusal.js";
export { type Column, type RelationName, schemaOf } from "./table.js";
export { ruleName, UniqueNames } from "./unique-names.js";
export {
  type Cardinality,
  DAYS_IN,
  type Disposition,
  type Duration,
  hoursOf,
  type Materialization,
  MONTHS_IN,
  type Partition,
  type Period,
  PERIODS,
  RESERVED_ENTITIES,
  RESERVED_MEMBERS,
} from "./vocabulary.js";
