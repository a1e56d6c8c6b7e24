import { isUtf8 } from "node:buffer";
import type { Client } from "pg";
import type { RowInput } from "../../../plan/index.js";
import { quoteName, quoteText } from "../../../postgres/index.js";
import type { KeyMatch, SourceKey, SourceRecord } from "../../../records/index.js";
import type { CatalogColumn, CatalogRelation } from "../catalog/index.js";
import type { RowValue } from "./copy-rows.js";
import { fromJson, isStandIn, recordLiteral, storedRecord, toBoundedJson, toJson } from "./record-json.js";
import { noteOf, remark } from "./unfit-values.js";

/** An entity as `extract` stages it. */
export interface StagedEntity {
  readonly relation: CatalogRelation;
  readonly extract: string;
  readonly columns: readonly StagedColumn[];
  readonly key: readonly StagedColumn[];
}

interface StagedColumn extends CatalogColumn {
  readonly position: number;
  readonly stagedType: string;
}

const MAX_PARAMETERS = 30_000;
const MAX_ROWS = 1000;

export async function readStagedEntity(
  client: Client,
  input: RowInput,
  relation: CatalogRelation,
  extract: string,
): Promise<StagedEntity> {
  const { fields } = await client.query(`${extract}\nLIMIT 0`);
  const { rows: types } = await client.query<{ name: string }>(
    "SELECT format_type(type, -1) AS name FROM unnest($1::oid[]) AS type",
    [fields.map((field) => field.dataTypeID)],
  );
  const columns = types.map(({ name: stagedType }, position) => {
    const column = relation.columns.find(({ field }) => field.name === input.columns[position]);
    if (!column) throw new Error(`column \`${input.columns[position]}\` is gone`);
    return { ...column, position, stagedType };
  });
  const key = input.key.flatMap((name) => columns.find(({ field }) => field.name === name) ?? []);
  return { relation, extract, columns, key };
}

/** The record of each staged row: its staged values, or if `whole`, the row that its key finds again. */
export async function describeRows(
  client: Client,
  entity: StagedEntity,
  rows: readonly (readonly RowValue[])[],
  whole = true,
): Promise<SourceRecord[]> {
  const batchSize = Math.min(MAX_ROWS, Math.floor(MAX_PARAMETERS / (entity.columns.length + 1)));
  const records: SourceRecord[] = [];
  for (let from = 0; from < rows.length; from += batchSize) {
    const batch = rows.slice(from, from + batchSize);
    const query = describeQuery(entity, batch.length, whole);
    const parameters = batch.flatMap((row) => parametersOf(entity, row));
    const described = await client.query<{ id: Buffer; record: Buffer }>(query, parameters);
    for (const [at, { id, record }] of described.rows.entries()) {
      const hasKey = entity.key.length > 0 && !entity.key.some(({ position }) => standInOf(batch[at]?.[position]));
      const sourceId = hasKey && isUtf8(id) ? id.toString() : null;
      records.push({ sourceId, record: storedRecord(record) });
    }
  }
  return records;
}

function standInOf(value: RowValue | undefined): unknown {
  return value && !Buffer.isBuffer(value) ? value.standIn : undefined;
}

/** A row's values, and then its stand-ins. The driver sends a buffer in binary, the form that the values came in. */
function parametersOf({ columns }: StagedEntity, row: readonly RowValue[]): (Buffer | string | null)[] {
  const standIns = columns
    .filter(({ position }) => standInOf(row[position]) !== undefined)
    .map(({ field, position }) => [field.name, standInOf(row[position])]);
  return [...row.map((value) => (Buffer.isBuffer(value) ? value : null)), JSON.stringify(Object.fromEntries(standIns))];
}

/** The `sourceId` of each staged row. Only its key is sent, and nothing else is read. */
export async function identifyRows(
  client: Client,
  entity: StagedEntity,
  rows: readonly (readonly RowValue[])[],
): Promise<SourceRecord["sourceId"][]> {
  if (entity.key.length === 0) return rows.map(() => null);
  const key = entity.key.map((column, position) => ({ ...column, position }));
  const keys = rows.map((row) => entity.key.map(({ position }) => row[position] ?? null));
  return (await describeRows(client, { ...entity, columns: key, key }, keys, false)).map(({ sourceId }) => sourceId);
}

