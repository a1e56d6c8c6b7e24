import { type Period, PERIODS } from "../core/index.js";
import type { Clause, DateDimension } from "../read/index.js";
import { type Mart, originOf, type RoleColumn, roleColumnName, rolesOf } from "../resolve/gold/index.js";
import type { Reading } from "./expand-metric.js";
import type { Refuse } from "./refusal.js";
import { columnIn } from "./resolve-column.js";
import type { Dimension } from "./resolve-request.js";

/** The date role that offsets and running totals run along. */
export interface TimeAxis {
  /** The name of one of its columns in a mart. Each mart may have its own name for the role. */
  readonly bucketIn: (mart: Mart, period: Period) => string;
  /** The finest of `columns`. */
  readonly grain: Period;
  /** The requested buckets of the role, as the parts of the query name them. */
  readonly columns: readonly RoleColumn[];
  readonly calendar: DateDimension;
}

export function looksBack({ offsets, metric }: Reading): boolean {
  return offsets.length > 0 || metric.cumulative !== undefined;
}

function isFiner(a: Period, b: Period): boolean {
  return PERIODS.indexOf(a) < PERIODS.indexOf(b);
}

/** Absent if no reading looks back, or if the request was refused for not saying along what. */
export function resolveTimeAxis(
  readings: readonly Reading[],
  dimensions: readonly Dimension[],
  calendar: DateDimension | undefined,
  refuse: Refuse,
): TimeAxis | undefined {
  const reading = readings.find(looksBack);
  if (!reading) return undefined;
  const invalid = (problem: string, help: string): undefined => {
    const how = reading.metric.cumulative ? "accumulates over time" : "is read at an offset in time";
    refuse("InvalidRequest", `\`${reading.metric.name}\` ${how}, ${problem}`, help);
    return undefined;
  };
  const columns = dimensions.map(({ column }) => column).filter((column) => column.kind === "role");
  const dates = dimensions.filter(({ column }) => column.kind === "role");
  const [finest, ...others] = columns.toSorted((a, b) => PERIODS.indexOf(a.period) - PERIODS.indexOf(b.period));
  if (!finest) {
    const choices = rolesOf(reading.mart.columns).map(({ name }) => `\`${name}\``);
    return invalid("and the request has no date role", `add a dimension such as ${choices.join(" or ")}`);
  }
  const rolesIn = (mart: Mart): string[] =>
    dates
      .map(({ byMart }) => columnIn(byMart, mart))
      .flatMap((column) => (column.kind === "role" ? [column.role] : []));
  if (readings.some(({ mart }) => new Set(rolesIn(mart)).size > 1)) {
    return invalid("and the request has several date roles for it to follow", "keep one");
  }
  if (finest.period === "week" && others.length > 0) {
    return invalid(`and a week can lie in two ${others[0]?.period}s`, "keep one of the two buckets");
  }
  if (!calendar)
    return invalid("which needs the calendar", "add `date_dimension: {start_year: …, end_year: …}` to the catalog");
  for (const { metric, offsets } of readings) {
    for (const offset of offsets) {
      if (!("toStartOf" in offset) || !isFiner(offset.toStartOf, finest.period)) continue;
      const message = `\`${metric.name}\` is read at the start of the ${offset.toStartOf}, and no ${offset.toStartOf} encloses a ${finest.period}`;
      refuse("InvalidRequest", message, `ask by ${offset.toStartOf}, or by a finer period`);
    }
  }
  const bucketIn = (mart: Mart, period: Period): string => roleColumnName(rolesIn(mart)[0] ?? finest.role, period);
  return { bucketIn, grain: finest.period, columns, calendar };
}

/** A request's filters, divided for the readings that look back on one mart. */
export interface AxisFilters {
  /** On the axis's own columns, each named by its period alone: they choose the answer's periods. */
  readonly periods: readonly Clause[];
  readonly rows: readonly Clause[];
}

export function divideFilters(filters: readonly Clause[], axis: TimeAxis, mart: Mart, refuse: Refuse): AxisFilters {
  const day = axis.bucketIn(mart, "day");
  const source = rolesOf(mart.columns).find(({ name }) => name === day)?.source ?? day;
  const sourceIsDay = mart.columns.get(source)?.type.kind === "date";
  const periodOf = (name: string): Period | undefined => PERIODS.find((period) => axis.bucketIn(mart, period) === name);
  const [periods, rows] = [[] as Clause[], [] as Clause[]];
  const isSameTime = (name: string): boolean => originOf(name, mart.columns) === originOf(day, mart.columns);
  for (const written of filters) {
    const clause = written.map((test) =>
      sourceIsDay && test.dimension === source ? { ...test, dimension: day } : test,
    );
    const buckets = clause.flatMap(({ dimension }) => periodOf(dimension) ?? []);
    if (buckets.length > 0 && buckets.length < clause.length) {
      const message = `a filter ORs the date \`${day}\` with another column, so it would cut the look-back short`;
      refuse("InvalidRequest", message, "AND the dates with the rest of the filter");
    }
    const cutting = clause.find(
      ({ dimension, op }) => op !== "is_null" && !periodOf(dimension) && isSameTime(dimension),
    );
    if (cutting) {
      const message = `the filter on \`${cutting.dimension}\` would cut the look-back short`;
      refuse("InvalidRequest", message, `filter on \`${day}\`, which only trims the answer`);
    }
    if (buckets.length === 0) rows.push(clause);
    else periods.push(clause.map((test) => ({ ...test, dimension: periodOf(test.dimension) ?? "day" })));
  }
  return { periods, rows };
}
