import type { DataType } from "../../runtime/plan/data-type.js";
import { UTF8 } from "../types/scalar-types.js";
import { and, call, cast, constant, type Fragment, infix, is, NULL, PRECEDENCE } from "./fragment.js";
import type { Expr } from "./syntax.js";
import type { Check, Value } from "./value.js";

/** A value with the expression that it came from, for messages. */
export interface Operand extends Value {
  readonly expr: Expr;
}

/** Why an operator or a function cannot take its operands. */
export interface Problem {
  readonly problem: string;
  readonly help?: string;
  /** The operand at fault, if it is one alone. */
  readonly at?: Expr;
  /** F0111, for types, unless it says otherwise. */
  readonly code?: string;
}

export function isProblem(outcome: object): outcome is Problem {
  return "problem" in outcome;
}

/** All the values, or the first problem. */
export function allOf<T extends Value>(outcomes: readonly (T | Problem)[]): readonly T[] | Problem {
  return outcomes.find(isProblem) ?? outcomes.filter((outcome): outcome is T => !isProblem(outcome));
}

/** A value computed from `operands`, which are evaluated first and in order. Null if one of them is. */
export function derive(type: DataType, fragment: Fragment, operands: readonly Value[]): Value {
  const checks = new Map<string, Check>();
  for (const check of operands.flatMap((operand) => operand.checks)) {
    if (!checks.has(check.when)) checks.set(check.when, check);
  }
  const nullable = operands.some((operand) => operand.nullable);
  const secondDigits = type.kind === "timestamp" ? finestTime(operands) : undefined;
  return {
    type,
    sql: fragment.sql,
    precedence: fragment.precedence,
    nullable,
    checks: [...checks.values()],
    secondDigits,
  };
}

// Nothing adds to a time, so one that comes only of times and conditions is no finer than they are.
function finestTime(operands: readonly Value[]): number | undefined {
  if (operands.length === 0) return undefined;
  const digits = operands.map(({ type, secondDigits }) =>
    ["date", "bool", "null"].includes(type.kind) ? 0 : secondDigits,
  );
  return digits.every((each) => each !== undefined) ? Math.max(0, ...digits) : undefined;
}

/** Like `derive`, for a fragment that is null where it fails: null from operands that are not rejects the record. */
export function deriveOrReject(type: DataType, fragment: Fragment, operands: readonly Value[], reason: string): Value {
  const value = derive(type, fragment, operands);
  // The failure is tested first, so that a clean record costs one evaluation.
  const when = and([is(fragment, "NULL"), ...operands.flatMap(presence)]).sql;
  const varying = operands.filter((operand) => operand.literal === undefined);
  const shown = (varying.length > 0 ? varying : operands)
    .map(shownAsText)
    .reduce((all, next) => infix(infix(all, "||", constant(", "), PRECEDENCE.other), "||", next, PRECEDENCE.other));
  return { ...value, checks: [...value.checks, { when, reason, value: shown.sql }] };
}

function presence(value: Value): readonly Fragment[] {
  if (value.type.kind === "json") return [infix(value, "<>", constant("null"), PRECEDENCE.compare)];
  return value.nullable ? [is(value, "NOT NULL")] : [];
}

function shownAsText(value: Value): Fragment {
  return value.type.kind === "utf8" ? exact(value) : cast(value, UTF8);
}

/** The value, evaluated only where `condition` holds. Checks that `earlier` values have already made are dropped. */
export function reachedIf(value: Value, condition: () => Fragment, earlier: readonly Value[]): Value {
  if (value.checks.length === 0) return value;
  const made = new Set(earlier.flatMap((other) => other.checks.map((check) => check.when)));
  const checks = value.checks
    .filter((check) => !made.has(check.when))
    .map((check) => ({ ...check, when: and([{ sql: check.when }, condition()]).sql }));
  return { ...value, checks };
}

export function nullOf(type: DataType, operands: readonly Value[] = []): Value {
  const secondDigits = type.kind === "timestamp" ? 0 : undefined;
  return { ...derive(type, cast(NULL, type), operands), nullable: true, secondDigits };
}

/** A literal with the cast that makes Postgres give it its type; any other value as it is. */
export function exact(value: Value): Value {
  if (value.literal === undefined) return value;
  const isPlainDecimal = value.type.kind === "decimal" && value.literal.includes(".");
  return derive(value.type, isPlainDecimal ? value : cast(value, value.type), [value]);
}

/** JSON's null as SQL's, which is how expressions see it. A column that is only copied keeps the two apart. */
export function withoutJsonNull(value: Value): Value {
  if (value.type.kind !== "json" || value.absent !== undefined) return value;
  return { ...derive(value.type, call("nullif", value, constant("null")), [value]), nullable: true };
}

const LONGEST_QUOTE = 120;

/** An expression's text as a rejection quotes it: on one line, and not without end. */
export function quote(text: string): string {
  const characters = Array.from(
    text
      .slice(0, 4 * LONGEST_QUOTE)
      .replace(/\s*\n\s*/g, " ")
      .trim(),
  );
  return characters.length > LONGEST_QUOTE ? `${characters.slice(0, LONGEST_QUOTE).join("")}…` : characters.join("");
}
