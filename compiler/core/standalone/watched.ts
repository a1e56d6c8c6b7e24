import { caseOf, chain, type Code, code, sql } from "../../sql/index.js";
import type { Evaluation } from "./convert.js";

/** Gives the SQL of a part that is not always evaluated, and tells `watch` of the casts in it. */
export type Part = (watch: Evaluation["watch"]) => Code;

/** A part's SQL and, if casts are being watched and it has any, the condition under which one of them has failed. */
interface Watched {
  readonly value: Code;
  readonly failed?: Code;
}

function watched(part: Part, watch: Evaluation["watch"]): Watched {
  const failures: Code[] = [];
  const value = part(watch && ((hasFailed) => void failures.push(hasFailed)));
  return { value, failed: failures.length > 1 ? code`(${chain(failures, sql`OR`)})` : failures[0] };
}

/** Lowers operands of which each is evaluated only if `goesOn` holds for all those before it, as in `coalesce`. */
export function lowerInTurn(parts: readonly Part[], watch: Evaluation["watch"], goesOn: (value: Code) => Code): Code[] {
  const operands = parts.map((part) => watched(part, watch));
  const failed = operands.reduceRight<Code | undefined>((later, operand) => {
    const reached = later && code`(${goesOn(operand.value)} AND ${later})`;
    return operand.failed && reached ? code`(${operand.failed} OR ${reached})` : (operand.failed ?? reached);
  }, undefined);
  if (failed) watch?.(failed);
  return operands.map(({ value }) => value);
}

/** Lowers a `CASE`, in which a cast has failed only in a row that reaches it. The arm without a `when` is the `ELSE`. */
export function lowerCase(
  subject: Code | undefined,
  parts: readonly { readonly when?: Part; readonly result: Part }[],
  watch: Evaluation["watch"],
): Code {
  const arms = parts.map(({ when, result }) => ({
    test: when && watched(when, watch),
    result: watched(result, watch),
  }));
  const otherwise = arms.find(({ test }) => !test)?.result;
  if (arms.some(({ test, result }) => test?.failed ?? result.failed)) {
    const verdicts = arms.flatMap(({ test, result: { failed = sql`false` } }) => {
      if (!test) return [];
      const reached = { when: subject ? code`${subject} = ${test.value}` : test.value, result: failed };
      return test.failed ? [{ when: test.failed, result: sql`true` }, reached] : [reached];
    });
    watch?.(caseOf(verdicts, { otherwise: otherwise?.failed ?? sql`false` }));
  }
  const choices = arms.flatMap(({ test, result }) => (test ? [{ when: test.value, result: result.value }] : []));
  return caseOf(choices, { subject, otherwise: otherwise?.value });
}
