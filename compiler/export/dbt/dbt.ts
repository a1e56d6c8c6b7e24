import { templates } from "#generated/templates-targets.js";
import { UTF8, WALL_CLOCK } from "../../core/types/index.js";
import { pythonSteps, type QueryContext, vectorColumns } from "../../models/lower/index.js";
import { mappedEntities, type MappedEntity, rejectsName } from "../../models/lower/silver/index.js";
import { oneLine, type Sql, sql } from "../../sql/index.js";
import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import { codeFile, type TargetFiles, type TargetInput, yamlFile } from "../core/index.js";
import {
  exportContext,
  inexactValues,
  pruneStatement,
  replayStatements,
  unsupportedNames,
  unsupportedRollups,
  wholeKey,
} from "../sql/index.js";
import { dbtExposures } from "./dbt-exposures.js";
import { dbtModel, isIncremental, preHooks } from "./dbt-models.js";
import { DbtNodes } from "./dbt-nodes.js";
import { nodeProperties } from "./dbt-properties.js";
import { singularTests } from "./dbt-tests.js";
import { jinjaLiteral, jinjaText, jinjaValue } from "./jinja.js";

// The first to read a generic test's `arguments` without a flag.
const DBT_VERSION = ">=1.10.8";

/** A whole dbt project, but for its profile. */
export function emitDbt(input: TargetInput): TargetFiles {
  const { dialect, fingerprint, relations } = input;
  const nodes = new DbtNodes(input);
  const context = exportContext({
    dialect,
    ref: (relation) => jinjaValue(nodes.call(relation)),
    runId: oneLine(dialect.cast(sql`'${jinjaValue("invocation_id")}'`, UTF8)),
    runTime: oneLine(dialect.cast(sql`'${jinjaValue('run_started_at.strftime("%Y-%m-%d %H:%M:%S.%f")')}'`, WALL_CLOCK)),
  });
  const code = [
    ...relations.flatMap((relation) => [dbtModel(relation, nodes, context), ...singularTests(relation, context)]),
    ...macros(nodes, context),
  ];
  const described = (ofSnapshots: boolean): object[] =>
    relations
      .filter(({ materialization }) => (materialization === "history") === ofSnapshots)
      .map((relation) => nodeProperties(relation, nodes));
  const { exposures, diagnostics } = dbtExposures(input.gold, nodes);
  const properties = Object.entries({
    "models/sources.yml": { sources: nodes.sources() },
    "models/schema.yml": { models: described(false), snapshots: described(true) },
    "models/exposures.yml": { exposures },
    "dependencies.yml": {
      projects: [...new Set(input.imports.flatMap(({ name }) => name ?? []))].map((name) => ({ name })),
    },
  }).flatMap(([path, lists]) => {
    const filled = Object.entries(lists).filter(([, list]) => list.length > 0);
    const version = path.startsWith("models/") ? 2 : undefined;
    return filled.length > 0 ? [[path, { version, ...Object.fromEntries(filled) }] as const] : [];
  });
  const name = input.documents.exports?.name ?? "ferryc";
  const project = {
    name,
    "config-version": 2,
    "require-dbt-version": DBT_VERSION,
    profile: name,
    vars: { ferryc_fingerprint: fingerprint },
    quoting: { schema: true, identifier: true },
  };
  return {
    files: new Map([
      ["dbt_project.yml", yamlFile(project, fingerprint)],
      ...properties.map(([path, content]) => [path, yamlFile(content, fingerprint)] as const),
      ...code.map(([path, text]) => [path, codeFile("--", text, fingerprint)] as const),
    ]),
    diagnostics: [...refusals(input), ...nodes.clashes(), ...diagnostics],
  };
}

function macros(nodes: DbtNodes, context: QueryContext): [string, string][] {
  const { input } = nodes;
  const { dialect, fingerprint, relations } = input;
  const files: [string, string][] = [["macros/generate_schema_name.sql", templates["dbt/generate-schema-name"]({})]];
  if (relations.some(({ audits }) => audits.some(({ assertion }) => assertion))) {
    files.push(["macros/ferryc_expression_is_true.sql", templates["dbt/expression-is-true"]({})]);
  }
  if (relations.some(({ materialization }) => materialization === "history")) {
    const view = { now: dialect.now, epoch: dialect.literal("1970-01-01 00:00:00", WALL_CLOCK) };
    files.push(["macros/ferryc_history.sql", templates["dbt/history"](view)]);
  }
  if (relations.some(isIncremental)) {
    files.push(["macros/ferryc_replace.sql", templates["dbt/replace"]({})]);
  }
  for (const hook of relations.flatMap((relation) => preHooks(relation, nodes.nameOf(relation), context))) {
    files.push([`macros/${hook.name}.sql`, templates["dbt/pre-hook"](hook)]);
  }
  for (const entity of mappedEntities(input.silver)) {
    if (!entity.quarantine) continue;
    // Beside the rejects, in whichever schema the target has them.
    const rejects = nodes.call(rejectsName(entity));
    const workTable = (name: string): Sql =>
      jinjaValue(`${rejects}.incorporate(path=${jinjaLiteral({ identifier: name })})`);
    const statements = replayStatements(entity, context, {
      workTable,
      versionColumns: snapshotColumns(entity, context),
    });
    const prune = jinjaText(pruneStatement(entity, entity.quarantine, context));
    const view = { entity: entity.name, fingerprint, statements: statements.map(jinjaText), prune };
    files.push([`macros/replay_${entity.name}.sql`, templates["dbt/replay"](view)]);
  }
  return files;
}

/** dbt finds the version that it closes by its `dbt_scd_id`. */
function snapshotColumns(entity: MappedEntity, { dialect }: QueryContext): { name: Sql; value: Sql }[] {
  const identity = sql`${wholeKey(entity.key, dialect)} || '|' || ${oneLine(dialect.cast(sql`_ferry_now`, UTF8))}`;
  return [
    { name: sql`dbt_scd_id`, value: sql`substr(${oneLine(dialect.sha256(identity))}, 1, 32)` },
    { name: sql`dbt_updated_at`, value: sql`_ferry_now` },
  ];
}

function refusals(input: TargetInput): Diagnostic[] {
  return [
    ...vectorColumns(input),
    ...pythonSteps(input, "dbt"),
    ...unsupportedNames(input),
    ...unsupportedRollups(input),
    ...inexactValues(input),
  ];
}
