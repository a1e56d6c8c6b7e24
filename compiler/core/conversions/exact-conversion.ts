import type { DataType } from "../../../runtime/plan/index.js";
import {
  bind,
  call,
  caseWhen,
  cast,
  constant,
  type Fragment,
  helper,
  infix,
  is,
  PRECEDENCE,
} from "../fragments/index.js";
import { DATE, INSTANT, isNumber, isText, isTime } from "../types/index.js";
import type { Conversion } from "./conversion.js";
import { floatToDecimal } from "./number-conversion.js";
import { timeConversion } from "./time-conversion.js";

/** The condition that a conversion's `result` is still the value that it was `given`. */
type Keeps = (given: Fragment, result: Fragment) => Fragment;

/** A conversion between two types that are not lists, made to reject each value that it would change. */
export function exactConversion(conversion: Conversion, from: DataType, to: DataType): Conversion {
  const keeps = conversion.loss !== undefined || to.kind === "native" ? keepsValue(from, to) : undefined;
  if (!keeps) return conversion;
  const ifKept = (given: Fragment): Fragment => {
    const result = conversion.apply(given);
    return caseWhen([[keeps(given, result), result]]);
  };
  return { loss: conversion.loss, rejects: true, apply: (value) => bind(value, ifKept) };
}

function equal(a: Fragment, b: Fragment): Fragment {
  return infix(a, "=", b, PRECEDENCE.compare);
}

/** Undefined where the conversion rejects a value rather than change it. */
function keepsValue(from: DataType, to: DataType): Keeps | undefined {
  if (isNumber(from) && isNumber(to)) return keepsNumber(from, to);
  if (isTime(from) && isTime(to)) return (given, result) => equal(timeConversion(to, from).apply(result), given);
  if (isText(from)) return keepsText(to);
  if (from.kind !== "json") return undefined;
  if (to.kind === "date") {
    const midnight = timeConversion(DATE, INSTANT).apply;
    return (given, result) => is(equal(midnight(result), helper("json_instant", given)), "NOT FALSE");
  }
  const ofText = to.kind === "timestamp" ? keepsText(to) : undefined;
  return ofText && ((given, result) => is(ofText(helper("json_text", given), result), "NOT FALSE"));
}

function keepsNumber(from: DataType, to: DataType): Keeps | undefined {
  if (from.kind === "int") {
    return to.kind === "float" ? (given, result) => equal(helper("float_to_whole", result), given) : undefined;
  }
  if (to.kind === "int") return (given) => equal(call("trunc", given), given);
  if (from.kind === to.kind) return (given, result) => equal(result, given);
  // A float stands for its shortest digits, or 0.1 could never be one.
  if (to.kind === "float") return (given, result) => equal(floatToDecimal(result), given);
  return to.kind === "decimal" && to.digits ? (given, result) => equal(result, floatToDecimal(given)) : undefined;
}

const ROUNDS_TO_ITS_MODIFIER = /^(numeric|decimal|time|timetz|timestamp|timestamptz|interval)\b.*\(/i;

/** A postcode or a phone number is not the number that its digits spell. */
function hasNoPrefix(text: Fragment): Fragment {
  return infix(text, "!~", constant("^([+]|-?0[0-9])"), PRECEDENCE.other);
}

function keepsText(to: DataType): Keeps | undefined {
  const isSameNumber = (given: Fragment, number: Fragment): Fragment =>
    caseWhen([[hasNoPrefix(given), equal(number, helper("text_to_decimal", given))]]);
  switch (to.kind) {
    case "int":
      return hasNoPrefix;
    case "float":
      return (given, result) => isSameNumber(given, floatToDecimal(result));
    case "decimal":
      return to.digits ? isSameNumber : hasNoPrefix;
    case "timestamp": {
      const { zone = "UTC" } = to;
      return zone === "UTC" ? undefined : (given) => helper("clock_shows", given, constant(zone));
    }
    case "json":
      return (given, result) => helper("has_every_key", result, given);
    case "native": {
      const unbounded: DataType = { kind: "native", name: to.name.replace(/ ?\(.*\)/, "") };
      return ROUNDS_TO_ITS_MODIFIER.test(to.name)
        ? (given, result) => equal(result, cast(given, unbounded))
        : undefined;
    }
    default:
      return undefined;
  }
}
