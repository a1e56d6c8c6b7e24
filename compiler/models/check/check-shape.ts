import { type Diagnostic, type Place, suggest } from "../../syntax/diagnostics/index.js";
import { refuse } from "../core/index.js";
import { namesIn } from "../resolve/expressions/index.js";
import { ADDITIVE_AGGREGATES, type Aggregate, derivationOf, isMeasure, type Metric } from "../read/index.js";

const INSTEAD_OF_ADDITIVE: Partial<Record<Aggregate, string>> = {
  count_distinct: "write `additivity: distinct_count`",
  avg: "declare a sum and a count, and their `ratio`",
  median: "write `additivity: non_additive`",
};

/** What can be wrong with a metric whatever mart lists it. Keys that contradict each other hide the rest. */
export function checkShape(metric: Metric): readonly Diagnostic[] {
  const contradiction = findContradiction(metric);
  if (contradiction) return [contradiction];
  return isMeasure(metric) ? checkAdditivity(metric) : checkComputed(metric);
}

function invalid(place: Place, message: string, help?: string): Diagnostic {
  return refuse("InvalidMetricShape", place, message, help);
}

function findContradiction(metric: Metric): Diagnostic | undefined {
  const { additivity, ratio, derived, cumulative, semiAdditive } = metric;
  if (ratio && additivity !== "ratio") {
    return invalid(ratio, `a ratio is not \`${additivity}\``, "write `additivity: ratio`");
  }
  if (!ratio && additivity === "ratio") {
    return invalid(metric, "`additivity: ratio` needs its operands", "add `ratio: {numerator: …, denominator: …}`");
  }
  if (derived && additivity !== "non_additive") {
    return invalid(derived, `a derived metric is not \`${additivity}\``, "write `additivity: non_additive`");
  }
  if (semiAdditive && additivity !== "semi_additive") {
    const help = "write `additivity: semi_additive`, or remove the policy";
    return invalid(semiAdditive, `a metric that is \`${additivity}\` has no \`semi_additive\` policy`, help);
  }
  if (!cumulative) return undefined;
  if (additivity === "semi_additive") {
    const help = "accumulate the movements instead, as an additive metric";
    return invalid(
      cumulative,
      "a semi-additive metric cannot accumulate along the time that it is not added over",
      help,
    );
  }
  if (isMeasure(metric) && (metric.agg || metric.expr)) return undefined;
  const help = "put `cumulative` on a metric with `agg` and `expr`, and compute from that";
  return invalid(cumulative, `\`${metric.name}\` has no rows of its own to accumulate`, help);
}

function checkAdditivity(metric: Metric): readonly Diagnostic[] {
  const { name, additivity, agg, expr, semiAdditive } = metric;
  if (additivity === "additive" && agg && !ADDITIVE_AGGREGATES.includes(agg)) {
    const help = INSTEAD_OF_ADDITIVE[agg];
    return [
      refuse("FalseAdditivityClaim", metric, `\`${agg}\` of the parts does not add up to that of the whole`, help),
    ];
  }
  if (additivity === "distinct_count" && (agg !== "count_distinct" || !expr)) {
    const help = "write `agg: count_distinct`, and the thing to count as `expr`";
    return [refuse("FalseAdditivityClaim", metric, `\`${name}\` does not count distinct values`, help)];
  }
  if (additivity !== "semi_additive") return [];
  if (!semiAdditive) {
    const help = "add `semi_additive: {over: <date column>, rule: last}`";
    return [refuse("AdditivityViolation", metric, `\`${name}\` does not say what it cannot be added over`, help)];
  }
  return (expr ? namesIn(expr) : [])
    .filter((read) => read.value === semiAdditive.over.value)
    .map((read) => {
      const message = `\`${name}\` aggregates \`${read.value}\`, the column that picks its rows`;
      return refuse("AdditivityViolation", read, message, "aggregate the balance, and name its date only in `over`");
    });
}

function checkComputed(metric: Metric): readonly Diagnostic[] {
  const derivation = derivationOf(metric);
  if (!derivation && !metric.ratio) {
    const message = `\`${metric.name}\` cannot be added up, and names no metrics to compute it from`;
    const help = "declare its additive parts as metrics, and combine them with `ratio` or `derived`";
    return [refuse("NonAdditiveWithoutComponents", metric, message, help)];
  }
  const ignored = { agg: metric.agg, expr: metric.expr !== derivation?.expr && metric.expr, filter: metric.filter[0] };
  const strays = Object.entries(ignored)
    .filter(([, written]) => written)
    .map(([key]) => invalid(metric, `a computed metric has no rows for its \`${key}\``, "move it to the inputs"));
  if (!derivation) return strays;

  const aliases = derivation.inputs.map((input) => input.alias);
  const names = namesIn(derivation.expr);
  const unknown = names
    .filter((name) => !aliases.includes(name.value))
    .map((name) =>
      invalid(name, `\`${name.value}\` is not an input of \`${metric.name}\``, suggest(name.value, aliases)),
    );
  const unread = (metric.derived?.inputs ?? [])
    .filter((input) => !names.some((name) => name.value === input.alias))
    .map((input) =>
      invalid(input.metric, `the input \`${input.alias}\` is never read`, "use it in `expr`, or remove it"),
    );
  return [...strays, ...unknown, ...unread];
}
