import { OUTLINE_FILE } from "../models/outline/index.js";
import type { CompiledProject } from "./compiled-project.js";
import { type Change, sortChanges } from "./core/index.js";
import { diffFlows } from "./diff-flows.js";
import { diffSchemaData } from "./diff-schema-data.js";
import { diffScripts } from "./diff-scripts.js";
import { diffModels, type LandedChange, type ModelDiff } from "./models/index.js";

/** The changes to flows and to models, and what they reach among the models. */
export type ProjectDiff = ModelDiff;

/** What changed since `old`. With no `old`, everything is new. */
export function diffProjects(old: CompiledProject | undefined, current: CompiledProject): ProjectDiff {
  const ofFlows = diffFlows(old?.plan, current.plan);
  const ofModels = diffModels(old?.read(OUTLINE_FILE), current.read(OUTLINE_FILE), landedChanges(ofFlows, current));
  return {
    ...ofModels,
    changes: sortChanges([
      ...ofFlows,
      ...diffScripts(old?.plan, current.plan),
      ...diffSchemaData(old?.plan, current.plan),
      ...ofModels.changes,
    ]),
  };
}

/** The flows' changes to tables on the models' connection. */
function landedChanges(changes: readonly Change[], { plan }: CompiledProject): readonly LandedChange[] {
  const targets = plan.flows.filter(({ sink }) => sink === plan.models?.connection).flatMap((flow) => flow.targets);
  const landed = new Map(
    targets.flatMap(({ table, columns }): [string, Omit<LandedChange, "class">][] => [
      [table, { table }],
      ...columns.map(({ name }): [string, Omit<LandedChange, "class">] => [
        `${table}.${name}`,
        { table, column: name },
      ]),
    ]),
  );
  const prefix = `${plan.models?.connection}.`;
  // A mapping may name a table with the connection's own schema.
  const schema = plan.connections.find(({ name }) => name === plan.models?.connection)?.options.schema;
  const namesOf = (table: string): readonly string[] =>
    typeof schema === "string" ? [table, `${schema}.${table}`] : [table];
  return changes.flatMap((change) => {
    const where = change.subject.startsWith(prefix) ? landed.get(change.subject.slice(prefix.length)) : undefined;
    return where ? namesOf(where.table).map((table) => ({ ...where, table, class: change.class })) : [];
  });
}
