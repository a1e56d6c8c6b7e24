import { sha256 } from "../../../runtime/plan/index.js";
import { sortedBy } from "../../config/index.js";
import type { Located } from "../../syntax/diagnostics/index.js";
import type { ModelProject } from "../lower/index.js";
import { metricsRequired, type Relationship } from "../read/index.js";
import {
  describeMetric,
  fieldColumn,
  type Gold,
  type Join,
  type Mart,
  type MartColumn,
  QUALITY_METRIC_NAMES,
  rolesOf,
  type Rollup,
} from "../resolve/gold/index.js";
import type { Reconcile, ReconcileSide, Silver } from "../resolve/silver/index.js";
import { canonicalLinks, fieldNode, fieldsRead } from "./fields-read.js";
import { outlineEntity, showPartition } from "./outline-entity.js";
import { outlineStep } from "./outline-step.js";
import {
  type Definition,
  type MartOutline,
  type MetricOutline,
  type Named,
  type Outline,
  OUTLINE_VERSION,
} from "./outline.js";

/** The text of the outline, which is what `diff` compares. What follows from the rules, as the quality mart does, is left out. */
export function outlineModels({ silver, gold, prefix, imports }: ModelProject): string {
  const { calendar } = gold;
  const marts = [...gold.marts.values()].filter((mart) => mart.base);
  const outline: Outline = {
    outline_version: OUTLINE_VERSION,
    prefix,
    imports:
      imports.length > 0
        ? imports.map(({ alias, fingerprint }) => ({ name: alias, definition: fingerprint }))
        : undefined,
    entities: [...silver.entities.values()].map((entity) => outlineEntity(entity, silver.catalog)),
    relationships: byName([...silver.relationships.values()].map(outlineRelationship)),
    reconciles: byName(silver.reconciles.map(outlineReconcile)),
    steps: silver.steps.map(outlineStep),
    metrics: byName(outlineMetrics(silver, gold)),
    marts: byName([...marts.map(outlineMart), ...gold.rollups.map(outlineRollup)]),
    calendar: calendar && { name: calendar.name, start_year: calendar.startYear, end_year: calendar.endYear },
    exposures: gold.exposures.map(({ name, kind, owner, url, metrics, marts: read }) => {
      return { name, kind, owner, url, metrics: sortedNames(metrics), marts: sortedNames(read) };
    }),
  };
  return `${JSON.stringify(outline, undefined, 2)}\n`;
}

/** A hash of what the models mean, and of what those that they import from mean. */
export function fingerprintOf(project: ModelProject): string {
  return sha256(outlineModels(project));
}

function byName<T extends Named>(items: readonly T[]): T[] {
  return sortedBy(items, ({ name }) => name);
}

function sortedNames(names: readonly Located<string>[]): string[] {
  return [...new Set(names.map(({ value }) => value))].sort();
}

function outlineRelationship({ name, from, to, via, cardinality }: Relationship): Definition {
  const pairs = via.map((pair) => `${from.value}.${pair.from.value} = ${to.value}.${pair.to.value}`).sort();
  return { name, definition: `${cardinality} on ${pairs.join(" and ")}` };
}

function outlineReconcile({ name, left, right, keys, tolerance, onFail }: Reconcile): Definition {
  const side = ({ entity, column, aggregate }: ReconcileSide): string =>
    aggregate ? `${aggregate}(${entity}.${column.name})` : `${entity}.${column.name}`;
  const by = keys.map((key) => key.name).join(", ");
  return { name, definition: `${side(left)} = ${side(right)} by ${by}, within ${tolerance}, or ${onFail}` };
}

function outlineMetrics(silver: Silver, gold: Gold): MetricOutline[] {
  const links = canonicalLinks(silver);
  return [...gold.metrics.values()]
    .filter(({ name }) => !QUALITY_METRIC_NAMES.includes(name))
    .map((metric) => {
      const reads = [
        ...fieldsRead(metric, silver, gold),
        ...metric.requires.flatMap(({ value }) => links.get(value) ?? []),
      ];
      return {
        name: metric.name,
        definition: describeMetric(metric),
        description: metric.description,
        grain: metric.grain?.value,
        additivity: metric.additivity,
        requires: sortedNames(metric.requires),
        missing: metric.missing,
        inputs: sortedNames(metricsRequired(metric)),
        reads: [...new Set(reads.map(fieldNode))].sort(),
        uses_calendar: metric.cumulative || metric.derived?.inputs.some(({ offset }) => offset) ? true : undefined,
        mart: gold.owners.get(metric.name)?.name,
      };
    });
}

function outlineColumns(columns: Iterable<MartColumn>, mart: Mart): MartOutline["columns"] {
  return [...columns].flatMap((column) => {
    const field = fieldColumn(column.name, mart.columns);
    if (!field) return [];
    const role = column.kind === "role" && { period: column.period, prefix: field.join?.step.prefix };
    return [{ name: column.name, field: fieldNode(field), ...role }];
  });
}

/** The fields by which a row finds its joined dates, if it has any. */
function datedThrough({ columns }: Mart): string[] | undefined {
  const fieldsBehind = (join: Join | undefined): string[] => {
    if (!join) return [];
    const { from, to, via } = join.relationship;
    const anchor = join.step.asOf && fieldColumn(join.step.asOf.value, columns);
    return [
      ...via.flatMap((pair) => [`${from.value}.${pair.from.value}`, `${to.value}.${pair.to.value}`]),
      ...(anchor ? [fieldNode(anchor), ...fieldsBehind(anchor.join)] : []),
      ...fieldsBehind(join.from),
    ];
  };
  const fields = rolesOf(columns).flatMap(({ name }) => fieldsBehind(fieldColumn(name, columns)?.join));
  return fields.length > 0 ? [...new Set(fields)].sort() : undefined;
}

function outlineMart(mart: Mart): MartOutline {
  return {
    name: mart.name,
    base: mart.base?.name,
    reading: mart.currentOnly ? "current" : undefined,
    materialization: mart.materialization,
    partition_by: mart.partitionBy.map(showPartition),
    cost_hint: mart.costHint,
    joins: mart.joins.map(({ step, relationship, from }) => {
      const version = step.asOf ? ` as of ${step.asOf.value}` : step.current ? ", reading current" : "";
      const definition = `from ${from ? `${from.step.prefix}*` : "the base"}${version}`;
      return {
        name: `${relationship.name} as ${step.prefix}*`,
        definition,
        relationship: relationship.name,
        role_of: step.roleOf,
      };
    }),
    columns: outlineColumns(mart.columns.values(), mart),
    dated_through: datedThrough(mart),
    measures: mart.listed,
  };
}

function outlineRollup(rollup: Rollup): MartOutline {
  return {
    name: rollup.name,
    of: rollup.of.name,
    materialization: rollup.materialization,
    partition_by: rollup.partitionBy.map(showPartition),
    joins: [],
    columns: outlineColumns(rollup.keep, rollup.of),
    measures: [...rollup.measures.map(({ metric }) => metric.name), ...rollup.ratios].sort(),
  };
}
