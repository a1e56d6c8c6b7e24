// Resolves metrics, marts and rollups over the entities. It refuses a join or a measure that would count a row twice.

export { bindMeasure } from "./bind-measure.js";
export { describeMetric, showOffset } from "./describe-metric.js";
export { conditionMisfit, fitValue } from "./fit-value.js";
export { roleColumns } from "./flatten.js";
export type { Gold } from "./gold.js";
export {
  type EntityMart,
  type FieldColumn,
  fieldColumn,
  type Join,
  type Mart,
  type MartColumn,
  martTable,
  type Measure,
  originOf,
  type RoleColumn,
  roleColumnName,
  rolesOf,
  type Rollup,
} from "./mart.js";
export { QUALITY_METRIC_NAMES, qualityMetrics } from "./quality-metrics.js";
export { resolveMart } from "./resolve-mart.js";
export { resolveMetrics } from "./resolve-metrics.js";
export { resolveRollup } from "./resolve-rollup.js";
export { measureType, typeMetrics } from "./type-metrics.js";
