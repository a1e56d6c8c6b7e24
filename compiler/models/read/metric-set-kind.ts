import type { Located, Place } from "../../syntax/diagnostics/index.js";
import { boolAt, child, itemsOf, stringAt, type YamlNode } from "../../syntax/yaml/index.js";
import { type Period, PERIODS } from "../core/index.js";
import { type Condition, type FilterValue, hasRightArity, type Operator, OPERATORS } from "./condition.js";
import {
  type DocumentKind,
  type DocumentReader,
  nameAt,
  namesAt,
  optional,
  placeOf,
  requiredName,
  sortedEntries,
  textAt,
  wordAt,
} from "./document-reader.js";
import { METRIC_SCHEMA } from "./metric-schema.js";
import {
  type Accumulation,
  type Additivity,
  type Aggregate,
  ALL_TIME,
  type LookBack,
  type MetricDeclaration,
  type SemiAdditivePolicy,
} from "./metric.js";
import * as is from "./schema-parts.js";

export const METRIC_SET: DocumentKind<readonly MetricDeclaration[]> = {
  versionKey: "metrics_version",
  title: "metric set",
  schema: is.record({ metrics_version: is.VERSION, metrics: is.mapOf(is.MEMBER, METRIC_SCHEMA) }),
  read: (root, reader) => sortedEntries(root, "metrics").map(([name, node]) => readMetric(name, node, reader)),
};

/** Reads a metric, or one of the catalog's templates. */
export function readMetric(name: Located<string>, node: YamlNode, reader: DocumentReader): MetricDeclaration {
  return {
    ...placeOf(name),
    name: name.value,
    template: nameAt(node, "template"),
    description: stringAt(node, "description")?.value,
    requires: namesAt(node, "requires"),
    requiresMetrics: namesAt(node, "requires_metrics"),
    grain: nameAt(node, "grain"),
    additivity: optional(node, "additivity", () => wordAt<Additivity>(node, "additivity")),
    agg: optional(node, "agg", () => wordAt<Aggregate>(node, "agg")),
    expr: optional(node, "expr", () => reader.expression(textAt(node, "expr"))),
    ratio: optional(node, "ratio", (ratio) => ({
      ...placeOf(ratio),
      numerator: requiredName(ratio, "numerator"),
      denominator: requiredName(ratio, "denominator"),
      includesZeroDenominator: boolAt(ratio, "includes_zero_denominator") ?? false,
    })),
    semiAdditive: optional(node, "semi_additive", (policy) => ({
      ...placeOf(policy),
      over: requiredName(policy, "over"),
      rule: wordAt<SemiAdditivePolicy["rule"]>(policy, "rule"),
    })),
    derived: optional(node, "derived", (derived) => ({
      ...placeOf(derived),
      expr: reader.expression(textAt(derived, "expr")),
      inputs: sortedEntries(derived, "inputs").map(([alias, input]) => ({
        alias: alias.value,
        metric: requiredName(input, "metric"),
        offset: optional(input, "offset", (offset) => readLookBack(offset, "to_grain", reader)),
      })),
    })),
    cumulative: optional(node, "cumulative", (cumulative) => ({
      ...placeOf(cumulative),
      lookBack: readLookBack(cumulative, "grain_to_date", reader),
      periodAgg: wordAt<Accumulation["periodAgg"]>(cumulative, "period_agg", "last"),
    })),
    filter: itemsOf(child(node, "filter")).map((condition) => readCondition(condition, reader)),
  };
}

function readLookBack(node: YamlNode, periodKey: string, reader: DocumentReader): LookBack | undefined {
  const window = stringAt(node, "window")?.value;
  if ((window === undefined) === (child(node, periodKey) === undefined)) {
    const help = periodKey === "grain_to_date" ? "for a total over all time, write `window: all`" : undefined;
    reader.refuse(node, `expected exactly one of \`window\` and \`${periodKey}\``, help);
  }
  if (window === ALL_TIME) return undefined;
  const unit = PERIODS.find((period) => window?.includes(period));
  if (window && unit) return { window: { count: Number.parseInt(window, 10), unit } };
  return { toStartOf: wordAt<Period>(node, periodKey, "day") };
}

function readCondition(node: YamlNode, reader: DocumentReader): Condition & Place {
  const op = wordAt<Operator>(node, "op");
  const values = itemsOf(child(node, "values")).map((value) => readValue(value, reader));
  const column = stringAt(node, "column")?.value;
  const condition = { ...placeOf(node), dimension: textAt(node, "dimension").value, op, values, column };
  if ((column === undefined) === (values.length === 0)) {
    reader.refuse(node, "expected exactly one of `values` and `column`");
  } else if (column !== undefined && op !== "eq" && op !== "ne") {
    reader.refuse(node, `two columns are compared with \`eq\` or \`ne\`, not \`${op}\``);
  } else if (column === undefined && !hasRightArity(condition)) {
    reader.refuse(node, `\`${op}\` takes ${OPERATORS[op].takes}`);
  }
  return condition;
}

function readValue(node: YamlNode, reader: DocumentReader): FilterValue {
  const { kind, text } = reader.scalar(node, { quotedFractions: true });
  if (kind === "bool") return { kind, value: text === "true" };
  if (/[{}]/.test(text)) {
    reader.refuse(node, "a filter value cannot hold `{` or `}`", "other tools would read it as a template");
  }
  return { kind: kind === "string" ? "string" : "number", text };
}
