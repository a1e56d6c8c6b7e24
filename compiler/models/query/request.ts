/** A question about metrics. It may come straight from JSON: the planner checks every part of it. */
export interface MetricRequest {
  readonly metrics: readonly string[];
  /** Mart columns. `month` and its like name the bucket of a mart's only date role, `metric_time` each mart's first role's day. */
  readonly dimensions?: readonly string[];
  /** `day`, `week`, `month`, `quarter` or `year`: re-buckets every requested date role. */
  readonly time_grain?: string;
  readonly filters?: Filters;
  /** A filter on the answer's rows by the values of metrics, which need not be among `metrics`. It comes before `limit`. */
  readonly having?: Filters;
  readonly order_by?: readonly Ordering[];
  readonly limit?: number;
  /** Rows that the asker may see. Unlike a filter, it also limits how far an offset or a running total looks back. */
  readonly policy?: Filters;
}

export interface Ordering {
  readonly field: string;
  readonly direction?: string;
  /** Only the placement that ferryc uses anyway: `first` when ascending, `last` when descending. */
  readonly nulls?: string;
}

export interface Predicate {
  readonly dimension: string;
  readonly op: string;
  readonly values: readonly (string | number | bigint | boolean)[];
}

/** A list of ANDed clauses, each a predicate or a list of ORed ones; one predicate; or a `{column: {$gt: 1}}` document. */
export type Filters = readonly unknown[] | Predicate | Readonly<Record<string, unknown>>;
