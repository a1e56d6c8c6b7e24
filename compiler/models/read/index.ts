// The first stage: from YAML to typed documents. Each `*-kind.ts` has the schema and the reader of one kind of
// document. Names are not looked up yet.

export type { CanonicalField, Catalog, DateDimension, FxRates, Meaning, Recipe } from "./catalog.js";
export type { Import } from "./composition-kinds.js";
export {
  type Clause,
  type Condition,
  type FilterValue,
  hasRightArity,
  isPatternOperator,
  type Operator,
  OPERATOR_NAMES,
  OPERATORS,
  showCondition,
  showValue,
  wantsNull,
} from "./condition.js";
export { DOCUMENT_KINDS, type ModelDocuments } from "./document-kinds.js";
export {
  DocumentReader,
  located,
  namesAt,
  nodeAt,
  optional,
  placeOf,
  sortedEntries,
  textAt,
  wordAt,
} from "./document-reader.js";
export type {
  AssertClause,
  Dedupe,
  EntityDeclaration,
  ExpressionRuleDeclaration,
  FieldDeclaration,
  Quarantine,
  ReconcileDeclaration,
  ReferentialRuleDeclaration,
  Relationship,
  Scalar,
  SourcePath,
} from "./entity-model.js";
export type { Exposure } from "./exposure.js";
export {
  type ChainMapping,
  type FieldMapping,
  type FieldRuleDeclaration,
  type MacroMapping,
  type MappingDocument,
  pathsOf,
  type RecipeMapping,
  type TransformStep,
} from "./mapping.js";
export {
  type GoldTable,
  type MartDeclaration,
  QUALITY_MART,
  type RollupDeclaration,
  type ViaStep,
} from "./mart-set.js";
export {
  type Accumulation,
  ADDITIVE_AGGREGATES,
  type Additivity,
  type Aggregate,
  derivationOf,
  isMeasure,
  type LookBack,
  type Metric,
  type MetricDeclaration,
  metricsRequired,
  type Ratio,
  type SemiAdditivePolicy,
  showWindow,
  type Window,
} from "./metric.js";
export { type ConfigWithModels, readDocuments } from "./read-documents.js";
export type { RetrievalProfile, SemanticSpace, TextModel } from "./retrieval-kind.js";
export type { StepWiring } from "./step-set-kind.js";
