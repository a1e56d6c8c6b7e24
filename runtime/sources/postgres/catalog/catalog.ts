import type { Client } from "pg";
import { EXIT, FerryError } from "../../../common/index.js";
import type { EntitySchema } from "../../../plan/index.js";
import { quoteRelation } from "../../../postgres/index.js";
import { type CatalogColumn, readColumns } from "./columns.js";

/** A table or view as the source has it now. */
export interface CatalogRelation {
  readonly oid: number;
  readonly schema: string;
  readonly name: string;
  /** Qualified and quoted. */
  readonly sql: string;
  /** What follows `FROM` to read its rows. */
  readonly rows: string;
  readonly columns: readonly CatalogColumn[];
  /** Its primary key. */
  readonly key: readonly CatalogColumn[];
  /** Tables that inherit from it. Its key says nothing of their rows, as it does of a partition's. */
  readonly children: readonly string[];
  readonly isPartitioned: boolean;
  /** Of it and all below it. A view has none. */
  readonly pages: number;
  /** The same with the values that are stored out of line. Null if some of its rows are kept elsewhere, as a view's are. */
  readonly bytes: number | null;
}

const READABLE = `pg_class AS class JOIN pg_namespace AS namespace ON namespace.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f')`;

const FAMILY = `WITH RECURSIVE family (oid) AS (
  SELECT found.oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = family.oid
)
SELECT
  array_agg(oid) AS members,
  coalesce(array_agg(oid::regclass::text ORDER BY oid::regclass::text COLLATE "C")
    FILTER (WHERE oid <> found.oid AND NOT relispartition), '{}') AS children,
  (sum(pg_relation_size(oid)) / current_setting('block_size')::int)::float8 AS pages,
  CASE WHEN bool_and(relkind IN ('r', 'p', 'm')) THEN sum(pg_table_size(oid))::float8 END AS bytes,
  ARRAY(
    SELECT attname::text
    FROM pg_constraint, unnest(conkey) WITH ORDINALITY AS part (attnum, position)
    JOIN pg_attribute AS attribute ON attrelid = found.oid AND attribute.attnum = part.attnum
    WHERE conrelid = found.oid AND contype = 'p' ORDER BY position
  ) AS key
FROM family JOIN pg_class USING (oid)`;

// The OFFSET keeps the sizes, which take a lock, from being read for any other relation.
const RELATION = `SELECT * FROM (
  SELECT class.oid, relkind = 'p' AS "isPartitioned" FROM ${READABLE} AND nspname = $1::text AND relname = $2::text OFFSET 0
) AS found, LATERAL (${FAMILY}) AS described`;

interface RelationRow extends Pick<CatalogRelation, "oid" | "isPartitioned" | "children" | "pages" | "bytes"> {
  readonly members: readonly number[];
  readonly key: readonly string[];
}

interface Named {
  readonly schema: string;
  readonly name: string;
}

/** What an entity's name may mean, likeliest first: a dot may follow a schema, or be part of a name. */
export function meaningsOf(entity: string, ownSchema: string): readonly Named[] {
  const qualified = [...entity.matchAll(/\./g)].map(({ index }) => ({
    schema: entity.slice(0, index),
    name: entity.slice(index + 1),
  }));
  return [...qualified, { schema: ownSchema, name: entity }];
}

/** The first of `meanings` that exists. Names are compared as text, since Postgres would cut a long one short. */
export async function readRelation(client: Client, meanings: readonly Named[]): Promise<CatalogRelation | undefined> {
  for (const { schema, name } of meanings) {
    const [found] = (await client.query<RelationRow>(RELATION, [schema, name])).rows;
    if (!found) continue;
    const { members, key: keyNames, ...relation } = found;
    const columns = await readColumns(client, relation.oid, members);
    const key = keyNames.flatMap((keyName) => columns.find((column) => column.field.name === keyName) ?? []);
    // A child may drop the NOT NULL that it inherited, and then the key identifies nothing.
    const holds = key.every((column) => !column.field.nullable);
    const sql = quoteRelation({ schema, name });
    return { ...relation, schema, name, sql, rows: sql, columns, key: holds ? key : [] };
  }
  return undefined;
}

/** The relation as `only: true` reads it. Its columns and key stay as the lock has them, which is for the whole family. */
export async function withoutChildren(client: Client, relation: CatalogRelation): Promise<CatalogRelation> {
  const { rows } = await client.query<{ pages: number }>(
    "SELECT (pg_relation_size($1::oid) / current_setting('block_size')::int)::float8 AS pages",
    [relation.oid],
  );
  return { ...relation, rows: `ONLY ${relation.sql}`, children: [], pages: rows[0]?.pages ?? 0 };
}

export function entitySchema(relation: CatalogRelation, ownSchema: string): EntitySchema {
  const { schema, name, children } = relation;
  return {
    fields: relation.columns.map((column) => column.field),
    key: relation.key.map((column) => column.field.name),
    relation: schema === ownSchema ? { name } : { schema, name },
    ...(children.length > 0 ? { includes: children } : {}),
  };
}

export async function unknownEntity(client: Client, connection: string, entity: string): Promise<FerryError> {
  const { rows } = await client.query<{ schema: string; name: string; own: boolean }>(
    `SELECT nspname AS schema, relname AS name, nspname = current_schema() AS own FROM ${READABLE}
     AND NOT relispartition AND nspname !~ '^pg_' AND nspname <> 'information_schema' ORDER BY 3 DESC, 1, 2`,
  );
  const elsewhere = rows.find(({ name }) => name === entity);
  const candidates = rows.map(({ schema, name, own }) => (own && !entity.includes(".") ? name : `${schema}.${name}`));
  return new FerryError({
    code: "F0406",
    exit: EXIT.refused,
    message: `\`${connection}\` has no table or view \`${entity}\``,
    help: elsewhere ? `did you mean \`${elsewhere.schema}.${entity}\`?` : "its database has no tables; check its `url`",
    unknown: elsewhere ? undefined : { name: entity, candidates },
  });
}
