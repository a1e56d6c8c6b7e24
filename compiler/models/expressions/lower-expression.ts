import type { Dialect } from "../../core/dialects/index.js";
import type { Sql } from "../../sql/index.js";
import type { Evaluation } from "../values/index.js";
import { termOf } from "./term-of.js";
import type { TypedExpression } from "./typed-expression.js";

/** The expression as whole SQL, given whole SQL for each name. A failed cast stops the query unless `lenient`. */
export function lowerExpression(
  typed: TypedExpression,
  dialect: Dialect,
  column: (name: string) => Sql,
  lenient: boolean = false,
  watch?: Evaluation["watch"],
): Sql {
  const term = termOf(typed.expr, (name) => typed.names.get(name));
  return term.lower({ dialect, column, lenient, watch, subject: typed.expr.path, once: (value) => value });
}
