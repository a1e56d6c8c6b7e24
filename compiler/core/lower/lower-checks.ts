import { trusted } from "../../sql/index.js";
import {
  and,
  arrayOf,
  call,
  caseWhen,
  cast,
  columnOf,
  constant,
  type Fragment,
  fragment,
  helper,
  infix,
  is,
  NULL,
  operand,
  PRECEDENCE,
  subquery,
} from "../fragments/index.js";
import { type Failure, failures, operandsOf, type Remembered, remembered, type Typed } from "../typed/index.js";
import { UTF8 } from "../types/index.js";
import { firstMisfit } from "./first-misfit.js";
import { lowerValue, type Value } from "./lower-value.js";

/** A `Failure` in SQL. */
export interface Check {
  /** True when it fails. It holds the conditions under which evaluation gets this far, and is safe beside `AND`. */
  readonly when: Fragment;
  /** The offending value, of type `text`. */
  readonly value: Fragment;
  readonly reason: string;
}

export interface Lowered extends Value {
  /** In the order of evaluation. They run as the arms of one `CASE`, so each may assume that those before it passed. */
  readonly checks: readonly Check[];
}

// Each check repeats the conditions that lead to it, so a long chain of parts that can all fail grows quadratically.
const MAX_SQL_LENGTH = 8 * 1024 * 1024;

/** The value and its checks. */
export function lower(typed: Typed): Lowered {
  return { checks: lowerChecks(typed), ...lowerValue(typed) };
}

/** The checks alone. */
export function lowerChecks(typed: Typed): readonly Check[] {
  return failuresOf(typed).map(lowerFailure);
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

const failuresOf = remembered(failures);

export const lowerFailure: Remembered<Failure, Check> = remembered((failure) => {
  const { reason, reachedIf = [] } = failure;
  const { when, value } = lowerCause(failure);
  return { when: reachedIf.length > 0 ? and([when, ...reachedIf.map(lowerValue)]) : when, value, reason };
});

function lowerCause(failure: Failure): Pick<Check, "when" | "value"> {
  if (failure.kind === "unfit") {
    const [status, name] = [columnOf(failure.alias, "_unfit"), constant(failure.column)];
    return { when: infix(status, "?", name, PRECEDENCE.other), value: infix(status, "->>", name, PRECEDENCE.other) };
  }
  const value = lowerValue(failure.of);
  switch (failure.kind) {
    case "no_result":
      return noResult(value, operandsOf(failure.of));
    case "null":
      return { when: is(operand(value), "NULL"), value: NULL };
    case "not_null":
      return { when: is(value, "NOT NULL"), value: cast(value, UTF8) };
    case "beyond_int64":
      return { when: helper("beyond_int64", value), value: cast(value, UTF8) };
    case "too_wide": {
      const narrowed = fragment`${value}::${trusted(failure.declared)}`;
      return { when: infix(value, "<>", narrowed, PRECEDENCE.compare), value: cast(value, UTF8) };
    }
    case "misfit": {
      const found = firstMisfit(value, value.type, failure.steps) ?? NULL;
      return { when: is(found, "NOT NULL"), value: cast(found, UTF8) };
    }
    case "not_object":
      return {
        when: fragment`jsonb_typeof(${value}) NOT IN ('object', 'null')`,
        value: fragment`${value}::text || ' is not an object'`,
      };
    case "other_fields": {
      const others = fragment`${value} - ${arrayOf(failure.known.map(constant))}::text[]`;
      const first = subquery(fragment`SELECT min(_name)`, fragment`FROM jsonb_object_keys(${others}) AS _name`);
      const advice = constant(" is a field that the lock lacks; run `ferryc discover`, and give it a column");
      return {
        when: caseWhen([[constant("object"), fragment`${others} <> '{}'`]], undefined, call("jsonb_typeof", value)),
        value: infix(first, "||", advice, PRECEDENCE.other),
      };
    }
  }
}

function noResult(result: Fragment, operands: readonly Typed[]): Pick<Check, "when" | "value"> {
  // The failure is tested first, so that a clean record costs one evaluation.
  const when = and([is(result, "NULL"), ...operands.map(lowerValue).flatMap(presence)]);
  const varying = operands.filter((one) => one.literal === undefined);
  const value = (varying.length > 0 ? varying : operands)
    .map((one) =>
      one.type.kind === "utf8" && one.literal === undefined ? lowerValue(one) : cast(lowerValue(one), UTF8),
    )
    .reduce((all, next) => infix(infix(all, "||", constant(", "), PRECEDENCE.other), "||", next, PRECEDENCE.other));
  return { when, value };
}

function presence(value: Value): readonly Fragment[] {
  if (value.type.kind === "json") return [infix(value, "<>", constant("null"), PRECEDENCE.compare)];
  return value.nullable ? [is(value, "NOT NULL")] : [];
}
