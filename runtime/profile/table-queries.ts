/** The tables and views of the schema `$1`, or of every schema if `$2`. A partition is read through its parent. */
export const RELATIONS = `SELECT nspname AS schema, relname AS name,
  CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' ELSE 'table' END AS kind
FROM pg_class AS class JOIN pg_namespace AS namespace ON namespace.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND relname !~ '^_ferry_'
  AND (nspname = $1::text OR $2::boolean AND nspname !~ '^pg_' AND nspname <> 'information_schema')
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = class.oid AND deptype = 'e')
ORDER BY 1, 2`;

/** A table's foreign keys of one column, without the copies that Postgres makes for the partitions of their targets. */
export const FOREIGN_KEYS = `SELECT own.attname AS "column", nspname AS schema, relname AS name, far.attname AS key, convalidated AS validated
FROM pg_constraint
JOIN pg_class AS class ON class.oid = confrelid
JOIN pg_namespace AS namespace ON namespace.oid = relnamespace
JOIN pg_attribute AS own ON (own.attrelid, own.attnum) = (conrelid, conkey[1])
JOIN pg_attribute AS far ON (far.attrelid, far.attnum) = (confrelid, confkey[1])
WHERE conrelid = $1 AND contype = 'f' AND cardinality(conkey) = 1 AND conparentid = 0
ORDER BY conname`;

export const INDEXES = `SELECT relname AS name, amname = 'btree' AS is_btree, indisunique AS is_unique,
  pg_get_expr(indpred, indrelid, true) AS predicate,
  (
    SELECT json_agg(json_build_object(
      'written', pg_get_indexdef(indexrelid, position, true),
      'column', attname,
      'descending', indoption[position - 1] & 1 = 1
    ) ORDER BY position)
    FROM generate_series(1, indnkeyatts) AS position
    LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[position - 1]
  ) AS keys
FROM pg_index JOIN pg_class AS class ON class.oid = indexrelid JOIN pg_am AS method ON method.oid = relam
WHERE indrelid = $1 AND indisvalid AND NOT indisprimary
ORDER BY relname`;
