import type { DataType } from "../../../../runtime/plan/index.js";
import { FALSE_WORDS, scanRegex, TRUE_WORDS, whenThen } from "../../../core/dialects/index.js";
import { attempt, call, convert, type Evaluation, parseIsoText, type Value } from "../../../core/standalone/index.js";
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
import { caseOf, type Code, code, integer, sql } from "../../../sql/index.js";
import { formatProblem, formattedAsIso } from "./time-format.js";

/** `num` is an int or a quoted decimal; `lit` is a string or an int, read as the running type. */
export type ArgumentKind = "str" | "int" | "num" | "lit";

export interface ChainEvaluation extends Evaluation {
  /** The exchange rate between two currencies when the anchor field says. `from` may name a field instead. */
  rate(from: string, to: string, anchor: string): ExchangeRate;
}

export interface Transform {
  readonly takes: readonly DataType["kind"][];
  /** `pairs` is any number of pairs of strings. */
  readonly args: readonly ArgumentKind[] | "pairs";
  /** It may give null by design, so that a null after it is no sign of a failed cast. */
  readonly mayGiveNull?: boolean;
  /** Some values make it fail, whatever came before it. */
  readonly canFail?: boolean;
  /** The type that it gives, which without this is its input's; or what is wrong with its arguments. */
  gives?(input: DataType, args: readonly string[]): DataType | string;
  lower(input: Value, args: readonly string[], evaluation: ChainEvaluation, result: DataType): Code;
}

const TEXT = ["utf8"] as const;
const SCALARS = ["utf8", "int", "decimal", "bool", "date", "timestamp"] as const;
const MAX_POSITION = 2 ** 31 - 1;

function textFunction(name: string): Transform {
  return { takes: TEXT, args: [], lower: (input, _, { dialect }) => call(dialect, name, input.sql) };
}

function conversion(takes: Transform["takes"], type: DataType): Transform {
  return {
    takes,
    args: [],
    canFail: type.kind !== "utf8",
    gives: () => type,
    lower: (input, _, evaluation) => convert(evaluation, input, type),
  };
}

function strip(end: "prefix" | "suffix"): Transform {
  return {
    takes: TEXT,
    args: ["str"],
    lower(input, [affix = ""], evaluation) {
      const { dialect } = evaluation;
      const [text, length] = [evaluation.once(input.sql), Array.from(affix).length];
      const [found, rest] =
        end === "prefix"
          ? [call(dialect, "starts_with", text, dialect.string(affix)), code`substr(${text}, ${integer(length + 1)})`]
          : [
              call(dialect, "ends_with", text, dialect.string(affix)),
              code`substr(${text}, 1, length(${text}) - ${integer(length)})`,
            ];
      return whenThen([[found, rest]], text);
    },
  };
}

function parseTime(type: DataType, isoNames: readonly string[]): Transform {
  return {
    takes: TEXT,
    args: ["str"],
    canFail: true,
    gives: (_, [format = ""]) => (isoNames.includes(format) ? type : (formatProblem(format) ?? type)),
    lower(input, [format = ""], evaluation) {
      const { dialect } = evaluation;
      if (isoNames.includes(format)) {
        return parseIsoText(evaluation, input.sql, format === "ISO8601" ? "refused" : "required", type);
      }
      return attempt(evaluation, { sql: call(dialect, "trim", input.sql), type: UTF8 }, type, (text) => {
        const timestamp = dialect.parseIso(evaluation.once(formattedAsIso(dialect, text, format)), "refused");
        return convert(evaluation, { sql: timestamp, type: WALL_CLOCK }, type);
      });
    },
  };
}

/** A `lit` argument as a value of the running type. A bool is read from the words that `to_bool` takes. */
function argumentText(text: string, type: DataType): string | undefined {
  if (type.kind !== "bool") return storableText(text, type);
  const word = text.toLowerCase();
  return TRUE_WORDS.includes(word) ? "true" : FALSE_WORDS.includes(word) ? "false" : undefined;
}

