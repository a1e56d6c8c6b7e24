import type { PlanModels } from "../../../runtime/plan/index.js";
import { helperFunctions } from "../../core/fragments/index.js";
import { SqlFile } from "../../sql/index.js";
import { type Diagnostic, hasErrors } from "../../syntax/diagnostics/index.js";
import { firstStageFindings } from "../core/index.js";
import { type ModelProject, pythonSteps, vectorColumns } from "../lower/index.js";
import { mappedEntities, rejectsName } from "../lower/silver/index.js";
import { OUTLINE_FILE, outlineModels } from "../outline/index.js";
import { EXPORT_FILE } from "../resolve/imports/index.js";
import { emitQuarantine } from "./emit-quarantine.js";
import { emitTable } from "./emit-table.js";
import { exportProject } from "./export-project.js";
import { PlanContext } from "./plan-context.js";
import { bronzeSources, suppliedSources } from "./plan-sources.js";

export interface EmittedModels {
  /** Absent if there is an error. */
  readonly models?: PlanModels;
  readonly files: ReadonlyMap<string, string>;
  readonly diagnostics: readonly Diagnostic[];
}

/** Writes `compiled/models/`: Postgres SQL, as steps of the plan. */
export function emitModels(project: ModelProject): EmittedModels {
  const exported = exportProject(project);
  const described = new Map([[OUTLINE_FILE, outlineModels(project)]]);
  if (exported !== undefined) described.set(EXPORT_FILE, exported);
  const python = pythonSteps(project, "ferryc's own executor");
  // Another tool builds such a project, and it still needs comparing and importing.
  if (python.length > 0 && project.connection === undefined) return { files: described, diagnostics: [] };
  const diagnostics = firstStageFindings([...vectorColumns(project), ...python]);
  if (hasErrors(diagnostics)) return { files: new Map(), diagnostics };

  const [building, replaying] = [new PlanContext(project), new PlanContext(project)];
  const entities = mappedEntities(project.silver);
  const quarantining = new Map(
    entities.flatMap((entity) =>
      entity.quarantine ? [entity.name, rejectsName(entity).name].map((name) => [name, entity] as const) : [],
    ),
  );
  const tables = project.relations.map((relation) =>
    emitTable(relation, quarantining.get(relation.name.name), building),
  );
  const quarantines = entities.flatMap((entity) =>
    entity.quarantine ? [emitQuarantine(entity, entity.quarantine, replaying)] : [],
  );
  const helpers = new SqlFile("models/functions.sql", "the mappings", "What their SQL calls.", "the models");
  const functions = helperFunctions([...building.helpers, ...replaying.helpers]).map(({ name, definition }) =>
    helpers.add({ name, statements: [definition] }),
  );

  const files = [helpers, ...[...tables, ...quarantines].map(({ file }) => file)].flatMap((file) => {
    const text = file.text();
    return text === undefined ? [] : [[file.path, text] as const];
  });
  const models: PlanModels = {
    connection: project.connection,
    sources: [...bronzeSources(project), ...suppliedSources(project, building)],
    functions,
    tables: tables.map(({ table }) => table),
    quarantines: quarantines.map(({ plan }) => plan),
    metrics: [...project.gold.metrics.values()].map(({ name, missing }) => ({
      name,
      mart: project.gold.owners.get(name)?.name,
      missing,
    })),
  };
  return { models, files: new Map([...files, ...described]), diagnostics };
}
