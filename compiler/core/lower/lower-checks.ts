import { and, type Fragment } from "../fragments/index.js";
import { type Failure, failures, type Remembered, remembered, tries, type Typed } from "../typed/index.js";
import { type Check, lowerCheck } from "./lower-check.js";
import { lowerRejects } from "./lower-try.js";
import { lowerValue } from "./lower-value.js";
import type { Value } from "./walk.js";

export interface Lowered extends Value {
  /** In the order of evaluation. They run as the arms of one `CASE`, so each may assume that those before it passed. */
  readonly checks: readonly Check[];
}

// Each check repeats the conditions that lead to it, so a long chain of parts that can all fail grows quadratically.
const MAX_SQL_LENGTH = 8 * 1024 * 1024;

/** The value and its checks. */
export function lower(typed: Typed): Lowered {
  return { checks: failuresOf(typed).map(lowerFailure), ...lowerValue(typed) };
}

/** Whether the value and its checks would take over 8 MiB. It stops at that, without writing the rest. */
export function isTooLarge(typed: Typed): boolean {
  let length = lowerValue(typed).code.length;
  for (const failure of failuresOf(typed)) {
    if (length > MAX_SQL_LENGTH) break;
    const { when, value } = lowerFailure(failure);
    length += when.code.length + value.code.length;
  }
  return length > MAX_SQL_LENGTH;
}

/** Frees the SQL of the expressions so far, which takes far more memory than they do. */
export function forgetLowered(): void {
  for (const results of [failuresOf, lowerFailure, lowerValue]) results.forget();
}

export const failuresOf: Remembered<Typed, readonly Failure[]> = remembered(failures);

export const lowerFailure: Remembered<Failure, Check> = remembered((failure) => lowerCheck(failure, lowerValue));

/**
 * Each `try` of the expression, as a rejection would quote it. `when` is true if evaluation reaches it and it lets a value
 * go, and otherwise false or null. It is safe beside `AND`.
 */
export function valuesLetGo(value: Typed): readonly { readonly text: string; readonly when: Fragment }[] {
  return tries(value).map(({ tried, text, reachedIf }) => ({
    text,
    when: and([lowerRejects(tried, lowerValue), ...reachedIf.map(lowerValue)]),
  }));
}
