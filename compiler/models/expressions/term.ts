import type { DataType } from "../../../runtime/plan/index.js";
import {
  isNumber,
  isScalar,
  isTime,
  literalText,
  modelKindName,
  modelTypeName,
  sameType,
  UTF8,
  WALL_CLOCK,
  widest,
} from "../../core/types/index.js";
import { type Sql, sql } from "../../sql/index.js";
import type { Place } from "../../syntax/diagnostics/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import type { Evaluation } from "../values/index.js";

export interface Lowering extends Evaluation {
  column(name: string): Sql;
}

/** A part of an expression with its type, ready for any dialect. Its SQL is whole. */
export interface Term {
  readonly expr: Expr;
  /** Absent for `null`, which fits any type. */
  readonly type?: DataType;
  lower(lowering: Lowering): Sql;
}

/** Ends the checking of one expression, so that one mistake gives one diagnostic. */
export class TermError extends Error {
  constructor(
    readonly place: Place,
    message: string,
    readonly help?: string,
    readonly refusal: "TypeCheckError" | "MissingReference" = "TypeCheckError",
  ) {
    super(message);
  }
}

/** The term, if it is of one of these kinds. The first is what a `null` becomes. */
export function expectType(term: Term, ...allowed: readonly [DataType, ...DataType[]]): Term {
  if (!term.type || allowed.some((type) => type.kind === term.type?.kind))
    return term.type ? term : coerce(term, allowed[0]);
  const expected = allowed.map((type) => modelKindName(type.kind)).join(" or ");
  throw new TermError(
    term.expr,
    `expected ${expected}, and \`${term.expr.text}\` is ${modelTypeName(term.type)}`,
    "convert it with `cast(… as T)`",
  );
}

/** An operand of a concatenation, which takes any scalar as its text. */
export function asText(term: Term): Term {
  const { expr, type } = term;
  if (!type || type.kind === "utf8" || !isScalar(type)) return expectType(term, UTF8);
  return { expr, type: UTF8, lower: (to) => to.dialect.toText(term.lower(to), type) };
}

function coerce(term: Term, type: DataType): Term {
  const { expr } = term;
  if (!term.type) return { expr, type, lower: ({ dialect }) => dialect.cast(sql`NULL`, type) };
  if (expr.kind === "string" && type.kind !== "utf8") {
    const text = literalText(expr.value, type);
    if (text === undefined) throw new TermError(expr, `${expr.text} is not a value of ${modelTypeName(type)}`);
    return { expr, type, lower: ({ dialect }) => dialect.literal(text, type) };
  }
  if (term.type.kind === "date" && type.kind === "timestamp") {
    return { expr, type, lower: (lowering) => lowering.dialect.cast(term.lower(lowering), type) };
  }
  return term;
}

/** Terms that are compared or chosen between, in their common type. A quoted literal takes the type of the others. */
export function unify(terms: readonly Term[]): { type?: DataType; terms: Term[] } {
  const typed = terms.filter((term) => term.type && term.expr.kind !== "string");
  let type = (typed[0] ?? terms.find((term) => term.type))?.type;
  for (const term of typed) {
    if (!type || !term.type || sameType(type, term.type)) continue;
    if (isNumber(type) && isNumber(term.type)) type = widest(type, term.type);
    else if (isTime(type) && isTime(term.type)) type = WALL_CLOCK;
    else {
      const message = `\`${term.expr.text}\` is ${modelTypeName(term.type)}, and \`${typed[0]?.expr.text}\` is ${modelTypeName(type)}`;
      throw new TermError(term.expr, message, "convert one with `cast(… as T)`");
    }
  }
  const common = type;
  return { type, terms: terms.map((term) => (common ? coerce(term, common) : term)) };
}

/** The term as `<` needs it. */
export function ordered(term: Term): Term {
  const { type } = term;
  if (type?.kind === "json") throw new TermError(term.expr, `\`${term.expr.text}\` is a variant, which has no order`);
  return type ? { ...term, lower: (to) => to.dialect.ordered(term.lower(to), type) } : term;
}