function withLiteral(name: Code): Transform {
  return {
    takes: SCALARS,
    args: ["lit"],
    gives: (input, [text = ""]) =>
      argumentText(text, input) === undefined ? `\`${text}\` is not a value of ${modelTypeName(input)}` : input,
    lower(input, [text = ""], { dialect }) {
      const value = code`${name}(${input.sql}, ${dialect.literal(argumentText(text, input.type) ?? text, input.type)})`;
      return input.type.kind === "decimal" ? dialect.cast(value, input.type) : value;
    },
  };
}

function checkedDecimal(precision: number, scale: number): DataType | string {
  if (precision > MAX_PRECISION) return `it would need ${precision} digits, and a decimal has at most ${MAX_PRECISION}`;
  return precision < 1 || scale < 0 || scale > precision
    ? "a decimal needs 0 ≤ scale ≤ precision"
    : decimal(precision, scale);
}

function digits(type: DataType): { precision: number; scale: number } {
  return (type.kind === "decimal" && type.digits) || { precision: MAX_PRECISION, scale: 0 };
}

function scaledBy(input: DataType, [factor = ""]: readonly string[]): DataType | string {
  const [own, other] = [digits(input), digitsOf(factor)];
  return checkedDecimal(own.precision + other.precision, own.scale + other.scale);
}

