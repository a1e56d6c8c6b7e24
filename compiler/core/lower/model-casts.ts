import type { DataType } from "../../../runtime/plan/index.js";
import { bracketed, type Code, code, sql } from "../../sql/index.js";
import { type Dialect, type OffsetRule, type Value, whenThen } from "../dialects/index.js";
import { DATE, isAssignable, isScalar, isTime, modelTypeName, sameType, UTF8, WALL_CLOCK } from "../types/index.js";
import { formattedAsIso } from "./formatted-time.js";
import { call } from "./standalone-call.js";

/** Where a value is being computed. */
export interface Evaluation {
  readonly dialect: Dialect;
  /** The same value, in a form that costs nothing to repeat. */
  once(value: Code): Code;
  /** Whether a failed cast gives null, as in the quality system, or else stops the query. */
  readonly lenient: boolean;
  /** What is being computed, for the message of a failed cast. */
  readonly subject: string;
  /** Whether a later step shifts it from another zone, so that text which says it is UTC cannot be meant. */
  readonly isLocalTime?: boolean;
  /** Where null alone would not show a failed cast: given the condition under which each lenient one has failed, whether or not a row reaches it. */
  readonly watch?: (hasFailed: Code) => void;
}

/** How a failed conversion is worded: fixed words, and then text that is null exactly when its input is. */
interface Complaint {
  readonly words?: string;
  readonly about?: (input: Code) => Code;
}

/** Runs a conversion that gives null when it fails, and stops the query there unless evaluation is lenient. */
export function attempt(
  evaluation: Evaluation,
  input: Value,
  type: DataType,
  tried: (input: Code) => Code,
  { words = `cannot convert to ${modelTypeName(type)}: `, about }: Complaint = {},
): Code {
  const { dialect, watch } = evaluation;
  const value = evaluation.once(input.sql);
  if (!evaluation.lenient) {
    const text = about?.(value) ?? (input.type.kind === "utf8" ? value : dialect.toText(value, input.type));
    return code`COALESCE${bracketed([tried(value), dialect.raise(`${evaluation.subject}: ${words}`, text, type)])}`;
  }
  if (!watch) return tried(value);
  const result = evaluation.once(tried(value));
  watch(code`(${value} IS NOT NULL AND ${result} IS NULL)`);
  return result;
}

const OTHER_FORMAT = {
  refused: ", which has an offset: read it with `{parse_ts: ISO8601_INSTANT}`",
  required: ", which has no offset: read it with `{parse_ts: ISO8601}`, and say its zone",
};

/** A real time fails too if it has an offset where none is wanted, or lacks one that is. */
function parseIsoText(evaluation: Evaluation, text: Code, offset: OffsetRule, type: DataType): Code {
  const { dialect } = evaluation;
  const parse = (trimmed: Code): Code => {
    const read = dialect.parseIso(trimmed, offset);
    const timestamp = evaluation.isLocalTime ? whenThen([[code`${trimmed} NOT LIKE '%Z'`, read]]) : read;
    return type.kind === "date" ? dialect.cast(timestamp, DATE) : timestamp;
  };
  const about = (trimmed: Code): Code => {
    if (offset === "allowed") return trimmed;
    const isRealTime = code`${dialect.parseIso(trimmed, "allowed")} IS NOT NULL`;
    return code`(${trimmed} || ${whenThen([[isRealTime, dialect.string(OTHER_FORMAT[offset])]], sql`''`)})`;
  };
  return attempt(evaluation, { sql: call(dialect, "trim", text), type: UTF8 }, type, parse, { about });
}

/** Text in a strftime format, or as `ISO8601` without an offset, or as `ISO8601_INSTANT` with one. */
export function parseTime(evaluation: Evaluation, text: Code, format: string, type: DataType): Code {
  const { dialect } = evaluation;
  if (format === "ISO8601") return parseIsoText(evaluation, text, "refused", type);
  if (format === "ISO8601_INSTANT") return parseIsoText(evaluation, text, "required", type);
  return attempt(evaluation, { sql: call(dialect, "trim", text), type: UTF8 }, type, (trimmed) => {
    const timestamp = dialect.parseIso(evaluation.once(formattedAsIso(dialect, trimmed, format)), "refused");
    return convert(evaluation, { sql: timestamp, type: WALL_CLOCK }, type);
  });
}

/** A cast that `canConvert` allows. Text becomes a `variant` by being parsed as JSON. */
export function convert(evaluation: Evaluation, value: Value, to: DataType): Code {
  const { dialect } = evaluation;
  const from = value.type;
  if (sameType(from, to)) return value.sql;
  if (from.kind === "json") return convert(evaluation, { sql: dialect.jsonAt(value.sql, [], "text"), type: UTF8 }, to);
  if (to.kind === "utf8") return dialect.toText(value.sql, from);
  if (from.kind === "utf8") {
    if (isTime(to)) return parseIsoText(evaluation, value.sql, "allowed", to);
    return attempt(evaluation, value, to, (text) =>
      isScalar(to) ? dialect.parseScalar(text, to) : dialect.parseJson(text),
    );
  }
  if (to.kind === "json") return dialect.toVariant(value.sql, from);
  if (to.kind === "bool") return code`(${value.sql} <> 0)`;
  if (from.kind === "bool") {
    const flag = evaluation.once(value.sql);
    return dialect.cast(code`CASE WHEN ${flag} THEN 1 WHEN NOT ${flag} THEN 0 END`, to);
  }
  if (isTime(to) || isAssignable(from, to)) return dialect.cast(value.sql, to);
  return attempt(evaluation, value, to, (number) => dialect.narrow(number, to));
}

/** A cast of a number that fails where it would round. */
export function convertExactly(evaluation: Evaluation, value: Value, to: DataType): Code {
  const { dialect } = evaluation;
  return attempt(evaluation, value, to, (number) =>
    whenThen([[code`${dialect.narrow(number, to)} = ${number}`, dialect.cast(number, to)]]),
  );
}

/** A cast that no step of a mapping spells out, and which therefore may not round a fraction into an `int`. */
export function convertImplicitly(evaluation: Evaluation, value: Value, to: DataType): Code {
  if (value.type.kind !== "decimal" || to.kind !== "int") return convert(evaluation, value, to);
  return attempt(evaluation, value, to, (number) =>
    whenThen([[code`${number} = floor(${number})`, evaluation.dialect.narrow(number, to)]]),
  );
}

/** A value that `isAssignable` allows into a column. Text becomes a `variant` as a JSON string. */
export function assign(dialect: Dialect, value: Value, to: DataType): Code {
  if (sameType(value.type, to)) return value.sql;
  return to.kind === "json" ? dialect.toVariant(value.sql, value.type) : dialect.cast(value.sql, to);
}
