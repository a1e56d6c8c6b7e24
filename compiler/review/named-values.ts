import type { PlanFlow } from "../../runtime/plan/index.js";
import { childrenOf, type Expr, type PathExpr } from "../syntax/grammar/index.js";
import { meanTheSame, syntaxOf } from "./core/index.js";

type Let = NonNullable<PlanFlow["lets"]>[number];

/** The paths that an expression names itself. None for the description of a nest. */
export function pathsIn(expression: string): readonly PathExpr[] {
  const within = (expr: Expr): readonly PathExpr[] =>
    expr.kind === "path" ? [expr] : childrenOf(expr).flatMap(within);
  const expr = syntaxOf(expression);
  return expr ? within(expr) : [];
}

/** What an expression reads of its flow's `let:`, also through other names, in the flow's order. */
export function letsRead({ lets = [] }: PlanFlow, expression: string): readonly Let[] {
  if (lets.length === 0) return [];
  const read = new Set(sigilsIn(expression));
  // A name reads only those before it.
  for (const named of lets.toReversed()) {
    if (read.has(named.name)) for (const name of sigilsIn(named.expression)) read.add(name);
  }
  return lets.filter(({ name }) => read.has(name));
}

/** Gives the first `$name` that an expression reads and that has been edited. */
export function editedLets(old: PlanFlow, current: PlanFlow): (expression: string) => string | undefined {
  const before = new Map(old.lets?.map(({ name, expression }) => [name, expression]));
  return (expression) => {
    const edited = letsRead(current, expression).find((each) => !meanTheSame(before.get(each.name), each.expression));
    return edited && `$${edited.name}`;
  };
}

// The description of a nest cannot be parsed, so this goes by the text outside quotes.
function sigilsIn(expression: string): readonly string[] {
  return [...expression.matchAll(/'[^']*'|"[^"]*"|\$([\p{L}\p{N}_]+)/gu)].flatMap(([, name]) => name ?? []);
}
