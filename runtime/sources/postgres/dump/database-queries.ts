// These run with an empty search path, so every name that they print has its schema. `$1` lists the schemas to copy.

import { notOfAnExtension } from "../catalog/index.js";

export const SCHEMAS = `SELECT nspname AS name FROM pg_namespace
WHERE nspname !~ '^pg_' AND nspname <> 'information_schema' ORDER BY 1`;

// A partitioned table is copied as one, unless some of its rows are in tables that are not copied.
export const TABLES = `WITH picked AS (
  SELECT pg_class.*, nspname FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
  WHERE nspname = ANY ($1::text[]) AND relkind IN ('r', 'p') AND relname !~ '^_ferry_'
    AND ${notOfAnExtension("pg_class", "pg_class.oid")}
), whole AS (
  SELECT * FROM picked
  WHERE NOT EXISTS (SELECT FROM pg_partition_tree(picked.oid) WHERE relid NOT IN (SELECT oid FROM picked))
)
SELECT nspname AS schema, relname AS name,
  CASE
    WHEN NOT has_schema_privilege(relnamespace, 'USAGE') OR NOT has_table_privilege(oid, 'SELECT')
      THEN 'this role may not read it'
    WHEN row_security_active(oid) THEN 'row-level security hides rows from this role'
  END AS fault,
  ARRAY(
    SELECT attname::text FROM pg_attribute WHERE attrelid = whole.oid AND attgenerated <> '' AND NOT attisdropped
    ORDER BY attnum
  ) AS generated,
  (
    SELECT bool_and(
      (relkind = 'p' OR relpersistence = 'p' AND (relreplident IN ('d', 'f') OR indisreplident))
      AND indimmediate IS TRUE
      AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = member.oid AND attnum = ANY (indkey) AND attgenerated <> '')
    )
    FROM pg_class AS member LEFT JOIN pg_index ON indrelid = member.oid AND indisprimary
    WHERE member.oid IN (SELECT whole.oid UNION SELECT relid FROM pg_partition_tree(whole.oid))
  ) AS "hasLoggedKey"
FROM whole
WHERE NOT EXISTS (SELECT FROM pg_partition_ancestors(whole.oid) WHERE relid <> whole.oid AND relid IN (SELECT oid FROM whole))
ORDER BY 1, 2`;

/** Every object that a user has made, with its schema or that of the table that it is part of. */
const OBJECTS = `object AS MATERIALIZED (
  SELECT classid, objid, type, identity, coalesce(
    (SELECT nspname FROM pg_namespace WHERE CASE classid
      WHEN 'pg_namespace'::regclass THEN oid = objid ELSE quote_ident(nspname) = identified.schema END),
    (SELECT min(nspname::text) FROM pg_depend AS part
      JOIN pg_class ON refclassid = 'pg_class'::regclass AND pg_class.oid = refobjid
      JOIN pg_namespace ON pg_namespace.oid = relnamespace
      WHERE (part.classid, part.objid) = (listed.classid, listed.objid) AND deptype IN ('a', 'i'))
  ) AS schema,
  (SELECT refobjid FROM pg_depend AS member
    WHERE (member.classid, member.objid, deptype) = (listed.classid, listed.objid, 'e')) AS extension
  FROM (
    SELECT classid, objid FROM pg_depend WHERE objid >= 16384
    UNION SELECT tableoid, oid FROM pg_foreign_data_wrapper
  ) AS listed, pg_identify_object(classid, objid, 0) AS identified
  WHERE classid::regclass::text !~ '^pg_(publication|default_acl|largeobject|user_mapping)'
)`;

// An array type stands for its element, and a table's row type for the table.
const NEEDS = `${OBJECTS}, needed AS (
  SELECT DISTINCT dependent.type || ' ' || dependent.identity AS dependent, other.*
  FROM object AS dependent
  JOIN pg_depend USING (classid, objid)
  LEFT JOIN pg_type ON refclassid = 'pg_type'::regclass AND pg_type.typarray = refobjid
  JOIN object AS other ON (other.classid, other.objid) = (refclassid, coalesce(pg_type.oid, refobjid))
  WHERE dependent.schema = ANY ($1::text[]) AND dependent.extension IS NULL
)`;

