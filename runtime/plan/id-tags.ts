import type { PlanFlow } from "./flow.js";
import type { PlanTarget } from "./target.js";

/** The tags under which the flow's `id_of` calls number values. */
export function tagsOf({ programs }: PlanFlow): string[] {
  return [...new Set(programs.load.flatMap(({ numbers }) => numbers?.tag ?? []))];
}

/** The tag whose numbers are the table's whole key, if they are. */
export function keyedBy({ key, columns }: PlanTarget): string | undefined {
  return key.length === 1 ? columns.find(({ name }) => name === key[0])?.idTag : undefined;
}
