import { modelTypeName } from "../../core/types/index.js";
import type { Located } from "../../syntax/diagnostics/index.js";
import type { Duration, Partition } from "../core/index.js";
import { printExpression } from "../resolve/expressions/index.js";
import {
  type AssertClause,
  type Catalog,
  type ChainMapping,
  type FieldMapping,
  pathsOf,
  type Scalar,
  type SourcePath,
} from "../read/index.js";
import type { BoundBody } from "../read/steps/index.js";
import {
  holdsAllRows,
  holdsWholePartitions,
  type Entity,
  type Feed,
  type Field,
  type FieldValue,
  type Rule,
} from "../resolve/silver/index.js";
import { showStep } from "./outline-step.js";
import type { EntityOutline, FieldOutline, MappingOutline, RuleOutline } from "./outline.js";

export function outlineEntity(entity: Entity, catalog: Catalog | undefined): EntityOutline {
  const { dedupe, quarantine } = entity;
  return {
    name: entity.name,
    grain: entity.grain,
    key: entity.key,
    scd: entity.scd,
    materialization: entity.materialization,
    partition_by: entity.partitionBy.map(showPartition),
    arrival_lag: entity.arrivalLag && showDuration(entity.arrivalLag.value),
    dedupe: dedupe ? [dedupe.field, ...dedupe.tieBreak].map(({ value }) => value) : [],
    retention: quarantine && showDuration(quarantine.retention),
    redact: sortedPaths(quarantine?.redact ?? []),
    fields: entity.fields.map((field) => outlineField(field, entity, catalog)),
    mappings: entity.feeds.map((feed) => outlineMapping(feed, entity, catalog)),
    rules: entity.rules.map(outlineRule),
  };
}

export function showPartition({ value: { column, bucket } }: Located<Partition>): string {
  return bucket ? `${bucket}s(${column})` : column;
}

function showDuration({ count, unit }: Duration): string {
  return `${count}${unit}`;
}

function showScalar({ kind, text }: Scalar): string {
  return kind === "string" ? JSON.stringify(text) : text;
}

function sortedPaths(paths: readonly SourcePath[]): string[] {
  return paths.map(({ text }) => text).sort();
}

function sentence(...parts: readonly (string | false | undefined)[]): string {
  return parts.filter(Boolean).join(", ");
}

function outlineField(field: Field, entity: Entity, catalog: Catalog | undefined): FieldOutline {
  return {
    name: field.name,
    type: modelTypeName(field.type),
    required: field.required,
    stored: entity.columns.some(({ name }) => name === field.name),
    canonical: field.canonical && sentence(field.canonical.value, field.unit, field.taxBasis, field.currency),
    description: field.canonical && catalog?.canonicalFields.get(field.canonical.value)?.description,
    assert: field.assert && showAssert(field.assert),
    renamed_from: field.renamedFrom?.value,
  };
}

function showAssert({ min, max, notNull, enum: values, regex }: AssertClause): string {
  return sentence(
    notNull && "not_null",
    min && `min ${showScalar(min)}`,
    max && `max ${showScalar(max)}`,
    values && `enum [${values.map(showScalar).sort().join(", ")}]`,
    regex && `regex ${regex.value}`,
  );
}

function outlineMapping(feed: Feed, entity: Entity, catalog: Catalog | undefined): MappingOutline {
  const { mapping, values } = feed;
  const { freshness } = mapping;
  return {
    name: mapping.source.value,
    fields: mapping.fields.map((field) => ({
      name: field.name,
      definition: sentence(showFieldMapping(field, entity, catalog), ...macrosOf(values.get(field.name)).map(showStep)),
      columns: [...new Set(pathsOf(field).map(({ column }) => column))].sort(),
    })),
    unmapped: sortedPaths(mapping.unmapped),
    source_holds: holdsAllRows(feed) ? "all_rows" : holdsWholePartitions(feed) ? "whole_partitions" : undefined,
    freshness:
      freshness && `warn after ${showDuration(freshness.warnAfter)}, error after ${showDuration(freshness.errorAfter)}`,
  };
}

function macrosOf(value: FieldValue | undefined): readonly BoundBody[] {
  if (value?.kind === "chain") return value.steps.flatMap(({ formula }) => ("macro" in formula ? [formula.macro] : []));
  return value && "macro" in value.formula ? [value.formula.macro] : [];
}

function showFieldMapping(field: FieldMapping, entity: Entity, catalog: Catalog | undefined): string {
  if (field.kind === "chain") return showChain(field, catalog);
  const bindings = [...field.from].map(([name, path]) => `${name} from ${path.text}`).sort();
  if (field.kind === "macro") return sentence(...bindings);
  // The recipe's own text is part of it: an edit to the catalog restates the field as surely as one to the mapping.
  const canonical = entity.fields.find(({ name }) => name === field.name)?.canonical?.value ?? "";
  const recipe = catalog?.canonicalFields.get(canonical)?.recipes.find(({ id }) => id === field.recipe.value);
  const types = [...(recipe?.types ?? [])].map(([name, type]) => `${name} as ${modelTypeName(type.value)}`).sort();
  const computed = recipe?.expr && printExpression(recipe.expr);
  return sentence(
    `recipe ${field.recipe.value}`,
    computed,
    ...bindings,
    ...types,
    field.direct && `direct ${field.direct.text}`,
  );
}

function showChain({ from, transform, zoneIn, currencyIn }: ChainMapping, catalog: Catalog | undefined): string {
  const steps = transform.map(({ name, args }) =>
    args.length > 0 ? `${name}(${args.map(showScalar).join(", ")})` : name,
  );
  const rates = transform.some(({ name }) => name === "convert") && catalog?.fxRates;
  return sentence(
    [from.text, ...steps].join(" | "),
    zoneIn && `zone_in ${zoneIn.value}`,
    currencyIn &&
      `currency_in ${"code" in currencyIn.value ? currencyIn.value.code : `column ${currencyIn.value.column}`}`,
    rates && `rates ${rates.relation}(${sentence(rates.from, rates.to, rates.rate, rates.validFrom, rates.validTo)})`,
  );
}

function outlineRule(rule: Rule): RuleOutline {
  const common = {
    name: rule.name,
    kind: rule.kind,
    disposition: rule.disposition,
    fields: "field" in rule ? [rule.field] : [],
  };
  switch (rule.kind) {
    case "coercible":
    case "not_null":
    case "unique":
      return common;
    case "range":
    case "length":
      return { ...common, min: rule.min?.text, max: rule.max?.text };
    case "pattern":
      return { ...common, test: rule.regex };
    case "in_enum":
    case "in_set":
      return { ...common, values: rule.values.toSorted() };
    case "expression":
      return {
        ...common,
        fields: [...rule.expression.names.keys()].sort(),
        test: printExpression(rule.expression.expr),
      };
    case "referential": {
      const { name, via } = rule.relationship;
      return {
        ...common,
        fields: via.map(({ from }) => from.value).sort(),
        test: sentence(name, rule.unknownMember && "unknown_member"),
      };
    }
  }
}
