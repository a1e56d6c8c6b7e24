import type { PlanFlow } from "../plan/index.js";
import { quoteTarget, targetsOf } from "../sink/index.js";
import type { Database } from "../sources/index.js";

/** The tables that these flows write on a sink, each with its schema, as in SQL. */
export function targetNames(flows: readonly PlanFlow[], database: Database): string[] {
  const targets = targetsOf(flows.filter(({ sink }) => sink === database.name));
  return targets.map((target) => quoteTarget(database, target));
}
