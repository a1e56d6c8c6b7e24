import { bronzeType } from "../../../core/types/index.js";
import {
  type EntityDeclaration,
  type FieldMapping,
  located,
  type MappingDocument,
  pathsOf,
  type SourcePath,
} from "../../read/index.js";
import { checkCurrency } from "./check-currency.js";
import { checkZones } from "./check-zones.js";
import type { Field } from "./entity.js";
import type { Feed, FieldValue } from "./feed.js";
import { resolveChain } from "./resolve-chain.js";
import { type FieldSite, resolveMacro, resolveRecipe } from "./resolve-recipe.js";
import type { Resolver } from "./resolver.js";

/** Every path that a mapping's values come from. */
export function pathsRead(mapping: MappingDocument): SourcePath[] {
  return mapping.fields.flatMap((field) => [
    ...pathsOf(field),
    ...(field.kind === "recipe" && field.direct ? [field.direct] : []),
  ]);
}

export function resolveFeed(
  mapping: MappingDocument,
  entity: EntityDeclaration,
  fields: ReadonlyMap<string, Field>,
  resolver: Resolver,
): Feed {
  const source = mapping.source.value;
  const table = resolver.bronze.get(source);
  for (const path of [...pathsRead(mapping), ...mapping.unmapped]) {
    const type = table?.columns.get(path.column);
    if (table && !type) resolver.missing(located(path, path.column), `\`${source}\``, "column", table.columns.keys());
    const { kind } = bronzeType(type);
    if (path.inside.length > 0 && kind !== "utf8" && kind !== "json") {
      resolver.refuse("TypeCheckError", path, `\`${path.column}\` is ${kind}, and only JSON has anything inside it`);
    }
  }
  checkCoverage(mapping, entity, resolver);
  const values = new Map<string, FieldValue>();
  for (const mapped of mapping.fields) {
    const field = fields.get(mapped.name);
    if (!field) {
      resolver.missing(located(mapped, mapped.name), `\`${entity.name}\``, "field", fields.keys());
      continue;
    }
    if (mapped.kind === "chain") {
      checkZones(mapped, field, resolver);
      checkCurrency(mapped, mapping, fields, resolver);
    }
    const value = resolveValue(mapped, { entity: entity.name, field, table }, resolver);
    if (value) values.set(field.name, value);
  }
  return { mapping, source, table, values };
}

function resolveValue(mapped: FieldMapping, site: FieldSite, resolver: Resolver): FieldValue | undefined {
  switch (mapped.kind) {
    case "chain":
      return resolveChain(mapped, site.field, site.table, resolver);
    case "recipe":
      return resolveRecipe(mapped, site, resolver);
    case "macro":
      return resolveMacro(mapped, site, resolver);
  }
}

function checkCoverage(mapping: MappingDocument, entity: EntityDeclaration, resolver: Resolver): void {
  const key = new Set(entity.key.map(({ value }) => value));
  const mapped = new Map(mapping.fields.map((field) => [field.name, field]));
  for (const { name, required } of entity.fields) {
    const field = mapped.get(name);
    if (key.has(name) && !field?.isKey) {
      resolver.refuse(
        "ResolutionError",
        field ?? mapping,
        `the key column \`${name}\` is not mapped under \`key\``,
        "map it there",
      );
    } else if (field?.isKey && !key.has(name)) {
      resolver.refuse(
        "ResolutionError",
        field,
        `\`${name}\` is not in the key of \`${entity.name}\``,
        "move it under `fields`",
      );
    } else if (required && !field) {
      resolver.refuse(
        "ResolutionError",
        mapping,
        `the required field \`${name}\` is not mapped`,
        "map it, or drop its `required`",
      );
    }
  }
}
