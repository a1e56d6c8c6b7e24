// From a model's typed expression to SQL in any dialect, which calls no helper unless its dialect does. A failed cast
// gives null or stops the query, as the `Evaluation` says.

export {
  assign,
  attempt,
  convert,
  convertImplicitly,
  type Evaluation,
  parseIsoText,
} from "./convert.js";
export type { Value } from "../dialects/index.js";
export { lowerStandalone } from "./lower-standalone.js";
export { call } from "./standalone-call.js";
