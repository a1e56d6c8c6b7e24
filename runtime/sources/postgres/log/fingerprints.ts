import type { QueryResult } from "pg";
import type { RowInput } from "../../../plan/index.js";
import { quoteText, withClient } from "../../../postgres/index.js";
import { type Followed, familyOf, lookUp } from "./followed.js";

/** Digests of all in the catalog that can change an entity's records, or hide their changes, without a word in the log. */
interface Fingerprint {
  /** Of the publication, and of what the columns that are read are. */
  readonly definition: string;
  /** Of when those columns were last altered. Only this shows an `ALTER … TYPE … USING` that keeps the type. */
  readonly alterations: string;
  /** By id, of its table and each one below it: when it was attached and published, and its identity. */
  readonly tables: Readonly<Record<string, string>>;
}

const digest = (text: string): string => `left(encode(sha256(textsend(${text})), 'base64'), 16)`;

// The log has nothing of a table that is not published, so no two of its fingerprints are equal: not even the first.
const TABLE = `concat_ws(':', relpersistence, relreplident,
  ARRAY(SELECT xmin::text FROM pg_inherits WHERE inhrelid = oid ORDER BY inhseqno),
  coalesce((
    SELECT min(oid)::text FROM pg_publication_rel
    WHERE prpubid = (SELECT oid FROM publication)
      AND prrelid = ANY (family.oid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(family.oid)))
  ), CASE WHEN relkind <> 'p' AND (SELECT puballtables FROM publication) IS NOT TRUE THEN random()::text END),
  ARRAY(SELECT indkey::text FROM pg_index WHERE indrelid = oid AND (indisprimary OR indisreplident) ORDER BY 1)
)`;

// The log names columns, so it loses keys while a key column has another name. Renaming an enum's label changes values.
const COLUMN = `concat_ws(':', attnum, attname, atttypid, atttypmod, attcollation,
  CASE WHEN attname = ANY (key) THEN attribute.xmin END,
  (SELECT oid FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum AND attgenerated <> ''),
  ARRAY(
    SELECT (pg_enum.oid, enumlabel) FROM pg_type JOIN pg_enum ON enumtypid IN (pg_type.oid, typelem, typbasetype)
    WHERE pg_type.oid = atttypid ORDER BY pg_enum.oid
  )
)`;

/** Each input's fingerprint, in one round trip that takes no lock on a table. */
export async function readFingerprints(
  { server, publication }: Followed,
  inputs: readonly RowInput[],
): Promise<(string | undefined)[]> {
  const asked = inputs.map(({ key, columns, everyColumn }, input) => ({
    input,
    key,
    read: everyColumn ? null : columns,
  }));
  const query = `SET LOCAL jit = off;
    WITH RECURSIVE ${familyOf(server.schema, inputs)},
    publication AS (SELECT oid, xmin, puballtables FROM pg_publication WHERE pubname = ${quoteText(publication.name)}),
    entities AS (
      SELECT input, root, json_object_agg(oid, ${digest(TABLE)}) AS tables
      FROM family JOIN pg_class USING (oid) GROUP BY input, root
    )
    SELECT input, tables, definition, alterations
    FROM entities
    JOIN json_to_recordset(${quoteText(JSON.stringify(asked))}) AS asked (input int, key text[], read text[]) USING (input),
    LATERAL (
      SELECT ${digest(`concat(root, (SELECT (oid, xmin) FROM publication), array_agg(${COLUMN} ORDER BY attnum))`)} AS definition,
        ${digest("concat(array_agg(attribute.xmin::text ORDER BY attnum))")} AS alterations
      FROM pg_attribute AS attribute
      WHERE attrelid = root AND attnum > 0 AND NOT attisdropped AND (read IS NULL OR attname = ANY (read))
    ) AS columns`;
  const results: unknown = await withClient(server, (client) => client.query(query));
  const [, found] = results as QueryResult<Fingerprint & { input: number }>[];
  // JSON gives the tables in the order of their ids, whatever order they came in.
  const texts = new Map(found?.rows.map(({ input, ...fingerprint }) => [input, JSON.stringify(fingerprint)]));
  return inputs.map((_, input) => texts.get(input));
}

