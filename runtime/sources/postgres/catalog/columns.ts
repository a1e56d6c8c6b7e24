import type { Client } from "pg";
import type { DataType, Field } from "../../../plan/index.js";
import { quoteName } from "../../../postgres/index.js";

export interface CatalogColumn {
  readonly field: Field;
  /** `source."name"`. */
  readonly sql: string;
  /** Its type under any domains, without a length, as a cast names it. */
  readonly baseType: string;
  /** Its type's own equality, which an extension keeps in a schema that may not be on the search path. */
  readonly equals: string;
  readonly collation: string | null;
  /** `<` and `>=` are sure to agree with its `ORDER BY`. */
  readonly ordered: boolean;
  readonly readable: boolean;
  /** If its values, or their elements, are read as text: their type, as in SQL and with its schema. */
  readonly ownType?: { readonly schema: string; readonly type: string };
}

interface ColumnRow {
  readonly name: string;
  readonly not_null: boolean;
  readonly readable: boolean;
  readonly collation: string | null;
  readonly is_domain: boolean;
  /** How many arrays lie between the column's type and the innermost one, which the rest describe. */
  readonly arrays: number;
  readonly type_name: string;
  readonly type_schema: string;
  readonly category: "b" | "c" | "e" | "m" | "p" | "r";
  readonly has_binary_form: boolean;
  readonly declared: string;
  readonly base_type: string;
  readonly qualified: string;
  readonly labels: string[];
}

const COLUMNS = `WITH RECURSIVE layer (attnum, type, typmod, arrays, depth) AS (
  SELECT attnum, atttypid, atttypmod, 0, 0 FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT attnum,
    CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
    CASE typtype WHEN 'd' THEN typtypmod ELSE typmod END,
    arrays + (typtype <> 'd')::int,
    depth + 1
  FROM layer JOIN pg_type AS wrapper ON wrapper.oid = layer.type
  WHERE typtype = 'd' OR wrapper.oid = (SELECT typarray FROM pg_type WHERE oid = wrapper.typelem)
)
SELECT DISTINCT ON (layer.attnum)
  attname AS name,
  (
    SELECT bool_and(member.attnotnull AND relkind <> 'f' AND NOT EXISTS (
      SELECT FROM pg_constraint
      WHERE conrelid = member.attrelid AND contype = 'n' AND conkey = ARRAY[member.attnum] AND NOT convalidated
    ))
    FROM pg_attribute AS member JOIN pg_class ON pg_class.oid = member.attrelid
    WHERE member.attrelid = ANY ($2::oid[]) AND member.attname = attribute.attname
  ) AS not_null,
  has_column_privilege(attrelid, layer.attnum, 'SELECT') AS readable,
  (SELECT format('%s.%I', collnamespace::regnamespace, collname) FROM pg_collation WHERE oid = attcollation) AS collation,
  depth > arrays AS is_domain,
  arrays,
  typname AS type_name,
  nspname AS type_schema,
  typtype AS category,
  typsend::oid <> 0 AS has_binary_form,
  format_type(type, typmod) AS declared,
  format_type(type, -1) AS base_type,
  CASE WHEN pg_type_is_visible(type) AND nspname <> 'pg_catalog' THEN quote_ident(nspname) || '.' ELSE '' END
    || format_type(type, typmod) AS qualified,
  ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = type ORDER BY enumsortorder) AS labels
FROM layer
JOIN pg_attribute AS attribute ON attrelid = $1 AND attribute.attnum = layer.attnum
JOIN pg_type ON pg_type.oid = type
JOIN pg_namespace ON pg_namespace.oid = typnamespace
ORDER BY layer.attnum, depth DESC`;

const BUILT_IN = new Map<string, DataType>([
  ["bool", { kind: "bool" }],
  ["int2", { kind: "int", bits: 16, signed: true }],
  ["int4", { kind: "int", bits: 32, signed: true }],
  ["int8", { kind: "int", bits: 64, signed: true }],
  ["float4", { kind: "float", bits: 32 }],
  ["float8", { kind: "float", bits: 64 }],
  ["text", { kind: "utf8" }],
  ["varchar", { kind: "utf8" }],
  ["bpchar", { kind: "utf8" }],
  ["name", { kind: "utf8" }],
  ["bytea", { kind: "binary" }],
  ["date", { kind: "date" }],
  ["timestamp", { kind: "timestamp" }],
  ["timestamptz", { kind: "timestamp", zone: "UTC" }],
  ["uuid", { kind: "uuid" }],
  ["json", { kind: "json" }],
  ["jsonb", { kind: "json" }],
]);

/** The types that `DataType` names without loss, as `format_type` prints them. */
const IMPLIED =
  /^(boolean|smallint|integer|bigint|real|double precision|text|bytea|date|uuid|timestamp with(out)? time zone)$/;

/** `members` are the relation and all below it: a column is `NOT NULL` only if each has validated that. */
export async function readColumns(client: Client, oid: number, members: readonly number[]): Promise<CatalogColumn[]> {
  const { rows } = await client.query<ColumnRow>(COLUMNS, [oid, members]);
  return rows.map((row) => {
    const isExtension = row.category === "b" && row.arrays === 0;
    return {
      field: fieldOf(row),
      sql: `source.${quoteName(row.name)}`,
      baseType: row.base_type + (row.arrays > 0 ? "[]" : ""),
      equals: isExtension ? `OPERATOR(${quoteName(row.type_schema)}.=)` : "=",
      collation: row.collation,
      ordered: row.arrays === 0 && (isPortable(row) || (row.category === "e" && !row.is_domain)),
      readable: row.readable,
      ownType: isPortable(row) ? undefined : { schema: row.type_schema, type: row.qualified },
    };
  });
}

/** Whether its text depends on a session's settings. */
export function printsBySetting({ baseType }: CatalogColumn): boolean {
  return /^(money|reg(class|collation|config|dictionary|namespace|oper(ator)?|proc(edure)?|role|type))(\[\])?$/.test(
    baseType,
  );
}

/** Whether its binary form means the same in another database. A `regclass` is a number in this one's catalog. */
function isPortable(row: ColumnRow): boolean {
  const isBuiltIn = row.type_schema === "pg_catalog" && row.category !== "c" && row.has_binary_form;
  return isBuiltIn && row.arrays <= 1 && !/^(reg|pg_(?!lsn$|snapshot$))/.test(row.type_name);
}

function fieldOf(row: ColumnRow): Field {
  const element = elementType(row);
  const type: DataType = row.arrays > 0 ? { kind: "list", element } : element;
  const field = { name: row.name, type, nullable: !row.not_null };
  const isImplied =
    IMPLIED.test(row.declared) ||
    (row.declared === "jsonb" && row.arrays === 0) ||
    (element.kind === "decimal" && (element.digits !== undefined || row.declared === "numeric"));
  return isPortable(row) && !isImplied ? { ...field, declared: row.declared + "[]".repeat(row.arrays) } : field;
}

function elementType(row: ColumnRow): DataType {
  if (row.category === "e" && row.arrays <= 1) return { kind: "enum", name: row.type_name, labels: row.labels };
  if (!isPortable(row)) return { kind: "utf8" };
  if (row.type_name !== "numeric") return BUILT_IN.get(row.type_name) ?? { kind: "native", name: row.declared };
  const [, precision = Number.NaN, scale = Number.NaN] = /\((\d+),(\d+)\)/.exec(row.declared)?.map(Number) ?? [];
  // A scale that is negative or above the precision has no `decimal(p,s)`, and is kept as the declared type.
  return scale <= precision ? { kind: "decimal", digits: { precision, scale } } : { kind: "decimal" };
}
