import { trusted } from "../../sql/index.js";
import { asText, findConversion, rowsOf, UNCHANGED } from "../conversions/index.js";
import { atom, caseWhen, columnOf, constant, type Fragment, PRECEDENCE } from "../fragments/index.js";
import { type Argument, FUNCTIONS } from "../functions/index.js";
import { hasSome, type Remembered, remembered, triedBy, type Typed } from "../typed/index.js";
import { formatType, isNumber } from "../types/index.js";
import { lowerTry } from "./lower-try.js";
import { lowerMember } from "./member.js";
import { lowerOperation } from "./operators.js";

/** A typed expression's SQL: of the Postgres type that `postgresType(type)` names, give or take a length. */
export interface Value extends Argument {
  /** Cheaper SQL for the same value, for rows that have passed its checks. On any other it may raise. */
  readonly accepted?: Fragment;
}

/** The value alone. A check repeats the values that lead to it, and each is lowered only once. */
export const lowerValue: Remembered<Typed, Value> = remembered((typed) => {
  const { type, nullable, isWhole, mayBeAbsent } = typed;
  const { result, absent, accepted } = lowerNode(typed);
  const { code, precedence } = result;
  return { code, precedence, type, nullable, isWhole, absent: mayBeAbsent ? absent : undefined, accepted };
});

function lowerNode(typed: Typed): { result: Fragment } & Pick<Value, "absent" | "accepted"> {
  switch (typed.kind) {
    case "literal": {
      const { literal: text, type } = typed;
      if (!isNumber(type)) return { result: constant(text) };
      return { result: atom(trusted(text), text.startsWith("-") ? PRECEDENCE.sign : undefined) };
    }
    case "field":
      return { result: columnOf(typed.field.alias, typed.field.column) };
    case "member":
      return lowerMember(lowerValue(typed.value), typed);
    case "operation": {
      const tried = triedBy(typed);
      return { result: tried ? lowerTry(tried, lowerValue) : lowerOperation(typed, typed.args.map(lowerValue)) };
    }
    case "call": {
      const spec = FUNCTIONS.get(typed.fn);
      const args = typed.args.map(lowerValue);
      if (!spec?.lower || !hasSome(args)) throw new Error(`\`${typed.fn}\` has no lowering`);
      return { result: spec.lower(args, typed), accepted: spec.lowerAccepted?.(args, typed) };
    }
    case "convert": {
      const from = lowerValue(typed.value);
      const conversion = findConversion(from.type, typed.type, typed.value.fromBson, typed.exactly);
      if (!conversion) throw new Error(`${formatType(from.type)} has no conversion to ${formatType(typed.type)}`);
      if (conversion === UNCHANGED) return { result: from, absent: from.absent, accepted: from.accepted };
      return { result: conversion.apply(from) };
    }
    case "case": {
      const { subject, arms, otherwise } = typed;
      const pairs = arms.map(({ when, result }) => [lowerValue(when), lowerValue(result)] as const);
      return { result: caseWhen(pairs, otherwise && lowerValue(otherwise), subject && lowerValue(subject)) };
    }
  }
}

/** A set-returning call with a row for each element of a list, and none for null or for `json` of another kind. */
export function lowerElements(list: Typed): Fragment {
  return rowsOf(lowerValue(list), list.type);
}

/** As `string()`, and hex for binary. */
export function textOf(value: Value): Fragment {
  return asText(value, value.type);
}
