// Lowering: one walk from a typed expression to SQL, with a writer for each language.
//
// A flow's SQL is for Postgres, and never raises. Where it would, the value is null and one of the expression's checks
// holds. A model's is in any dialect, and a failed cast gives null or stops the query, as its `Evaluation` says.

export { lowerElements, lowerValue, textOf } from "./lower-value.js";
export type { Check } from "./lower-check.js";
export {
  failuresOf,
  forgetLowered,
  isTooLarge,
  lower,
  lowerFailure,
  valuesLetGo,
} from "./lower-checks.js";
export { scaledField } from "./may-be-beyond.js";
export type { Value } from "./walk.js";
export { jsonObject } from "./flow-operators.js";
export { formatProblem } from "./formatted-time.js";
export { type Columns, failedCasts, lowerModel } from "./lower-model.js";
export { assign, convert, convertImplicitly, type Evaluation } from "./model-casts.js";
