// Those that take `$1` as text are about a schema, and the others about one table.

const SCHEMA = "(SELECT oid FROM pg_namespace WHERE nspname = $1::text)";

export const notOfAnExtension = (catalog: string, oid: string): string =>
  `NOT EXISTS (SELECT FROM pg_depend WHERE classid = '${catalog}'::regclass AND objid = ${oid} AND deptype = 'e')`;

const columnNames = (table: string, numbers: string) => `ARRAY(
    SELECT attname::text FROM unnest(${numbers}) WITH ORDINALITY AS part (number, position)
    JOIN pg_attribute ON attrelid = ${table} AND attnum = part.number ORDER BY position
  )`;

export const TABLES = `SELECT relname AS name,
  CASE
    WHEN NOT has_schema_privilege(relnamespace, 'USAGE') OR NOT has_table_privilege(oid, 'SELECT')
      THEN 'this role may not read it'
    WHEN row_security_active(oid) THEN 'row-level security hides rows from this role'
  END AS reason
FROM pg_class
WHERE relnamespace = ${SCHEMA} AND relkind IN ('r', 'p') AND NOT relispartition AND relname !~ '^_ferry_'
  AND ${notOfAnExtension("pg_class", "pg_class.oid")}
ORDER BY relname`;

export const OTHER_OBJECTS = `WITH relation AS (
  SELECT oid, relname, relkind, relispartition FROM pg_class
  WHERE relnamespace = ${SCHEMA} AND relname !~ '^_ferry_' AND ${notOfAnExtension("pg_class", "pg_class.oid")}
)
SELECT CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' ELSE 'partitioning' END AS kind,
  relname::text AS name
FROM relation WHERE relkind IN ('v', 'm', 'f', 'p') AND NOT relispartition
UNION ALL
SELECT 'trigger', relname || '.' || tgname
FROM pg_trigger JOIN relation ON relation.oid = tgrelid WHERE NOT tgisinternal
UNION ALL
SELECT CASE contype WHEN 'c' THEN 'check' WHEN 'x' THEN 'exclusion constraint' ELSE 'foreign key' END, relname || '.' || conname
FROM pg_constraint JOIN relation ON relation.oid = conrelid
WHERE conislocal AND (contype IN ('c', 'x') OR contype = 'f' AND relispartition)
UNION ALL
SELECT 'policy', relname || '.' || polname FROM pg_policy JOIN relation ON relation.oid = polrelid
UNION ALL
SELECT 'rule', relname || '.' || rulename FROM pg_rewrite JOIN relation ON relation.oid = ev_class WHERE rulename <> '_RETURN'
UNION ALL
SELECT 'collation', relname || '.' || attname
FROM pg_attribute JOIN relation ON relation.oid = attrelid JOIN pg_type ON pg_type.oid = atttypid
WHERE relkind IN ('r', 'p') AND NOT relispartition AND attcollation <> typcollation
UNION ALL
SELECT 'domain', typname FROM pg_type
WHERE typnamespace = ${SCHEMA} AND typtype = 'd' AND ${notOfAnExtension("pg_type", "pg_type.oid")}
UNION ALL
SELECT DISTINCT 'function', proname FROM pg_proc
WHERE pronamespace = ${SCHEMA} AND ${notOfAnExtension("pg_proc", "pg_proc.oid")}
UNION ALL
SELECT 'schema', nspname FROM pg_namespace
WHERE nspname NOT IN ($1::text, 'information_schema') AND nspname !~ '^pg_' AND oid IN (
  SELECT relnamespace FROM pg_class WHERE relkind NOT IN ('i', 'I') AND ${notOfAnExtension("pg_class", "pg_class.oid")}
  UNION ALL
  SELECT pronamespace FROM pg_proc WHERE ${notOfAnExtension("pg_proc", "pg_proc.oid")}
)
UNION ALL
SELECT 'extension', extname FROM pg_extension WHERE extname <> 'plpgsql'
UNION ALL
SELECT 'statistics', stxname FROM pg_statistic_ext JOIN relation ON relation.oid = stxrelid
UNION ALL
SELECT DISTINCT 'publication', pubname FROM pg_publication_tables WHERE schemaname = $1::text
ORDER BY 1, 2`;

