import { isDeepStrictEqual } from "node:util";
import { type DataType, type PlanRuntime, sha256 } from "../../runtime/plan/index.js";
import { formatType, modelTypeName, parseModelType } from "../core/types/index.js";
import type { Located } from "../syntax/diagnostics/index.js";
import type { Config } from "./config.js";
import type { ColumnConfig, EntityConfig, FlowConfig, NamedExpression, TargetConfig } from "./flow-config.js";
import { meaningOf } from "./meaning.js";
import { sortedBy } from "./sorted-by.js";

const TYPES_NAMED_BY_KIND = ["string", "int", "timestamp", "variant"].map(parseModelType);

/**
 * The hash of what a config means: no layout, no tuning and no secret. Unfinished runs are pinned to it, so the form
 * is spelt out here and must not change; a new key must be absent from it wherever the config does not use that key.
 */
export function hashConfig(
  { name, connections, runtime, flows, follow, models, schemaData }: Config,
  modelDocuments: unknown,
): string {
  const meaning = {
    name,
    connections: connections.map((each) => ({ ...each.options, name: each.name, type: each.type })),
    runtime: { state: runtime.state, on_error: runtime.onError, max_errors: runtime.maxErrors, follow },
    flows: flows.map((flow) => flowMeaning(flow, runtime)),
    schema_data: schemaData,
    models: {
      connection: models.connection?.value,
      prefix: models.prefix,
      documents: withTypesNamed(meaningOf(modelDocuments)),
    },
  };
  return sha256(JSON.stringify(meaning, (_, value: unknown) => withSortedKeys(value)));
}

/** For `JSON.stringify` to call on each value. */
export function withSortedKeys(value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const present = Object.entries(value).filter(([, member]) => member !== undefined);
  return Object.fromEntries(sortedBy(present, ([key]) => key));
}

/** The models' types enter the hash by what documents call them, and not as the compiler holds them. */
function withTypesNamed(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(withTypesNamed);
  const type = value as DataType;
  if (type.kind === "list" && type.vector) return { kind: "vector", ...type.vector };
  if (TYPES_NAMED_BY_KIND.some((named) => isDeepStrictEqual(named, type))) return { kind: modelTypeName(type) };
  return Object.fromEntries(Object.entries(value).map(([key, member]) => [key, withTypesNamed(member)]));
}

function flowMeaning(flow: FlowConfig, runtime: PlanRuntime): object {
  const joins = flow.joins.map((join) => ({
    ...entityMeaning(join),
    cardinality: join.cardinality,
    strategy: join.strategy.value,
    target: join.target,
    keys: join.keys.map(({ path, column, other }) =>
      column ? [path.value, column.alias, column.path] : [path.value, other.value],
    ),
  }));
  return {
    name: flow.name,
    from: [entityMeaning(flow.driver), ...joins],
    sink: flow.sink.value,
    mode: flow.mode,
    new_fields: flow.newFields === "reject" ? flow.newFields : undefined,
    let: flow.lets.length > 0 ? named(flow.lets) : undefined,
    where: named(flow.where),
    depends_on: values(flow.dependsOn),
    on_error: flow.runtime.onError ?? runtime.onError,
    max_errors: flow.runtime.maxErrors ?? runtime.maxErrors,
    to: sortedBy(flow.targets, ({ table }) => table).map(targetMeaning),
    expect: named(flow.expect),
  };
}

function entityMeaning({ connection, entity, alias, only }: EntityConfig): object {
  return { entity: `${connection}.${entity}`, as: alias, only: only && true };
}

function targetMeaning(target: TargetConfig): object {
  return {
    table: target.table,
    shared: target.shared && true,
    parent: target.parent?.value,
    unnest: target.unnest?.text,
    key: values(target.key),
    where: named(target.where),
    except: target.star && sortedBy(values(target.star.except), (field) => field),
    columns: target.columns.map(columnMeaning),
    indexes: target.indexes.map(values),
    unique: target.unique.map(values),
    distinct: target.distinct && (target.distinct.orderBy?.map(({ by, descending }) => [by.value, descending]) ?? true),
    ingestion_metadata: target.ingestionMetadata && true,
  };
}

function columnMeaning(column: ColumnConfig): unknown {
  if (column.kind === "nest") {
    const order = column.orderBy.map(({ by, descending }) => [by.text, descending]);
    return [column.name, column.alias.value, order, named(column.where), column.columns.map(columnMeaning)];
  }
  const { name, expr, type, nullable, allowLossy, references, identity } = column;
  const { exact, onMissing, onDelete, ifNull } = column;
  const more = {
    exact: exact || undefined,
    on_missing: onMissing?.value,
    on_delete: onDelete?.value,
    if_null: ifNull && true,
  };
  return [
    name,
    expr.text,
    type && formatType(type.value),
    nullable,
    allowLossy,
    references?.value,
    identity,
    column.default?.text,
    ...(Object.values(more).some(Boolean) ? [more] : []),
  ];
}

function named(expressions: readonly NamedExpression[]): readonly (readonly string[])[] {
  return expressions.map(({ name, expr }) => [name, expr.text]);
}

function values(names: readonly Located<string>[]): readonly string[] {
  return names.map(({ value }) => value);
}
