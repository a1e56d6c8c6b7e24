import { printExpression } from "../expressions/index.js";
import { derivationOf, type LookBack, type Metric, showCondition, showWindow } from "../../read/index.js";

export function showOffset(offset: LookBack): string {
  return "window" in offset ? `${showWindow(offset.window)} earlier` : `at the start of the ${offset.toStartOf}`;
}

/** What a metric computes, on one line. It leaves out nothing that bears on the value. */
export function describeMetric(metric: Metric): string {
  const { agg, expr, ratio, semiAdditive, cumulative, filter } = metric;
  if (ratio) return `${ratio.numerator.value} / ${ratio.denominator.value}`;
  const derivation = derivationOf(metric);
  if (derivation) {
    const inputs = derivation.inputs
      .filter(({ alias, metric: input, offset }) => offset || alias !== input.value)
      .map(({ alias, metric: input, offset }) => `${alias} is ${input.value}${offset ? ` ${showOffset(offset)}` : ""}`);
    return `${printExpression(derivation.expr)}${inputs.length > 0 ? `, where ${inputs.join(" and ")}` : ""}`;
  }
  const parts = [`${agg ?? "?"}(${expr ? printExpression(expr) : "*"})`];
  if (filter.length > 0) parts.push(` where ${filter.map(showCondition).sort().join(" and ")}`);
  if (semiAdditive) parts.push(`, the ${semiAdditive.rule} of its days by ${semiAdditive.over.value}`);
  if (cumulative) {
    const { lookBack, periodAgg } = cumulative;
    if (!lookBack) parts.push(", over all time to date");
    else if ("window" in lookBack) parts.push(`, over the last ${showWindow(lookBack.window)}`);
    else parts.push(`, ${lookBack.toStartOf} to date`);
    if (periodAgg !== "last") parts.push(` (the ${periodAgg} of a period's days)`);
  }
  return parts.join("");
}