function number(text: string | undefined, { dialect }: Evaluation): Code {
  return dialect.literal((text ?? "").replace(/^\+/, ""), DECIMAL);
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
      gives(_, [separator, piece]) {
        if (separator === "") return "the separator is empty";
        return Number(piece) >= 1 && Number(piece) <= MAX_POSITION ? UTF8 : "pieces are counted from 1";
      },
      lower: (input, [separator = "", piece], evaluation) =>
        call(
          evaluation.dialect,
          "split_part",
          input.sql,
          evaluation.dialect.string(separator),
          number(piece, evaluation),
        ),
    },
    regex_extract: {
      takes: TEXT,
      args: ["str", "int"],
      mayGiveNull: true,
      gives(_, [regex = "", group]) {
        const { problem, groups } = scanRegex(regex, { anchored: false, captures: true });
        return problem ?? (Number(group) >= 0 && Number(group) <= groups ? UTF8 : `the pattern has no group ${group}`);
      },
      lower: (input, [regex = "", group], { dialect }) => dialect.regexExtract(input.sql, regex, Number(group)),
    },
    strip_prefix: strip("prefix"),
    strip_suffix: strip("suffix"),
    concat: {
      takes: TEXT,
      args: ["str"],
      lower: (input, [text = ""], { dialect }) => code`(${input.sql} || ${dialect.string(text)})`,
    },
    prepend: {
      takes: TEXT,
      args: ["str"],
      lower: (input, [text = ""], { dialect }) => code`(${dialect.string(text)} || ${input.sql})`,
    },
    enum_map: {
      takes: TEXT,
      args: "pairs",
      gives(_, args) {
        const targets = new Map(pairsOf(args));
        const twice = pairsOf(args).find(([from, to]) => targets.get(from) !== to);
        return twice ? `\`${twice[0]}\` is mapped to two different values` : UTF8;
      },
      lower(input, args, evaluation) {
        const { dialect } = evaluation;
        const text = evaluation.once(input.sql);
        const arms = pairsOf(args).map(([from, to]) => ({ when: dialect.string(from), result: dialect.string(to) }));
        return caseOf(arms, { subject: text, otherwise: text });
      },
    },
    to_string: conversion(SCALARS, UTF8),
    to_int: conversion(["utf8", "int", "decimal", "bool"], INT64),
    to_bool: conversion(["utf8", "int", "bool"], BOOL),
    to_decimal: {
      takes: ["utf8", "int", "decimal"],
      args: ["int", "int"],
      canFail: true,
      gives: (_, [precision, scale]) => checkedDecimal(Number(precision), Number(scale)),
      lower: (input, _, evaluation, result) => convert(evaluation, input, result),
    },
    exact_decimal: {
      takes: ["utf8", "int", "decimal"],
      args: ["int", "int"],
      canFail: true,
      gives: (_, [precision, scale]) => checkedDecimal(Number(precision), Number(scale)),
      lower(input, _, evaluation, result) {
        const number = { sql: convert(evaluation, input, DECIMAL), type: DECIMAL };
        return attempt(evaluation, number, result, (value) =>
          whenThen([
            [code`${evaluation.dialect.narrow(value, result)} = ${value}`, evaluation.dialect.cast(value, result)],
          ]),
        );
      },
    },
    parse_ts: parseTime(WALL_CLOCK, ["ISO8601", "ISO8601_INSTANT"]),
    parse_date: parseTime(DATE, ["ISO8601"]),
    to_utc: {
      takes: ["timestamp"],
      args: ["str"],
      gives: (_, [zone = ""]) => zoneProblem(zone) ?? WALL_CLOCK,
      lower: (input, [zone = ""], { dialect }) => dialect.toUtc(input.sql, zone),
    },
    coalesce: withLiteral(sql`COALESCE`),
    nullif: { ...withLiteral(sql`NULLIF`), mayGiveNull: true },
    json_path: {
      takes: ["utf8", "json"],
      args: ["str"],
      mayGiveNull: true,
      canFail: true,
      gives: (_, [path = ""]) =>
        /^\$(\.[A-Za-z_]\w*)+$/.test(path) ? JSON_TYPE : `\`${path}\` is not a path such as \`$.a.b\``,
      lower: (input, [path = ""], evaluation) =>
        evaluation.dialect.jsonAt(convert(evaluation, input, JSON_TYPE), path.split(".").slice(1), "variant"),
    },
    multiply: {
      takes: ["decimal"],
      args: ["num"],
      gives: scaledBy,
      lower: (input, [factor], evaluation, result) =>
        evaluation.dialect.cast(code`${input.sql} * ${number(factor, evaluation)}`, result),
    },
    divide: {
      takes: ["decimal"],
      args: ["num"],
      gives: (input, args) => (/[1-9]/.test(args[0] ?? "") ? scaledBy(input, args) : "the divisor is zero"),
      lower(input, [divisor], evaluation, result) {
        // A quotient keeps at least its dividend's scale.
        const quotient = evaluation.dialect.divide(
          evaluation.dialect.cast(input.sql, result),
          number(divisor, evaluation),
          digits(result).scale,
        );
        return convert(evaluation, { sql: quotient, type: DECIMAL }, result);
      },
    },
    round: {
      takes: ["int", "decimal"],
      args: ["int"],
      gives(input, [places]) {
        if (Number(places) < 0) return "it cannot round to fewer than 0 places";
        const { precision, scale } = digits(input);
        return input.kind === "int"
          ? INT64
          : checkedDecimal(Math.max(precision - scale + Number(places), 1), Number(places));
      },
      lower: (input, _, evaluation, result) => convert(evaluation, input, result),
    },
    abs: {
      takes: ["int", "decimal"],
      args: [],
      lower: (input, _, evaluation) =>
        input.type.kind === "decimal"
          ? code`abs(${input.sql})`
          : // The least int has no opposite.
            convert(
              evaluation,
              { sql: code`abs(${evaluation.dialect.cast(input.sql, decimal(19, 0))})`, type: decimal(19, 0) },
              INT64,
            ),
    },
    convert: {
      takes: ["decimal"],
      args: ["str", "str", "str"],
      canFail: true,
      lower(input, [from = "", to = "", anchor = ""], evaluation) {
        const { rate, sought } = evaluation.rate(from, to, anchor);
        const amount = attempt(evaluation, input, DECIMAL, (value) => code`(${value} * ${rate})`, {
          words: "there is no exchange rate from ",
          about: (value) => whenThen([[code`${value} IS NOT NULL`, sought]]),
        });
        return convert(evaluation, { sql: amount, type: DECIMAL }, input.type);
      },
    },
  }),
);

export interface ExchangeRate {
  /** The one rate in force at the anchor. With none it is null, and two stop the query. */
  readonly rate: Code;
  /** Text such as `USD to EUR at 2025-06-01`. */
  readonly sought: Code;
}
