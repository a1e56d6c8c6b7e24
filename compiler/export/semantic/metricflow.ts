import { DATE, UTF8 } from "../../core/types/index.js";
import { caseOf, PERIODS, refuse, type RelationName, schemaOf } from "../../models/core/index.js";
import { lowerExpression } from "../../models/expressions/index.js";
import {
  CALENDAR_ROLE,
  calendarTable,
  type ColumnSql,
  filteredValueSql,
  filterSql,
  rowValueSql,
} from "../../models/lower/gold/index.js";
import {
  type DateDimension,
  derivationOf,
  type LookBack,
  type Metric,
  type MetricInput,
  metricsRequired,
} from "../../models/read/index.js";
import {
  type Mart,
  type MartColumn,
  martTable,
  type Measure,
  roleColumnName,
  rolesOf,
} from "../../models/resolve/gold/index.js";
import { type Sql, sql, trusted } from "../../sql/index.js";
import { type Diagnostic, warning } from "../../syntax/diagnostics/index.js";
import { type TargetFiles, type TargetInput, TargetNames } from "../core/index.js";
import { exportableMetrics } from "./exportable-metrics.js";
import { balanceDates, checkForMetricFlow } from "./metricflow-refusals.js";
import { sharedColumns } from "./shared-columns.js";

const RESERVED = new Set([
  ...PERIODS,
  ...`nanosecond microsecond millisecond second minute hour mf_internal_uuid and as create distinct for from full having
  in inner into is join left like natural not null on or right select union using where with`.split(/\s+/),
]);

function isValidName(name: string): boolean {
  return /^[a-z](_?[a-z0-9])+$/.test(name) && !RESERVED.has(name);
}

function metricFlowNames(): TargetNames {
  return new TargetNames("MetricFlow", isValidName);
}

/** The semantic manifest that MetricFlow plans queries from. */
export function emitMetricFlow(input: TargetInput): TargetFiles {
  const { gold } = input;
  const { metrics, diagnostics: leftOut } = exportableMetrics(input);
  const writer = new ManifestWriter(input, metrics);
  const manifest = {
    semantic_models: writer.semanticModels(),
    metrics: metrics.map((metric) => writer.metric(metric)),
    project_configuration: { time_spines: gold.calendar ? [writer.timeSpine(gold.calendar)] : [] },
    saved_queries: [],
  };
  const diagnostics = [
    ...leftOut,
    ...metrics.flatMap((metric) => checkForMetricFlow(metric, gold)),
    ...writer.diagnostics,
  ];
  const [mart] = gold.marts.values();
  if (mart && !gold.calendar) {
    diagnostics.push(
      refuse(
        "EmitError",
        mart,
        "MetricFlow needs a calendar for its time spine",
        "add `date_dimension` to the catalog",
      ),
    );
  }
  return { files: new Map([["semantic_manifest.json", `${JSON.stringify(manifest, undefined, 2)}\n`]]), diagnostics };
}

function lookBackOf(lookBack: LookBack | undefined, windowKey: string, periodKey: string): object {
  if (!lookBack) return {};
  if ("toStartOf" in lookBack) return { [periodKey]: lookBack.toStartOf };
  return { [windowKey]: { count: lookBack.window.count, granularity: lookBack.window.unit } };
}

class ManifestWriter {
  /** Dimensions, measures and entities share one namespace, across all semantic models. */
  private readonly elements = metricFlowNames();
  private readonly models = metricFlowNames();
  private readonly metrics = metricFlowNames();
  private readonly measuresRead = new Map<string, readonly string[]>();
  private readonly warnings: Diagnostic[] = [];

  constructor(
    private readonly input: TargetInput,
    private readonly exported: readonly Metric[],
  ) {}

  get diagnostics(): readonly Diagnostic[] {
    return [...this.warnings, ...[this.elements, this.models, this.metrics].flatMap((names) => names.diagnostics)];
  }

  timeSpine(calendar: DateDimension): object {
    const primary_column = { name: roleColumnName(CALENDAR_ROLE, "day"), time_granularity: "day" };
    return { node_relation: this.relation(calendarTable(calendar)), primary_column };
  }

