import type { PlanSchemaData, Step } from "../../runtime/plan/index.js";
import type { SchemaDataConfig } from "../config/index.js";
import { join, literal, type Sql, sql, SqlFile } from "../sql/index.js";

const PATH = "schema-data.sql";
const PURPOSE = "What the source holds besides its tables' rows. It runs once the rows are in, and at a cutover.";

type AddStep = (name: string, note: string, statement: Sql) => Step;

/** The plan's part and its file, or neither if nothing is asked for. */
export function emitSchemaData(config: SchemaDataConfig | undefined): {
  readonly schemaData?: PlanSchemaData;
  readonly files: readonly (readonly [string, string])[];
} {
  if (!config) return { files: [] };
  const file = new SqlFile(PATH, "schema_data", PURPOSE, "ferry.yaml");
  const add: AddStep = (name, note, statement) => file.add({ name, note, statements: [statement] });
  const inSchemas = sql`nspname = ANY (ARRAY[${join(config.schemas.map(literal))}]::name[])
  AND relname !~ '^_ferry_'
  AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_class'::regclass, pg_class.oid, 'e'))`;
  const schemaData = {
    source: config.source,
    sink: config.sink,
    schemas: config.schemas,
    sequences: config.sequences ? sequenceSteps(add, inSchemas) : undefined,
    largeObjects: config.largeObjects ? largeObjectSteps(add) : undefined,
    materializedViews: config.materializedViews ? viewSteps(add, inSchemas) : undefined,
  };
  const text = file.text();
  return text === undefined ? { files: [] } : { schemaData, files: [[PATH, text]] };
}

/** What `ferryc plan` says of it. */
export function explainSchemaData({
  source,
  sink,
  sequences,
  largeObjects,
  materializedViews,
}: PlanSchemaData): string {
  return [
    `schema data, in every run and at a cutover (${PATH})`,
    sequences && `  sequences on ${sink} take their positions from ${source}`,
    largeObjects && `  large objects are copied from ${source}, under the same numbers`,
    materializedViews && `  materialized views on ${sink} are refreshed`,
  ]
    .filter(Boolean)
    .join("\n");
}

function sequenceSteps(add: AddStep, inSchemas: Sql): PlanSchemaData["sequences"] {
  return {
    list: add(
      "list sequences",
      "On both sides. `last_value` and `is_called` are then read from each.",
      sql`SELECT
  format('%I.%I', nspname, relname) AS name,
  seqincrement::text AS increment,
  has_sequence_privilege(seqrelid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE') AS readable
FROM pg_sequence
JOIN pg_class ON pg_class.oid = seqrelid
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE ${inSchemas}
ORDER BY 1;`,
    ),
    set: add(
      "set sequences",
      "On the sink. $1 holds the source's positions.",
      sql`SELECT setval(name::regclass, last_value, is_called)
FROM json_to_recordset($1) AS source (name text, last_value bigint, is_called boolean);`,
    ),
  };
}

function largeObjectSteps(add: AddStep): PlanSchemaData["largeObjects"] {
  return {
    list: add(
      "list large objects",
      "On the source: the next $2 after the number $1.",
      sql`SELECT oid AS id FROM pg_largeobject_metadata WHERE oid > $1::oid ORDER BY oid LIMIT $2;`,
    ),
    digest: add(
      "digest large objects",
      "On both sides. It hashes a megabyte at a time, since an object may be larger than any value.",
      sql`SELECT oid AS id, size::float8 AS size, encode(digest, 'hex') AS digest
FROM pg_largeobject_metadata AS object, LATERAL (
  WITH RECURSIVE so_far (size, digest) AS (
    SELECT 0::bigint, ''::bytea
    UNION ALL
    SELECT size + length(piece), sha256(digest || piece)
    FROM so_far, lo_get(object.oid, size, 1048576) AS piece
    WHERE length(piece) > 0
  )
  SELECT size, digest FROM so_far ORDER BY size DESC LIMIT 1
) AS whole
WHERE oid = ANY ($1::oid[])
ORDER BY oid;`,
    ),
    copied: add(
      "list copied large objects",
      "On the sink: those that the migration $1 created, with numbers after $2 and up to $3. No other is ever changed.",
      sql`SELECT id, digest FROM _ferry_large_objects WHERE migration = $1 AND id > $2::oid AND id <= $3::oid ORDER BY id;`,
    ),
    read: add(
      "read large objects",
      "On the source.",
      sql`SELECT id, start::float8 AS start, encode(lo_get(id, start, length), 'base64') AS content
FROM json_to_recordset($1) AS piece (id oid, start bigint, length integer);`,
    ),
    create: add(
      "create large objects",
      "On the sink, under the source's numbers.",
      sql`INSERT INTO _ferry_large_objects (migration, id)
SELECT $1, lo_create(id) FROM unnest($2::oid[]) AS id
ON CONFLICT (id) DO UPDATE SET migration = excluded.migration;`,
    ),
    empty: add(
      "empty large objects",
      "On the sink, for those that the source has changed since they were copied. 131072 opens one for writing.",
      sql`SELECT lo_truncate64(descriptor, 0), lo_close(descriptor)
FROM unnest($1::oid[]) AS id, lo_open(id, 131072) AS descriptor;`,
    ),
    write: add(
      "write large objects",
      "On the sink.",
      sql`SELECT lo_put(id, start, decode(content, 'base64'))
FROM json_to_recordset($1) AS piece (id oid, start bigint, content text);`,
    ),
    note: add(
      "note large objects",
      "On the sink: what each held when it was copied, which tells a change on the source from one on the sink.",
      sql`UPDATE _ferry_large_objects AS listed SET digest = copied.digest
FROM json_to_recordset($1) AS copied (id oid, digest text) WHERE listed.id = copied.id;`,
    ),
    remove: add(
      "remove large objects",
      "On the sink, for those that the source has deleted since they were copied.",
      sql`WITH gone AS (DELETE FROM _ferry_large_objects WHERE id = ANY ($1::oid[]) RETURNING id)
SELECT lo_unlink(id) FROM gone WHERE id IN (SELECT oid FROM pg_largeobject_metadata);`,
    ),
  };
}

function viewSteps(add: AddStep, inSchemas: Sql): PlanSchemaData["materializedViews"] {
  return {
    list: add(
      "list materialized views",
      "On the source, oldest first. One that it has never filled is left so.",
      sql`SELECT format('%I.%I', nspname, relname) AS name, relispopulated AS filled
FROM pg_class
JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relkind = 'm'
  AND ${inSchemas}
ORDER BY pg_class.oid;`,
    ),
    order: add(
      "order materialized views",
      "On the sink: those in $1 and those that they read, each before its readers. `refresh` is then run for each.",
      sql`WITH RECURSIVE needed (relation, depth) AS (
  SELECT to_regclass(name)::oid, 0 FROM unnest($1::text[]) AS name
  UNION
  SELECT refobjid, depth + 1
  FROM needed
  JOIN pg_rewrite ON ev_class = relation AND ev_type = '1'
  JOIN pg_depend ON (classid, objid, refclassid) = ('pg_rewrite'::regclass, pg_rewrite.oid, 'pg_class'::regclass)
  WHERE refobjid <> relation AND depth < 100
)
SELECT name, 'REFRESH MATERIALIZED VIEW ' || name AS refresh
FROM needed
JOIN pg_class ON pg_class.oid = relation
JOIN pg_namespace ON pg_namespace.oid = relnamespace, format('%I.%I', nspname, relname) AS name
WHERE relkind = 'm'
GROUP BY name
ORDER BY max(depth) DESC, array_position($1::text[], name);`,
    ),
  };
}
