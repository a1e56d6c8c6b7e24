import type { Client } from "pg";

/** What a table asks of its rows. Expressions are SQL over its unqualified columns. */
export interface TableRules {
  readonly oid: number;
  readonly columns: readonly RuleColumn[];
  /** Each is true for a row that `NOT NULL`, a `CHECK`, a domain or the partitions' bounds refuse. */
  readonly violations: readonly string[];
  readonly uniqueIndexes: readonly UniqueIndex[];
  readonly foreignKeys: readonly ForeignKey[];
  /** It has a trigger, a rule or a function of the user's, whose verdict on a row may depend on any other. */
  readonly runsCode: boolean;
}

export interface RuleColumn {
  readonly name: string;
  /** Its type without domains, its collation, and its default unless that takes a sequence's number. */
  readonly definition: string;
  readonly isGenerated: boolean;
  readonly hasSequence: boolean;
  /** An integer or a UUID, so that values are equal only if they are the same. */
  readonly isPlain: boolean;
}

export interface UniqueIndex {
  /** The table or partition that it is on, as a `FROM` item. */
  readonly rows: string;
  readonly keys: readonly { readonly value: string; readonly column: string | null; readonly equals: string }[];
  /** Which rows it holds, if not all. */
  readonly predicate: string | null;
  readonly nullsClash: boolean;
  readonly isDeferrable: boolean;
}

export interface ForeignKey {
  readonly name: string;
  /** The table that it refers to, or the root of that partition. */
  readonly root: number;
  /** The same as a `FROM` item, unless the role may not read all of it. */
  readonly rows: string | null;
  readonly keys: readonly { readonly column: string; readonly referenced: string; readonly equals: string }[];
  readonly matchesFull: boolean;
}

const operator = (oid: string): string =>
  `(SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator WHERE oid = ${oid})`;
const collate = (oid: string): string => `coalesce(' COLLATE ' || nullif(${oid}, 0)::regcollation::text, '')`;
const columnName = (table: string, number: string): string =>
  `(SELECT attname FROM pg_attribute WHERE (attrelid, attnum) = (${table}, ${number}))`;
const ownRows = (alias: string): string =>
  `concat(CASE WHEN ${alias}.relkind <> 'p' THEN 'ONLY ' END, ${alias}.oid::regclass)`;

