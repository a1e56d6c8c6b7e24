import { suggest } from "../../syntax/diagnostics/index.js";
import type { Clause } from "../read/index.js";
import { type Gold, type Mart, type MartColumn, rolesOf } from "../resolve/gold/index.js";
import { expandMetric, readingsOf, type Term } from "./expand-metric.js";
import { filterLeaves } from "./normalize-filters.js";
import type { FilterTree } from "./read-filters.js";
import { MAX_LIMIT, type ReadRequest, type Sort } from "./read-request.js";
import type { Refuse } from "./refusal.js";
import { atGrain, type ColumnByMart, METRIC_TIME, resolveColumn } from "./resolve-column.js";
import { renamed, resolveFilters } from "./resolve-filters.js";
import { splitPeriod } from "./split-period.js";
import { type AxisFilters, divideFilters, looksBack, resolveTimeAxis, type TimeAxis } from "./time-axis.js";

export interface Dimension {
  /** As it was asked for, which is what the answer calls it. */
  readonly name: string;
  /** At the request's time grain. */
  readonly byMart: ColumnByMart;
  /** Any one of those, under the name that the parts of the query give it. */
  readonly column: MartColumn;
}

/** A filter for each mart that is read, in that mart's own names. */
export type FiltersByMart = (mart: Mart) => readonly Clause[];

/** A request with every name looked up. It is whole only if nothing was refused. */
export interface Question {
  readonly metrics: readonly Term[];
  /** The metrics that `having` tests and the answer does not show. */
  readonly onlyTested: readonly Term[];
  readonly dimensions: readonly Dimension[];
  /** By name. */
  readonly marts: readonly Mart[];
  readonly filters: FiltersByMart;
  readonly policy: FiltersByMart;
  /** Its conditions name metrics. */
  readonly having: readonly Clause[];
  readonly axis?: TimeAxis;
  /** For each mart that an offset or a running total reads. */
  readonly axisFilters: ReadonlyMap<Mart, AxisFilters>;
  /** Each names a column of the answer. */
  readonly sorts: readonly Sort[];
  readonly limit?: number;
  readonly warnings: readonly string[];
}

export function resolveRequest(request: ReadRequest, gold: Gold, refuse: Refuse): Question {
  const names = new Set([...request.metrics, ...metricsTested(request.having, gold, refuse)]);
  const terms = [...names].flatMap((name) => expandMetric(name, gold, refuse) ?? []);
  const readings = terms.flatMap(readingsOf);
  const marts = [...gold.marts.values()].filter((mart) => readings.some((reading) => reading.mart === mart));
  const allExpanded = terms.length === names.size && marts.length > 0;
  const columnsOf = columnResolver(allExpanded ? marts : undefined, gold, refuse);

  const dimensions = request.dimensions.flatMap(
    (name) => dimensionOf(name, atGrain(columnsOf(name), request.grain)) ?? [],
  );
  checkDistinct(dimensions, [...names], refuse);
  const filtersOf = (tree: FilterTree): FiltersByMart => {
    const clauses = resolveFilters(tree, (name) => [...columnsOf(name).values()][0]?.type, refuse);
    return (mart) => renamed(clauses, (name) => columnsOf(name).get(mart)?.name ?? name);
  };
  const [filters, policy] = [filtersOf(request.filters), filtersOf(request.policy)];
  const having = resolveFilters(
    request.having,
    (name) => terms.find(({ metric }) => metric.name === name)?.type,
    refuse,
  );

  const axis = resolveTimeAxis(readings, dimensions, gold.calendar, refuse);
  const lookedBackOn = new Set(readings.filter(looksBack).map(({ mart }) => mart));
  const axisFilters = new Map(
    axis && [...lookedBackOn].map((mart) => [mart, divideFilters(filters(mart), axis, mart, refuse)]),
  );
  for (const { metric, mart, offsets } of readings) {
    const split = axis && offsets.length > 0 && splitPeriod(axisFilters.get(mart)?.periods ?? [], axis.grain);
    if (!split) continue;
    const message = `the filter keeps only part of the ${axis.grain} of ${split}, and \`${metric.name}\` would be read for a whole earlier one`;
    refuse("InvalidRequest", message, `filter on whole ${axis.grain}s, or ask by \`${axis.bucketIn(mart, "day")}\``);
  }

  const warnings = new Set<string>();
  if (request.grain && !dimensions.some(({ column }) => column.kind === "role")) {
    warnings.add(`the time grain \`${request.grain}\` has no effect, as no date role is among the dimensions`);
  }
  const tested = [request.filters, request.policy].flatMap(filterLeaves).map(({ dimension }) => dimension);
  const choice = [...request.dimensions, ...tested].includes(METRIC_TIME) && roleChoice(columnsOf(METRIC_TIME));
  if (choice) warnings.add(choice);
  const limit = request.limit && Math.min(request.limit, MAX_LIMIT);
  if (limit !== request.limit) warnings.add(`the limit was lowered to ${MAX_LIMIT}`);
  const isShown = ({ metric }: Term): boolean => request.metrics.includes(metric.name);
  return {
    metrics: terms.filter(isShown),
    onlyTested: terms.filter((term) => !isShown(term)),
    dimensions,
    marts,
    filters,
    policy,
    having,
    axis,
    axisFilters,
    sorts: resolveSorts(request, dimensions, refuse),
    limit,
    warnings: [...warnings],
  };
}

