import type { Dialect } from "../../core/dialects/index.js";
import { type RelationName, schemaOf } from "../../models/core/index.js";
import type { ModelProject, QueryContext } from "../../models/lower/index.js";
import { type Sql, sql, subquery } from "../../sql/index.js";

/** Where a table is. Without a `schema`, it is in whichever the tool's connection has as its own. */
export interface TablePlace {
  readonly schema?: string;
  readonly name: string;
}

export function tablePlace({ bronze, prefix }: ModelProject, { layer, name }: RelationName): TablePlace {
  if (layer !== "bronze") return { schema: schemaOf(layer, prefix), name };
  const table = bronze.get(name);
  return table ? { ...table.relation, schema: table.relation.schema ?? table.ownSchema } : { schema: "bronze", name };
}

export function qualified(dialect: Dialect, { schema, name }: TablePlace): Sql {
  return schema === undefined ? dialect.ident(name) : sql`${dialect.ident(schema)}.${dialect.ident(name)}`;
}

export function relationId({ layer, name }: RelationName): string {
  return `${layer}.${name}`;
}

/** Other tools run one statement for a model, so shared rows are a subquery of each reader. */
export function exportContext(parts: Omit<QueryContext, "shared">): QueryContext {
  const context: QueryContext = { ...parts, shared: (rows, alias) => subquery(rows.select(context), alias) };
  return context;
}