  semanticModels(): readonly object[] {
    const { gold } = this.input;
    // Dimensions are named first: users see their names, and not those of measures.
    const marts = [...gold.marts.values()].map((mart) => ({ mart, dimensions: this.dimensions(mart) }));
    return marts.map(({ mart, dimensions }) => {
      const [role] = rolesOf(mart.columns);
      const time = role && this.dimensionName(role, mart);
      const owned = [...mart.measures.values()].filter(
        ({ metric }) => gold.owners.get(metric.name) === mart && this.exported.includes(metric),
      );
      return {
        name: this.models.of("model", mart.name, mart),
        node_relation: this.relation(martTable(mart.name)),
        primary_entity: this.entityName(mart),
        defaults: time && { agg_time_dimension: time },
        entities: this.sharedEntities(mart),
        dimensions,
        measures: owned.map((measure) => ({ ...this.measure(measure, mart), agg_time_dimension: time })),
      };
    });
  }

  metric(metric: Metric): object {
    const mart = this.input.gold.owners.get(metric.name);
    const measure = mart?.measures.get(metric.name);
    const read = measure
      ? [this.elements.of("measure", metric.name)]
      : [...new Set(metricsRequired(metric).flatMap(({ value }) => this.measuresRead.get(value) ?? []))];
    this.measuresRead.set(metric.name, read);
    const name = this.metrics.of("metric", metric.name, metric);
    const [type, parameters] = this.computation(metric);
    const filters = mart && measure?.overDay ? filterSql(measure, this.dimensionCall(mart), this.input.dialect) : [];
    return {
      name,
      label: metric.name,
      description: metric.description,
      type,
      type_params: { ...parameters, input_measures: read.map((measureName) => ({ name: measureName })) },
      filter: filters.length > 0 ? { where_filters: filters.map((text) => ({ where_sql_template: text })) } : undefined,
    };
  }

  private computation(metric: Metric): readonly [type: string, parameters: object] {
    const { ratio, cumulative } = metric;
    const named = (name: string) => ({ name: this.metrics.of("metric", name) });
    if (ratio)
      return ["ratio", { numerator: named(ratio.numerator.value), denominator: named(ratio.denominator.value) }];
    const formula = this.input.gold.formulas.get(metric.name);
    if (formula) {
      const { dialect } = this.input;
      // An alias becomes a column of MetricFlow's own SQL, unquoted, and may not be the name of an input.
      const taken = new Set(metricsRequired(metric).map(({ value }) => named(value).name));
      const aliases = new TargetNames(
        "MetricFlow",
        (alias) => isValidName(alias) && dialect.ident(alias) === alias && !taken.has(alias),
      );
      const input = ({ alias, metric: read, offset }: MetricInput) => ({
        ...named(read.value),
        alias: aliases.of("input", alias),
        ...lookBackOf(offset, "offset_window", "offset_to_grain"),
      });
      const metrics = derivationOf(metric)
        ?.inputs.filter(({ alias }) => formula.names.has(alias))
        .map(input);
      return [
        "derived",
        { expr: lowerExpression(formula, dialect, (alias) => trusted(aliases.of("input", alias))), metrics },
      ];
    }
    const measure = { name: this.elements.of("measure", metric.name) };
    if (!cumulative) return ["simple", { measure }];
    const cumulative_type_params = {
      ...lookBackOf(cumulative.lookBack, "window", "grain_to_date"),
      period_agg: cumulative.periodAgg,
    };
    return ["cumulative", { measure, cumulative_type_params }];
  }

  /** MetricFlow works out a role's coarser buckets from its day. */
  private dimensions(mart: Mart): readonly object[] {
    const [axis] = this.looksBackOn(mart) ? rolesOf(mart.columns) : [];
    const hidden = balanceDates(mart, this.exported, this.input.gold).filter(({ kind }) => kind !== "role");
    for (const { name } of hidden) {
      const message = `the dimension \`${name}\` is left out, as MetricFlow would give a balance for only one of its values`;
      this.warnings.push(warning("UnsupportedByTarget", mart, message, "group by its date role instead"));
    }
    return [...mart.columns.values()]
      .filter((column) => (column.kind === "role" ? column.period === "day" : !hidden.includes(column)))
      .map((column) => ({
        name: this.dimensionName(column, mart),
        expr: column.name === axis?.name ? this.dayInCalendar(column, mart) : this.input.dialect.ident(column.name),
        ...(column.kind === "role"
          ? { type: "time", type_params: { time_granularity: "day" } }
          : { type: "categorical" }),
      }));
  }