/** The files of the tables that were ever rewritten. One that was unlogged for a while looks as if it had been vacuumed. */
export async function readStorage(followed: Followed, inputs: readonly RowInput[]): Promise<string> {
  const query = `WITH RECURSIVE ${familyOf(followed.server.schema, inputs)}
    SELECT ARRAY(SELECT relfilenode FROM family JOIN pg_class USING (oid) WHERE relfilenode NOT IN (0, oid) ORDER BY 1)::text AS files`;
  return (await lookUp(followed, (client) => client.query<{ files: string }>(query))).rows[0]?.files ?? "";
}

// `ATTACH PARTITION` updates the row of every column but the system's, so a table where one still comes from the same
// command as `ctid` was a partition from birth, and all its rows are in the log.
const TABLES_NOW = `SELECT oid, relkind = 'p' AS "isPartitioned", relfilenode IN (0, oid) AS "wasNeverRewritten",
  relispartition AND relkind IN ('r', 'p') AND relpersistence = 'p' AND relreplident = 'd' AND EXISTS (
    SELECT FROM pg_publication JOIN pg_publication_rel ON prpubid = pg_publication.oid
    WHERE pubname = $3 AND prrelid IN (SELECT relid FROM pg_partition_ancestors(class.oid) WHERE relid <> ALL ($2::oid[]))
  ) AS "isPublishedPartition",
  EXISTS (
    SELECT FROM pg_attribute AS own JOIN pg_attribute AS system USING (attrelid)
    WHERE attrelid = oid AND own.attinhcount > 0 AND system.attname = 'ctid'
      AND own.xmin = system.xmin AND own.cmin = system.cmin
  ) AS "isBornPartition",
  CASE WHEN oid = ANY ($2::oid[]) THEN pg_relation_size(oid) = 0 END AS "isEmpty"
FROM pg_class AS class WHERE oid = ANY ($1::oid[])`;

type TableNow = { readonly oid: number } & Readonly<
  Record<"isPartitioned" | "wasNeverRewritten" | "isPublishedPartition" | "isBornPartition" | "isEmpty", boolean>
>;

/**
 * Whether the log has missed nothing between two fingerprints: new partitions brought no rows with them, and columns
 * were altered without a rewrite, as by `SET DEFAULT` or `GRANT`. Where that cannot be shown, it is false.
 */
export async function isContinuous(followed: Followed, earlier: string, later: string): Promise<boolean> {
  // The entity did not exist then.
  if (earlier === "") return false;
  const [before, after] = [JSON.parse(earlier) as Fingerprint, JSON.parse(later) as Fingerprint];
  if (before.definition !== after.definition) return false;
  if (Object.entries(before.tables).some(([oid, table]) => after.tables[oid] !== table)) return false;
  const ids = Object.keys(after.tables);
  const addedIds = ids.filter((oid) => !Object.hasOwn(before.tables, oid));
  const { rows: tables } = await lookUp(followed, (client) =>
    client.query<TableNow>(TABLES_NOW, [ids, addedIds, followed.publication.name]),
  );
  if (tables.length < ids.length) return false;
  if (before.alterations !== after.alterations && !tables.every((table) => table.wasNeverRewritten)) return false;

  const added = tables.filter(({ oid }) => addedIds.includes(String(oid)));
  // The partitions of a table that was attached were born outside the publication.
  const hasAttachedBranch = added.some((table) => table.isPartitioned && !table.isBornPartition);
  const isAllInLog = (table: TableNow) => table.isBornPartition && table.wasNeverRewritten && !hasAttachedBranch;
  return added.every((table) => table.isPublishedPartition && (table.isEmpty || isAllInLog(table)));
}