/** The extensions that are in the schemas, or that something in them is built on, each after those that it needs. */
export const EXTENSIONS = `WITH RECURSIVE ${NEEDS}, wanted (oid, depth) AS (
  SELECT oid, 0 FROM pg_extension
  WHERE oid IN (SELECT extension FROM needed) OR extnamespace IN (SELECT oid FROM pg_namespace WHERE nspname = ANY ($1::text[]))
  UNION
  SELECT refobjid, depth + 1 FROM wanted
  JOIN pg_depend ON (classid, objid, refclassid) = ('pg_extension'::regclass, wanted.oid, 'pg_extension'::regclass)
)
SELECT extname AS name, nspname AS schema
FROM wanted JOIN pg_extension USING (oid) JOIN pg_namespace ON pg_namespace.oid = extnamespace
GROUP BY 1, 2 ORDER BY max(depth) DESC, 1`;

/** What a dump of only those schemas lacks. `$2` names the extensions that are added to it. */
export const OUTSIDE = `WITH ${NEEDS}
SELECT type AS kind, identity AS name, 'the sink must have it, for ' || min(dependent) AS reason
FROM needed WHERE extension IS NULL AND (schema = ANY ($1::text[])) IS NOT TRUE AND classid <> 'pg_extension'::regclass
GROUP BY 1, 2
UNION ALL
SELECT DISTINCT 'schema', schema, 'it was not picked' FROM object
WHERE schema <> ALL ($1::text[]) AND schema !~ '^pg_' AND extension IS NULL AND identity !~ '_ferry_'
UNION ALL
SELECT type, identity, 'it is in no schema' FROM object
WHERE schema IS NULL AND extension IS NULL AND classid NOT IN ('pg_extension'::regclass, 'pg_amop'::regclass, 'pg_amproc'::regclass)
  AND (classid, objid) NOT IN (SELECT classid, objid FROM needed UNION SELECT classid, objid FROM pg_depend WHERE deptype = 'i')
UNION ALL
SELECT 'extension', extname, 'the schemas declare no need of it' FROM pg_extension
WHERE extname <> ALL ($2::text[]) AND extname <> 'plpgsql'
ORDER BY 1, 2`;

/** What no dump of a schema holds, or must not. */
export const NOT_DUMPED = `WITH here AS (SELECT oid FROM pg_database WHERE datname = current_database())
SELECT 'publication' AS kind, pubname::text AS name, NULL AS reason FROM pg_publication
UNION ALL
SELECT 'subscription', subname, NULL FROM pg_subscription WHERE subdbid = (TABLE here)
UNION ALL
SELECT 'user mapping', usename || ' on ' || srvname, 'it may hold a password' FROM pg_user_mappings
UNION ALL
SELECT DISTINCT 'setting', split_part(setting, '=', 1),
  'it is set for ' || CASE setrole WHEN 0 THEN 'the database' ELSE 'the role ' || setrole::regrole END
FROM pg_db_role_setting, unnest(setconfig) AS setting WHERE setdatabase = (TABLE here)
UNION ALL
SELECT 'rows of', relation::regclass::text, 'the table belongs to the extension ' || extname
FROM pg_extension, unnest(extconfig) AS relation
UNION ALL
SELECT DISTINCT 'role', role::regrole::text, 'a policy names it, so the sink must have it'
FROM pg_policy JOIN pg_class ON pg_class.oid = polrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace, unnest(polroles) AS role
WHERE nspname = ANY ($1::text[]) AND role <> 0
UNION ALL
SELECT DISTINCT 'tablespace', spcname, 'the scripts name it, so the sink must have it'
FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace JOIN pg_tablespace ON pg_tablespace.oid = reltablespace
WHERE nspname = ANY ($1::text[])
UNION ALL
SELECT 'index', indexrelid::regclass::text, 'it is not valid'
FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE nspname = ANY ($1::text[]) AND NOT indisvalid AND relkind = 'i'
UNION ALL
SELECT 'owners, grants and comments of', 'large objects', 'the copies belong to the sink''s role'
WHERE EXISTS (SELECT FROM pg_largeobject_metadata)
ORDER BY 1, 2`;

export const HAS_OID_COLUMN = `SELECT FROM pg_attribute
JOIN pg_class ON pg_class.oid = attrelid JOIN pg_namespace ON pg_namespace.oid = relnamespace JOIN pg_type ON pg_type.oid = atttypid
WHERE nspname = ANY ($1::text[]) AND attnum > 0 AND ARRAY[atttypid, typbasetype, typelem] && ARRAY['oid'::regtype::oid] LIMIT 1`;

/** Only an owner may comment, so a comment that the sink will have anyway is better left out. */
export const STOCK_COMMENTS = `SELECT format('EXTENSION %I', extname) AS subject
FROM pg_extension JOIN pg_available_extensions ON name = extname WHERE comment = obj_description(oid, 'pg_extension')
UNION ALL
SELECT 'SCHEMA public' WHERE obj_description(to_regnamespace('public'), 'pg_namespace') = 'standard public schema'`;
