import type { DataType } from "../../../runtime/plan/index.js";
import type { Dialect } from "../../core/dialects/index.js";
import { isNumber, isTime, UTF8, WALL_CLOCK } from "../../core/types/index.js";
import { refuse, schemaOf } from "../../models/core/index.js";
import { columnsOf, filterSql, rowValueSql } from "../../models/lower/gold/index.js";
import { isMeasure, type Metric, metricsRequired, type Ratio } from "../../models/read/index.js";
import {
  type Gold,
  type Mart,
  type MartColumn,
  martTable,
  type Measure,
  type Rollup,
} from "../../models/resolve/gold/index.js";
import { type Sql, sql, trusted } from "../../sql/index.js";
import type { Diagnostic, Place } from "../../syntax/diagnostics/index.js";
import { type TargetFiles, type TargetInput, TargetNames, yamlFile } from "../core/index.js";
import { cubeSql, cubeText, inQueryZone, OWN_CUBE } from "./cube-text.js";
import { exportableMetrics, refuseMetric } from "./exportable-metrics.js";

// Cube reads a reference to a cube or a member as Python, and compiles it to JavaScript.
const KEYWORDS = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from global if
  import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);
const isCubeName = (name: string): boolean => /^[A-Za-z][A-Za-z0-9_]*$/.test(name) && !KEYWORDS.has(name);

// Cube moves the ends of a range to the query's zone, and not the value of `equals`. West of UTC no instant suits both.
const DATE_DESCRIPTION = "A date. Filter it with a date range, since the operator equals misses it west of UTC.";

/** A cube and a view for each mart. */
export function emitCube(input: TargetInput): TargetFiles {
  const { gold, fingerprint } = input;
  const { metrics, diagnostics: leftOut } = exportableMetrics(input);
  const homes = homesOf(metrics, gold);
  const diagnostics = [...leftOut, ...metrics.flatMap((metric) => checkMetric(metric, homes))];
  const cubes = new TargetNames("Cube", isCubeName);
  const files = new Map<string, string>();
  for (const mart of gold.marts.values()) cubes.of("cube", mart.name, mart);
  for (const mart of gold.marts.values()) {
    const name = cubes.of("cube", mart.name);
    const own = metrics.filter((metric) => homes.get(metric.name) === mart);
    const cube = new CubeWriter(mart, input);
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

function checkMetric(metric: Metric, homes: ReadonlyMap<string, Mart | undefined>): readonly Diagnostic[] {
  const unsupported = (reason: string): Diagnostic[] => [
    refuseMetric(metric, `${reason}, which the Cube target cannot express`),
  ];
  if (metric.cumulative) return unsupported("is cumulative");
  if (metric.agg === "median") return unsupported("takes a median");
  if (metric.additivity === "non_additive") return unsupported("is derived");
  if (metric.semiAdditive) return unsupported(`takes the ${metric.semiAdditive.rule} of its days`);
  return homes.get(metric.name) ? [] : unsupported("divides measures of different marts");
}

class CubeWriter {
  private readonly names = new TargetNames("Cube", isCubeName);
  private readonly refusals: Diagnostic[] = [];

  constructor(
    private readonly mart: Mart,
    private readonly input: TargetInput,
  ) {}

  get diagnostics(): readonly Diagnostic[] {
    return [...this.refusals, ...this.names.diagnostics];
  }

  write(own: readonly Metric[]): object {
    const { mart } = this;
    const { gold, dialect, prefix, withoutMetrics } = this.input;
    const isExported = ({ metric }: Measure): boolean => !withoutMetrics.includes(metric.name);
    const rollups = gold.rollups
      .map((rollup) => ({ ...rollup, measures: rollup.measures.filter(isExported) }))
      .filter((rollup) => rollup.of === mart && rollup.measures.length > 0);
    // A rollup may hold a measure that another mart answers for.
    const borrowed = new Set(
      rollups.flatMap(({ measures }) => measures.map(({ metric }) => metric)).filter((metric) => !own.includes(metric)),
    );
    const measures = [
      ...own.map((metric) => this.measure(metric)),
      ...[...borrowed].map((metric) => ({ ...this.measure(metric), public: false })),
    ];
    const table = sql`${dialect.ident(schemaOf("gold", prefix))}.${dialect.ident(martTable(mart.name).name)}`;
    return {
      sql_table: cubeSql(table),
      dimensions: [...mart.columns.values()].map((column) => this.dimension(column)),
      measures: measures.length > 0 ? measures : undefined,
      pre_aggregations: rollups.length > 0 ? rollups.map((rollup) => this.preAggregation(rollup)) : undefined,
    };
  }

  private dimension({ name, type }: MartColumn): object {
    const { dialect } = this.input;
    const column = columnsOf(this.mart, OWN_CUBE, dialect)(name).sql;
    const shown = type.kind === "json" ? dialect.cast(column, UTF8) : column;
    return {
      name: this.names.of("dimension", name, this.mart),
      sql: this.sql(type.kind === "date" ? dateInEveryZone(column, dialect) : shown, this.mart),
      type: dimensionType(type),
      description: type.kind === "date" ? cubeText(DATE_DESCRIPTION) : undefined,
    };
  }

  private measure(metric: Metric): object {
    const { name, description, additivity, ratio } = metric;
    const measure = this.mart.measures.get(name);
    return {
      name: this.names.of("measure", name, metric),
      description: description && cubeText(description),
      ...(measure && this.aggregate(measure)),
      ...(ratio && this.quotient(ratio)),
      meta: { additivity },
    };
  }

  private quotient({ numerator, denominator }: Ratio): object {
    const member = (name: string): Sql => trusted(`{CUBE.${this.names.of("measure", name)}}`);
    return { type: "number", sql: this.input.dialect.divide(member(numerator.value), member(denominator.value)) };
  }

  private aggregate(measure: Measure): object {
    const { dialect } = this.input;
    const column = columnsOf(this.mart, OWN_CUBE, dialect);
    const value = rowValueSql(measure, column, dialect);
    const filters = filterSql(measure, column, dialect).map((condition) => ({
      sql: this.sql(condition, measure.metric),
    }));
    return {
      type: measure.agg,
      sql: this.sql(dialect.ordered(value, measure.type), measure.metric),
      filters: filters.length > 0 ? filters : undefined,
    };
  }

  private preAggregation({ name, keep, measures, span, path }: Rollup): object {
    const dimension = (column: MartColumn): string => `CUBE.${this.names.of("dimension", column.name)}`;
    const time = keep.find((column) => column.kind === "role");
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
      this.refusals.push(refuse("UnsupportedByTarget", place, message, "test for that text in a mapping instead"));
    }
    return cubeSql(text);
  }
}

/**
 * Cube takes every time for an instant in UTC, and moves it to the query's zone. West of UTC that would make midnight the
 * day before, so there a date stands for its noon, which no zone moves out of the day.
 */
function dateInEveryZone(date: Sql, dialect: Dialect): Sql {
  const midnight = dialect.cast(date, WALL_CLOCK);
  const noon = sql`${midnight} + INTERVAL '12' HOUR`;
  return sql`(CASE WHEN ${inQueryZone(midnight)} < ${midnight} THEN ${noon} ELSE ${midnight} END)`;
}

function dimensionType(type: DataType): string {
  if (isTime(type)) return "time";
  return isNumber(type) ? "number" : type.kind === "bool" ? "boolean" : "string";
}
