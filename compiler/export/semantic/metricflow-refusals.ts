import { derivationOf, isMeasure, type Metric, type MetricInput, showWindow } from "../../models/read/index.js";
import { type Gold, type Mart, type MartColumn, rolesOf } from "../../models/resolve/gold/index.js";
import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import { refuseMetric } from "./exportable-metrics.js";

/** Refuses a metric if MetricFlow would answer some request for it otherwise than ferryc. */
export function checkForMetricFlow(metric: Metric, gold: Gold): readonly Diagnostic[] {
  const reason = isMeasure(metric)
    ? measureProblem(metric, gold)
    : derivationOf(metric)
        ?.inputs.filter(({ alias }) => gold.formulas.get(metric.name)?.names.has(alias))
        .map((input) => offsetProblem(input, gold))
        .find(Boolean);
  return reason ? [refuseMetric(metric, reason)] : [];
}

function measureProblem({ name, agg, cumulative, semiAdditive, filter }: Metric, { owners }: Gold): string | undefined {
  if (agg === "median" && !semiAdditive) return "takes a median, which MetricFlow works out in floating point";
  if (cumulative && !cumulative.lookBack)
    return "accumulates over all time, which the MetricFlow target cannot express";
  if (cumulative && cumulative.periodAgg !== "average") {
    const day = `${cumulative.periodAgg} day`;
    return `shows the running total of a period's ${day}, and MetricFlow would take the ${day} that has one`;
  }
  if (!semiAdditive) return undefined;
  if (semiAdditive.rule !== "last" && semiAdditive.rule !== "first") {
    return `takes the ${semiAdditive.rule} of its days, and MetricFlow can only pick the first or the last`;
  }
  const mart = owners.get(name);
  if (!mart) return undefined;
  const roles = rolesOf(mart.columns);
  if (roles.filter(({ source }) => source === mart.measures.get(name)?.overDay?.source).length > 1) {
    return `is a balance over a date with several roles, and MetricFlow can pick a day under only one`;
  }
  const onDate = filter.find(
    ({ dimension }) => mart.columns.get(dimension)?.kind === "role" || roles.some(({ source }) => source === dimension),
  );
  return (
    onDate &&
    `is semi-additive and filtered by the date \`${onDate.dimension}\`, which the MetricFlow target cannot express`
  );
}

/** MetricFlow moves each day, where ferryc moves the period. They agree only on rows that are moved by whole days. */
function offsetProblem({ metric, offset }: MetricInput, { metrics }: Gold): string | undefined {
  if (!offset) return undefined;
  const reads = `reads \`${metric.value}\``;
  if ("toStartOf" in offset) {
    return `${reads} at the start of the ${offset.toStartOf}, which MetricFlow answers otherwise by week`;
  }
  const earlier = `${reads} ${showWindow(offset.window)} earlier`;
  if (offset.window.unit !== "day" && offset.window.unit !== "week") {
    return `${earlier}, which MetricFlow answers otherwise by some periods`;
  }
  const input = metrics.get(metric.value);
  const isPlain = input && isMeasure(input) && !input.cumulative && !input.semiAdditive;
  return isPlain ? undefined : `${earlier}, and MetricFlow agrees on an offset only for a plain aggregate`;
}

/**
 * The columns that give the date of one of these metrics, if it is a balance of `mart`. MetricFlow picks a day for each
 * group only under the balance's own time dimension. Under any other of them, it would keep one group and drop the rest.
 */
export function balanceDates(mart: Mart, metrics: readonly Metric[], { owners }: Gold): MartColumn[] {
  const sources = metrics
    .filter(({ name }) => owners.get(name) === mart)
    .map(({ name }) => mart.measures.get(name)?.overDay?.source);
  return [...mart.columns.values()].filter((column) =>
    sources.includes(column.kind === "role" ? column.source : column.name),
  );
}
