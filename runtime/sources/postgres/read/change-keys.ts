import { isUtf8 } from "node:buffer";
import type { Client } from "pg";
import { quoteText } from "../../../postgres/index.js";
import type { ChangeKey } from "../../../records/index.js";
import type { CatalogColumn } from "../catalog/index.js";
import type { RowValue } from "./copy-rows.js";
import type { StagedEntity } from "./row-records.js";

const ROWS_PER_QUERY = 900;

/** A query for the rows that have these keys, each once. Run it in the same transaction. */
export async function queryByChangeKey(
  client: Client,
  { extract, key, relation }: StagedEntity,
  keys: readonly ChangeKey[],
): Promise<string> {
  const [first] = key;
  if (!first) throw new Error("it has no key");
  const lists = textsByColumn(key, keys).map((texts) => `${quoteText(arrayLiteral(texts))}::text[]`);
  const names = key.map((_, index) => `key${index}`);
  // Labels are looked up here, because an enum may have gained some since its column was described.
  const labelled = key.flatMap(({ field, baseType }, index) =>
    field.type.kind === "enum" ? `key${index} = ANY (enum_range(NULL::${baseType})::text[])` : [],
  );
  const asked = `SELECT ${key.map(({ baseType }, index) => `key${index}::${baseType} AS key${index}`).join(", ")}
    FROM unnest(${lists.join(", ")}) AS texts (${names.join(", ")})${labelled.length > 0 ? ` WHERE ${labelled.join(" AND ")}` : ""}`;
  const equals = ({ sql, baseType, equals: operator }: CatalogColumn): string => `${sql}::${baseType} ${operator}`;

  const isIndexed = relation.key.length > 0 && relation.key.every(({ sql }) => key.some((part) => part.sql === sql));
  if (isIndexed) {
    await client.query(
      "SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off",
    );
  }
  // One pass through the index is the fastest way, but each partition would be searched for every key.
  if (isIndexed && key.length === 1 && first.field.type.kind !== "list" && !relation.isPartitioned) {
    return `${extract}\nWHERE ${equals(first)} ANY (ARRAY(${asked}))`;
  }
  const matches = key.map((column, index) => `${equals(column)} asked.key${index}`);
  return `${extract}\nWHERE EXISTS (SELECT FROM (${asked} OFFSET 0) AS asked WHERE ${matches.join(" AND ")})`;
}

/** The sink may hold a key in a wider integer type. One that the source's cannot hold is left out. */
function textsByColumn(key: readonly CatalogColumn[], keys: readonly ChangeKey[]): readonly (readonly string[])[] {
  if (key.length === 1) return [keys.filter((text) => fits(key[0]!, text))];
  const rows = keys
    .map((text) => JSON.parse(text) as string[])
    .filter((texts) => key.every((column, index) => fits(column, texts[index])));
  return key.map((_, index) => rows.map((texts) => texts[index]!));
}

function fits({ field: { type } }: CatalogColumn, text: string | undefined): boolean {
  if (typeof text !== "string") return false;
  if (type.kind !== "int" || type.bits === 64) return true;
  const bound = 2 ** (type.bits - 1);
  return Number(text) >= -bound && Number(text) < bound;
}

function arrayLiteral(texts: readonly string[]): string {
  return `{${texts.map((text) => `"${text.replace(/["\\]/g, "\\$&")}"`).join(",")}}`;
}

/** A query for the texts of every row's key columns. Unlike a cast, `concat` prints a value as the log does. */
export function keyTextsQuery({ extract, columns, key }: StagedEntity): string {
  const names = columns.map(({ position }) => `column${position}`);
  const texts = key.map(({ position }) => `concat(column${position})`);
  return `SELECT ${texts.join(", ")} FROM (\n${extract}\n) AS staged (${names.join(", ")})`;
}

/** The key that these bytes of its columns' texts make, if they are text. */
export function changeKeyOf(values: readonly RowValue[]): ChangeKey | null {
  if (!values.every((value) => Buffer.isBuffer(value) && isUtf8(value))) return null;
  const texts = (values as readonly Buffer[]).map((value) => value.toString());
  return texts.length === 1 ? texts[0]! : JSON.stringify(texts);
}

/** The key of each staged row. Its values are in their binary form, which only Postgres can print. */
export async function printKeys(
  client: Client,
  { key }: StagedEntity,
  rows: readonly (readonly RowValue[])[],
): Promise<(ChangeKey | null)[]> {
  if (key.length === 0) return rows.map(() => null);
  const keys: (ChangeKey | null)[] = [];
  for (let from = 0; from < rows.length; from += ROWS_PER_QUERY) {
    const some = rows.slice(from, from + ROWS_PER_QUERY);
    const parameters = some.flatMap((row) => key.map(({ position }) => row[position]));
    const values = some.map((_, row) => {
      const typed = key.map(({ stagedType }, index) => `$${row * key.length + index + 1}::${stagedType}`);
      return `(${[row, ...typed].join(", ")})`;
    });
    const texts = key.map((_, index) => {
      return `CASE WHEN column${index + 2} IS NOT NULL THEN textsend(concat(column${index + 2})) END`;
    });
    const printed = await client.query<(Buffer | null)[]>({
      text: `SELECT ${texts.join(", ")} FROM (VALUES ${values.join(", ")}) AS staged ORDER BY column1`,
      values: parameters.map((value) => (Buffer.isBuffer(value) ? value : null)),
      rowMode: "array",
    });
    keys.push(...printed.rows.map(changeKeyOf));
  }
  return keys;
}
