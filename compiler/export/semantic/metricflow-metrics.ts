import { DATE, UTF8 } from "../../core/types/index.js";
import { lowerExpression } from "../../models/resolve/expressions/index.js";
import { type ColumnSql, filteredValueSql, filterSql, rowValueSql } from "../../models/lower/gold/index.js";
import type { Reading, Term } from "../../models/query/index.js";
import { derivationOf, type LookBack, type Metric } from "../../models/read/index.js";
import { type Mart, type Measure, roleColumnName, type RoleColumn, rolesOf } from "../../models/resolve/gold/index.js";
import { oneLine, type Sql, sql, trusted } from "../../sql/index.js";
import { type TargetInput, TargetNames } from "../core/index.js";
import { canLapse, combinedOffset, movedTerm, movesByMonths, picksDay } from "./metricflow-limits.js";
import { isValidName, type ManifestNames } from "./metricflow-names.js";

/** What a mart's semantic model must have for its metrics. */
export interface ModelParts {
  /** By name. */
  readonly measures: Map<string, object>;
  /** By name, the buckets of its first role that metrics need as further dimensions. */
  readonly dates: Map<string, { readonly column: string; readonly isTime: boolean }>;
  /** Whether a metric joins its rows to the calendar. */
  looksBack: boolean;
}

/** A metric of the manifest, without its names. */
interface Computation {
  readonly type: "simple" | "cumulative" | "ratio" | "derived";
  readonly parameters: object;
  /** The measures that it reads, directly or not. */
  readonly measures: readonly string[];
  readonly filters?: readonly Sql[];
}

interface Input {
  readonly name: string;
  readonly alias?: string;
  readonly filter?: object;
}

function lookBackOf(lookBack: LookBack | undefined, windowKey: string, periodKey: string): object {
  if (!lookBack) return {};
  if ("toStartOf" in lookBack) return { [periodKey]: lookBack.toStartOf };
  return { [windowKey]: { count: lookBack.window.count, granularity: lookBack.window.unit } };
}

function whereFilter(conditions: readonly Sql[]): object | undefined {
  return conditions.length > 0
    ? { where_filters: conditions.map((text) => ({ where_sql_template: text })) }
    : undefined;
}

function simple(measure: string): Computation {
  return { type: "simple", parameters: { measure: { name: measure } }, measures: [measure] };
}

function accumulated(measure: string, lookBack: LookBack | undefined, periodAgg: string): Computation {
  const cumulative_type_params = { ...lookBackOf(lookBack, "window", "grain_to_date"), period_agg: periodAgg };
  return {
    type: "cumulative",
    parameters: { measure: { name: measure }, cumulative_type_params },
    measures: [measure],
  };
}

/** Writes the manifest's metrics. Where MetricFlow has no metric of ferryc's meaning, one is derived from helper metrics. */
export class MetricWriter {
  readonly #written = new Map<string, { readonly entry: object; readonly measures: readonly string[] }>();
  readonly #parts = new Map<Mart, ModelParts>();

  /** Each of `metrics` comes after its inputs. */
  constructor(
    private readonly input: TargetInput,
    private readonly names: ManifestNames,
    metrics: readonly Metric[],
  ) {
    // The user's metrics are named before any helper.
    const named = metrics.map((metric) => [metric, names.metrics.of("metric", metric.name, metric)] as const);
    for (const [metric, name] of named) this.#add(name, metric.name, metric.description, this.#computation(metric));
  }

  get metrics(): readonly object[] {
    return [...this.#written.values()].map(({ entry }) => entry);
  }

  partsOf(mart: Mart): ModelParts {
    const parts = this.#parts.get(mart) ?? { measures: new Map(), dates: new Map(), looksBack: false };
    this.#parts.set(mart, parts);
    return parts;
  }

  #add(name: string, label: string, description: string | undefined, computation: Computation): void {
    const { type, parameters, measures, filters = [] } = computation;
    const type_params = { ...parameters, input_measures: measures.map((measure) => ({ name: measure })) };
    const filter = whereFilter(filters);
    this.#written.set(name, { entry: { name, label, description, type, type_params, filter }, measures });
  }

