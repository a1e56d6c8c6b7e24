import type { Client } from "pg";
import type { DataType, ExistingColumn, ExistingTable, Field } from "../../../plan/index.js";
import type { ConnectionOptions } from "../../connector/index.js";
import { readColumns } from "./columns.js";
import { inSchema } from "./in-schema.js";

type ColumnRow = Omit<ExistingColumn, "type" | "declared">;
type TableRow = Omit<ExistingTable, "columns"> & { readonly oid: number; readonly columns: readonly ColumnRow[] };

const REFERENCES = `
  SELECT DISTINCT nullif(far_schema.nspname, $1) AS schema, far_table.relname AS table, far.attname AS column
  FROM pg_constraint
  JOIN pg_class AS far_table ON far_table.oid = confrelid
  JOIN pg_namespace AS far_schema ON far_schema.oid = far_table.relnamespace
  JOIN pg_attribute AS far ON (far.attrelid, far.attnum) = (confrelid, confkey[array_position(conkey, own.attnum)])
  WHERE conrelid = own.attrelid AND contype = 'f' AND NOT far_table.relispartition ORDER BY 1, 2, 3`;

const COLUMNS = `
  SELECT attname AS name, attnotnull OR typnotnull AS "notNull",
    atthasdef OR attidentity <> '' OR typdefault IS NOT NULL AS "hasDefault",
    attidentity <> '' OR coalesce(pg_get_expr(adbin, adrelid) LIKE 'nextval(%', false) AS "isSerial",
    (SELECT coalesce(json_agg(item), '[]') FROM (${REFERENCES}) AS item) AS "references"
  FROM pg_attribute AS own JOIN pg_type ON pg_type.oid = atttypid
  LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE attrelid = class.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '' ORDER BY attnum`;

const TABLES = `
  SELECT json_strip_nulls(json_build_object('oid', class.oid::bigint, 'schema', nullif(nspname, $1), 'name', relname,
    'key', ARRAY(
      SELECT attname FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS part (number, place), pg_attribute
      WHERE conrelid = class.oid AND contype = 'p' AND (attrelid, attnum) = (conrelid, number) ORDER BY place),
    'columns', (SELECT coalesce(json_agg(item), '[]') FROM (${COLUMNS}) AS item))) AS table
  FROM pg_class AS class JOIN pg_namespace AS namespace ON namespace.oid = relnamespace
  WHERE relkind IN ('r', 'p') AND NOT relispartition AND NOT starts_with(relname, '_ferry_')
    AND (nspname = $1 OR nspname = ANY ($2::text[]))
    AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, class.oid, 'e'))
  ORDER BY nspname, relname`;

/** The tables of a connection's schema and of `otherSchemas`, less ferryc's own and those of extensions. */
export function describeExistingTables(
  name: string,
  options: ConnectionOptions,
  otherSchemas: readonly string[],
): Promise<ExistingTable[]> {
  const describe = async (client: Client, schema: string): Promise<ExistingTable[]> => {
    const { rows } = await client.query<{ table: TableRow }>(TABLES, [schema, otherSchemas]);
    const tables: ExistingTable[] = [];
    for (const { oid, ...table } of rows.map((row) => row.table)) {
      const typed = await readColumns(client, oid, [oid]);
      const columns = typed.flatMap(({ field, baseType }) => {
        const column = table.columns.find((each) => each.name === field.name);
        return column ? { ...column, type: typeOf(field, baseType), declared: field.declared ?? baseType } : [];
      });
      tables.push({ ...table, columns });
    }
    return tables;
  };
  return inSchema(name, options, describe, { snapshot: true });
}

// A source reads the types that ferryc does not know as text, but a sink's column of such a type takes no text.
function typeOf({ type, declared }: Field, baseType: string): DataType {
  const name = baseType.replace(/\[\]$/, "");
  const scalar = (own: DataType): DataType => {
    if (own.kind === "enum") return { ...own, name };
    const isText = declared !== undefined || /^(text|(.*\.)?citext)$/.test(name);
    return own.kind === "utf8" && !isText ? { kind: "native", name } : own;
  };
  return type.kind === "list" ? { kind: "list", element: scalar(type.element) } : scalar(type);
}
