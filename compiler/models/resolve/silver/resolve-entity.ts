import { INGESTION_COLUMNS } from "../../../config/index.js";
import { bronzeType, INT64, UTF8, WALL_CLOCK } from "../../../core/types/index.js";
import { type Column, UniqueNames } from "../../core/index.js";
import { type EntityDeclaration, type FieldMapping, type MappingDocument, placeOf } from "../../read/index.js";
import { hasUndeclaredZone } from "./check-zones.js";
import type { Entity, Field } from "./entity.js";
import type { Feed } from "./feed.js";
import { fieldRules } from "./field-rules.js";
import { resolveFeed } from "./resolve-feed.js";
import { resolveField } from "./resolve-field.js";
import type { Resolver } from "./resolver.js";
import { rowRules } from "./row-rules.js";

/** A declared entity, with the mappings that target it. */
export function resolveEntity(
  declared: EntityDeclaration,
  mappings: readonly MappingDocument[],
  resolver: Resolver,
): Entity {
  const mapped = new Map(declared.fields.map(({ name }): [string, FieldMapping[]] => [name, []]));
  for (const field of mappings.flatMap((mapping) => mapping.fields)) mapped.get(field.name)?.push(field);
  const mappingsOf = (field: { name: string }): FieldMapping[] => mapped.get(field.name) ?? [];

  const byName = new Map(declared.fields.map((field) => [field.name, resolveField(field, resolver)]));
  for (const column of declared.key.filter(({ value }) => !byName.has(value))) {
    resolver.missing(column, `\`${declared.name}\``, "field", byName.keys());
  }
  checkMerge(declared, mappings, [...mapped.values()], resolver);

  const feeds = mappings.map((mapping) => resolveFeed(mapping, declared, byName, resolver));
  const fields = [...byName.values()].map((field): Field => {
    const [wallClock] = feeds.flatMap((feed) =>
      feed.mapping.fields.filter((each) => each.name === field.name && hasUndeclaredZone(each, field, feed)),
    );
    return { ...field, undeclaredZone: wallClock && placeOf(wallClock) };
  });
  const columns = fields.filter((field) => mappingsOf(field).length > 0);
  const ingestion = declared.dedupe || declared.quarantine ? ingestionColumns(feeds) : [];
  const hasFieldRules = [...mapped.values()].flat().some(({ quality }) => quality.length > 0);
  const inQualitySystem =
    mappings.length > 0 && (declared.quality.length > 0 || declared.quarantine !== undefined || hasFieldRules);
  const names = new UniqueNames();
  const rules = inQualitySystem
    ? [
        ...columns.flatMap((field) => fieldRules(field, mappingsOf(field), declared.dedupe, names, resolver)),
        ...rowRules(declared, [...columns, ...ingestion], names, resolver),
      ]
    : [];
  const { quality: _, ...kept } = declared;
  return {
    ...kept,
    key: declared.key.map(({ value }) => value),
    fields,
    columns,
    origin: mappings.length > 0 ? "mappings" : "nothing",
    mappings,
    feeds,
    inQualitySystem,
    ingestion,
    rules: rules.sort((a, b) => (a.name < b.name ? -1 : 1)),
  };
}

function ingestionColumns(feeds: readonly Feed[]): Column[] {
  return INGESTION_COLUMNS.map((name) => {
    if (name === "_ingested_at") return { name, type: WALL_CLOCK };
    // Ids that are numbers must sort as numbers.
    const isInt = feeds.every(({ table }) => bronzeType(table?.columns.get(name)).kind === "int");
    return { name, type: isInt ? INT64 : UTF8 };
  });
}

function checkMerge(
  entity: EntityDeclaration,
  mappings: readonly MappingDocument[],
  byField: readonly (readonly FieldMapping[])[],
  resolver: Resolver,
): void {
  mappings.forEach((mapping, at) => {
    const before = mappings[at - 1];
    if (before?.source.value !== mapping.source.value) return;
    const message = `\`${mapping.source.value}\` is mapped to \`${entity.name}\` twice`;
    resolver.refuse("ResolutionError", mapping.source, message, `merge this file with ${before.span.file}`);
  });
  if (mappings.length > 1 && entity.scd === "type2") {
    const message = `\`${entity.name}\` keeps history, so it cannot be merged from several sources`;
    resolver.refuse("ResolutionError", entity, message, "keep one mapping, or make it `scd: type1`");
  }
  const hasDirect = (field: FieldMapping): boolean => field.kind === "recipe" && field.direct !== undefined;
  for (const field of byField.flatMap((all) => (all.some(hasDirect) ? all.filter((each) => !hasDirect(each)) : []))) {
    const message = `another mapping gives \`${field.name}\` a \`direct\` path, and this one does not`;
    resolver.refuse("ResolutionError", field, message, "give `direct` in every mapping, or in none");
  }
}
