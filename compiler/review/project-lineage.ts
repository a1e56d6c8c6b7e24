import type { Plan } from "../../runtime/plan/index.js";
import type { ModelProject } from "../models/lower/index.js";
import type { LineageGraph } from "./core/index.js";
import { flowLineage } from "./flow-lineage.js";
import { modelGraph, sourceNodes } from "./models/index.js";

/** One graph: a column that a flow lands leads to each path that a mapping reads in it. */
export function projectLineage({
  plan,
  models,
}: {
  readonly plan: Plan;
  readonly models?: ModelProject;
}): LineageGraph {
  const flows = flowLineage(plan.flows);
  if (!models) return flows;
  const { nodes, edges } = modelGraph(models.silver, models.gold);
  const landed = sourceNodes(models.silver).flatMap(({ node, table, column }) => {
    const { flows: writers, relation } = models.bronze.get(table) ?? {};
    if (!writers || !relation) return [];
    const from = [models.connection, relation.schema ?? [], relation.name, column].flat().join(".");
    return { from, to: node, label: "lands" };
  });
  return { nodes: [...flows.nodes, ...nodes], edges: [...flows.edges, ...landed, ...edges] };
}