/** What the copies of the tables will lack. */
export const TABLE_PROPERTIES = `WITH relation AS (
  SELECT * FROM pg_class
  WHERE relnamespace = ${SCHEMA} AND relkind IN ('r', 'p') AND relname !~ '^_ferry_'
    AND ${notOfAnExtension("pg_class", "pg_class.oid")}
), attribute AS (
  SELECT pg_attribute.*, relname || '.' || attname AS name, relispartition
  FROM pg_attribute JOIN relation ON relation.oid = attrelid WHERE attnum > 0 AND NOT attisdropped
), drawn (sequence, name) AS (
  SELECT objid, name FROM attribute JOIN pg_depend
    ON (classid, refobjid, refobjsubid, deptype) = ('pg_class'::regclass, attrelid, attnum, 'i')
  WHERE NOT relispartition
  UNION
  SELECT refobjid, name FROM attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid AND refclassid = 'pg_class'::regclass
  WHERE NOT relispartition
)
SELECT 'row security' AS kind, relname::text AS name, 'the copy shows every row to whoever may read it' AS reason
FROM relation WHERE relrowsecurity
UNION ALL
SELECT 'grants', relname, NULL FROM relation
WHERE EXISTS (SELECT FROM aclexplode(relacl) WHERE grantee <> relowner)
  OR oid IN (SELECT attrelid FROM attribute WHERE attacl IS NOT NULL)
UNION ALL
SELECT 'sequence', relname, reason
FROM pg_sequence JOIN pg_class ON pg_class.oid = seqrelid,
  LATERAL (SELECT count(*) AS columns FROM drawn WHERE sequence = seqrelid) AS users,
  LATERAL (SELECT CASE
    WHEN columns = 0 THEN 'no column draws from it'
    WHEN columns > 1 THEN 'several columns share it, and each copy counts by itself'
    WHEN seqincrement <> 1 OR seqmin <> 1 OR seqcycle OR seqmax NOT IN (32767, 2147483647, 9223372036854775807)
      THEN 'its copy counts up by one, without its bounds or CYCLE'
  END AS reason) AS why
WHERE relnamespace = ${SCHEMA} AND relname !~ '^_ferry_' AND reason IS NOT NULL
  AND ${notOfAnExtension("pg_class", "pg_class.oid")}
UNION ALL
SELECT 'GENERATED ALWAYS', name, 'its copy also takes ids that are given' FROM attribute
WHERE attidentity = 'a' AND NOT relispartition
UNION ALL
SELECT 'column type', name, format_type(atttypid, NULL) || ' is copied as text, and compares as text does'
FROM attribute JOIN pg_type AS declared ON declared.oid = atttypid
JOIN pg_type AS element ON element.oid = CASE declared.typcategory WHEN 'A' THEN declared.typelem ELSE declared.oid END
WHERE NOT relispartition AND element.typtype NOT IN ('d', 'e')
  AND (element.typnamespace <> 'pg_catalog'::regnamespace OR element.typname ~ '^reg')
UNION ALL
SELECT 'large objects', name, 'only their numbers are copied' FROM attribute
WHERE NOT relispartition AND EXISTS (SELECT FROM pg_largeobject_metadata)
  AND 'oid'::regtype IN (atttypid, (SELECT typbasetype FROM pg_type WHERE oid = atttypid))
UNION ALL
SELECT 'DEFERRABLE', relname || '.' || conname, NULL FROM pg_constraint JOIN relation ON relation.oid = conrelid
WHERE contype IN ('p', 'u') AND condeferrable AND NOT relispartition
UNION ALL
SELECT 'comments', relname, NULL FROM relation
WHERE oid IN (SELECT objoid FROM pg_description WHERE classoid = 'pg_class'::regclass)
UNION ALL
SELECT 'UNLOGGED', relname, NULL FROM relation WHERE relpersistence = 'u'
UNION ALL
SELECT 'index', relation.relname || '.' || index.relname, 'only a partition has it'
FROM pg_index JOIN relation ON relation.oid = indrelid JOIN pg_class AS index ON index.oid = indexrelid
WHERE relation.relispartition AND NOT index.relispartition
UNION ALL
SELECT 'index', relation.relname || '.' || index.relname, 'it is not valid'
FROM pg_index JOIN relation ON relation.oid = indrelid JOIN pg_class AS index ON index.oid = indexrelid WHERE NOT indisvalid
UNION ALL
SELECT 'storage settings', relname, NULL FROM relation
WHERE reloptions IS NOT NULL OR reltablespace <> 0 OR relam NOT IN (0, (SELECT oid FROM pg_am WHERE amname = 'heap'))
  OR reltoastrelid IN (SELECT oid FROM pg_class WHERE reloptions IS NOT NULL)
  OR oid IN (
    SELECT indrelid FROM pg_index JOIN pg_class AS index ON index.oid = indexrelid
    WHERE indisclustered OR index.reltablespace <> 0 OR indisprimary AND (index.reloptions IS NOT NULL OR indnatts > indnkeyatts)
    UNION ALL
    SELECT attrelid FROM attribute JOIN pg_type ON pg_type.oid = atttypid
    WHERE attstorage <> typstorage OR attstattarget >= 0 OR attoptions IS NOT NULL OR to_jsonb(attribute) ->> 'attcompression' <> ''
  )
UNION ALL
SELECT 'replica identity', relname, NULL FROM relation WHERE relreplident <> 'd'
UNION ALL
SELECT 'inheritance', relname, NULL FROM relation WHERE NOT relispartition AND oid IN (SELECT inhrelid FROM pg_inherits)
UNION ALL
SELECT 'name', relname || '.' || part.name, 'its copy gets another' FROM relation, LATERAL (
  SELECT conname, conkey, 'fkey' FROM pg_constraint WHERE conrelid = relation.oid AND contype = 'f' AND conparentid = 0
  UNION ALL
  SELECT index.relname, CASE WHEN NOT indisprimary THEN indkey::int2[] END,
    CASE WHEN indisprimary THEN 'pkey' WHEN indisunique THEN 'key' ELSE 'idx' END
  FROM pg_index JOIN pg_class AS index ON index.oid = indexrelid
  WHERE indrelid = relation.oid AND indexprs IS NULL AND indpred IS NULL AND NOT indisexclusion
) AS part (name, columns, suffix)
WHERE NOT relispartition
  AND part.name <> array_to_string(relname::text || ${columnNames("relation.oid", "part.columns")} || suffix, '_')
ORDER BY 1, 2`;

