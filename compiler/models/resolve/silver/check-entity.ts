import type { DataType } from "../../../../runtime/plan/index.js";
import { INGESTION_COLUMNS } from "../../../config/index.js";
import { isNumber, isTime, literalText, modelTypeName } from "../../../core/types/index.js";
import { suggest } from "../../../syntax/diagnostics/index.js";
import { RESERVED_ENTITIES } from "../../core/index.js";
import { located, type Scalar } from "../../read/index.js";
import type { Entity } from "./entity.js";
import { boundType } from "./field-rules.js";
import { pathsRead } from "./resolve-feed.js";
import type { Resolver } from "./resolver.js";
import { tableColumns } from "./table-columns.js";

const GUARDRAILS = [checkName, checkAsserts, checkDedupe, checkQuarantine, checkIngestion, checkStorage];

/** The guardrails that need no more than one entity. */
export function checkEntity(entity: Entity, resolver: Resolver): void {
  for (const check of GUARDRAILS) check(entity, resolver);
}

function checkName(entity: Entity, resolver: Resolver): void {
  if (!RESERVED_ENTITIES.includes(entity.name)) return;
  const message = `lineage names its own nodes \`${entity.name}.<name>\`, so no entity can be called \`${entity.name}\``;
  resolver.refuse("ReservedEntityName", entity, message, "rename the entity");
}

function checkAsserts(entity: Entity, resolver: Resolver): void {
  for (const field of entity.fields) {
    const { name, type, assert } = field;
    if (!assert) continue;
    const refuse = (why: string): undefined =>
      resolver.refuse("AssertLoweringError", assert, `\`${name}\` is ${modelTypeName(type)}, and ${why}`);
    const firstUnfit = (values: readonly Scalar[], as: DataType): Scalar | undefined =>
      values.find(({ text }) => literalText(text, as) === undefined);
    const bounds = [assert.min, assert.max].filter((bound) => bound !== undefined);
    const unfit = firstUnfit(bounds, boundType(type)) ?? firstUnfit(assert.enum ?? [], type);
    if (!entity.columns.includes(field)) {
      resolver.refuse(
        "AssertLoweringError",
        assert,
        `no mapping supplies \`${name}\`, so it has no column to check`,
        "map it, or remove `assert`",
      );
    } else if (bounds.length > 0 && !isNumber(type) && !isTime(type))
      refuse("`min` and `max` are for numbers, dates and timestamps");
    else if (assert.enum && type.kind !== "utf8" && type.kind !== "int") refuse("`enum` is for strings and ints");
    else if (assert.regex && type.kind !== "utf8") refuse("`regex` is for strings");
    else if (unfit) refuse(`\`${unfit.text}\` is not`);
  }
}

function checkDedupe({ dedupe, name, origin, columns }: Entity, resolver: Resolver): void {
  if (!dedupe) return;
  if (dedupe.tieBreak.length === 0) {
    const message = `nothing says which row to keep when two have the same \`${dedupe.field.value}\``;
    resolver.refuse("DedupeTieBreakMissing", dedupe, message, "add `tie_break`, such as `[_load_id]`");
  }
  const known = [...columns.map((column) => column.name), ...INGESTION_COLUMNS];
  for (const column of origin === "mappings" ? [dedupe.field, ...dedupe.tieBreak] : []) {
    if (known.includes(column.value)) continue;
    const message = `\`${column.value}\` is neither a mapped field of \`${name}\` nor an ingestion column`;
    resolver.refuse("GuardrailError", column, message, suggest(column.value, known));
  }
}

