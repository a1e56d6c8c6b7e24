// The plan: what the compiler writes and the runtime runs. Its types, its programs, and loading it at any released
// version.
export type { Ancestor } from "./ancestor.js";
export type { ConnectorDescription, Role } from "./connector-description.js";
export { fieldPositions, withNamesKept } from "./csv-fields.js";
export { type CsvLayout, type DataType, type EntitySchema, type Field, innermost } from "./data-type.js";
export type { ExistingColumn, ExistingTable } from "./existing-table.js";
export type {
  DeadLetterContent,
  FlowStrategy,
  OnError,
  PlanFlow,
  PlanJoin,
  MongoQuery,
  PushedFilter,
  SplitTable,
} from "./flow.js";
export * from "./follow.js";
export { keyedBy, tagsOf } from "./id-tags.js";
export type {
  DocumentArray,
  DocumentColumn,
  DocumentInput,
  DocumentTable,
  FieldNames,
  PathStep,
  PlanInput,
  RowInput,
} from "./input.js";
export {
  amendPlan,
  type LoadedPlan,
  loadPlan,
  loadStoredPlan,
  parsePlan,
  readPlan,
  withScriptsOf,
} from "./load-plan.js";
export type {
  ExpectedColumn,
  ModelAction,
  PlanModels,
  PlanModelSource,
  PlanModelTable,
  PlanQuarantine,
  StepContract,
} from "./models.js";
export type { Plan, PlanConnection, PlanRuntime, Tuning } from "./plan.js";
export type * from "./profile.js";
export { type ProgramName, PROGRAMS } from "./programs.js";
export { type CopiedSchema, type Declarations, TRIGGER_LINE } from "./copied-schema.js";
export { type NewTablesRule, newTablesAmong } from "./new-tables.js";
export type { PlanSchemaData } from "./schema-data.js";
export * from "./scripts.js";
export { sha256 } from "./sha256.js";
export { snakeCase } from "./snake-case.js";
export { splitStatements, type Statement, type Unreadable } from "./split-statements.js";
export { stagedPaths } from "./staged-paths.js";
export { type Answer, applies, CLEAN, type Condition, KEY_IS_TAKEN, type Settling, type Step } from "./step.js";
export type {
  ColumnDefault,
  DatabaseSurvey,
  DumpedTable,
  LeftBehind,
  SchemaDump,
  Survey,
  SurveyedForeignKey,
  SurveyedTable,
  ForeignKeyAction,
  ProposedConversion,
  LandedTable,
  NumberSpread,
  TableLink,
} from "./survey.js";
export type { PlanColumn, PlanForeignKey, PlanIndex, PlanPredicate, PlanTarget } from "./target.js";
export { scriptedKeys } from "./scripted-keys.js";
