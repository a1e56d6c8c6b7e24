import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import { refuse } from "../core/index.js";
import { checkMeanings, namesIn } from "../resolve/expressions/index.js";
import { isMeasure, type Metric } from "../read/index.js";
import { QUALITY_METRIC_NAMES } from "../resolve/gold/index.js";
import type { Silver } from "../resolve/silver/index.js";
import { checkRatio } from "./check-ratio.js";
import { checkShape } from "./check-shape.js";

/** The guardrails of a declared metric that hold whether or not a mart lists it. */
export function checkMetric(
  metric: Metric,
  metrics: ReadonlyMap<string, Metric>,
  silver: Silver,
): readonly Diagnostic[] {
  if (QUALITY_METRIC_NAMES.includes(metric.name)) {
    return [refuse("GuardrailError", metric, `\`${metric.name}\` is a built-in metric`, "rename yours")];
  }
  const shape = checkShape(metric);
  if (shape.length > 0) return shape;
  return [
    ...(isMeasure(metric) ? checkCanonicalFields(metric, silver) : checkRatio(metric, metrics, silver.entities)),
    ...checkNotStored(metric, silver),
  ];
}

function checkCanonicalFields({ name, expr, requires, grain }: Metric, silver: Silver): readonly Diagnostic[] {
  if (!expr) return [];
  const ownFields = new Map((grain && silver.entities.get(grain.value)?.fields)?.map((field) => [field.name, field]));
  const canonical = (field: string) => silver.catalog?.canonicalFields.get(field);
  const homeOf = (read: string): string | undefined => {
    const own = ownFields.get(read);
    return own ? (canonical(own.canonical?.value ?? "")?.entity ?? grain?.value) : canonical(read)?.entity;
  };
  const names = namesIn(expr);
  const homes = [
    ...requires.map((field) => canonical(field.value)?.entity),
    ...names.map((read) => homeOf(read.value)),
  ];
  const spansEntities = new Set(homes.filter((home) => home !== undefined)).size > 1;
  const mismatches = (spansEntities ? names : []).flatMap((read) => {
    const home = homeOf(read.value);
    if (home === undefined || home === grain?.value) return [];
    const message = `\`${read.value}\` has a value for each \`${home}\`, which \`${name}\` would use once for each \`${grain?.value ?? "row"}\``;
    const help = `aggregate it in a metric of its own with \`grain: ${home}\`, and combine the two with \`derived\``;
    return [refuse("GrainMismatch", read, message, help)];
  });
  // What any other name means is up to a mart that lists the metric, and is checked there.
  const meaningOf = (read: string) => ownFields.get(read) ?? canonical(read);
  return [...mismatches, ...(names.every((read) => meaningOf(read.value)) ? checkMeanings(expr, meaningOf) : [])];
}

function checkNotStored({ name, additivity }: Metric, { entities }: Silver): readonly Diagnostic[] {
  if (additivity !== "ratio" && additivity !== "non_additive") return [];
  return [...entities.values()].flatMap((entity) =>
    entity.fields
      .filter((field) => field.name === name)
      .map((field) => {
        const message = `\`${entity.name}.${name}\` stores a metric that is ${additivity}, and stored values get summed or averaged`;
        return refuse("AdditivityViolation", field, message, "store its parts instead, or rename the field");
      }),
  );
}
