import type { DataType } from "../../../../runtime/plan/index.js";
import { checkExpression as check, MODEL_SEMANTICS, type Scope } from "../../../core/check/index.js";
import type { Dialect } from "../../../core/dialects/index.js";
import { type Columns, type Evaluation, failedCasts, lowerModel } from "../../../core/lower/index.js";
import { fieldRead, type Typed } from "../../../core/typed/index.js";
import { UTF8 } from "../../../core/types/index.js";
import type { Code } from "../../../sql/index.js";
import type { Diagnostic } from "../../../syntax/diagnostics/index.js";
import type { Expr } from "../../../syntax/grammar/index.js";
import { refuse } from "../../core/index.js";
import { nameOf } from "./names-in.js";

/** A model's `expr` that has passed `checkExpression`. */
export interface TypedExpression {
  readonly expr: Expr;
  readonly type: DataType;
  /** The type of each name that it reads. */
  readonly names: ReadonlyMap<string, DataType>;
  readonly tree: Typed;
}

/** Types a model's `expr`, whose bare names have the types that `typeOf` gives. `typed` is absent after an error. */
export function checkExpression(
  expr: Expr,
  typeOf: (name: string) => DataType | undefined,
): { readonly typed?: TypedExpression; readonly diagnostics: readonly Diagnostic[] } {
  const names = new Map<string, DataType>();
  const scope: Scope = {
    read(path) {
      const name = nameOf(path);
      const type = typeOf(name);
      if (!type) return { diagnostics: [refuse("MissingReference", path, `nothing here is named \`${name}\``)] };
      names.set(name, type);
      return { value: fieldRead({ alias: "", column: name }, type, true), diagnostics: [] };
    },
    kindOf: () => undefined,
  };
  const { value: tree, diagnostics } = check(expr, scope, MODEL_SEMANTICS);
  return {
    typed: tree && { expr, type: tree.type.kind === "null" ? UTF8 : tree.type, names, tree },
    diagnostics: diagnostics.map((found) =>
      found.code === "MissingReference" ? found : { ...found, code: "TypeCheckError" },
    ),
  };
}

/** The expression as whole SQL, given whole SQL for each name. A failed cast stops the query unless `lenient`. */
export function lowerExpression(
  { expr, tree }: TypedExpression,
  dialect: Dialect,
  column: Columns,
  lenient: boolean = false,
  watch?: Evaluation["watch"],
): Code {
  const evaluation: Evaluation = { dialect, lenient, subject: expr.path, once: (value) => value };
  if (lenient && watch) for (const hasFailed of failedCasts(tree, column, evaluation)) watch(hasFailed);
  return lowerModel(tree, column, evaluation);
}