  #helper(metric: Metric, part: string, computation: Computation): string {
    const name = this.names.metrics.of("helper", `${metric.name}_${part}`, undefined, part);
    this.#add(
      name,
      `${metric.name} (${part.replaceAll("_", " ")})`,
      "A part of other metrics. Ask for those instead.",
      computation,
    );
    return name;
  }

  #named(metric: string): Input {
    return { name: this.names.metrics.of("metric", metric) };
  }

  #measuresOf(inputs: readonly Input[]): readonly string[] {
    return [...new Set(inputs.flatMap(({ name }) => this.#written.get(name)?.measures ?? []))];
  }

  #computation(metric: Metric): Computation {
    const { gold } = this.input;
    const { ratio, cumulative, semiAdditive } = metric;
    if (ratio) {
      const [numerator, denominator] = [this.#named(ratio.numerator.value), this.#named(ratio.denominator.value)];
      return {
        type: "ratio",
        parameters: { numerator, denominator },
        measures: this.#measuresOf([numerator, denominator]),
      };
    }
    const mart = gold.owners.get(metric.name);
    const measure = mart?.measures.get(metric.name);
    if (!mart || !measure) return this.#formula(metric);

    const [axis] = rolesOf(mart.columns);
    const name = this.#measure(metric.name, measure, mart, axis && this.names.dimension(axis, mart));
    if (semiAdditive) {
      const filters = filterSql(measure, (column) => this.#dimensionCall(mart, column), this.input.dialect).map(
        oneLine,
      );
      if (picksDay(metric)) return { ...simple(name), filters };
      this.partsOf(mart).looksBack = true;
      return { ...accumulated(name, { window: { count: 1, unit: "day" } }, "average"), filters };
    }
    if (!cumulative || !axis) return simple(name);
    this.partsOf(mart).looksBack = true;
    const total = accumulated(name, cumulative.lookBack, cumulative.periodAgg);
    return cumulative.lookBack && canLapse(metric)
      ? this.#unlessLapsed(metric, total, cumulative.lookBack, mart, axis)
      : total;
  }

  /**
   * For a period, MetricFlow gives the last total that there was, even if its rows have left the window by the last day.
   * They have not if the window's newest row is newer than every row that has left it.
   */
  #unlessLapsed(metric: Metric, total: Computation, lookBack: LookBack, mart: Mart, axis: RoleColumn): Computation {
    const { dialect } = this.input;
    const { measures, dates } = this.partsOf(mart);
    const newest = this.names.elements.of("measure", `${mart.name}_newest_day`, undefined, "helper");
    const agg_time_dimension = this.names.dimension(axis, mart);
    measures.set(newest, { name: newest, agg: "max", expr: dialect.ident(axis.name), agg_time_dimension });
    // In a running total, the time dimension is the day of the total. This one stays the day of the row.
    const ownDay = this.names.elements.of("dimension", `${axis.name}_of_row`, undefined, "helper");
    dates.set(ownDay, { column: axis.name, isTime: false });

    const rowDay = trusted(`{{ Dimension('${this.names.entity(mart)}__${ownDay}') }}`);
    const today = sql`{{ TimeDimension('metric_time', 'day') }}`;
    const hasLeft =
      "toStartOf" in lookBack
        ? sql`${rowDay} < ${oneLine(dialect.truncate(lookBack.toStartOf, today, DATE))}`
        : sql`${rowDay} <= ${oneLine(dialect.addPeriods(today, -lookBack.window.count, lookBack.window.unit))}`;
    const metrics = Object.entries({
      last_total: total,
      newest_kept: accumulated(newest, lookBack, "last"),
      newest_left: { ...accumulated(newest, undefined, "last"), filters: [hasLeft] },
    }).map(([alias, computation]) => ({ name: this.#helper(metric, alias, computation), alias }));
    const expr = sql`CASE WHEN newest_left IS NULL OR newest_kept > newest_left THEN last_total END`;
    return { type: "derived", parameters: { expr, metrics }, measures: this.#measuresOf(metrics) };
  }

  #formula(metric: Metric): Computation {
    const { dialect, gold } = this.input;
    // An alias becomes a column of MetricFlow's own SQL, unquoted, and may not be the name of an input.
    const aliases = new TargetNames(
      "MetricFlow",
      (alias) => isValidName(alias) && dialect.ident(alias) === alias && !this.#written.has(alias),
    );
    const inputs = new Map<string, Input>();
    const read = (wanted: string, input: Input): Sql => {
      const identity = JSON.stringify(input);
      const alias = inputs.get(identity)?.alias ?? aliases.of("input", wanted, undefined, identity);
      inputs.set(identity, { ...input, alias });
      return trusted(alias);
    };
    const termSql = (term: Term | undefined, alias: string): Sql => {
      switch (term?.kind) {
        case "reading":
          return read(alias, this.#moved(term));
        case "ratio":
          return oneLine(
            dialect.divide(termSql(term.numerator, `${alias}_over`), termSql(term.denominator, `${alias}_under`)),
          );
        case "formula":
          return oneLine(lowerExpression(term.expression, dialect, (name) => termSql(term.inputs.get(name), name)));
        case undefined:
          throw new Error(`${metric.name} was expanded without its input ${alias}`);
      }
    };
    const inputSql = (name: string): Sql => {
      const input = derivationOf(metric)?.inputs.find(({ alias }) => alias === name);
      return read(name, this.#named(input?.metric.value ?? name));
    };
    const [moved, formula] = [movedTerm(metric, gold), gold.formulas.get(metric.name)];
    const expr = moved ? termSql(moved, metric.name) : formula && oneLine(lowerExpression(formula, dialect, inputSql));
    // When MetricFlow merges two inputs that have one offset, it counts each period once for every day of it. It merges
    // none whose filters differ, so each has one of its own that always holds.
    const apart = (input: Input): Input => {
      const label = dialect.string(`${this.#named(metric.name).name}.${input.alias}`);
      const isMoved = "offset_window" in input || "offset_to_grain" in input;
      return isMoved ? { ...input, filter: whereFilter([sql`${label} IS NOT NULL`]) } : input;
    };
    const metrics = [...inputs.values()].map(apart);
    return { type: "derived", parameters: { expr, metrics }, measures: this.#measuresOf(metrics) };
  }

  /** The input that gives a measure under its offsets. */
  #moved({ metric, measure, mart, offsets }: Reading): Input {
    const offset = combinedOffset(offsets);
    const [axis] = rolesOf(mart.columns);
    if (!offset || !axis) return this.#named(metric.name);
    const parts = this.partsOf(mart);
    parts.looksBack = true;
    const moved = lookBackOf(offset, "offset_window", "offset_to_grain");
    if (!movesByMonths(offset)) return { ...this.#named(metric.name), ...moved };
    const column = roleColumnName(axis.role, "month");
    const month = this.names.elements.of("time", column);
    parts.dates.set(month, { column, isTime: true });
    const monthly = this.#measure(`${metric.name}_by_month`, measure, mart, month);
    return { name: this.#helper(metric, "by_month", simple(monthly)), ...moved };
  }

  /** Adds a measure to its mart's model, and gives its name. */
  #measure(wanted: string, measure: Measure, mart: Mart, time: string | undefined): string {
    const { dialect } = this.input;
    const { metric, agg, overDay } = measure;
    const name = this.names.elements.of("measure", wanted, undefined, metric.name);
    const column: ColumnSql = (each) => ({ sql: dialect.ident(each), type: mart.columns.get(each)?.type ?? UTF8 });
    // A metric's `filter` drops the groups that it empties, where a count must be 0. A balance does want them dropped.
    const value = (overDay ? rowValueSql : filteredValueSql)(measure, column, dialect);
    const window_choice = metric.semiAdditive?.rule === "first" ? "min" : "max";
    this.partsOf(mart).measures.set(name, {
      name,
      agg: agg === "avg" ? "average" : agg,
      expr: oneLine(dialect.ordered(value, measure.type)),
      non_additive_dimension:
        overDay && picksDay(metric) ? { name: this.names.dimension(overDay, mart), window_choice } : undefined,
      agg_time_dimension: time,
    });
    return name;
  }

  #dimensionCall(mart: Mart, name: string): ReturnType<ColumnSql> {
    return {
      sql: trusted(`{{ Dimension('${this.names.entity(mart)}__${this.names.elements.of("dimension", name)}') }}`),
      type: mart.columns.get(name)?.type ?? UTF8,
    };
  }
}
