import { type Additivity, showCondition } from "../read/index.js";
import { describeMetric, type Gold, showOffset } from "../resolve/gold/index.js";
import { inputsOf, type Reading, readingsOf, type Term } from "./expand-metric.js";
import { columnIn } from "./resolve-column.js";
import type { Question } from "./resolve-request.js";
import { looksBack } from "./time-axis.js";

/** How a metric is computed for one request, and why that is sound. */
export interface Explanation {
  readonly metric: string;
  readonly definition: string;
  readonly reasons: readonly string[];
  readonly inputs: readonly Explanation[];
}

export function explain(term: Term, question: Question, gold: Gold): Explanation {
  return {
    metric: term.metric.name,
    definition: describeMetric(term.metric),
    reasons: term.kind === "reading" ? readingReasons(term, question, gold) : computedReasons(term),
    inputs: inputsOf(term).map((input) => explain(input, question, gold)),
  };
}

function computedReasons(term: Term): string[] {
  const marts = new Set(readingsOf(term).map(({ mart }) => mart.name));
  return [
    term.kind === "ratio"
      ? "a ratio: divided after both sides are aggregated, and NULL where the denominator is 0"
      : "non-additive: computed for each row of the answer, from its aggregated inputs",
    ...(marts.size > 1
      ? [`${[...marts].join(" and ")} are aggregated apart, so neither repeats the other's rows`]
      : []),
  ];
}

function readingReasons(reading: Reading, { axis, dimensions }: Question, gold: Gold): string[] {
  const { metric, mart, offsets } = reading;
  const rivals = [...gold.marts.values()].filter((other) => other !== mart && other.measures.has(metric.name));
  const choice =
    rivals.length > 0 ? `, chosen over ${rivals.map(({ name }) => name).join(", ")} by cost_hint and name` : "";
  const grain = mart.base ? `, which has one row for each ${mart.base.name}` : "";
  const reasons = [`read from the mart ${mart.name}${grain}${choice}`, additivityReason(reading)];
  for (const condition of metric.filter) {
    const column = mart.columns.get(condition.column ?? "");
    if (column?.kind !== "field") continue;
    reasons.push(`${showCondition(condition)}: both are ${column.field.name} in a role of ${column.join?.step.roleOf}`);
  }
  for (const { name, byMart } of dimensions) {
    const column = columnIn(byMart, mart);
    if (column.name !== name) reasons.push(`${name} is its column ${column.name}`);
  }
  if (offsets.length > 0) reasons.push(`read ${offsets.map(showOffset).join(", then ")}`);
  if (axis && looksBack(reading)) {
    const { startYear, endYear } = axis.calendar;
    reasons.push(
      `along ${axis.bucketIn(mart, "day")}, for ${startYear} to ${endYear} and any other year that has rows; date filters do not limit the look-back`,
    );
  }
  return reasons;
}

const FROM_DETAIL: Partial<Record<Additivity, string>> = {
  distinct_count: "a distinct count: counted from the detail rows, never added up",
  non_additive: "a median: taken of the detail rows, never of other medians",
};

function additivityReason({ metric: { additivity, semiAdditive, cumulative } }: Reading): string {
  if (semiAdditive) {
    const { rule, over } = semiAdditive;
    const days =
      rule === "last" || rule === "first"
        ? `all groups share each period's ${rule} day`
        : `the ${rule} is taken over the days that have rows`;
    return `semi-additive: never added up across ${over.value}; ${days}`;
  }
  const kind = FROM_DETAIL[additivity] ?? "additive";
  return cumulative ? `${kind}; a period shows the ${cumulative.periodAgg} of its days' running values` : kind;
}
