import type { NamedExpression } from "../../config/index.js";
import { checkCondition, type Checked } from "../../core/check/index.js";
import { fieldsRead, tries } from "../../core/typed/index.js";
import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import type { Predicate } from "../ir/index.js";
import { type Context, type Resolved, take } from "./context.js";
import { lineageOf } from "./lineage.js";
import { checkIn, type Surroundings } from "./row-scope.js";

/** The conditions of a `where:`, less those that have an error. */
export function resolvePredicates(
  around: Surroundings,
  where: readonly NamedExpression[],
): Resolved<readonly Predicate[]> {
  const diagnostics: Diagnostic[] = [];
  const value = where.flatMap((condition) => take(diagnostics, resolvePredicate(around, condition)) ?? []);
  return { value, diagnostics };
}

function resolvePredicate(around: Surroundings, { name, expr }: NamedExpression): Checked<Predicate> {
  const { value, diagnostics } = checkIn(around, (scope) => checkCondition(expr, scope));
  if (!value) return { diagnostics };
  const tables = new Set(fieldsRead([value]).map(({ source }) => source?.table));
  const joinsNeeded = around.joins.findLastIndex(({ input }) => tables.has(input.staging)) + 1;
  const reads = lineageOf([value]);
  return { value: { name, place: expr, expression: expr.text, value, reads, joinsNeeded }, diagnostics };
}

/**
 * A flow's predicates in their order, each to be tried as soon as the joins that it and those before it read are made.
 * So a record that they exclude is never rejected by a later join. The same goes for the first parts of an `and`.
 */
export function orderFilters(context: Context, where: readonly NamedExpression[]): readonly Predicate[] {
  const filters: Predicate[] = [];
  const joinsMade = (): number => filters.at(-1)?.joinsNeeded ?? 0;
  const add = (filter: Predicate): void =>
    void filters.push({ ...filter, joinsNeeded: Math.max(filter.joinsNeeded, joinsMade()) });
  for (const { name, expr } of where) {
    const whole = resolvePredicate(context, { name, expr }).value;
    if (!whole) continue;
    // What a `try` lets go would be counted for the part and again for the whole.
    const mayBeSplit = whole.joinsNeeded > joinsMade() && tries(whole.value).length === 0;
    for (const part of mayBeSplit ? conjunctsOf(expr) : []) {
      const early = resolvePredicate(context, { name, expr: part }).value;
      if (!early || early.joinsNeeded === whole.joinsNeeded) break;
      add({ ...whole, value: early.value, joinsNeeded: early.joinsNeeded });
    }
    add(whole);
  }
  return filters;
}

function conjunctsOf(expr: Expr): readonly Expr[] {
  return expr.kind === "binary" && expr.operator === "and" ? [expr.left, expr.right].flatMap(conjunctsOf) : [expr];
}
