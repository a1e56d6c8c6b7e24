import { join, type Sql, sql } from "../../sql/index.js";
import type { Evaluation } from "./convert.js";

/** Gives the SQL of a part that is not always evaluated, and tells `watch` of the casts in it. */
export type Part = (watch: Evaluation["watch"]) => Sql;

/** A part's SQL and, if casts are being watched and it has any, the condition under which one of them has failed. */
interface Watched {
  readonly value: Sql;
  readonly failed?: Sql;
}

function watched(part: Part, watch: Evaluation["watch"]): Watched {
  const failures: Sql[] = [];
  const value = part(watch && ((hasFailed) => void failures.push(hasFailed)));
  return { value, failed: failures.length > 1 ? sql`(${join(failures, " OR ")})` : failures[0] };
}

/** Lowers operands of which each is evaluated only if `goesOn` holds for all those before it, as in `coalesce`. */
export function lowerInTurn(parts: readonly Part[], watch: Evaluation["watch"], goesOn: (value: Sql) => Sql): Sql[] {
  const operands = parts.map((part) => watched(part, watch));
  const failed = operands.reduceRight<Sql | undefined>((later, operand) => {
    const reached = later && sql`(${goesOn(operand.value)} AND ${later})`;
    return operand.failed && reached ? sql`(${operand.failed} OR ${reached})` : (operand.failed ?? reached);
  }, undefined);
  if (failed) watch?.(failed);
  return operands.map(({ value }) => value);
}

/** Lowers a `CASE`, in which a cast has failed only in a row that reaches it. The arm without a `when` is the `ELSE`. */
export function lowerCase(
  subject: Sql | undefined,
  parts: readonly { readonly when?: Part; readonly result: Part }[],
  watch: Evaluation["watch"],
): Sql {
  const arms = parts.map(({ when, result }) => ({
    test: when && watched(when, watch),
    result: watched(result, watch),
  }));
  if (arms.some(({ test, result }) => test?.failed ?? result.failed)) {
    const verdicts = arms.flatMap(({ test, result: { failed = sql`false` } }) => {
      if (!test) return [sql`ELSE ${failed}`];
      const holds = subject ? sql`${subject} = ${test.value}` : test.value;
      return [...(test.failed ? [sql`WHEN ${test.failed} THEN true`] : []), sql`WHEN ${holds} THEN ${failed}`];
    });
    watch?.(join([sql`CASE`, ...verdicts, ...(arms.at(-1)?.test ? [sql`ELSE false`] : []), sql`END`], " "));
  }
  const choices = arms.map(({ test, result }) =>
    test ? sql`WHEN ${test.value} THEN ${result.value}` : sql`ELSE ${result.value}`,
  );
  return join([sql`CASE`, ...(subject ? [subject] : []), ...choices, sql`END`], " ");
}
