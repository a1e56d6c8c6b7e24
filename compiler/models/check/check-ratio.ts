import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import { refuse } from "../core/index.js";
import { namesIn } from "../resolve/expressions/index.js";
import { type Condition, isMeasure, type Metric, showCondition, wantsNull } from "../read/index.js";
import { type Entity, type Field, isNeverNull } from "../resolve/silver/index.js";

/** A ratio's operands must cover the same rows: one that adds to the numerator alone inflates it. */
export function checkRatio(
  metric: Metric,
  metrics: ReadonlyMap<string, Metric>,
  entities: ReadonlyMap<string, Entity>,
): readonly Diagnostic[] {
  const { ratio } = metric;
  const numerator = ratio && metrics.get(ratio.numerator.value);
  const denominator = ratio && metrics.get(ratio.denominator.value);
  if (!ratio || !numerator || !denominator) return [];

  const [above, below] = [rowsOf(numerator), rowsOf(denominator)];
  if (above !== below) {
    const message = `\`${numerator.name}\` covers ${above}, but \`${denominator.name}\` covers ${below}`;
    const help = "give both the same `filter`; for a share of a whole, write a `derived` metric such as `part / whole`";
    return [refuse("RatioOperandsDisagree", ratio, message, help)];
  }
  if (ratio.includesZeroDenominator || metric.missing.length > 0) return [];
  if (everyRowCounts(denominator, entities)) return [];
  const message = `a row could add to \`${numerator.name}\` and nothing to \`${denominator.name}\``;
  const cure = counts(denominator)
    ? "what it counts may be null: count rows, with `agg: count` and no `expr`, or a field with a `not_null` rule, or filter its nulls out of both operands"
    : "give its field a `range` rule with `min` above 0, or filter its zeros out of both operands";
  const help = `${cure}; if such rows belong in the ratio, write \`includes_zero_denominator: true\``;
  return [refuse("UndeclaredRatioRows", ratio.denominator, message, help)];
}

/**
 * The ratios that only a build can vouch for. `required` and a `range` rule are enough for `checkRatio`, but neither keeps
 * a null out of a field.
 */
export function ratiosOverNulls(metrics: ReadonlyMap<string, Metric>, entities: ReadonlyMap<string, Entity>): Metric[] {
  return [...metrics.values()].filter(({ ratio }) => {
    const denominator = ratio && !ratio.includesZeroDenominator && metrics.get(ratio.denominator.value);
    const column = denominator && knownValues(denominator, entities);
    return column && !column.hasNoNulls;
  });
}

function rowsOf(metric: Metric): string {
  const conditions = [...new Set(metric.filter.map(showCondition))].sort();
  return conditions.length === 0 ? "all rows" : `rows where ${conditions.join(" and ")}`;
}

function counts({ agg }: Metric): boolean {
  return agg === "count" || agg === "count_distinct";
}

function everyRowCounts(denominator: Metric, entities: ReadonlyMap<string, Entity>): boolean {
  const { expr } = denominator;
  if (!isMeasure(denominator)) return false;
  if (!expr) return true;
  if (expr.kind === "number") return counts(denominator) || Number(expr.digits) !== 0;
  const column = knownValues(denominator, entities);
  if (!column) return false;
  if (column.isAboveZero) return true;
  return counts(denominator) ? column.isRequired || column.hasNoNulls : column.hasNoZeros;
}

interface KnownValues {
  readonly isRequired: boolean;
  readonly isAboveZero: boolean;
  readonly hasNoNulls: boolean;
  readonly hasNoZeros: boolean;
}

/** What is known of a measure's values in the rows that it covers, if it aggregates a plain column. */
function knownValues(measure: Metric, entities: ReadonlyMap<string, Entity>): KnownValues | undefined {
  const { expr, grain, filter } = measure;
  const [name] = isMeasure(measure) && expr?.kind === "path" ? namesIn(expr) : [];
  if (!name) return undefined;

  // A joined column is never vouched for by its own entity's rules: it is null wherever the join finds nothing.
  const entity = grain && entities.get(grain.value);
  const field = entity && ownField(entity, name.value);
  const conditions = filter.filter(({ dimension }) => dimension === (field?.name ?? name.value));
  const rules = (entity?.rules ?? []).filter(
    (rule) => "field" in rule && rule.field === field?.name && rule.disposition !== "flag",
  );
  const isSureKey = entity !== undefined && field !== undefined && isKeyWithoutNulls(entity, field);
  return {
    isRequired: field?.required === true,
    isAboveZero: rules.some((rule) => rule.kind === "range" && Number(rule.min?.text) > 0),
    hasNoNulls: isSureKey || rules.some((rule) => rule.kind === "not_null") || conditions.some(excludesNull),
    hasNoZeros: conditions.some(excludesZero),
  };
}

/** An entity's key may be null, unless every source rules that out. A key that fails its cast is never stored. */
function isKeyWithoutNulls({ key, feeds }: Entity, { name }: Field): boolean {
  return key.includes(name) && feeds.length > 0 && feeds.every((feed) => isNeverNull(feed, name));
}

function ownField({ columns }: Entity, name: string): Field | undefined {
  return columns.find((field) => field.name === name) ?? columns.find((field) => field.canonical?.value === name);
}

function excludesNull(condition: Condition): boolean {
  return condition.op !== "is_null" || !wantsNull(condition);
}

function excludesZero({ op, values, column }: Condition): boolean {
  if (column !== undefined) return false;
  const numbers = values.map((value) => (value.kind === "bool" ? Number.NaN : Number(value.text)));
  const [bound = Number.NaN] = numbers;
  switch (op) {
    case "eq":
    case "in":
      return !numbers.includes(0);
    case "ne":
    case "not_in":
      return numbers.includes(0);
    case "gt":
      return bound >= 0;
    case "gte":
      return bound > 0;
    case "lt":
      return bound <= 0;
    case "lte":
      return bound < 0;
    default:
      return false;
  }
}
