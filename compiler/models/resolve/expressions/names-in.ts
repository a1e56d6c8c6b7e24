import type { Located } from "../../../syntax/diagnostics/index.js";
import { childrenOf, type Expr, type PathExpr } from "../../../syntax/grammar/index.js";

/** The name that a path is. A dotted path or a sigil is kept as written, and so names nothing. */
export function nameOf(path: PathExpr): string {
  const [first] = path.steps;
  return path.sigil === undefined && path.steps.length === 1 && typeof first === "string" ? first : path.text;
}

/** Each use of a name, in the order written. */
export function namesIn(expr: Expr): Located<string>[] {
  if (expr.kind === "path") return [{ span: expr.span, path: expr.path, value: nameOf(expr) }];
  return childrenOf(expr).flatMap(namesIn);
}
