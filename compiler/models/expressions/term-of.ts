import type { DataType } from "../../../runtime/plan/index.js";
import {
  BOOL,
  DECIMAL,
  digitsOf,
  fromDataType,
  INT64,
  literalText,
  modelTypeName,
  parseCastType,
  parseModelType,
  roomFor,
  UTF8,
} from "../../core/types/index.js";
import { join, type Sql, sql, trusted } from "../../sql/index.js";
import { childrenOf, type Expr } from "../../syntax/grammar/index.js";
import { call, canConvert, convert } from "../values/index.js";
import { binaryTerm } from "./binary-term.js";
import { callTerm } from "./call-term.js";
import { intervalTerm } from "./interval-term.js";
import { nameOf } from "./names-in.js";
import { expectType, type Lowering, ordered, type Term, TermError, unify } from "./term.js";
import { watched } from "./watched.js";

type Of<Kind extends Expr["kind"]> = Extract<Expr, { kind: Kind }>;

// A checked cast repeats its operand, so the SQL of casts within casts grows geometrically.
const MAX_CAST_DEPTH = 3;

/** Types an expression. Throws a `TermError` at its first mistake. */
export function termOf(expr: Expr, typeOf: (name: string) => DataType | undefined): Term {
  const inner = (child: Expr): Term => termOf(child, typeOf);
  const not = "negated" in expr && expr.negated ? sql`NOT ` : sql``;
  const condition = (lower: (to: Lowering) => Sql): Term => ({ expr, type: BOOL, lower: (to) => sql`(${lower(to)})` });
  const all = (terms: readonly Term[], to: Lowering): Sql[] => terms.map((term) => term.lower(to));
  switch (expr.kind) {
    case "null":
      return { expr, lower: () => sql`NULL` };
    case "bool":
      return { expr, type: BOOL, lower: ({ dialect }) => dialect.literal(String(expr.value), BOOL) };
    case "string":
      return { expr, type: UTF8, lower: ({ dialect }) => dialect.string(expr.value) };
    case "number":
      return numberTerm(expr);
    case "path": {
      const name = nameOf(expr);
      const type = typeOf(name);
      if (!type) throw new TermError(expr, `nothing here is named \`${name}\``, undefined, "MissingReference");
      return { expr, type, lower: (to) => to.column(name) };
    }
    case "unary": {
      const operand =
        expr.operator === "not"
          ? expectType(inner(expr.operand), BOOL)
          : expectType(inner(expr.operand), INT64, DECIMAL);
      return {
        expr,
        type: operand.type,
        lower: (to) => sql`(${trusted(expr.operator.toUpperCase())} ${operand.lower(to)})`,
      };
    }
    case "binary":
      return intervalTerm(expr, inner) ?? binaryTerm(expr, inner(expr.left), inner(expr.right));
    case "call":
      return callTerm(expr, expr.args.map(inner));
    case "in": {
      const { terms } = unify([expr.operand, ...expr.list].map(inner));
      return condition((to) => sql`${join(all(terms.slice(0, 1), to))} ${not}IN (${join(all(terms.slice(1), to))})`);
    }
    case "between": {
      const terms = unify([expr.operand, expr.low, expr.high].map(inner)).terms.map(ordered);
      return condition(
        (to) => sql`${join(all(terms.slice(0, 1), to))} ${not}BETWEEN ${join(all(terms.slice(1), to), " AND ")}`,
      );
    }
    case "distinct": {
      const { terms } = unify([expr.left, expr.right].map(inner));
      return condition((to) => join(all(terms, to), ` IS ${not}DISTINCT FROM `));
    }
    case "is": {
      const operand = expr.test === "null" ? inner(expr.operand) : expectType(inner(expr.operand), BOOL);
      // Trino has no IS TRUE.
      const test =
        expr.test === "null"
          ? sql`${not}NULL`
          : sql`${expr.negated ? sql`` : sql`NOT `}DISTINCT FROM ${trusted(expr.test)}`;
      return condition((to) => sql`${operand.lower(to)} IS ${test}`);
    }
    case "like": {
      const sides = [expr.operand, expr.pattern].map((side) => expectType(inner(side), UTF8));
      const escape = expr.escape && expectType(inner(expr.escape), UTF8);
      return condition((to) => {
        const folded = all(sides, to).map((side) => (expr.ignoreCase ? call(to.dialect, "lower", side) : side));
        return sql`${join(folded, ` ${not}LIKE `)} ESCAPE ${escape?.lower(to) ?? to.dialect.string("\\")}`;
      });
    }
    case "case":
      return caseTerm(expr, inner);
    case "cast":
      return castTerm(expr, inner(expr.operand));
  }
}