function metricsTested(having: FilterTree, gold: Gold, refuse: Refuse): readonly string[] {
  const names = filterLeaves(having).map(({ dimension }) => dimension);
  const isColumn = (name: string): boolean => [...gold.marts.values()].some(({ columns }) => columns.has(name));
  const column = names.find((name) => !gold.metrics.has(name) && isColumn(name));
  if (column !== undefined) {
    const help = "it is a dimension: filter on it with `--where`, or `filters` in a request";
    refuse("UnknownMember", `there is no metric \`${column}\``, help);
  }
  return names;
}

function dimensionOf(name: string, byMart: ColumnByMart): Dimension | undefined {
  const [column, ...others] = byMart.values();
  if (!column) return undefined;
  return { name, byMart, column: others.every((other) => other.name === column.name) ? column : { ...column, name } };
}

/** Says which dates `metric_time` lines up, if their roles differ and one of the marts has another to choose. */
function roleChoice(byMart: ColumnByMart): string | undefined {
  const differ = new Set([...byMart.values()].map(({ name }) => name)).size > 1;
  if (!differ || [...byMart.keys()].every(({ columns }) => rolesOf(columns).length === 1)) return undefined;
  const choices = [...byMart].map(([mart, column]) => `\`${column.name}\` in \`${mart.name}\``);
  return `\`${METRIC_TIME}\` is each mart's first date role by name: ${choices.join(", ")}`;
}

/** A name that is refused has no columns. Without `marts`, since a metric was refused, only a name that no mart has can be refused too. */
function columnResolver(
  marts: readonly Mart[] | undefined,
  gold: Gold,
  refuse: Refuse,
): (name: string) => ColumnByMart {
  const resolved = new Map<string, ColumnByMart | undefined>();
  const onlyUnknown: Refuse = (code, ...rest) => {
    if (code === "UnknownMember") refuse(code, ...rest);
  };
  return (name) => {
    if (!marts && gold.marts.size > 0) resolveColumn(name, [...gold.marts.values()], gold, onlyUnknown);
    if (marts && !resolved.has(name)) resolved.set(name, resolveColumn(name, marts, gold, refuse));
    return resolved.get(name) ?? new Map();
  };
}

function checkDistinct(dimensions: readonly Dimension[], metrics: readonly string[], refuse: Refuse): void {
  for (const { name, byMart } of dimensions) {
    const first = dimensions.find((other) => [...byMart].every(([mart, own]) => other.byMart.get(mart) === own));
    if (first && first.name !== name) {
      refuse(
        "InvalidRequest",
        `\`${first.name}\` and \`${name}\` are both \`${[...byMart.values()][0]?.name}\``,
        "keep one",
      );
    }
    if (metrics.includes(name)) {
      refuse(
        "InvalidRequest",
        `the answer would have a dimension and a metric called \`${name}\``,
        "rename the metric",
      );
    }
  }
}

/** The dimensions follow what was asked for, so that a limit always keeps the same rows. */
function resolveSorts(request: ReadRequest, dimensions: readonly Dimension[], refuse: Refuse): readonly Sort[] {
  const members = [...request.dimensions, ...request.metrics];
  const sorts = new Map<string, Sort>();
  for (const { field: written, descending } of request.sorts) {
    const field = members.includes(written) ? written : dimensions.find(({ column }) => column.name === written)?.name;
    if (field === undefined) {
      refuse("InvalidRequest", `the answer has no column \`${written}\` to order by`, suggest(written, members));
    } else if (sorts.has(field)) {
      refuse("InvalidRequest", `the answer is ordered by \`${field}\` twice`, "keep one");
    } else {
      sorts.set(field, { field, descending });
    }
  }
  const rest = request.dimensions.filter((field) => !sorts.has(field));
  return [...sorts.values(), ...rest.map((field) => ({ field, descending: false }))];
}
