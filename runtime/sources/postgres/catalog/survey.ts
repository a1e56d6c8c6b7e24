import type { Client } from "pg";
import type { LeftBehind, Survey, SurveyedTable } from "../../../plan/index.js";
import { together } from "../../../postgres/index.js";
import type { ConnectionOptions } from "../../connector/index.js";
import { type CatalogRelation, entitySchema, readRelation } from "./catalog.js";
import { inSchema } from "./in-schema.js";
import { parseDefault } from "./parse-default.js";
import { ALL_ELSE, CONSTRAINTS, DEFAULTS, INDEXES, OTHER_OBJECTS, TABLE_PROPERTIES, TABLES } from "./survey-queries.js";

const IN_NO_SCHEMA = ["schema", "extension", "publication"];

/** Reads only the catalog of a schema, by default the connection's, all of it at one moment. */
export function surveyPostgres(name: string, options: ConnectionOptions, picked?: string): Promise<Survey> {
  return inSchema(name, options, (client, own) => survey(client, picked ?? own, own), { snapshot: true });
}

async function survey(client: Client, schema: string, ownSchema: string): Promise<Survey> {
  const listed = async (query: string): Promise<LeftBehind[]> =>
    (await client.query<LeftBehind>(query, [schema])).rows.map((row) => ({ ...row, reason: row.reason ?? undefined }));
  const leftBehind = await listed(OTHER_OBJECTS);
  leftBehind.push(...(await listed(TABLE_PROPERTIES)));
  const relations = new Map<number, CatalogRelation>();
  const { rows } = await client.query<{ name: string; reason: string | null }>(TABLES, [schema]);
  const read = await together(client, rows, async ({ name, reason }) => ({
    name,
    reason,
    relation: reason === null ? await readRelation(client, [{ schema, name }]) : undefined,
  }));
  for (const { name, reason, relation } of read) {
    if (relation?.columns.length) relations.set(relation.oid, relation);
    else leftBehind.push({ kind: "table", name, reason: reason ?? "it has no columns" });
  }
  const surveyed = await together(client, [...relations.values()], async (relation) => {
    const left: LeftBehind[] = [];
    const { name } = relation;
    const leave: Leave = (kind, part, reason) => left.push({ kind, name: `${name}.${part}`, reason });
    const table: SurveyedTable = {
      name,
      entity: name.includes(".") || schema !== ownSchema ? `${schema}.${name}` : name,
      schema: entitySchema(relation, ownSchema),
      references: await referencesOf(client, relation, relations, leave),
      ...(await indexesOf(client, relation, leave)),
      ...(await defaultsOf(client, relation, leave)),
    };
    return { table, left };
  });
  const tables = surveyed.map(({ table }) => table);
  leftBehind.push(...surveyed.flatMap(({ left }) => left));
  const named = leftBehind.map((each) =>
    schema === ownSchema || IN_NO_SCHEMA.includes(each.kind) ? each : { ...each, name: `${schema}.${each.name}` },
  );
  return { schema, tables, leftBehind: [...named, ...(await listed(ALL_ELSE))] };
}

type Leave = (kind: string, name: string, reason?: string) => void;

async function referencesOf(
  client: Client,
  relation: CatalogRelation,
  relations: ReadonlyMap<number, CatalogRelation>,
  leave: Leave,
): Promise<SurveyedTable["references"]> {
  const { rows } = await client.query<{
    name: string;
    columns: string[];
    parent: number;
    parent_columns: string[];
    validated: boolean;
    has_actions: boolean;
  }>(CONSTRAINTS, [relation.oid]);
  const references = new Map<string, string>();
  for (const { name, columns, parent, parent_columns, validated, has_actions } of rows) {
    const [column = "", target] = [columns[0], relations.get(parent)];
    const toKey = target?.key.length === 1 && target.key[0]?.field.name === parent_columns[0];
    if (columns.length > 1) leave("foreign key", name, "it has several columns");
    else if (!target) leave("foreign key", name, "it refers to a table that is not copied, or is in another schema");
    else if (!toKey || target.children.length > 0) leave("foreign key", name, "it does not refer to a key");
    else if (!validated || relation.children.length > 0)
      leave("foreign key", name, "not every row is known to obey it");
    else if (references.has(column)) leave("foreign key", name, "its column has another");
    else {
      references.set(column, target.name);
      if (has_actions) leave("foreign key action", name, "it is copied without ON DELETE, ON UPDATE or DEFERRABLE");
    }
  }
  return [...references].map(([column, table]) => ({ column, table }));
}

async function indexesOf(
  client: Client,
  relation: CatalogRelation,
  leave: Leave,
): Promise<Pick<SurveyedTable, "indexes" | "unique">> {
  const { rows } = await client.query<{ name: string; columns: string[]; is_unique: boolean; is_plain: boolean }>(
    INDEXES,
    [relation.oid],
  );
  const [indexes, unique] = [new Map<string, string[]>(), new Map<string, string[]>()];
  for (const { name, columns: listed, is_unique, is_plain } of rows) {
    const columns = [...new Set(listed)];
    if (!is_plain) leave("index", name, "it is more than an ascending B-tree of whole columns");
    else if (is_unique && relation.children.length > 0) leave("index", name, "inheriting tables may repeat its values");
    else (is_unique ? unique : indexes).set(JSON.stringify(columns), columns);
  }
  for (const columns of unique.keys()) indexes.delete(columns);
  return { indexes: [...indexes.values()], unique: [...unique.values()] };
}

async function defaultsOf(
  client: Client,
  relation: CatalogRelation,
  leave: Leave,
): Promise<Pick<SurveyedTable, "identities" | "defaults">> {
  const { rows } = await client.query<{ column: string; expression: string | null; is_generated: boolean }>(DEFAULTS, [
    relation.oid,
  ]);
  const identities: string[] = [];
  const defaults: SurveyedTable["defaults"][number][] = [];
  for (const { column, expression, is_generated } of rows) {
    const field = relation.columns.find((each) => each.field.name === column)?.field;
    const value = field && expression !== null ? parseDefault(expression, field.type) : undefined;
    const isSerial =
      field?.type.kind === "int" && !field.nullable && /^nextval\('.*'::regclass\)$/.test(expression ?? "");
    if (is_generated) leave("generated column", column, "its values are copied, and its expression is not");
    else if (expression === null || isSerial) identities.push(column);
    else if (value) defaults.push({ column, value });
    else if (!expression.startsWith("NULL::")) leave("default", column, expression);
  }
  return { identities, defaults };
}
