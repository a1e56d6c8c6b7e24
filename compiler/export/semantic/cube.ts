import type { DataType } from "../../../runtime/plan/index.js";
import { isNumber, isTime, UTF8 } from "../../core/types/index.js";
import { refuse, schemaOf } from "../../models/core/index.js";
import { lowerExpression, type TypedExpression } from "../../models/resolve/expressions/index.js";
import { columnsOf, filterSql, measureSql, rowValueSql } from "../../models/lower/gold/index.js";
import { columnRead } from "../../models/query/index.js";
import { derivationOf, isMeasure, type Metric, metricsRequired, type Ratio } from "../../models/read/index.js";
import {
  type Gold,
  type Mart,
  type MartColumn,
  martTable,
  type Measure,
  type RoleColumn,
  type Rollup,
} from "../../models/resolve/gold/index.js";
import { oneLine, type Sql, sql, trusted } from "../../sql/index.js";
import { type Diagnostic, type Place, warning } from "../../syntax/diagnostics/index.js";
import { type TargetFiles, type TargetInput, TargetNames, yamlFile } from "../core/index.js";
import { instantColumn, rowsWithInstants } from "./cube-dates.js";
import { cubeSql, cubeText, OWN_CUBE, ownMeasure } from "./cube-text.js";
import { exportableMetrics, refuseMetric } from "./exportable-metrics.js";

// Cube reads a reference to a cube or a member as Python, and compiles it to JavaScript.
const KEYWORDS = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from global if
  import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);
const isCubeName = (name: string): boolean => /^[A-Za-z][A-Za-z0-9_]*$/.test(name) && !KEYWORDS.has(name);

/** A cube and a view for each mart. */
export function emitCube(input: TargetInput): TargetFiles {
  const { gold, fingerprint } = input;
  const { metrics, diagnostics: leftOut } = exportableMetrics(input);
  const homes = homesOf(metrics, gold);
  const diagnostics = [...leftOut, ...metrics.flatMap((metric) => checkMetric(metric, homes, input))];
  const cubes = new TargetNames("Cube", isCubeName);
  const files = new Map<string, string>();
  for (const mart of gold.marts.values()) cubes.of("cube", mart.name, mart);
  for (const mart of gold.marts.values()) {
    const name = cubes.of("cube", mart.name);
    const own = metrics.filter((metric) => homes.get(metric.name) === mart);
    const cube = new CubeWriter(mart, name, input);
    const view = { name: cubes.of("view", `${mart.name}_view`, mart), cubes: [{ join_path: name, includes: "*" }] };
    files.set(`model/cubes/${mart.name}.yml`, yamlFile({ cubes: [{ name, ...cube.write(own) }] }, fingerprint));
    files.set(`model/views/${mart.name}_view.yml`, yamlFile({ views: [view] }, fingerprint));
    diagnostics.push(...cube.diagnostics);
  }
  return { files, diagnostics: [...diagnostics, ...cubes.diagnostics] };
}

/** The one mart that each metric can be computed on. Each of `metrics` comes after its inputs. */
function homesOf(metrics: readonly Metric[], { owners }: Gold): ReadonlyMap<string, Mart | undefined> {
  const homes = new Map<string, Mart | undefined>();
  for (const metric of metrics) {
    const marts = isMeasure(metric)
      ? [owners.get(metric.name)]
      : metricsRequired(metric).map(({ value }) => homes.get(value));
    homes.set(metric.name, new Set(marts).size === 1 ? marts[0] : undefined);
  }
  return homes;
}

function checkMetric(
  metric: Metric,
  homes: ReadonlyMap<string, Mart | undefined>,
  { dialect }: TargetInput,
): readonly Diagnostic[] {
  const unsupported = (reason: string): Diagnostic[] => [
    refuseMetric(metric, `${reason}, which the Cube target cannot express`),
  ];
  if (metric.cumulative) return unsupported("is cumulative");
  if (metric.semiAdditive) return unsupported(`takes the ${metric.semiAdditive.rule} of its days`);
  if (metric.agg === "median" && dialect.name !== "postgres") return unsupported(`takes a median on ${dialect.name}`);
  if (derivationOf(metric)?.inputs.some(({ offset }) => offset)) return unsupported("has an offset");
  return homes.get(metric.name) ? [] : unsupported("combines measures of different marts");
}

class CubeWriter {
  private readonly names = new TargetNames("Cube", isCubeName);
  private readonly findings: Diagnostic[] = [];

  constructor(
    private readonly mart: Mart,
    private readonly name: string,
    private readonly input: TargetInput,
  ) {}

  get diagnostics(): readonly Diagnostic[] {
    return [...this.findings, ...this.names.diagnostics];
  }

  write(own: readonly Metric[]): object {
    const { mart } = this;
    const { gold, withoutMetrics } = this.input;
    const isExported = ({ metric }: Measure): boolean => !withoutMetrics.includes(metric.name);
    const rollups = gold.rollups
      .map((rollup) => ({ ...rollup, measures: rollup.measures.filter(isExported) }))
      .filter((rollup) => rollup.of === mart && rollup.measures.length > 0 && this.canPreAggregate(rollup));
    // A rollup may hold a measure that another mart answers for.
    const borrowed = new Set(
      rollups.flatMap(({ measures }) => measures.map(({ metric }) => metric)).filter((metric) => !own.includes(metric)),
    );
    const measures = [
      ...own.map((metric) => this.measure(metric)),
      ...[...borrowed].map((metric) => ({ ...this.measure(metric), public: false })),
    ];
    return {
      ...this.rows(),
      dimensions: [...mart.columns.values()].map((column) => this.dimension(column)),
      measures: measures.length > 0 ? measures : undefined,
      pre_aggregations: rollups.length > 0 ? rollups.map((rollup) => this.preAggregation(rollup)) : undefined,
    };
  }

