import type { DataType } from "../../../runtime/plan/index.js";
import { findConversion, UNCHANGED } from "../conversions/index.js";
import { article, computedFrom, exact, nullOf, operation, type Problem, quote, type Typed } from "../typed/index.js";
import { formatType, JSON_TYPE, UTF8 } from "../types/index.js";

/**
 * Converts a value to a type. `text` is the expression as written, which rejections quote. With `"exactly"`, a lossy
 * conversion is allowed, and rejects each value that it would change.
 */
export function convertValue(
  given: Typed,
  to: DataType,
  text: string,
  allowLossy: boolean | "exactly" = true,
): Typed | Problem {
  const exactly = allowLossy === "exactly";
  const conversion = findConversion(given.type, to, given.fromBson, exactly);
  if (!conversion) return impossible(given.type, to);
  if (conversion.loss !== undefined && !allowLossy) {
    const problem = `converting ${formatType(given.type)} to ${formatType(to)} is lossy: ${conversion.loss}`;
    return {
      problem,
      help: "add `allow_lossy: true` to accept that, or `exact: true` to reject a value that would change",
    };
  }
  const value = exact(given);
  if (value.type.kind === "null") return nullOf(to, [value]);
  if (conversion === UNCHANGED) {
    const { nullable, isWhole, secondDigits, fromBson, mayBeAbsent } = value;
    return { kind: "convert", value, type: to, nullable, isWhole, secondDigits, fromBson, mayBeAbsent };
  }
  return {
    kind: "convert",
    value,
    exactly,
    ...computedFrom(to, [value]),
    nullable: value.nullable || value.type.kind === "json",
    rejects: conversion.rejects ? `${quote(text)}: not ${exactly ? "exactly " : ""}${article(to)}` : undefined,
  };
}

function impossible(from: DataType, to: DataType): Problem {
  const help = from.kind === "bool" && to.kind === "int" ? "`int(x)` gives 1 or 0" : undefined;
  const epoch =
    from.kind === "int" && to.kind === "timestamp" ? "`from_epoch(x, 's')` reads a count of seconds" : undefined;
  return { problem: `${formatType(from)} cannot be converted to ${formatType(to)}`, help: help ?? epoch };
}

/** The value in relaxed Extended JSON. Text becomes a JSON string. */
export function toJson(value: Typed): Typed {
  return operation("to_json", JSON_TYPE, [exact(value)]);
}

/** As `string()`, and hex for binary. */
export function toText(value: Typed): Typed {
  if (value.type.kind === "utf8") return value;
  return operation("to_text", UTF8, [value], { nullable: value.nullable || value.type.kind === "json" });
}

/** JSON's null as SQL's, which is how expressions see it. A column that is only copied keeps the two apart. */
export function withoutJsonNull(value: Typed): Typed {
  if (value.type.kind !== "json" || value.mayBeAbsent) return value;
  return operation("without_json_null", value.type, [value], { nullable: true });
}
