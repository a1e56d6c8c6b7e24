import { sortedBy } from "../../config/index.js";
import { modelTypeName } from "../../core/types/index.js";
import { describeMetric, type Gold } from "../resolve/gold/index.js";
import { readingsOf } from "./expand-metric.js";
import { readRequest } from "./read-request.js";
import { type Refusal, Refusals } from "./refusal.js";
import { sharedNames } from "./resolve-column.js";
import { type Question, resolveRequest } from "./resolve-request.js";
import { looksBack } from "./time-axis.js";

export interface ListedMetric {
  readonly name: string;
  readonly type: string;
  readonly definition: string;
  readonly description?: string;
  /** Every name that a request for it can be grouped by. */
  readonly dimensions: readonly string[];
  /** For an offset or a running total: the dates of which a request must be grouped by one. */
  readonly needs_one_of?: readonly string[];
}

export type MetricList =
  | { readonly metrics: readonly ListedMetric[]; readonly refusal?: undefined }
  | { readonly metrics?: undefined; readonly refusal: Refusal };

/**
 * Each metric that can be asked for, with its dimensions; or, given `together`, those metrics with the dimensions that
 * one request for all of them can take. Every entry is found by resolving a request, so it is one that is answered.
 */
export function listMetrics(gold: Gold, together?: readonly string[]): MetricList {
  if (together) return listTogether(together, gold);
  const metrics = [...gold.metrics.keys()].flatMap((name) => listTogether([name], gold).metrics ?? []);
  return { metrics: sortedBy(metrics, ({ name }) => name) };
}

function listTogether(metrics: readonly string[], gold: Gold): MetricList {
  const ask = (...dimensions: string[]): { question: Question; refusal?: Refusal } => {
    const refusals = new Refusals();
    const question = resolveRequest(readRequest({ metrics, dimensions }, refusals.refuse), gold, refusals.refuse);
    return { question, refusal: refusals.first };
  };
  const { question, refusal } = ask();
  const names = sharedNames(question.marts, gold);
  const alone = names.filter((name) => !ask(name).refusal);
  if (refusal && alone.length === 0) return { refusal };

  const needsDate = question.metrics.flatMap(readingsOf).some(looksBack);
  const dimensions = names.filter(
    (name) => alone.includes(name) || (needsDate && alone.some((date) => !ask(date, name).refusal)),
  );
  return {
    metrics: question.metrics.map(({ metric, type }) => ({
      name: metric.name,
      type: modelTypeName(type),
      definition: describeMetric(metric),
      description: metric.description,
      dimensions,
      needs_one_of: needsDate ? alone : undefined,
    })),
  };
}