  private rows(): object {
    const { mart } = this;
    const { dialect, gold, prefix } = this.input;
    const table = sql`${dialect.ident(schemaOf("gold", prefix))}.${dialect.ident(martTable(mart.name).name)}`;
    const columns = [...mart.columns.values()];
    const memberOf = ({ name }: MartColumn): string => `${this.name}.${this.names.of("dimension", name, mart)}`;
    const dates = columns
      .map((column) => ({ ...column, dimension: memberOf(column), source: columnRead(column, mart, gold).name }))
      .filter(({ type }) => type.kind === "date")
      .map(({ name, source, dimension }) => ({ column: name, source, dimension }));
    if (dates.length === 0) return { sql_table: cubeSql(table) };
    const others = columns
      .filter(({ type }) => type.kind !== "date")
      .map((column) => [memberOf(column), this.shown(column, (name) => dialect.ident(name))] as const);
    const rows = rowsWithInstants(table, dates, new Map(others), dialect);
    return { sql: rows.split("\n").map(trusted).map(cubeSql).join("\n") };
  }

  /** The value of a dimension that is no date. */
  private shown(column: MartColumn, named: (name: string) => Sql): Sql {
    const { dialect, gold } = this.input;
    const value = named(columnRead(column, this.mart, gold).name);
    return column.type.kind === "json" ? oneLine(dialect.cast(value, UTF8)) : value;
  }

  /** A pre-aggregation stores a date for every query alike, and that is right only of its time dimension. */
  private canPreAggregate(rollup: Rollup): boolean {
    const time = timeOf(rollup);
    const date = rollup.keep.find((column) => column.type.kind === "date" && column !== time);
    const message = `\`${rollup.name}\` is no pre-aggregation, as a filter would miss its \`${date?.name}\` west of UTC`;
    if (date) this.findings.push(warning("UnsupportedByTarget", rollup, message, "keep one date, of a role"));
    return !date;
  }

  private dimension(column: MartColumn): object {
    const { name, type } = column;
    const { dialect } = this.input;
    const value =
      type.kind === "date"
        ? sql`${OWN_CUBE}.${instantColumn(name, dialect)}`
        : this.shown(column, (own) => columnsOf(this.mart, OWN_CUBE, dialect)(own).sql);
    return {
      name: this.names.of("dimension", name, this.mart),
      sql: this.sql(value, this.mart),
      type: dimensionType(type),
    };
  }

  private measure(metric: Metric): object {
    const { name, description, additivity, ratio } = metric;
    const [measure, formula] = [this.mart.measures.get(name), this.input.gold.formulas.get(name)];
    return {
      name: this.names.of("measure", name, metric),
      description: description && cubeText(description),
      ...(measure && this.aggregate(measure)),
      ...(ratio && this.quotient(ratio)),
      ...(formula && this.derived(metric, formula)),
      meta: { additivity },
    };
  }

  private quotient({ numerator, denominator }: Ratio): object {
    const [dividend, divisor] = [this.member(numerator.value), this.member(denominator.value)];
    return { type: "number", sql: cubeSql(oneLine(this.input.dialect.divide(dividend, divisor))) };
  }

  private derived(metric: Metric, formula: TypedExpression): object {
    const inputs = new Map(derivationOf(metric)?.inputs.map(({ alias, metric: input }) => [alias, input.value]));
    const value = oneLine(
      lowerExpression(formula, this.input.dialect, (alias) => sql`(${this.member(inputs.get(alias) ?? alias)})`),
    );
    return { type: "number", sql: this.sql(value, metric) };
  }

  private member(metric: string): Sql {
    return ownMeasure(this.names.of("measure", metric));
  }

  private aggregate(measure: Measure): object {
    const { dialect } = this.input;
    const column = columnsOf(this.mart, OWN_CUBE, dialect);
    if (measure.agg === "median")
      return { type: "number", sql: this.sql(oneLine(measureSql(measure, column, dialect)), measure.metric) };
    const value = rowValueSql(measure, column, dialect);
    const filters = filterSql(measure, column, dialect).map((condition) => ({
      sql: this.sql(oneLine(condition), measure.metric),
    }));
    return {
      type: measure.agg,
      sql: this.sql(oneLine(dialect.ordered(value, measure.type)), measure.metric),
      filters: filters.length > 0 ? filters : undefined,
    };
  }

  private preAggregation(rollup: Rollup): object {
    const { name, keep, measures, span, path } = rollup;
    const dimension = (column: MartColumn): string => `CUBE.${this.names.of("dimension", column.name)}`;
    const time = timeOf(rollup);
    const others = keep.filter((column) => column !== time);
    return {
      name: this.names.of("rollup", name, { span, path }),
      measures: measures.map(({ metric }) => `CUBE.${this.names.of("measure", metric.name)}`),
      dimensions: others.length > 0 ? others.map(dimension) : undefined,
      time_dimension: time && dimension(time),
      granularity: time?.period,
    };
  }

  private sql(text: Sql, place: Place): string {
    if (/\$\d+\$/.test(text)) {
      const message = "Cube would take text such as `$1$` in this SQL for one of its own parameters";
      this.findings.push(refuse("UnsupportedByTarget", place, message, "test for that text in a mapping instead"));
    }
    return cubeSql(text);
  }
}

function timeOf({ keep }: Rollup): RoleColumn | undefined {
  return keep.find((column) => column.kind === "role");
}

function dimensionType(type: DataType): string {
  if (isTime(type)) return "time";
  return isNumber(type) ? "number" : type.kind === "bool" ? "boolean" : "string";
}
