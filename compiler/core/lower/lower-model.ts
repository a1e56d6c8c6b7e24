import { type Code, code } from "../../sql/index.js";
import { atom, operand } from "../fragments/index.js";
import { failures, test, type Typed } from "../typed/index.js";
import { lowerCheck } from "./lower-check.js";
import { convert, convertExactly, type Evaluation } from "./model-casts.js";
import { lowerModelOperation, whole } from "./model-operators.js";
import { standaloneCall } from "./standalone-call.js";
import { type Lower, lowering } from "./walk.js";

/** Gives whole SQL for each column that an expression reads. */
export type Columns = (name: string) => Code;

/** A model's expression as whole SQL in the evaluation's dialect. */
export function lowerModel(typed: Typed, column: Columns, evaluation: Evaluation): Code {
  const value = modelLowering(column, evaluation)(typed);
  return value.precedence === undefined ? value.code : code`(${value.code})`;
}

/** For each cast in a lenient expression: the condition, in parentheses and never null, that a row reaches it and it fails. */
export function failedCasts(typed: Typed, column: Columns, evaluation: Evaluation): Code[] {
  const lower = modelLowering(column, evaluation);
  // What else would reject a flow's record is no failure in a model.
  return failures(typed)
    .filter((failure) => failure.kind === "no_result" && failure.of.kind === "convert")
    .map((failure) => {
      const reachedIf = failure.reachedIf?.map((condition) =>
        condition.nullable ? test("is_true", condition) : condition,
      );
      return operand(lowerCheck({ ...failure, reachedIf }, lower).when).code;
    });
}

function modelLowering(column: Columns, evaluation: Evaluation): Lower {
  const { dialect } = evaluation;
  return lowering({
    literal: ({ literal, type }) => atom(dialect.literal(literal, type)),
    field: ({ field }) => ({ code: column(field.column) }),
    member() {
      throw new Error("a model's expression has no paths");
    },
    operation: (operation, lower) => lowerModelOperation(operation, operation.args.map(lower), evaluation),
    call: (call, lower) => ({
      code: standaloneCall(
        call,
        call.args.map((arg) => whole(lower(arg)).sql),
        dialect,
      ),
    }),
    convert: ({ value, type, exactly }, lower) => ({
      code: (exactly ? convertExactly : convert)(evaluation, whole(lower(value)), type),
    }),
  });
}
