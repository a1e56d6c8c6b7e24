import type { DataType } from "../../../../runtime/plan/index.js";
import { FALSE_WORDS, scanRegex, TRUE_WORDS } from "../../../core/dialects/index.js";
import { formatProblem } from "../../../core/lower/index.js";
import { converted, fieldRead, functionCall, literalOf, operation, type Typed } from "../../../core/typed/index.js";
import {
  BOOL,
  DATE,
  DECIMAL,
  decimal,
  digitsOf,
  INT64,
  JSON_TYPE,
  MAX_PRECISION,
  modelTypeName,
  storableText,
  UTF8,
  WALL_CLOCK,
  zoneProblem,
} from "../../../core/types/index.js";

/** `num` is an int or a quoted decimal; `lit` is a string or an int, read as the running type. */
export type ArgumentKind = "str" | "int" | "num" | "lit";

export interface Transform {
  readonly takes: readonly DataType["kind"][];
  /** `pairs` is any number of pairs of strings. */
  readonly args: readonly ArgumentKind[] | "pairs";
  /** It may give null by design, so that a null after it is no sign of a failed cast. */
  readonly mayGiveNull?: boolean;
  /** Some values make it fail, whatever came before it. */
  readonly canFail?: boolean;
  /** The expression that it stands for, or what is wrong with its arguments. */
  means(input: Typed, args: readonly string[]): Typed | string;
}

/**
 * What a step's expression reads: the value so far; and for `convert` the rate in force, with text that says which was
 * sought, such as `USD to EUR at 2025-06-01`.
 */
export function stepInput(column: "value" | "rate" | "sought", type: DataType): Typed {
  return fieldRead({ alias: "", column }, type, true);
}

const TEXT = ["utf8"] as const;
const SCALARS = ["utf8", "int", "decimal", "bool", "date", "timestamp"] as const;
const MAX_POSITION = 2 ** 31 - 1;

function textFunction(name: string): Transform {
  return { takes: TEXT, args: [], means: (input) => functionCall(name, UTF8, [input]) };
}

function conversion(takes: Transform["takes"], type: DataType): Transform {
  return { takes, args: [], canFail: type.kind !== "utf8", means: (input) => converted(input, type) };
}

function toDecimal(cast: (input: Typed, type: DataType) => Typed): Transform {
  return {
    takes: ["utf8", "int", "decimal"],
    args: ["int", "int"],
    canFail: true,
    means: (input, [precision, scale]) => inDecimal(Number(precision), Number(scale), (type) => cast(input, type)),
  };
}

/** The result for the first condition that holds, or the first value that `subject` has; and otherwise `text` itself. */
function textCase(text: Typed, arms: readonly { when: Typed; result: Typed }[], subject?: Typed): Typed {
  return { kind: "case", subject, arms, otherwise: text, type: UTF8, nullable: true };
}

function once(input: Typed): Typed {
  return operation("once", input.type, [input]);
}

function strip(test: "starts_with" | "ends_with", rest: (text: Typed, length: number) => Typed): Transform {
  return {
    takes: TEXT,
    args: ["str"],
    means(input, [affix = ""]) {
      if (affix === "") return input;
      const text = once(input);
      const when = functionCall(test, BOOL, [text, literalOf(affix)]);
      return textCase(text, [{ when, result: rest(text, Array.from(affix).length) }]);
    },
  };
}

function parseTime(type: DataType, isoNames: readonly string[]): Transform {
  return {
    takes: TEXT,
    args: ["str"],
    canFail: true,
    means: (input, [format = ""]) =>
      (isoNames.includes(format) ? undefined : formatProblem(format)) ??
      operation("parse_time", type, [input], { options: [format] }),
  };
}

/** A `lit` argument as a value of the running type. A bool is read from the words that `to_bool` takes. */
function argumentText(text: string, type: DataType): string | undefined {
  if (type.kind !== "bool") return storableText(text, type);
  const word = text.toLowerCase();
  return TRUE_WORDS.includes(word) ? "true" : FALSE_WORDS.includes(word) ? "false" : undefined;
}

function withLiteral(name: "coalesce" | "nullif"): Transform {
  return {
    takes: SCALARS,
    args: ["lit"],
    means(input, [written = ""]) {
      const { type } = input;
      const text = argumentText(written, type);
      if (text === undefined) return `\`${written}\` is not a value of ${modelTypeName(type)}`;
      const value = functionCall(name, type, [input, literalOf(text, type)]);
      return type.kind === "decimal" ? operation("cast", type, [value]) : value;
    },
  };
}

/** The value that has a decimal type of these digits, if there is such a type. */
function inDecimal(precision: number, scale: number, value: (type: DataType) => Typed): Typed | string {
  if (precision > MAX_PRECISION) return `it would need ${precision} digits, and a decimal has at most ${MAX_PRECISION}`;
  if (precision < 1 || scale < 0 || scale > precision) return "a decimal needs 0 ≤ scale ≤ precision";
  return value(decimal(precision, scale));
}

function digits(type: DataType): { precision: number; scale: number } {
  return (type.kind === "decimal" && type.digits) || { precision: MAX_PRECISION, scale: 0 };
}

/** The value in a type that has the digits of both the input and the factor. */
function scaled(input: Typed, factor: string, value: (factor: Typed, type: DataType) => Typed): Typed | string {
  const [own, other] = [digits(input.type), digitsOf(factor)];
  const number = literalOf(factor.replace(/^\+/, ""), DECIMAL);
  return inDecimal(own.precision + other.precision, own.scale + other.scale, (type) => value(number, type));
}

function count(number: number): Typed {
  return literalOf(String(number), INT64);
}

