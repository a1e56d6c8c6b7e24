import { templates } from "#generated/templates-targets.js";
import { UTF8, WALL_CLOCK } from "../../core/types/index.js";
import { refuse, schemaOf, UniqueNames } from "../../models/core/index.js";
import { type Audit, type QueryContext, type Relation, vectorColumns } from "../../models/lower/index.js";
import { mappedEntities, stepAudits } from "../../models/lower/silver/index.js";
import { oneLine, type Select, select, type Sql, sql, subquery } from "../../sql/index.js";
import type { Diagnostic } from "../../syntax/diagnostics/index.js";
import { escapeUnits } from "../../syntax/yaml/index.js";
import { codeFile, type TargetFiles, type TargetInput, yamlFile } from "../core/index.js";
import {
  exportContext,
  inexactValues,
  pruneStatement,
  qualified,
  replayStatements,
  tablePlace,
  unsupportedNames,
  unsupportedRollups,
} from "../sql/index.js";
import { inertSql } from "./inert-sql.js";
import { pythonModel, type PythonOutput } from "./python-model.js";
import { withSharedTables } from "./shared-tables.js";
import { auditFile, builtInAudit } from "./sqlmesh-audits.js";
import { sqlmeshModel } from "./sqlmesh-model.js";

/** A whole SQLMesh project, but for its gateways. */
export function emitSqlMesh(input: TargetInput): TargetFiles {
  const { dialect, fingerprint } = input;
  const shared = withSharedTables(input);
  const relations = dialect.name === "duckdb" ? shared.relations.map(withKeyAuditOfSource) : shared.relations;
  const context = exportContext({
    dialect,
    ref: (relation) => qualified(dialect, tablePlace(input, relation)),
    runId: oneLine(dialect.cast(sql`@execution_ts`, UTF8)),
    runTime: oneLine(dialect.cast(sql`@execution_ts`, WALL_CLOCK)),
  });
  const python = pythonOutputs(input);
  const audits = [
    ...relations.flatMap((relation) => relation.audits.filter((audit) => !builtInAudit(audit, dialect))),
    ...python.flatMap((output) => output.audits),
  ];
  const models = relations.map((relation): [string, string] => {
    const { schema, name } = tablePlace(input, relation.name);
    return [`models/${schema}/${name}.sql`, inertSql(sqlmeshModel(relation, input.silver, context))];
  });
  const code = [...models, ...audits.map((audit) => auditFile(audit, context)), ...replays(input, context)];
  const year = input.gold.calendar?.startYear;
  const start = year === undefined ? undefined : `${String(year).padStart(4, "0")}-01-01`;
  // Without a name, a plan would remove every other project's models. SQLMesh renders this file as Jinja.
  const project = escapeUnits(input.name, /[{}]/g);
  return {
    files: new Map([
      ["config.yaml", yamlFile({ project, model_defaults: { dialect: dialect.name, start } }, fingerprint)],
      ...code.map(([path, text]) => [path, codeFile("--", text, fingerprint)] as const),
      ...python.map((output) => {
        const path = `models/${schemaOf("silver", input.prefix)}/${output.entity.name}.py`;
        return [path, codeFile("#", pythonModel(output, context), fingerprint)] as const;
      }),
    ]),
    diagnostics: [
      ...shared.diagnostics,
      ...vectorColumns(input),
      ...unsupportedNames(input),
      ...unsupportedRollups(input),
      ...inexactValues(input),
      ...relations.flatMap(macroNames),
    ],
  };
}

function pythonOutputs({ silver, relations }: TargetInput): PythonOutput[] {
  const names = new UniqueNames(relations.flatMap(({ audits }) => audits.map(({ name }) => name)));
  return silver.steps
    .filter(({ manifest }) => manifest.kind === "python_model")
    .flatMap((step) =>
      step.outputs.flatMap((output) => {
        const entity = silver.entities.get(output.entity);
        if (!entity) return [];
        const audits = stepAudits(step, output, entity).map((audit) => ({ ...audit, name: names.take(audit.name) }));
        return [{ step, output, entity, audits }];
      }),
    );
}

function replays({ silver, prefix, dialect }: TargetInput, ofModels: QueryContext): [string, string][] {
  const context = exportContext({ ...ofModels, runTime: dialect.now });
  const workTable = (name: string): Sql => qualified(dialect, { schema: schemaOf("silver", prefix), name });
  return mappedEntities(silver).flatMap((entity) => {
    if (!entity.quarantine) return [];
    const statements = replayStatements(entity, context, { workTable });
    const text = templates["sqlmesh/replay"]({
      entity: entity.name,
      writesThroughViews: dialect.name === "postgres",
      prune: pruneStatement(entity, entity.quarantine, context),
      // Trino's connectors commit each statement that writes.
      statements: dialect.name === "trino" ? statements : ["BEGIN", ...statements, "COMMIT"],
    });
    return [[`replay/${entity.name}.sql`, text]];
  });
}

/** On DuckDB, SQLMesh's merge keeps one of two rows with a key. So the key is audited in the rows to write. */
function withKeyAuditOfSource(relation: Relation): Relation {
  if (relation.materialization === "full") return relation;
  const audits = relation.audits.map((audit): Audit => {
    if (audit.name !== `${relation.name.name}_key_unique`) return audit;
    const violations = (context: QueryContext): Select => {
      const key = relation.key.map((name) => context.dialect.ident(name));
      const from = subquery(relation.select(context), "every_row");
      return select({ columns: key, from, groupBy: key, having: sql`count(*) > 1` });
    };
    return { ...audit, violations };
  });
  return { ...relation, audits };
}

function macroNames(relation: Relation): Diagnostic[] {
  return relation.columns
    .filter(({ name }) => /@[\w{@]/.test(name))
    .map(({ name }) => {
      const message = `SQLMesh would read the \`@\` in \`${relation.name.name}.${name}\` as a macro`;
      return refuse("UnsupportedByTarget", relation, message, "rename it");
    });
}
