import { ruleName } from "../../models/core/index.js";
import type { Relation } from "../../models/lower/index.js";
import { generatedName } from "../../sql/index.js";
import { type Diagnostic, warning } from "../../syntax/diagnostics/index.js";
import type { TargetInput } from "../core/index.js";

/**
 * The relations, with those that projects share made safe for that. SQLMesh has one definition of a model: that of the
 * project which planned last. Merged by key, the calendar still keeps everyone's days. Only that project's counts would be
 * brought up to date, so a project that builds on another has a quality mart of its own.
 */
export function withSharedTables({ name: project, relations, imports }: TargetInput): {
  readonly relations: readonly Relation[];
  readonly diagnostics: readonly Diagnostic[];
} {
  const diagnostics: Diagnostic[] = [];
  const changed = relations.map((relation): Relation => {
    if (relation.role === "calendar") return { ...relation, materialization: "incremental_by_key" };
    if (relation.role !== "quality" || imports.length === 0) return relation;
    const name = generatedName(ruleName(project, relation.name.name));
    const message = `\`${relation.name.name}\` is exported as \`${name}\`, since a SQLMesh model belongs to one project`;
    diagnostics.push(warning("UnsupportedByTarget", relation, message));
    return { ...relation, name: { ...relation.name, name } };
  });
  return { relations: changed, diagnostics };
}