function numberTerm(expr: Of<"number">): Term {
  const text = expr.digits.replace(/^(-?)\./, "$10.").replace(/\.$/, ".0");
  if (literalText(text, DECIMAL) === undefined) throw new TermError(expr, `write out the digits of \`${expr.text}\``);
  const { precision, scale } = digitsOf(text);
  const type = literalText(text, INT64) === undefined ? roomFor(precision - scale, scale) : INT64;
  return { expr, type, lower: ({ dialect }) => dialect.literal(text, type) };
}

function caseTerm(expr: Of<"case">, inner: (child: Expr) => Term): Term {
  const tested = expr.arms.map((arm) => inner(arm.when));
  const [subject, ...tests] = expr.subject
    ? unify([inner(expr.subject), ...tested]).terms
    : [undefined, ...tested.map((test) => expectType(test, BOOL))];
  const { type, terms } = unify(
    [...expr.arms.map((arm) => arm.result), ...(expr.otherwise ? [expr.otherwise] : [])].map(inner),
  );
  const lower = (to: Lowering): Sql => {
    const compared = subject?.lower(to);
    const arms = terms.map((result, at) => ({
      test: tests[at] && watched(tests[at], to),
      result: watched(result, to),
    }));
    if (arms.some(({ test, result }) => test?.failed ?? result.failed)) {
      // A cast has failed only in a row that reaches it.
      const verdicts = arms.flatMap(({ test, result: { failed = sql`false` } }) => {
        if (!test) return [sql`ELSE ${failed}`];
        const holds = compared ? sql`${compared} = ${test.value}` : test.value;
        return [...(test.failed ? [sql`WHEN ${test.failed} THEN true`] : []), sql`WHEN ${holds} THEN ${failed}`];
      });
      to.watch?.(join([sql`CASE`, ...verdicts, ...(expr.otherwise ? [] : [sql`ELSE false`]), sql`END`], " "));
    }
    const choices = arms.map(({ test, result }) =>
      test ? sql`WHEN ${test.value} THEN ${result.value}` : sql`ELSE ${result.value}`,
    );
    return join([sql`CASE`, ...(compared ? [compared] : []), ...choices, sql`END`], " ");
  };
  return { expr, type, lower };
}

function castDepth(expr: Expr): number {
  return (
    childrenOf(expr).reduce((deepest, child) => Math.max(deepest, castDepth(child)), 0) + Number(expr.kind === "cast")
  );
}

function castTerm(expr: Of<"cast">, operand: Term): Term {
  if (castDepth(expr) > MAX_CAST_DEPTH) {
    throw new TermError(expr, `casts nest at most ${MAX_CAST_DEPTH} deep`, "convert the value in its mapping instead");
  }
  const named = parseCastType(expr.typeName);
  const type = parseModelType(expr.typeName.toLowerCase()) ?? ("problem" in named ? undefined : fromDataType(named));
  if (!type) {
    throw new TermError(
      expr,
      `a model has no type \`${expr.typeName}\``,
      "expected string, int, decimal(p,s), bool, date, timestamp or variant",
    );
  }
  const from = operand.type;
  if (!from) return expectType({ ...operand, expr }, type);
  if (!canConvert(from, type))
    throw new TermError(expr, `${modelTypeName(from)} cannot be cast to ${modelTypeName(type)}`);
  return { expr, type, lower: (to) => convert(to, { sql: operand.lower(to), type: from }, type) };
}
