import type { PlanFlow } from "../plan/index.js";
import { quoteRelation } from "../postgres/index.js";

/** The tables that these flows write on a sink, each with its schema, as in SQL. */
export function targetNames(flows: readonly PlanFlow[], { name, schema }: { name: string; schema: string }): string[] {
  const targets = flows.filter(({ sink }) => sink === name).flatMap((flow) => flow.targets);
  return targets.map(({ table, relation }) => quoteRelation(relation ?? { schema, name: table }));
}
