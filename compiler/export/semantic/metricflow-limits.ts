import { DAYS_IN, MONTHS_IN } from "../../models/core/index.js";
import { expandMetric, type Reading, readingsOf, type Term } from "../../models/query/index.js";
import { derivationOf, isMeasure, type LookBack, type Metric } from "../../models/read/index.js";
import { type Gold, type Mart, type MartColumn, rolesOf } from "../../models/resolve/gold/index.js";

// What MetricFlow can be made to answer as ferryc does, and why the rest is refused.

/** Why MetricFlow would answer some request for the metric otherwise than ferryc. It follows the metric's name. */
export function metricFlowProblem(metric: Metric, exported: readonly Metric[], gold: Gold): string | undefined {
  if (isMeasure(metric)) return measureProblem(metric, exported, gold);
  if (!hasOffset(metric)) return undefined;
  const term = movedTerm(metric, gold);
  if (!term) return "expands into too many metrics";
  return readingsOf(term)
    .filter(({ offsets }) => offsets.length > 0)
    .map((reading) => offsetProblem(reading, exported, gold))
    .find(Boolean);
}

function hasOffset(metric: Metric): boolean {
  return derivationOf(metric)?.inputs.some(({ offset }) => offset) ?? false;
}

/** A metric expanded down to measures, if it has an offset of its own. MetricFlow moves only a measure as ferryc does. */
export function movedTerm(metric: Metric, gold: Gold): Term | undefined {
  return hasOffset(metric) ? expandMetric(metric.name, gold, () => {}) : undefined;
}

/** The one offset that does what these do in turn. */
export function combinedOffset(offsets: readonly LookBack[]): LookBack | undefined {
  if (offsets.length <= 1) return offsets[0];
  const total = (lengths: typeof DAYS_IN): number =>
    offsets.reduce(
      (sum, each) => sum + ("window" in each ? each.window.count * (lengths[each.window.unit] ?? NaN) : NaN),
      0,
    );
  if (!Number.isNaN(total(DAYS_IN))) return { window: { count: total(DAYS_IN), unit: "day" } };
  return Number.isNaN(total(MONTHS_IN)) ? undefined : { window: { count: total(MONTHS_IN), unit: "month" } };
}

/** MetricFlow moves each day, where ferryc moves the period. By months they agree on rows that are timed by their month. */
export function movesByMonths(offset: LookBack): boolean {
  return MONTHS_IN["window" in offset ? offset.window.unit : offset.toStartOf] !== undefined;
}

/** Whether the running total can lapse before a period's end. MetricFlow would then show that of an earlier day. */
export function canLapse({ cumulative }: Metric): boolean {
  return cumulative?.periodAgg === "last" && cumulative.lookBack !== undefined;
}

/** Whether it is a balance that takes one day of each period. */
export function picksDay({ semiAdditive }: Metric): boolean {
  return semiAdditive?.rule === "last" || semiAdditive?.rule === "first";
}

/**
 * The columns that give the date of one of these metrics, if it is a balance of `mart`. MetricFlow picks a day for each
 * group only under the balance's own time dimension. Under any other of them, it would keep one group and drop the rest.
 */
export function balanceDates(mart: Mart, metrics: readonly Metric[], { owners }: Gold): MartColumn[] {
  const sources = metrics
    .filter((metric) => picksDay(metric) && owners.get(metric.name) === mart)
    .map(({ name }) => mart.measures.get(name)?.overDay?.source);
  return [...mart.columns.values()].filter((column) =>
    sources.includes(column.kind === "role" ? column.source : column.name),
  );
}

function measureProblem(metric: Metric, exported: readonly Metric[], gold: Gold): string | undefined {
  const { name, cumulative, semiAdditive, filter } = metric;
  const mart = gold.owners.get(name);
  if (!mart) return undefined;
  if (cumulative?.periodAgg === "first") {
    return "shows the running total of a period's first day, and MetricFlow would take the first day that has one";
  }
  if (canLapse(metric)) return secondDateProblem(mart, exported, gold);
  if (!semiAdditive) return undefined;
  const roles = rolesOf(mart.columns);
  const over = mart.measures.get(name)?.overDay;
  if (semiAdditive.rule === "min" || semiAdditive.rule === "max") {
    return `takes the ${semiAdditive.rule} of its days, and MetricFlow has no such rule`;
  }
  if (semiAdditive.rule === "avg" && over?.source !== roles[0]?.source) {
    return "takes the mean of its days, and MetricFlow can do that only over the mart's first date role";
  }
  if (roles.filter(({ source }) => source === over?.source).length > 1) {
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

function offsetProblem(
  { metric, mart, offsets }: Reading,
  exported: readonly Metric[],
  gold: Gold,
): string | undefined {
  const reads = `reads \`${metric.name}\``;
  const offset = combinedOffset(offsets);
  if (!offset) return `${reads} under offsets of several kinds, which MetricFlow cannot combine`;
  if (metric.cumulative || metric.semiAdditive) {
    return `${reads} at an earlier time, and MetricFlow moves a running total or a balance otherwise by some periods`;
  }
  if ("toStartOf" in offset && offset.toStartOf !== "quarter" && offset.toStartOf !== "year") {
    return `${reads} at the start of the ${offset.toStartOf}, which MetricFlow answers otherwise by week`;
  }
  return movesByMonths(offset) ? secondDateProblem(mart, exported, gold) : undefined;
}

/** A lapsing total and an offset by months each need the mart's first date under another name, which a balance forbids. */
function secondDateProblem(mart: Mart, exported: readonly Metric[], gold: Gold): string | undefined {
  const [axis] = rolesOf(mart.columns);
  return axis && balanceDates(mart, exported, gold).includes(axis)
    ? `looks back along \`${axis.source}\`, which MetricFlow cannot do in a mart that has a balance over that date`
    : undefined;
}
