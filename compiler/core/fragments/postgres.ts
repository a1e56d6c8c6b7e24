import type { HelperName } from "#generated/expression-helpers.js";
import type { DataType } from "../../../runtime/plan/index.js";
import {
  caseOf,
  code,
  helperName,
  integer,
  isColumn,
  literal,
  separated,
  SPACE_OR_BREAK,
  sql,
  trusted,
} from "../../sql/index.js";
import { postgresType } from "../types/index.js";
import { atom, bracketed, codesOf, type Fragment, fragment, joined } from "./fragment.js";

/** Postgres's levels, loosest first. */
export const PRECEDENCE = {
  or: 1,
  and: 2,
  not: 3,
  is: 4,
  compare: 5,
  match: 6,
  other: 7,
  sum: 8,
  product: 9,
  sign: 10,
};

export const NULL = atom(sql`NULL`);

export function constant(value: string | number | bigint): Fragment {
  if (typeof value === "string") return atom(literal(value));
  return atom(integer(value), value < 0 ? PRECEDENCE.sign : undefined);
}

/** The fragment, in parentheses if it binds no tighter than `level`: by default, unless it is whole. */
export function operand(value: Fragment, level: number = Infinity): Fragment {
  return value.precedence !== undefined && value.precedence <= level ? bracketed(sql`(`, [value], sql`)`) : value;
}

const BREAKS_BEFORE = new Set(["AND", "OR", "||", "+", "-"]);

/** A left-associative operator, which all are but the comparisons. */
export function infix(left: Fragment, operator: string, right: Fragment, precedence: number): Fragment {
  const chains = precedence < PRECEDENCE.is || precedence > PRECEDENCE.match;
  const first = operand(left, chains ? precedence - 1 : PRECEDENCE.match);
  const second = operand(right, chains ? precedence : PRECEDENCE.match);
  const whole = BREAKS_BEFORE.has(operator)
    ? joined([first, second], operator)
    : fragment`${first} ${trusted(operator)} ${second}`;
  return { code: whole.code, precedence };
}

/** A test such as `IS NOT NULL`. */
export function is(value: Fragment, test: string): Fragment {
  return { code: code`${operand(value, PRECEDENCE.match).code} IS ${trusted(test)}`, precedence: PRECEDENCE.is };
}

export function and(conditions: readonly Fragment[]): Fragment {
  const operands = conditions.map((condition) => operand(condition, PRECEDENCE.or));
  return { code: joined(operands, " AND ").code, precedence: PRECEDENCE.and };
}

export function or(conditions: readonly Fragment[]): Fragment {
  const [only, ...more] = conditions;
  if (only && more.length === 0) return only;
  const operands = conditions.map((condition) => operand(condition, PRECEDENCE.and));
  return { code: joined(operands, " OR ").code, precedence: PRECEDENCE.or };
}

/** A call of one of Postgres's functions. */
export function call(name: string, ...args: readonly Fragment[]): Fragment {
  return bracketed(trusted(`${name}(`), args, sql`)`);
}

/** A call of a function in `helpers/`. */
export function helper(name: HelperName, ...args: readonly Fragment[]): Fragment {
  return bracketed(code`${helperName(name)}(`, args, sql`)`);
}

export function cast(value: Fragment, type: DataType): Fragment {
  return fragment`${operand(value)}::${postgresType(type)}`;
}

/** Text that sorts by code point. */
export function byCodePoint(text: Fragment): Fragment {
  return fragment`${operand(text)} COLLATE "C"`;
}

export function arrayOf(items: readonly Fragment[]): Fragment {
  return bracketed(sql`ARRAY[`, items, sql`]`);
}

/** Each arm is a condition, or a value of `subject`, and its result. */
export function caseWhen(
  arms: readonly (readonly [Fragment, Fragment])[],
  otherwise?: Fragment,
  subject?: Fragment,
): Fragment {
  const whens = arms.map(([when, result]) => ({ when: when.code, result: result.code }));
  return { code: caseOf(whens, { otherwise: otherwise?.code, subject: subject?.code }) };
}

/** A query in parentheses. */
export function subquery(...clauses: readonly Fragment[]): Fragment {
  return bracketed(sql`(`, [{ code: separated(codesOf(clauses), SPACE_OR_BREAK) }], sql`)`);
}

/** What stands for the value inside `once`. */
export const GIVEN = atom(sql`_given`);

/** Evaluates `value` once, however often `body` reads it as `GIVEN`, so that nested uses do not double the SQL. */
export function once(value: Fragment, body: Fragment): Fragment {
  // OFFSET keeps the planner from pasting the value back into each use.
  const given = subquery(fragment`SELECT ${value} AS ${GIVEN} OFFSET 0`);
  return subquery(fragment`SELECT ${body}`, fragment`FROM ${given} AS _once`);
}

/** Like `once`, but a column, which costs nothing to repeat, is used as it is. */
export function bind(value: Fragment, body: (given: Fragment) => Fragment): Fragment {
  return isColumn(value.code) ? body(value) : once(value, body(GIVEN));
}
