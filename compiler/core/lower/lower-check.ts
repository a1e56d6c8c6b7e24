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
import type { Argument } from "../functions/index.js";
import { type Failure, operandsOf, type Typed } from "../typed/index.js";
import { UTF8 } from "../types/index.js";
import { firstMisfit } from "./first-misfit.js";
import { mayBeBeyondInt64 } from "./may-be-beyond.js";
import type { Lower } from "./walk.js";

/** A `Failure` in SQL. */
export interface Check {
  /** True when it fails. It holds the conditions under which evaluation gets this far, and is safe beside `AND`. */
  readonly when: Fragment;
  /** The offending value, of type `text`. */
  readonly value: Fragment;
  readonly reason: string;
}

export function lowerCheck(failure: Failure, lower: Lower): Check {
  const { reason, reachedIf = [] } = failure;
  const { when, value } = lowerCause(failure, lower);
  return { when: reachedIf.length > 0 ? and([when, ...reachedIf.map((one) => lower(one))]) : when, value, reason };
}

function lowerCause(failure: Failure, lower: Lower): Pick<Check, "when" | "value"> {
  if (failure.kind === "unfit") {
    const [status, name] = [columnOf(failure.alias, "_unfit"), constant(failure.column)];
    return { when: infix(status, "?", name, PRECEDENCE.other), value: infix(status, "->>", name, PRECEDENCE.other) };
  }
  const value = lower(failure.of);
  switch (failure.kind) {
    case "no_result":
      return noResult(value, operandsOf(failure.of), lower);
    case "null":
      return { when: is(operand(value), "NULL"), value: NULL };
    case "not_null":
      return { when: is(value, "NOT NULL"), value: cast(value, UTF8) };
    case "beyond_int64": {
      const [isLarge, isBeyond] = [mayBeBeyondInt64(failure.of), helper("beyond_int64", value)];
      return { when: isLarge ? and([isLarge, isBeyond]) : isBeyond, value: cast(value, UTF8) };
    }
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

function noResult(result: Fragment, operands: readonly Typed[], lower: Lower): Pick<Check, "when" | "value"> {
  // The failure is tested first, so that a clean record costs one evaluation.
  const when = and([is(result, "NULL"), ...operands.map((one) => lower(one)).flatMap(presence)]);
  const varying = operands.filter((one) => one.literal === undefined);
  const value = (varying.length > 0 ? varying : operands)
    .map((one) => (one.type.kind === "utf8" && one.literal === undefined ? lower(one) : cast(lower(one), UTF8)))
    .reduce((all, next) => infix(infix(all, "||", constant(", "), PRECEDENCE.other), "||", next, PRECEDENCE.other));
  return { when, value };
}

function presence(value: Argument): readonly Fragment[] {
  if (value.type.kind === "json") return [infix(value, "<>", constant("null"), PRECEDENCE.compare)];
  return value.nullable ? [is(value, "NOT NULL")] : [];
}
