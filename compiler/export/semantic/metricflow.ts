import { DATE, UTF8 } from "../../core/types/index.js";
import { columnRead } from "../../models/query/index.js";
import { refuse, type RelationName, schemaOf } from "../../models/core/index.js";
import { CALENDAR_ROLE, calendarTable } from "../../models/lower/gold/index.js";
import type { DateDimension, Metric } from "../../models/read/index.js";
import { type Mart, type MartColumn, martTable, roleColumnName, rolesOf } from "../../models/resolve/gold/index.js";
import { integer, oneLine, type Sql, sql } from "../../sql/index.js";
import { type Diagnostic, warning } from "../../syntax/diagnostics/index.js";
import type { TargetFiles, TargetInput } from "../core/index.js";
import { exportableMetrics, refuseMetric } from "./exportable-metrics.js";
import { balanceDates, metricFlowProblem } from "./metricflow-limits.js";
import { MetricWriter, type ModelParts } from "./metricflow-metrics.js";
import { ManifestNames } from "./metricflow-names.js";
import { type SharedColumn, sharedColumns } from "./shared-columns.js";

/** The semantic manifest that MetricFlow plans queries from. */
export function emitMetricFlow(input: TargetInput): TargetFiles {
  const { gold } = input;
  const { metrics, diagnostics: leftOut } = exportableMetrics(input);
  const names = new ManifestNames(gold);
  const marts = [...gold.marts.values()];
  // Dimensions are named first: users see their names, and not those of measures.
  const models = marts.map((mart) => new ModelWriter(mart, input, names, metrics));
  const writer = new MetricWriter(input, names, metrics);
  const shared = sharedColumns(gold);
  const manifest = {
    semantic_models: models.map((model) => model.write(writer.partsOf(model.mart), shared)),
    metrics: writer.metrics,
    project_configuration: { time_spines: gold.calendar ? [timeSpine(gold.calendar, input)] : [] },
    saved_queries: [],
  };
  const diagnostics = [
    ...leftOut,
    ...metrics.flatMap((metric) => {
      const problem = metricFlowProblem(metric, metrics, gold);
      return problem ? [refuseMetric(metric, problem)] : [];
    }),
    ...models.flatMap((model) => model.diagnostics),
    ...names.diagnostics,
  ];
  if (marts[0] && !gold.calendar) {
    const help = "add `date_dimension` to the catalog";
    diagnostics.push(refuse("EmitError", marts[0], "MetricFlow needs a calendar for its time spine", help));
  }
  return { files: new Map([["semantic_manifest.json", `${JSON.stringify(manifest, undefined, 2)}\n`]]), diagnostics };
}

function timeSpine(calendar: DateDimension, input: TargetInput): object {
  const primary_column = { name: roleColumnName(CALENDAR_ROLE, "day"), time_granularity: "day" };
  return { node_relation: nodeRelation(calendarTable(calendar), input), primary_column };
}

function nodeRelation({ name }: RelationName, { dialect, prefix }: TargetInput): object {
  const schema = schemaOf("gold", prefix);
  return { alias: name, schema_name: schema, relation_name: `${dialect.ident(schema)}.${dialect.ident(name)}` };
}

function dimensionType(timeGranularity: "day" | "month" | false): object {
  return timeGranularity
    ? { type: "time", type_params: { time_granularity: timeGranularity } }
    : { type: "categorical" };
}

/** Writes the semantic model of one mart. */
class ModelWriter {
  readonly #balanceDates: readonly MartColumn[];
  /** By the dimension's name. MetricFlow works out a role's coarser buckets from its day. */
  readonly #columns: ReadonlyMap<string, MartColumn>;

  constructor(
    readonly mart: Mart,
    private readonly input: TargetInput,
    private readonly names: ManifestNames,
    exported: readonly Metric[],
  ) {
    this.#balanceDates = balanceDates(mart, exported, input.gold);
    const shown = [...mart.columns.values()].filter((column) =>
      column.kind === "role" ? column.period === "day" : !this.#balanceDates.includes(column),
    );
    this.#columns = new Map(shown.map((column) => [names.dimension(column, mart), column]));
  }

  get diagnostics(): readonly Diagnostic[] {
    return this.#balanceDates
      .filter(({ kind }) => kind !== "role")
      .map(({ name }) => {
        const message = `the dimension \`${name}\` is left out, as MetricFlow would give a balance for only one of its values`;
        return warning("UnsupportedByTarget", this.mart, message, "group by its date role instead");
      });
  }

  write({ measures, dates, looksBack }: ModelParts, shared: readonly SharedColumn[]): object {
    const { mart, names, input } = this;
    const [axis] = rolesOf(mart.columns);
    const own = [...this.#columns].map(([name, column]) => ({
      name,
      expr:
        looksBack && column === axis
          ? this.#inCalendar(column.name)
          : input.dialect.ident(columnRead(column, mart, input.gold).name),
      ...dimensionType(column.kind === "role" && "day"),
    }));
    const further = [...dates].map(([name, { column, isTime }]) => ({
      name,
      expr: isTime ? this.#inCalendar(column) : input.dialect.ident(column),
      ...dimensionType(isTime && "month"),
    }));
    return {
      name: names.models.of("model", mart.name, mart),
      node_relation: nodeRelation(martTable(mart.name), input),
      primary_entity: names.entity(mart),
      defaults: axis && { agg_time_dimension: names.dimension(axis, mart) },
      entities: this.#sharedEntities(shared),
      dimensions: [...own, ...further],
      measures: [...measures.values()],
    };
  }

  /** MetricFlow looks back by a join to the calendar, which would drop a date that it lacks. This stops the query instead. */
  #inCalendar(column: string): Sql {
    const { dialect, gold } = this.input;
    const date = dialect.ident(column);
    if (!gold.calendar) return date;
    const [first, last] = [integer(gold.calendar.startYear), integer(gold.calendar.endYear)];
    const message = `widen the years of date_dimension, since ${martTable(this.mart.name).name} has a row of `;
    const failure = oneLine(dialect.raise(message, dialect.cast(date, UTF8), DATE));
    return sql`CASE WHEN extract(year FROM ${date}) BETWEEN ${first} AND ${last} THEN ${date} ELSE ${failure} END`;
  }

  /**
   * A dimension belongs to one semantic model, but metrics of several can be grouped by an entity that each has. No model
   * has these as its primary entity, so nothing is joined, and each mart's own column is read.
   */
  #sharedEntities(shared: readonly SharedColumn[]): readonly object[] {
    const { mart, names, input } = this;
    return shared.flatMap(({ name, first, columns }) => {
      const column = columns.get(mart);
      if (!column || this.#balanceDates.includes(column)) return [];
      const entity = names.elements.of("entity", `shared_${name}`, mart, first.name);
      return [{ name: entity, type: "foreign", expr: input.dialect.ident(column.name) }];
    });
  }
}