  /** Whether a running total or an offset reads the mart's rows. */
  private looksBackOn(mart: Mart): boolean {
    const read = this.exported.flatMap((metric) => [
      ...(metric.cumulative ? [metric.name] : []),
      ...(metric.derived?.inputs.filter(({ offset }) => offset).map((input) => input.metric.value) ?? []),
    ]);
    return read.some((name) => this.input.gold.owners.get(name) === mart);
  }

  /** MetricFlow looks back by a join to the calendar, which would drop a day that it lacks. This stops the query instead. */
  private dayInCalendar({ name }: MartColumn, mart: Mart): Sql {
    const { dialect, gold } = this.input;
    const day = dialect.ident(name);
    if (!gold.calendar) return day;
    const years = trusted(`${gold.calendar.startYear} AND ${gold.calendar.endYear}`);
    const message = `widen the years of date_dimension, since ${martTable(mart.name).name} has a row of `;
    const failure = dialect.raise(message, dialect.cast(day, UTF8), DATE);
    return caseOf([[sql`extract(year FROM ${day}) BETWEEN ${years}`, day]], failure);
  }

  /**
   * A dimension belongs to one semantic model, but metrics of several can be grouped by an entity that each has. No model
   * has these as its primary entity, so nothing is joined, and each mart's own column is read.
   */
  private sharedEntities(mart: Mart): readonly object[] {
    const { gold } = this.input;
    const dates = balanceDates(mart, this.exported, gold);
    return sharedColumns(mart, gold)
      .filter(({ column }) => !dates.includes(column))
      .map(({ column, first }) => ({
        name: this.elements.of("entity", `shared_${column.name}`, mart, first.name),
        type: "foreign",
        expr: this.input.dialect.ident(column.name),
      }));
  }

  private measure(measure: Measure, mart: Mart): object {
    const { dialect } = this.input;
    const { metric, agg, overDay } = measure;
    const column: ColumnSql = (name) => ({ sql: dialect.ident(name), type: mart.columns.get(name)?.type ?? UTF8 });
    // A metric's `filter` drops the groups that it empties, where a count must be 0. A balance does want them dropped.
    const value = (overDay ? rowValueSql : filteredValueSql)(measure, column, dialect);
    return {
      name: this.elements.of("measure", metric.name),
      agg: agg === "avg" ? "average" : agg,
      expr: dialect.ordered(value, measure.type),
      non_additive_dimension: overDay && {
        name: this.dimensionName(overDay, mart),
        window_choice: metric.semiAdditive?.rule === "first" ? "min" : "max",
      },
    };
  }

  private dimensionCall(mart: Mart): ColumnSql {
    return (name) => ({
      sql: trusted(`{{ Dimension('${this.entityName(mart)}__${this.elements.of("dimension", name)}') }}`),
      type: mart.columns.get(name)?.type ?? UTF8,
    });
  }

  private dimensionName({ kind, name }: MartColumn, mart: Mart): string {
    return this.elements.of(kind === "role" ? "time" : "dimension", name, mart);
  }

  /** The base's name, unless marts share it: an entity's dimension must be in one semantic model only. */
  private entityName({ name, base }: Mart): string {
    const sharing = [...this.input.gold.marts.values()].filter(
      (mart) => mart.base === base || mart.name === base?.name,
    );
    return this.elements.of("entity", base && sharing.every((mart) => mart.name === name) ? base.name : name);
  }

  private relation({ name }: RelationName): object {
    const { dialect, prefix } = this.input;
    const schema = schemaOf("gold", prefix);
    return { alias: name, schema_name: schema, relation_name: `${dialect.ident(schema)}.${dialect.ident(name)}` };
  }
}
