import type { DataType } from "../../../runtime/plan/index.js";
import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import type { Expr } from "../../syntax/grammar/index.js";

/** A model's `expr` that has passed `checkExpression`, which `lowerExpression` turns into any dialect's SQL. */
export interface TypedExpression {
  readonly expr: Expr;
  readonly type: DataType;
  /** The type of each name that it reads. */
  readonly names: ReadonlyMap<string, DataType>;
}

export interface CheckedExpression {
  /** Absent if there was an error. */
  readonly typed?: TypedExpression;
  readonly diagnostics: readonly Diagnostic[];
}
