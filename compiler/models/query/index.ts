// Answers a request for metrics with one `SELECT` over the marts, or refuses it and says why.

export { expandMetric, type Reading, readingsOf, type Term } from "./expand-metric.js";
export type { Explanation } from "./explain.js";
export { type ListedMetric, listMetrics } from "./list-metrics.js";
export { type AnswerColumn, type PlannedQuery, planQuery, type QueryPlan } from "./plan-query.js";
export type { Filters, MetricRequest, Ordering } from "./request.js";
export { type ColumnByMart, columnRead, resolveColumn } from "./resolve-column.js";
