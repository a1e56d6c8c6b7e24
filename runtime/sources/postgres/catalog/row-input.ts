import type { PlanInput, RowInput } from "../../../plan/index.js";

export function rowInput(input: PlanInput): RowInput {
  if (input.shape !== "rows") throw new Error(`\`${input.entity}\` was not compiled for a Postgres source`);
  return input;
}
