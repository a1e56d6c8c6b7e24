import { createHash } from "node:crypto";
import { modelTypeName } from "../../core/types/index.js";
import type { Gold } from "../resolve/gold/index.js";
import { answerSql } from "./answer-sql.js";
import { explain, type Explanation } from "./explain.js";
import { readRequest } from "./read-request.js";
import { type Refusal, Refusals } from "./refusal.js";
import type { MetricRequest } from "./request.js";
import { resolveRequest } from "./resolve-request.js";

export interface AnswerColumn {
  readonly name: string;
  readonly kind: "dimension" | "metric";
  /** As a model writes it. A quotient is a `decimal` of no fixed size. */
  readonly type: string;
}

/** One Postgres query that answers a request. */
export interface QueryPlan {
  readonly sql: string;
  /** The SHA-256 of `sql`, in hex. */
  readonly sha256: string;
  /** The dimensions and then the metrics, in the request's order. */
  readonly columns: readonly AnswerColumn[];
  readonly marts: readonly string[];
  readonly warnings: readonly string[];
  readonly explanations: readonly Explanation[];
}

export type PlannedQuery =
  { readonly plan: QueryPlan; readonly refusal?: undefined } | { readonly plan?: undefined; readonly refusal: Refusal };

/** Plans a request against a project's compiled models, or says why it has no right answer. It connects to nothing. */
export function planQuery(
  models: { readonly gold: Gold; readonly prefix?: string },
  request: MetricRequest,
): PlannedQuery {
  const refusals = new Refusals();
  const question = resolveRequest(readRequest(request, refusals.refuse), models.gold, refusals.refuse);
  if (refusals.first) return { refusal: refusals.first };

  const sql = answerSql(question, models.prefix);
  return {
    plan: {
      sql,
      sha256: createHash("sha256").update(sql).digest("hex"),
      columns: [
        ...question.dimensions.map(
          ({ name, column }): AnswerColumn => ({ name, kind: "dimension", type: modelTypeName(column.type) }),
        ),
        ...question.metrics.map(
          ({ metric, type }): AnswerColumn => ({ name: metric.name, kind: "metric", type: modelTypeName(type) }),
        ),
      ],
      marts: question.marts.map((mart) => mart.name),
      warnings: question.warnings,
      explanations: [...question.metrics, ...question.onlyTested].map((term) => explain(term, question, models.gold)),
    },
  };
}
