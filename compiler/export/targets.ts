import { sortedBy } from "../config/index.js";
import { type Dialect, DIALECTS } from "../core/dialects/index.js";
import { firstStageFindings, refuse } from "../models/core/index.js";
import type { ModelProject } from "../models/lower/index.js";
import { fingerprintOf } from "../models/outline/index.js";
import { type Diagnostic, hasErrors, suggest } from "../syntax/diagnostics/index.js";
import type { Target, TargetFiles } from "./core/index.js";
import { emitDbt } from "./dbt/index.js";
import { emitRetrieval, RETRIEVAL_FILE } from "./retrieval-manifest.js";
import { emitCube, emitMetricFlow } from "./semantic/index.js";
import { movingRows, withAsciiClasses } from "./sql/index.js";
import { emitSqlMesh } from "./sqlmesh/index.js";

/** What `--target` takes. */
export const TARGETS: ReadonlyMap<string, Target> = new Map([
  ["dbt", { writes: ["{models,snapshots,tests,macros}/**/*.{sql,yml}", "dependencies.yml"], emit: emitDbt }],
  ["sqlmesh", { writes: ["{models,audits,replay}/**/*.{sql,py}"], emit: emitSqlMesh }],
  ["cube", { writes: ["model/cubes/*.yml", "model/views/*.yml"], hasMetrics: true, emit: emitCube }],
  ["metricflow", { writes: [], hasMetrics: true, emit: emitMetricFlow }],
  ["retrieval", { writes: [RETRIEVAL_FILE], emit: emitRetrieval }],
]);

/** A project's models as another tool's files, by path. There are none if there is an error. */
export function compileTarget(
  project: ModelProject,
  targetName: string,
  dialectName: string = "postgres",
  { withoutMetrics = [] }: { readonly withoutMetrics?: readonly string[] } = {},
): TargetFiles {
  const [target, dialect] = [TARGETS.get(targetName), DIALECTS.find(({ name }) => name === dialectName)];
  if (!target) return unknown("target", targetName, [...TARGETS.keys()]);
  if (!dialect)
    return unknown(
      "dialect",
      dialectName,
      DIALECTS.map(({ name }) => name),
    );
  const stranger = withoutMetrics.find((name) => !project.gold.metrics.has(name));
  if (stranger !== undefined) return unknown("metric", stranger, [...project.gold.metrics.keys()]);
  const lacking: Diagnostic[] = [];
  const lacks: Dialect["lacks"] = ({ name, place, isThroughFloat }) => {
    // A semantic layer stores nothing, and answers in floats as it is.
    if (isThroughFloat && target.hasMetrics) return;
    const message = `${dialect.name} ${isThroughFloat ? `would compute \`${name}\` through a float` : `has no \`${name}\` that gives what Postgres's gives`}`;
    lacking.push(refuse("UnsupportedByTarget", place, message, "compute it in a step, or export for `postgres`"));
  };
  const { files, diagnostics: ofTarget } = target.emit({
    ...project,
    relations: project.relations.map(movingRows),
    dialect: { ...withAsciiClasses(dialect), lacks },
    withoutMetrics,
    fingerprint: fingerprintOf(project),
  });
  const diagnostics = [...ofTarget, ...lacking];
  const written = hasErrors(diagnostics) ? [] : sortedBy(files, ([path]) => path);
  return { files: new Map(written), diagnostics: firstStageFindings(diagnostics) };
}

function unknown(kind: string, name: string, known: readonly string[]): TargetFiles {
  const message = `there is no ${kind} \`${name}\``;
  const refusal: Diagnostic = { severity: "error", code: "EmitError", message, help: suggest(name, known) };
  return { files: new Map(), diagnostics: [refusal] };
}
