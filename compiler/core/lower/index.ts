// Lowering: from a typed expression to Postgres SQL that never raises. Where it would, the value is null and one of
// the expression's checks holds.

export { lowerElements, lowerValue, textOf } from "./lower-value.js";
export type { Check } from "./lower-check.js";
export {
  failuresOf,
  forgetLowered,
  isTooLarge,
  lower,
  lowerChecks,
  lowerFailure,
  valuesLetGo,
} from "./lower-checks.js";
export type { Value } from "./lower-value.js";
export { scaledField } from "./may-be-beyond.js";
export { jsonObject } from "./operators.js";