function describeQuery({ relation, columns, key }: StagedEntity, count: number, whole: boolean): string {
  const staged = (column: StagedColumn) => `staged.column${column.position + 2}`;
  const values = Array.from({ length: count }, (_, row) => {
    const types = [...columns.map((column) => column.stagedType), "jsonb"];
    const parameters = types.map((type, position) => `$${row * types.length + position + 1}::${type}`);
    return `(${[row, ...parameters].join(", ")})`;
  });
  const object = <T extends CatalogColumn>(members: readonly T[], json: (column: T) => string, from = "") => {
    const list = members.map((column) => `${json(column)} AS ${quoteName(column.field.name)}`);
    return `(SELECT to_jsonb(record.*) FROM (SELECT ${list.join(", ")} ${from}) AS record)`;
  };
  const matches = key.map((column) => equalsKey(column, staged(column)));
  // A child table may repeat a key, so there the other staged values must agree too.
  for (const column of relation.children.length > 0 ? columns : []) {
    matches.push(`${column.sql}::${column.stagedType}::text IS NOT DISTINCT FROM ${staged(column)}::text`);
  }
  const found = object(
    relation.columns.filter((column) => column.readable),
    (column) => toBoundedJson(column.sql, column.field),
    `FROM ${relation.rows} AS source WHERE ${matches.join(" AND ")} LIMIT 1`,
  );
  const stagedJson = (column: StagedColumn) => toJson(staged(column), column.field);
  const id = `jsonb_build_array(${key.map(stagedJson).join(", ")})`;
  const own = object(columns, stagedJson);
  const record = `${whole && key.length > 0 ? `coalesce(${found}, ${own})` : own} || staged.column${columns.length + 2}`;
  return `SELECT textsend(${id}::text) AS id, textsend((${record})::text) AS record
    FROM (VALUES ${values.join(", ")}) AS staged ORDER BY staged.column1`;
}

function equalsKey(column: CatalogColumn, value: string): string {
  return `${column.sql}::${column.baseType} ${column.equals} (${value})::${column.baseType}`;
}

/** A query for a row with each key that one has, in order, and what each row matches. Run it in the same transaction. */
export async function queryByKey(
  client: Client,
  { extract, key }: StagedEntity,
  keys: readonly SourceKey[],
): Promise<{ text: string; matches: KeyMatch[] }> {
  const asked = `jsonb_array_elements(${quoteText(`[${keys.join(",")}]`)}::jsonb) WITH ORDINALITY AS asked (id, position)`;
  const equal = key.map((column, index) => equalsKey(column, fromJson(`(asked.id -> ${index})`, column.stagedType)));
  const found = (limit: number): string => `(${extract}\nWHERE ${equal.join(" AND ")}\nLIMIT ${limit}) AS found`;
  const { rows } = await client.query<{ count: number }>(
    `SELECT (SELECT count(*)::int FROM ${found(2)}) AS count FROM ${asked} ORDER BY asked.position`,
  );
  return {
    text: `SELECT found.* FROM ${asked}, LATERAL ${found(1)} ORDER BY asked.position`,
    matches: rows.flatMap(({ count }, position) => (count === 0 ? [] : { key: position, isShared: count > 1 })),
  };
}

/**
 * Queries with the columns of `extract` and a note, and a row for each stored copy. A column that the copy lacks is
 * null, and one that has a stand-in is noted.
 */
export function* copyQueries({ columns }: StagedEntity, copies: readonly SourceRecord[]): Generator<string> {
  const json = ({ field }: StagedColumn): string => `(letter.record -> ${quoteText(field.name)})`;
  const stored = columns.map((column) => fromJson(json(column), column.stagedType));
  const remarks = columns.map((column) => {
    const reason = `its dead letter could not keep \`${column.field.name}\`, so only the source's own row can be loaded`;
    return `CASE WHEN ${isStandIn(json(column))} THEN ${remark(column.position, reason, json(column))} END`;
  });
  for (let from = 0; from < copies.length; from += MAX_ROWS) {
    const values = copies.slice(from, from + MAX_ROWS).map(({ record }, at) => `(${at}, ${recordLiteral(record)})`);
    yield `SELECT ${stored.join(", ")}, ${noteOf(remarks)}
      FROM (VALUES ${values.join(", ")}) AS letter (position, record) ORDER BY letter.position`;
  }
}
