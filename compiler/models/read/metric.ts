import type { Located, Place } from "../../syntax/diagnostics/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import type { Period } from "../core/index.js";
import type { Condition } from "./condition.js";

export const ADDITIVITIES = ["additive", "semi_additive", "ratio", "non_additive", "distinct_count"] as const;
export const AGGREGATES = ["sum", "count", "min", "max", "count_distinct", "avg", "median"] as const;
export const SEMI_ADDITIVE_RULES = ["last", "first", "avg", "min", "max"] as const;
export const PERIOD_AGGREGATES = ["last", "first", "average"] as const;

export type Additivity = (typeof ADDITIVITIES)[number];
export type Aggregate = (typeof AGGREGATES)[number];

/** The aggregates whose results for parts of the rows can be combined into the result for all of them. */
export const ADDITIVE_AGGREGATES: readonly Aggregate[] = ["sum", "count", "min", "max"];

/** The `window` of a running total that takes every earlier row. */
export const ALL_TIME = "all";

/** `3 days`. */
export interface Window {
  readonly count: number;
  readonly unit: Period;
}

/** A stretch of time back from a day: of a fixed length, or to the start of the period that the day is in. */
export type LookBack = { readonly window: Window } | { readonly toStartOf: Period };

export interface MetricInput {
  readonly alias: string;
  readonly metric: Located<string>;
  readonly offset?: LookBack;
}

export interface Ratio extends Place {
  readonly numerator: Located<string>;
  readonly denominator: Located<string>;
  readonly includesZeroDenominator: boolean;
}

export interface SemiAdditivePolicy extends Place {
  readonly over: Located<string>;
  readonly rule: (typeof SEMI_ADDITIVE_RULES)[number];
}

export interface Derivation extends Place {
  readonly expr: Expr;
  /** By alias. */
  readonly inputs: readonly MetricInput[];
}

export interface Accumulation extends Place {
  /** Absent if it takes every earlier row. */
  readonly lookBack?: LookBack;
  readonly periodAgg: (typeof PERIOD_AGGREGATES)[number];
}

/** A metric or a template, as written. */
export interface MetricDeclaration extends Place {
  readonly name: string;
  readonly template?: Located<string>;
  readonly description?: string;
  readonly requires: readonly Located<string>[];
  readonly requiresMetrics: readonly Located<string>[];
  readonly grain?: Located<string>;
  readonly additivity?: Additivity;
  readonly agg?: Aggregate;
  readonly expr?: Expr;
  readonly ratio?: Ratio;
  readonly semiAdditive?: SemiAdditivePolicy;
  readonly derived?: Derivation;
  readonly cumulative?: Accumulation;
  readonly filter: readonly (Condition & Place)[];
}

/** A metric with its template merged in. */
export interface Metric extends MetricDeclaration {
  readonly additivity: Additivity;
  /** The canonical fields that it needs, directly or not, and that nothing supplies. With any, it is unreachable. */
  readonly missing: readonly string[];
}

/** Whether it aggregates a mart's rows. Any other metric is computed from metrics. */
export function isMeasure(metric: Metric): boolean {
  if (metric.additivity === "ratio" || metric.ratio || metric.derived) return false;
  // A median has no parts to be computed from.
  return metric.additivity !== "non_additive" || (metric.agg === "median" && metric.requiresMetrics.length === 0);
}

/** The expression of a `non_additive` metric, in whichever of its two spellings. */
export function derivationOf(metric: Metric): Derivation | undefined {
  const { derived, expr, requiresMetrics } = metric;
  if (derived || metric.additivity !== "non_additive" || !expr || requiresMetrics.length === 0) return derived;
  const inputs = requiresMetrics.map((input) => ({ alias: input.value, metric: input }));
  return { span: expr.span, path: expr.path, expr, inputs };
}

/** Every metric that it depends on directly. */
export function metricsRequired({ requiresMetrics, ratio, derived }: MetricDeclaration): readonly Located<string>[] {
  return [
    ...requiresMetrics,
    ...(ratio ? [ratio.numerator, ratio.denominator] : []),
    ...(derived?.inputs.map((input) => input.metric) ?? []),
  ];
}

export function showWindow({ count, unit }: Window): string {
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}
