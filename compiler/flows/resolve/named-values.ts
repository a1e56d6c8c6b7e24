// A flow's `let:`. Each `$name` is checked anew where it is read, in the scope of the record.
import type { NamedExpression } from "../../config/index.js";
import { type Checked, checkExpression, navigate, type Scope } from "../../core/check/index.js";
import { type Diagnostic, error, suggest } from "../../syntax/diagnostics/index.js";
import { childrenOf, type Expr, type PathExpr, SIGILS } from "../../syntax/grammar/index.js";
import type { Context } from "./context.js";

// A name is written out wherever it is read, so a few that each read the last twice would give SQL without end.
const MAX_NODES = 10_000;
const MAX_DEPTH = 256;

/** What a name under `let:` can see: the record, the flow's own joins, and the names before it. */
export function contextOfLet(
  { driver, joins, aliases, name, isSettledLate, lets, laterLets = [] }: Context,
  nth: number,
): Context {
  return {
    driver,
    joins: joins.filter(({ rows }) => !rows),
    aliases,
    name,
    isSettledLate,
    lets: lets.slice(0, nth),
    laterLets: [...lets.slice(nth).map((each) => each.name), ...laterLets],
  };
}

export function readLet(context: Context, path: PathExpr, scopeOf: (context: Context) => Scope): Checked {
  const nth = context.lets.findIndex(({ name }) => name === path.sigil);
  const named = context.lets[nth];
  if (!named) {
    const sigil = `$${path.sigil}`;
    if (context.laterLets?.includes(path.sigil ?? "")) {
      const help = `under \`let:\`, a name reads only those above it; move \`${path.sigil}\` up`;
      return { diagnostics: [error("F0110", path, `\`${sigil}\` is not given yet`, help)] };
    }
    const known = [...SIGILS, ...context.lets.map(({ name }) => `$${name}`)];
    const help = `${suggest(sigil, known)} (a field of that name is written \`"${sigil}"\`)`;
    return { diagnostics: [error("F0110", path, `unknown sigil \`${sigil}\``, help)] };
  }
  const { value, diagnostics } = checkExpression(named.expr, scopeOf(contextOfLet(context, nth)));
  return value ? navigate(value, path.steps, path) : { diagnostics };
}

/** Refuses names that would be too large once those that they read are written out. */
export function checkLetSizes(lets: readonly NamedExpression[]): readonly Diagnostic[] {
  const sizes = new Map<string | undefined, { readonly nodes: number; readonly depth: number }>();
  const measure = (expr: Expr): { readonly nodes: number; readonly depth: number } => {
    const named = expr.kind === "path" ? sizes.get(expr.sigil) : undefined;
    const parts = named ? [named] : childrenOf(expr).map(measure);
    return {
      nodes: parts.reduce((sum, { nodes }) => sum + nodes, 1),
      depth: parts.reduce((most, { depth }) => Math.max(most, depth), 0) + 1,
    };
  };
  for (const { name, expr } of lets) {
    const size = measure(expr);
    sizes.set(name, size);
    if (size.nodes <= MAX_NODES && size.depth <= MAX_DEPTH) continue;
    const message = `with the names that it reads written out, \`$${name}\` has over ${MAX_NODES} parts or is over ${MAX_DEPTH} deep`;
    return [error("F0112", expr, message, "land a part of it with one flow, and read that table in another")];
  }
  return [];
}
