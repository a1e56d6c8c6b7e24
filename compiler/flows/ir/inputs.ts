import type { Flow, Input } from "./flow.js";

/** The driver, and then each joined entity. */
export function inputsOf({ driver, joins }: Flow): readonly Input[] {
  return [driver, ...joins.map(({ input }) => input)];
}
