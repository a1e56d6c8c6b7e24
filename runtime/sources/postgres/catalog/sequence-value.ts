import type { Client } from "pg";
import type { Sequence } from "../../../records/index.js";
import type { CatalogRelation } from "./catalog.js";

// A column need not own the sequence that its default draws from, so both are looked for.
const SEQUENCE = `SELECT seqrelid::regclass::text AS name, seqincrement::text AS increment,
  has_sequence_privilege(seqrelid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') AS readable
FROM pg_sequence JOIN pg_class ON pg_class.oid = seqrelid
WHERE seqrelid IN (
  SELECT pg_get_serial_sequence($1::text, $2::text)::regclass
  UNION ALL
  SELECT refobjid
  FROM pg_attribute
  JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
  JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid AND refclassid = 'pg_class'::regclass
  WHERE attrelid = $1::text::regclass AND attname = $2::text
)`;

/** The sequence behind a column, by its quoted name. */
export async function readSequence(
  client: Client,
  relation: CatalogRelation,
  column: string,
): Promise<Sequence | undefined> {
  const [found] = (await client.query<Sequence & { increment: string }>(SEQUENCE, [relation.sql, column])).rows;
  if (!found?.readable) return found;
  const { rows } = await client.query<{ value: string }>(
    `SELECT CASE WHEN is_called THEN last_value ELSE last_value - $1::bigint END::text AS value
     FROM ${found.name} WHERE is_called OR last_value > 1`,
    [found.increment],
  );
  return { ...found, lastValue: rows[0]?.value };
}
