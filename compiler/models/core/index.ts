// What every stage of the models shares: their vocabulary, the names of tables, the kinds of refusal, and the
// layout of SQL.

export { firstStageFindings, type Refusal, refuse } from "./refusal.js";
export {
  aliased,
  caseOf,
  indent,
  lines,
  listOf,
  select,
  type Select,
  subquery,
  unionAll,
  withQueries,
} from "./sql-layout.js";
export { type Column, type RelationName, schemaOf } from "./table.js";
export { ruleName, UniqueNames } from "./unique-names.js";
export {
  type Cardinality,
  type Disposition,
  type Duration,
  hoursOf,
  type Materialization,
  type Partition,
  type Period,
  PERIODS,
  RESERVED_ENTITIES,
  RESERVED_MEMBERS,
} from "./vocabulary.js";
