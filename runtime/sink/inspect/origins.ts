import type { Client } from "pg";
import type { Table } from "./describe-tables.js";

const READERS = `
  SELECT DISTINCT attrelid AS oid, coalesce(
    (SELECT pg_describe_object('pg_class'::regclass, ev_class, 0) FROM pg_rewrite
      WHERE classid = 'pg_rewrite'::regclass AND oid = objid AND ev_type = '1'),
    pg_describe_object(classid, objid, objsubid)) AS reader
  FROM pg_attribute JOIN pg_depend ON (refclassid, refobjid, refobjsubid) = ('pg_class'::regclass, attrelid, attnum)
  WHERE attrelid = ANY ($1::oid[]) AND starts_with(attname, '_ferry_origin_') AND deptype = 'n' ORDER BY 2`;

/** Whether it names a column or an index that a table has only so that changes can find its rows. */
export function isOrigin(name: string): boolean {
  return name.startsWith("_ferry_origin_");
}

export function originParts({ columns, indexes }: Table): Record<"columns" | "indexes", readonly string[]> {
  return {
    columns: columns.flatMap(({ name, inherited }) => (isOrigin(name) && !inherited ? name : [])),
    indexes: indexes.map(({ name }) => name).filter(isOrigin),
  };
}

/** What keeps these tables' origins from being dropped, in words, such as a view that was made with `SELECT *`. */
export async function originReaders(
  client: Client,
  tables: readonly Table[],
): Promise<readonly { readonly oid: number; readonly reader: string }[]> {
  return (await client.query<{ oid: number; reader: string }>(READERS, [tables.map(({ oid }) => oid)])).rows;
}