function checkQuarantine(entity: Entity, resolver: Resolver): void {
  const { quarantine, feeds } = entity;
  const diverting = entity.rules.find(({ disposition }) => disposition === "quarantine");
  if (!quarantine && diverting) {
    const implicit = diverting.kind === "coercible" ? " (a value that cannot be cast is quarantined by default)" : "";
    const message = `\`${diverting.name}\` can quarantine a row${implicit}, and nothing says how long its raw data is kept`;
    resolver.refuse("QuarantineRetentionMissing", entity, message, "add `quarantine: {retention: 30d}` to the entity");
  }
  const columns = feeds.flatMap(({ table }) => [...(table?.columns.keys() ?? [])]);
  for (const path of quarantine?.redact ?? []) {
    const read = feeds.flatMap(({ mapping }) => pathsRead(mapping)).find(({ column }) => column === path.column);
    if (read) {
      const message = `${read.span.file} reads \`${read.text}\`, and replay could not once \`${path.column}\` is redacted`;
      resolver.refuse("RedactionConflict", path, message, "redact only columns that no field reads");
    } else if (INGESTION_COLUMNS.includes(path.column)) {
      resolver.refuse("RedactionConflict", path, `replay needs \`${path.column}\``, "remove it from `redact`");
    } else if (feeds.length > 0 && feeds.every(({ table }) => table) && !columns.includes(path.column)) {
      resolver.missing(located(path, path.column), "the source", "column", columns);
    }
  }
}

function checkIngestion(entity: Entity, resolver: Resolver): void {
  for (const mapping of entity.mappings) {
    const named = [...pathsRead(mapping), ...mapping.unmapped].map(({ column }) => column);
    const lacking = entity.ingestion.filter(({ name }) => !named.includes(name)).map(({ name }) => `$.${name}`);
    if (lacking.length > 0) {
      const message = `\`${entity.name}\` has \`${entity.dedupe ? "dedupe" : "quarantine"}\`, which needs its source's ingestion columns`;
      const help = `list ${lacking.join(", ")} under \`unmapped\`; a flow's target gets them from \`ingestion_metadata: true\``;
      resolver.refuse("IngestionMetadataMissing", mapping, message, help);
    }
    if (mapping.freshness && entity.ingestion.length === 0) {
      const message = "freshness is measured on `_ingested_at`, which only `dedupe` and `quarantine` make sure of";
      resolver.refuse(
        "GuardrailError",
        mapping.freshness,
        message,
        `give \`${entity.name}\` one of them, or remove \`freshness\``,
      );
    }
  }
}

function checkStorage(entity: Entity, resolver: Resolver): void {
  const { arrivalLag, partitionBy, materialization, scd } = entity;
  if (arrivalLag && (scd === "type2" || materialization !== "incremental_by_partition")) {
    const message = "`arrival_lag` applies only to a type1 entity that is `incremental_by_partition`";
    resolver.refuse("GuardrailError", arrivalLag, message, "remove it");
  }
  if (materialization === "incremental_by_partition" && partitionBy.length === 0) {
    resolver.refuse("GuardrailError", entity, "there are no partitions to replace", "add `partition_by`");
  }
  const stored = tableColumns(entity);
  for (const partition of partitionBy) {
    const { column, bucket } = partition.value;
    const known = [...entity.fields, ...entity.ingestion];
    const type = known.find(({ name }) => name === column)?.type;
    if (!type)
      resolver.missing(
        located(partition, column),
        `\`${entity.name}\``,
        "field",
        known.map(({ name }) => name),
      );
    else if (entity.origin === "mappings" && !stored.some(({ name }) => name === column)) {
      resolver.refuse(
        "GuardrailError",
        partition,
        `no mapping supplies \`${column}\``,
        "map it, or partition by another field",
      );
    } else if (bucket && !isTime(type)) {
      resolver.refuse("GuardrailError", partition, `\`${column}\` is ${modelTypeName(type)}, which has no ${bucket}s`);
    }
  }
  const names = [...stored.map(({ name }) => name), ...(scd === "type2" ? ["valid_from", "valid_to"] : [])];
  for (const field of entity.columns.filter(({ name }) => names.indexOf(name) !== names.lastIndexOf(name))) {
    resolver.refuse(
      "GuardrailError",
      field,
      `ferryc adds a column \`${field.name}\` of its own to this entity`,
      "rename the field",
    );
  }
}
