import { namesIn } from "../resolve/expressions/index.js";
import { isMeasure, type Metric } from "../read/index.js";
import { fieldColumn, type Gold } from "../resolve/gold/index.js";
import type { Entity, Field, Silver } from "../resolve/silver/index.js";

export interface EntityField {
  readonly entity: Entity;
  readonly field: Field;
}

/** A field's node in the lineage graph. */
export function fieldNode({ entity, field }: EntityField): string {
  return `${entity.name}.${field.name}`;
}

/** The fields that a measure's expression, filter and policy name: through each mart that lists it, or else its grain. */
export function fieldsRead(metric: Metric, silver: Silver, gold: Gold): readonly EntityField[] {
  return fieldsAggregated(metric, silver, gold, [
    ...metric.filter.flatMap(({ dimension, column }) => (column === undefined ? [dimension] : [dimension, column])),
    ...(metric.semiAdditive ? [metric.semiAdditive.over.value] : []),
  ]);
}

/** The fields that a measure's expression names, and those behind the mart columns `others`. */
export function fieldsAggregated(
  metric: Metric,
  silver: Silver,
  gold: Gold,
  others: readonly string[] = [],
): readonly EntityField[] {
  if (!isMeasure(metric)) return [];
  const listing = [...gold.marts.values()].filter((mart) => mart.measures.has(metric.name));
  if (listing.length > 0) {
    return listing.flatMap(({ measures, columns }) =>
      [
        ...(measures.get(metric.name)?.reads.values() ?? []),
        ...others.flatMap((name) => columns.get(name) ?? []),
      ].flatMap((column) => fieldColumn(column.name, columns) ?? []),
    );
  }
  const names = [...(metric.expr ? namesIn(metric.expr).map((name) => name.value) : []), ...others];
  const entity = metric.grain && silver.entities.get(metric.grain.value);
  if (!entity) return [];
  return entity.columns
    .filter((field) => names.includes(field.name) || names.includes(field.canonical?.value ?? ""))
    .map((field) => ({ entity, field }));
}

/** The stored fields that name each canonical field. */
export function canonicalLinks({ entities }: Silver): ReadonlyMap<string, readonly EntityField[]> {
  const links = new Map<string, EntityField[]>();
  for (const entity of entities.values()) {
    for (const field of entity.columns) {
      const name = field.canonical?.value;
      if (name !== undefined) links.set(name, [...(links.get(name) ?? []), { entity, field }]);
    }
  }
  return links;
}
