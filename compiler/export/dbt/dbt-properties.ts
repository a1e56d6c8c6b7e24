import type { Dialect } from "../../core/dialects/index.js";
import type { ModelProject, Relation } from "../../models/lower/index.js";
import { pathsOf } from "../../models/read/index.js";
import { type MartColumn, martTable } from "../../models/resolve/gold/index.js";
import type { Entity } from "../../models/resolve/silver/index.js";
import type { DbtNodes } from "./dbt-nodes.js";
import { assertTests } from "./dbt-tests.js";
import { jinjaText } from "./jinja.js";

const GENERATED_COLUMNS: ReadonlyMap<string, string> = new Map([
  ["_quality_flags", "The names of the rules that the row violates."],
  ["_quality_ok", "Whether the row violates no rule."],
  ["has_quality_flags", "Whether the row violates a rule."],
  ["_source", "The source that the row came from."],
  ["_load_id", "The load that delivered the row."],
  ["_ingested_at", "When the row was delivered."],
  ["_source_row_id", "The row's identity in its source."],
]);

/** What the models say of a table and of its columns. */
interface Docs {
  readonly table?: string;
  readonly column?: (name: string) => string | undefined;
}

/** A relation's entry in `schema.yml`: its columns, their descriptions, and its asserts as tests. */
export function nodeProperties(relation: Relation, nodes: DbtNodes): object {
  const { input } = nodes;
  const { dialect } = input;
  const docs = docsOf(relation, input);
  const tests = assertTests(relation, dialect);
  const testsOf = (name?: string): object[] | undefined => {
    const own = tests.filter(({ column }) => column === name).map(({ test }) => test);
    return own.length > 0 ? own : undefined;
  };
  const described = (text: string | undefined): string | undefined => text && jinjaText(text);
  return {
    name: nodes.nameOf(relation),
    description: described(docs.table),
    columns: relation.columns.map(({ name, type }) => ({
      name: jinjaText(name),
      quote: needsQuotes(name, dialect) || undefined,
      data_type: dialect.typeName(type),
      description: described(GENERATED_COLUMNS.get(name) ?? docs.column?.(name)),
      data_tests: testsOf(name),
    })),
    data_tests: testsOf(),
  };
}

function needsQuotes(name: string, dialect: Dialect): boolean {
  return dialect.ident(name) !== name;
}

function docsOf({ name: table, role }: Relation, project: ModelProject): Docs {
  const { silver, gold } = project;
  const entity = table.layer === "silver" ? silver.entities.get(table.name) : undefined;
  if (entity) return { table: `Grain: ${entity.grain}`, column: (name) => describeField(entity, name, project) };

  const rollup = gold.rollups.find(({ name }) => role === "rollup" && martTable(name).name === table.name);
  const mart = [...gold.marts.values()].find(({ name }) => role === "mart" && martTable(name).name === table.name);
  const columns = (rollup?.of ?? mart)?.columns;
  return {
    table: rollup ? `A rollup of \`${rollup.of.name}\`.` : mart?.base && `Grain: ${mart.base.grain}`,
    column(name) {
      const measure = rollup?.measures.find(({ metric }) => metric.name === name);
      if (measure) return measure.metric.description ?? `The metric \`${name}\`.`;
      const column = columns?.get(name);
      return column && describeMartColumn(column, project);
    },
  };
}

/** The catalog's description, or else where the value is read from. */
function describeField({ fields, mappings }: Entity, name: string, { silver }: ModelProject): string | undefined {
  const canonical = fields.find((field) => field.name === name)?.canonical;
  const description = canonical && silver.catalog?.canonicalFields.get(canonical.value)?.description;
  const origins = mappings.flatMap(({ source, fields: mapped }) =>
    mapped
      .filter((field) => field.name === name)
      .flatMap(pathsOf)
      .map(({ text }) => `\`${text}\` of \`${source.value}\``),
  );
  return description ?? (origins.length > 0 ? `From ${origins.join(", ")}.` : undefined);
}

function describeMartColumn(column: MartColumn, project: ModelProject): string | undefined {
  switch (column.kind) {
    case "field":
      return describeField(column.entity, column.field.name, project);
    case "role":
      return `The ${column.period === "day" ? "day" : `first day of the ${column.period}`} of \`${column.source}\`.`;
    case "generated":
      return undefined;
  }
}
