import type { DataType } from "../../../../runtime/plan/index.js";
import { DECIMAL, isNumber, modelTypeName } from "../../../core/types/index.js";
import type { Diagnostic } from "../../../syntax/diagnostics/index.js";
import { refuse } from "../../core/index.js";
import { checkExpression, namesIn, type TypedExpression } from "../expressions/index.js";
import { derivationOf, type Metric } from "../../read/index.js";
import type { Measure } from "./mart.js";

/** The type of a measure's answer, which is not its aggregate's where days are averaged. */
export function measureType({ metric, type }: Measure): DataType {
  return metric.semiAdditive?.rule === "avg" || metric.cumulative?.periodAgg === "average" ? DECIMAL : type;
}

/** Type-checks the metrics that are computed from metrics. Each of `metrics` must come after its inputs. */
export function typeMetrics(
  metrics: Iterable<Metric>,
  measureOf: (metric: string) => Measure | undefined,
): { readonly formulas: ReadonlyMap<string, TypedExpression>; readonly diagnostics: readonly Diagnostic[] } {
  const formulas = new Map<string, TypedExpression>();
  const diagnostics: Diagnostic[] = [];
  // A measure that no mart lists has no type of its own, and no request can reach it.
  const typeOf = (name: string): DataType => {
    const measure = measureOf(name);
    return measure ? measureType(measure) : (formulas.get(name)?.type ?? DECIMAL);
  };
  for (const metric of metrics) {
    for (const operand of metric.ratio ? [metric.ratio.numerator, metric.ratio.denominator] : []) {
      if (isNumber(typeOf(operand.value))) continue;
      const message = `\`${operand.value}\` is ${modelTypeName(typeOf(operand.value))}, which cannot be divided`;
      diagnostics.push(refuse("TypeCheckError", operand, message, "name a metric that is a number"));
    }
    const derivation = derivationOf(metric);
    const inputs = new Map(derivation?.inputs.map((input) => [input.alias, typeOf(input.metric.value)]));
    if (!derivation || !namesIn(derivation.expr).every((name) => inputs.has(name.value))) continue;
    const checked = checkExpression(derivation.expr, (alias) => inputs.get(alias));
    diagnostics.push(...checked.diagnostics);
    if (checked.typed) formulas.set(metric.name, checked.typed);
  }
  return { formulas, diagnostics };
}