function pairsOf(args: readonly string[]): [from: string, to: string][] {
  return args.flatMap((from, at) => (at % 2 === 0 ? [[from, args[at + 1] ?? ""] as [string, string]] : []));
}

/** What an `enum_map` maps to. */
export function enumTargets(args: readonly string[]): string[] {
  return [...new Set(pairsOf(args).map(([, to]) => to))].sort();
}

/** The whitelist. A chain starts as a string; null stays null, but for `coalesce`. */
export const TRANSFORMS: ReadonlyMap<string, Transform> = new Map(
  Object.entries<Transform>({
    trim: textFunction("trim"),
    upper: textFunction("upper"),
    lower: textFunction("lower"),
    split_part: {
      takes: TEXT,
      args: ["str", "int"],
      mayGiveNull: true,
      means(input, [separator = "", piece]) {
        if (separator === "") return "the separator is empty";
        if (Number(piece) < 1 || Number(piece) > MAX_POSITION) return "pieces are counted from 1";
        return functionCall("split_part", UTF8, [input, literalOf(separator), count(Number(piece))]);
      },
    },
    regex_extract: {
      takes: TEXT,
      args: ["str", "int"],
      mayGiveNull: true,
      means(input, [regex = "", group = ""]) {
        const { problem, groups } = scanRegex(regex, { anchored: false, captures: true });
        if (problem) return problem;
        if (Number(group) < 0 || Number(group) > groups) return `the pattern has no group ${group}`;
        return operation("regex_group", UTF8, [input], { options: [regex, group] });
      },
    },
    strip_prefix: strip("starts_with", (text, length) => functionCall("substr", UTF8, [text, count(length + 1)])),
    strip_suffix: strip("ends_with", (text, length) => functionCall("left", UTF8, [text, count(-length)])),
    concat: {
      takes: TEXT,
      args: ["str"],
      means: (input, [text = ""]) => operation("||", UTF8, [input, literalOf(text)]),
    },
    prepend: {
      takes: TEXT,
      args: ["str"],
      means: (input, [text = ""]) => operation("||", UTF8, [literalOf(text), input]),
    },
    enum_map: {
      takes: TEXT,
      args: "pairs",
      means(input, args) {
        const [text, targets] = [once(input), new Map(pairsOf(args))];
        const twice = pairsOf(args).find(([from, to]) => targets.get(from) !== to);
        if (twice) return `\`${twice[0]}\` is mapped to two different values`;
        const arms = pairsOf(args).map(([from, to]) => ({ when: literalOf(from), result: literalOf(to) }));
        return textCase(text, arms, text);
      },
    },
    to_string: conversion(SCALARS, UTF8),
    to_int: conversion(["utf8", "int", "decimal", "bool"], INT64),
    to_bool: conversion(["utf8", "int", "bool"], BOOL),
    to_decimal: toDecimal(converted),
    exact_decimal: toDecimal((input, type) => converted(converted(input, DECIMAL), type, { exactly: true })),
    parse_ts: parseTime(WALL_CLOCK, ["ISO8601", "ISO8601_INSTANT"]),
    parse_date: parseTime(DATE, ["ISO8601"]),
    to_utc: {
      takes: ["timestamp"],
      args: ["str"],
      means: (input, [zone = ""]) => zoneProblem(zone) ?? operation("to_utc", WALL_CLOCK, [input], { options: [zone] }),
    },
    coalesce: withLiteral("coalesce"),
    nullif: { ...withLiteral("nullif"), mayGiveNull: true },
    json_path: {
      takes: ["utf8", "json"],
      args: ["str"],
      mayGiveNull: true,
      canFail: true,
      means: (input, [path = ""]) =>
        /^\$(\.[A-Za-z_]\w*)+$/.test(path)
          ? operation("json_at", JSON_TYPE, [converted(input, JSON_TYPE)], { options: path.split(".").slice(1) })
          : `\`${path}\` is not a path such as \`$.a.b\``,
    },
    multiply: {
      takes: ["decimal"],
      args: ["num"],
      means: (input, [factor = ""]) =>
        scaled(input, factor, (number, type) => operation("cast", type, [operation("*", type, [input, number])])),
    },
    divide: {
      takes: ["decimal"],
      args: ["num"],
      means(input, [divisor = ""]) {
        if (!/[1-9]/.test(divisor)) return "the divisor is zero";
        return scaled(input, divisor, (number, type) => {
          // A quotient keeps at least its dividend's scale.
          const args = [operation("cast", type, [input]), number];
          return converted(operation("/", DECIMAL, args, { options: [String(digits(type).scale)] }), type);
        });
      },
    },
    round: {
      takes: ["int", "decimal"],
      args: ["int"],
      means(input, [places]) {
        if (Number(places) < 0) return "it cannot round to fewer than 0 places";
        if (input.type.kind === "int") return input;
        const { precision, scale } = digits(input.type);
        const needed = Math.max(precision - scale + Number(places), 1);
        return inDecimal(needed, Number(places), (type) => converted(input, type));
      },
    },
    abs: {
      takes: ["int", "decimal"],
      args: [],
      means: (input) =>
        input.type.kind === "decimal"
          ? functionCall("abs", input.type, [input])
          : // The least int has no opposite.
            converted(functionCall("abs", decimal(19, 0), [input]), INT64),
    },
    convert: {
      takes: ["decimal"],
      args: ["str", "str", "str"],
      canFail: true,
      means: (input) =>
        converted(
          operation("at_rate", DECIMAL, [input, stepInput("rate", DECIMAL), stepInput("sought", UTF8)]),
          input.type,
        ),
    },
  }),
);
