import type { DataType } from "../../../runtime/plan/index.js";
import { UTF8 } from "../../core/types/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import { refuse } from "../core/index.js";
import { termOf } from "./term-of.js";
import { TermError } from "./term.js";
import type { CheckedExpression } from "./typed-expression.js";

/** Types a model's `expr`. A name for which `typeOf` gives nothing is a `MissingReference`. */
export function checkExpression(expr: Expr, typeOf: (name: string) => DataType | undefined): CheckedExpression {
  const names = new Map<string, DataType>();
  try {
    const { type = UTF8 } = termOf(expr, (name) => {
      const found = typeOf(name);
      if (found) names.set(name, found);
      return found;
    });
    return { typed: { expr, type, names }, diagnostics: [] };
  } catch (error) {
    if (!(error instanceof TermError)) throw error;
    return { diagnostics: [refuse(error.refusal, error.place, error.message, error.help)] };
  }
}
