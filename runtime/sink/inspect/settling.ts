import type { PlanFlow, PlanTarget } from "../../plan/index.js";

/** What `on_missing` may do to a target's rows once the flow's cycle has loaded. A dropped row takes those below it. */
export function settlingOf(
  flow: PlanFlow,
  target: PlanTarget,
): { readonly updates: boolean; readonly deletes: boolean } {
  const { drop = [], setNull = [] } = flow.cycle ?? {};
  const parent = flow.targets.find(({ table }) => table === target.parent);
  return {
    updates: setNull.some((step) => step.target === target.table),
    deletes: drop.some((step) => step.target === target.table) || (parent ? settlingOf(flow, parent).deletes : false),
  };
}