/** The catalogs of which the other queries account for every row. */
const ACCOUNTED_FOR = "class attrdef constraint trigger policy rewrite proc extension statistic_ext namespace"
  .split(" ")
  .map((catalog) => `'pg_${catalog}'::regclass`);

/**
 * Whatever else the schema holds, or the database holds outside any schema, and what is said of it. It starts from the
 * catalog's dependencies, so a kind of object that nobody has thought of is listed too.
 */
export const ALL_ELSE = `WITH object AS (
  SELECT classid, objid, type, identity FROM (
    SELECT classid, objid FROM pg_depend WHERE objid >= 16384 GROUP BY 1, 2 HAVING NOT bool_or(deptype IN ('e', 'i'))
    UNION SELECT tableoid, oid FROM pg_foreign_data_wrapper WHERE ${notOfAnExtension("pg_foreign_data_wrapper", "oid")}
    UNION SELECT tableoid, oid FROM pg_publication
      WHERE pubname NOT IN (SELECT pubname FROM pg_publication_tables WHERE schemaname = $1::text)
  ) AS listed, pg_identify_object(classid, objid, 0)
  WHERE schema = quote_ident($1::text)
    OR schema IS NULL AND classid NOT IN (${ACCOUNTED_FOR.join(", ")})
      AND classid::regclass::text !~ '^pg_(publication_|am(op|proc)$)'
), carried_enum AS (
  SELECT pg_type.oid FROM pg_type JOIN pg_attribute ON atttypid IN (pg_type.oid, typarray)
  JOIN pg_class ON pg_class.oid = attrelid WHERE typtype = 'e' AND relkind IN ('r', 'p') AND relnamespace = ${SCHEMA}
)
SELECT type AS kind, identity AS name, NULL AS reason FROM object
WHERE classid NOT IN (${ACCOUNTED_FOR.join(", ")})
  AND NOT (classid = 'pg_type'::regclass AND objid IN (TABLE carried_enum UNION SELECT oid FROM pg_type WHERE typtype = 'd'))
UNION ALL
SELECT DISTINCT 'comment on', type || ' ' || identity, NULL FROM object JOIN pg_description ON (classoid, objoid) = (classid, objid)
WHERE classid = 'pg_constraint'::regclass OR type IN ('index', 'sequence') OR objid IN (TABLE carried_enum)
UNION ALL
SELECT DISTINCT 'security label', type || ' ' || identity, NULL FROM object JOIN pg_seclabel ON (classoid, objoid) = (classid, objid)
UNION ALL
SELECT 'subscription', subname, NULL FROM pg_subscription
WHERE subdbid = (SELECT oid FROM pg_database WHERE datname = current_database())
UNION ALL
SELECT 'all', 'large objects', NULL WHERE EXISTS (SELECT FROM pg_largeobject_metadata)
ORDER BY 1, 2`;

export const CONSTRAINTS = `SELECT conname AS name,
  ${columnNames("conrelid", "conkey")} AS columns,
  confrelid AS parent,
  ${columnNames("confrelid", "confkey")} AS parent_columns,
  convalidated AS validated,
  confdeltype NOT IN ('a', 'r') OR confupdtype NOT IN ('a', 'r') OR condeferrable AS has_actions
FROM pg_constraint WHERE conrelid = $1 AND contype = 'f' AND conparentid = 0 ORDER BY conname`;

// An index is plain if Postgres prints it as no more than its columns.
export const INDEXES = `SELECT relname AS name, columns, indisunique AS is_unique,
  right(pg_get_indexdef(indexrelid), length(plain)) = plain IS TRUE AS is_plain
FROM pg_index JOIN pg_class ON oid = indexrelid,
  LATERAL (SELECT ${columnNames("indrelid", "indkey::int2[]")} AS columns) AS listed,
  LATERAL (SELECT ' USING btree (' || string_agg(quote_ident(name), ', ') || ')' AS plain FROM unnest(columns) AS name) AS printed
WHERE indrelid = $1 AND indisvalid AND NOT indisprimary AND NOT indisexclusion ORDER BY relname`;

// An identity column has no expression.
export const DEFAULTS = `SELECT attname AS column, pg_get_expr(adbin, adrelid) AS expression, attgenerated <> '' AS is_generated
FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
WHERE attrelid = $1 AND NOT attisdropped AND (atthasdef OR attidentity <> '') ORDER BY attnum`;
