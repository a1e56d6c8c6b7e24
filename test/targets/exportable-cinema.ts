import { dropMetrics } from "../support/cinema.js";

/** Leaves only the metrics of the cinema that Cube can express. */
export function forCube(models) {
  const looksBack = (metric) => metric.derived || metric.cumulative || metric.semi_additive;
  dropMetrics(models, (metric, name) => looksBack(metric) || ["takings_per_shift", "fees"].includes(name));
}

export const REFUSED_BY_METRICFLOW = ["bags_since_quarter", "last_mtd", "tickets_1m"];

/** Leaves only the metrics of the cinema that MetricFlow can express. */
export function forMetricFlow(models) {
  dropMetrics(models, (_, name) => [...REFUSED_BY_METRICFLOW, "fees"].includes(name));
  // One ticket was booked on the last day of 2023, in UTC.
  models.catalog.date_dimension.start_year = 2023;
}