const RULES = `
WITH RECURSIVE part AS (
  SELECT oid, relkind, oid = $1::regclass AS is_root, pg_get_partition_constraintdef(oid) AS bounds FROM pg_class
  WHERE oid = $1::regclass OR oid IN (SELECT relid FROM pg_partition_tree($1::regclass))
), attribute AS (
  SELECT attrelid, attnum, attname, atttypid, atttypmod, attcollation, attnotnull, attgenerated <> '' AS is_generated,
    pg_get_expr(adbin, adrelid) AS expression,
    attidentity <> '' OR EXISTS (
      SELECT FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
      WHERE (classid, objid) = ('pg_attrdef'::regclass, pg_attrdef.oid)) AS has_sequence
  FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped
), layer (attname, type, modifier) AS (
  SELECT attname, atttypid, atttypmod FROM attribute
  UNION ALL
  SELECT attname, typbasetype, typtypmod FROM layer JOIN pg_type ON oid = type AND typtype = 'd'
), code (classid, objid) AS (
  SELECT 'pg_constraint'::regclass, oid FROM pg_constraint
  WHERE conrelid IN (SELECT oid FROM part) OR contypid IN (SELECT type FROM layer)
  UNION ALL SELECT 'pg_attrdef'::regclass, oid FROM pg_attrdef WHERE adrelid = $1::regclass
  UNION ALL SELECT 'pg_type'::regclass, type FROM layer
)
SELECT $1::regclass::oid AS oid,
  (SELECT json_agg(json_build_object(
    'name', attname, 'isGenerated', is_generated, 'hasSequence', has_sequence,
    'isPlain', type = ANY ('{int2, int4, int8, uuid}'::regtype[]),
    'definition', concat(format_type(type, modifier), ${collate("attcollation")}, CASE
      WHEN is_generated THEN format(' GENERATED ALWAYS AS (%s) STORED', expression)
      WHEN NOT has_sequence THEN ' DEFAULT ' || coalesce(
        expression, (SELECT pg_get_expr(typdefaultbin, 0) FROM pg_type WHERE oid = atttypid))
    END)) ORDER BY attnum)
   FROM attribute JOIN layer USING (attname) JOIN pg_type ON oid = type AND typtype <> 'd') AS columns,
  ARRAY(
    SELECT format('%I IS NULL', attname) FROM attribute
    WHERE (NOT has_sequence OR attname = ANY ($2))
      AND (attnotnull OR attname IN (SELECT attname FROM layer JOIN pg_type ON oid = type AND typnotnull))
    UNION ALL
    SELECT format('(SELECT NOT (%s) FROM (SELECT %I) AS domain (value))', pg_get_expr(conbin, 0), attname)
    FROM layer JOIN pg_constraint ON contypid = type AND contype = 'c'
    UNION ALL
    SELECT concat(bounds || ' AND ', 'NOT (', pg_get_expr(conbin, conrelid), ')')
    FROM part JOIN pg_constraint ON conrelid = part.oid AND contype = 'c' AND (is_root OR conislocal)
    UNION ALL
    SELECT format('(%s) IS NOT TRUE', string_agg(bounds, ' OR ')) FROM part WHERE relkind <> 'p'
    HAVING bool_and(bounds IS NOT NULL)
  ) AS violations,
  ARRAY(
    SELECT json_build_object(
      'rows', ${ownRows("part")}, 'nullsClash', indnullsnotdistinct, 'isDeferrable', NOT indimmediate,
      'predicate', nullif(concat_ws(' AND ', bounds, '(' || pg_get_expr(indpred, indrelid) || ')'), ''),
      'keys', ARRAY(
        SELECT json_build_object(
          'value', concat('(', pg_get_indexdef(indexrelid, nth + 1, false), ')', ${collate("indcollation[nth]")}),
          'column', ${columnName("indrelid", "indkey[nth]")}, 'equals', ${operator("amopopr")})
        FROM generate_series(0, indnkeyatts - 1) AS nth JOIN pg_opclass ON pg_opclass.oid = indclass[nth]
        JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3)
        ORDER BY nth))
    FROM part JOIN pg_index ON indrelid = part.oid JOIN pg_class AS index ON index.oid = indexrelid
    WHERE indisunique AND NOT indisexclusion AND indisvalid AND (is_root OR NOT index.relispartition)
  ) AS "uniqueIndexes",
  ARRAY(
    SELECT json_build_object(
      'name', conname, 'root', coalesce(pg_partition_root(confrelid)::oid, confrelid)::bigint,
      'matchesFull', confmatchtype = 'f',
      'rows', CASE WHEN has_schema_privilege(referenced.relnamespace, 'USAGE') AND has_table_privilege(confrelid, 'SELECT')
        AND NOT row_security_active(confrelid) THEN ${ownRows("referenced")} END,
      'keys', ARRAY(
        SELECT json_build_object(
          'column', ${columnName("conrelid", "own")}, 'referenced', ${columnName("confrelid", "other")},
          'equals', ${operator("equality")})
        FROM unnest(conkey, confkey, conpfeqop) AS key (own, other, equality)))
    FROM part JOIN pg_constraint AS key ON conrelid = part.oid AND contype = 'f'
    JOIN pg_class AS referenced ON referenced.oid = confrelid
    WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE oid = key.conparentid AND conrelid IN (SELECT oid FROM part))
  ) AS "foreignKeys",
  EXISTS (SELECT FROM part JOIN pg_trigger ON tgrelid = part.oid WHERE NOT tgisinternal AND tgenabled <> 'D' AND tgtype & $3 <> 0)
    OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = $1::regclass AND ev_enabled <> 'D')
    OR EXISTS (
      SELECT FROM code JOIN pg_depend USING (classid, objid)
      JOIN pg_proc ON (refclassid, refobjid) = ('pg_proc'::regclass, pg_proc.oid)
      JOIN pg_language ON pg_language.oid = prolang
      WHERE provolatile <> 'i' AND lanname NOT IN ('c', 'internal')
    ) AS "runsCode"`;

/** The bits of `pg_trigger.tgtype`. */
const [INSERT, DELETE, UPDATE] = [4, 8, 16];

/** `table` is SQL, and is looked up as a statement's would be. `written` are the columns that the flow gives values. */
export async function readTableRules(
  client: Client,
  table: string,
  written: readonly string[],
  replacesRows: boolean,
): Promise<TableRules> {
  const events = replacesRows ? INSERT | UPDATE | DELETE : INSERT;
  const [rules] = (await client.query<TableRules>(RULES, [table, written, events])).rows;
  if (!rules) throw new Error(`the catalog says nothing of ${table}`);
  return rules;
}
