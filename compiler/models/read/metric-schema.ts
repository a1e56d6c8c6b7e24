import type { Schema } from "../../syntax/yaml/index.js";
import { PERIODS } from "../core/index.js";
import { isPatternOperator, OPERATOR_NAMES } from "./condition.js";
import { ADDITIVITIES, AGGREGATES, ALL_TIME, PERIOD_AGGREGATES, SEMI_ADDITIVE_RULES } from "./metric.js";
import * as is from "./schema-parts.js";

const LENGTH = `[1-9][0-9]{0,4} (${PERIODS.join("|")})s?`;
const WINDOW = is.matching(`^${LENGTH}$`, "a window such as `7 days` or `1 year`");
const TRAILING_WINDOW = is.matching(`^(${LENGTH}|${ALL_TIME})$`, "a window such as `7 days` or `1 year`, or `all`");

const INPUT = is.record(
  { metric: is.TEXT },
  {
    offset: is.described(
      "Reads the metric a `window` earlier, or at the start of the enclosing `to_grain` period.",
      is.record({}, { window: WINDOW, to_grain: is.PERIOD }),
    ),
  },
);

const FILTER = is.record(
  { dimension: is.IDENT, op: is.oneWordOf(OPERATOR_NAMES.filter((op) => !isPatternOperator(op))) },
  { values: is.listOf(is.SCALAR, 1), column: is.IDENT },
);

const ADDITIVITY = is.described("How its values for parts of the rows combine.", is.oneWordOf(ADDITIVITIES));

const KEYS = {
  description: { type: "string" },
  requires: is.described("The canonical fields that it needs.", is.setOf(is.TEXT)),
  requires_metrics: is.setOf(is.TEXT),
  grain: is.described("The entity that it has one value for.", is.IDENT),
  agg: is.oneWordOf(AGGREGATES),
  expr: is.EXPRESSION,
  ratio: is.record({ numerator: is.TEXT, denominator: is.TEXT }, { includes_zero_denominator: is.BOOLEAN }),
  semi_additive: is.record({ over: is.TEXT, rule: is.oneWordOf(SEMI_ADDITIVE_RULES) }),
  derived: is.record({ expr: is.EXPRESSION, inputs: is.mapOf(is.TEXT, INPUT, 1) }),
  cumulative: is.described(
    "Accumulates over a trailing `window`, which may be `all`, or from the start of the `grain_to_date` period.",
    is.record({}, { window: TRAILING_WINDOW, grain_to_date: is.PERIOD, period_agg: is.oneWordOf(PERIOD_AGGREGATES) }),
  ),
  filter: is.described("Conditions, all of which a row must meet to count in this metric.", is.listOf(FILTER)),
};

export const METRIC_SCHEMA: Schema = is.record({}, { template: is.TEXT, additivity: ADDITIVITY, ...KEYS });

export const METRIC_TEMPLATE_SCHEMA: Schema = is.record({ additivity: ADDITIVITY }, KEYS);
