import type { PlanTarget } from "../plan/index.js";
import type { Refusal } from "./constraints/index.js";
import type { Staging } from "./staging.js";

// A line of an error's context quotes a statement that a trigger ran. Only the words around it are translated.
const NESTED_WRITE =
  /^[^\n"«»„“「]*["«»„“「]\s*(?:WITH\b[^]*?\b)?(?:INSERT\s+INTO|UPDATE\s+\S+\s+(?:\S+\s+){0,2}SET|DELETE\s+FROM|MERGE\s+INTO)\b/im;
const FOREIGN_KEY_VIOLATION = "23503";
const OUT_OF_RANGE = "22003";
const UNIQUE_VIOLATION = "23505";

// A target's rows may lie in a partition, or in a table that inherits from it.
const IS_OWN_TABLE = `WITH RECURSIVE family (oid) AS (
  SELECT to_regclass(format('%I.%I', $1::text, $2::text))::oid
  UNION SELECT inhparent FROM pg_inherits JOIN family ON inhrelid = family.oid
)
SELECT FROM family JOIN pg_class USING (oid) JOIN pg_namespace ON pg_namespace.oid = relnamespace
WHERE relnamespace = pg_my_temp_schema()
  OR nspname = current_schema() AND starts_with(relname, '_ferry_')
  OR (nspname, relname) IN (
    SELECT coalesce(schema, current_schema()), name FROM json_to_recordset($3) AS target (schema name, name name))`;

// The sequences that fill the columns which the flow does not write.
const DEFAULT_SEQUENCES = `SELECT attrelid, attnum, atttypid, seqrelid
FROM json_to_recordset($1) AS target (schema name, name name, columns text[])
JOIN pg_class ON relname = target.name
JOIN pg_namespace ON pg_namespace.oid = relnamespace AND nspname = coalesce(target.schema, current_schema())
JOIN pg_attribute ON attrelid = pg_class.oid AND attname <> ALL (target.columns)
JOIN pg_sequence ON seqrelid IN (
  SELECT objid FROM pg_depend
  WHERE (classid, refobjid, refobjsubid, deptype) = ('pg_class'::regclass, attrelid, attnum, 'i')
  UNION ALL
  SELECT refobjid FROM pg_attrdef JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid
  WHERE (adrelid, adnum) = (attrelid, attnum)
)`;

const OUTGROWN_SEQUENCE = `SELECT seqrelid::regclass::text AS name FROM (${DEFAULT_SEQUENCES}) AS filled
WHERE CASE WHEN has_sequence_privilege(seqrelid, 'SELECT, USAGE') THEN pg_sequence_last_value(seqrelid) END
  > CASE atttypid WHEN 'int2'::regtype THEN 32767 WHEN 'int4'::regtype THEN 2147483647 END`;

const LAGGING_SEQUENCE = `SELECT seqrelid::regclass::text AS name FROM (${DEFAULT_SEQUENCES}) AS filled
JOIN pg_index ON indrelid = attrelid AND attnum = ANY (indkey[0:indnkeyatts - 1])
WHERE EXISTS (
  SELECT FROM to_regclass(format('%I.%I', $2::text, $3::text)) AS violated
  WHERE indexrelid = violated OR indexrelid IN (SELECT relid FROM pg_partition_ancestors(violated)))`;

/** Whether the error names this target, or its temporary copy. */
export function isAbout(error: Refusal, { table, relation }: PlanTarget): boolean {
  return (
    error.table === table ||
    (relation !== undefined && error.table === relation.name && error.schema === relation.schema)
  );
}

/** Why the data error that loading one record raised is not about that record's own rows, if it is not. */
export async function otherCause({ client, flow }: Staging, error: Refusal): Promise<string | undefined> {
  const written = JSON.stringify(
    flow.targets.map(({ table, relation, columns }) => ({
      name: table,
      ...relation,
      columns: columns.map(({ name }) => name),
    })),
  );
  const isNested = NESTED_WRITE.test(error.where ?? "");
  if (error.table === undefined) {
    if (isNested) return "a trigger cannot write to another table";
  } else if (
    isNested ||
    (!flow.targets.some((target) => isAbout(error, target)) && error.code !== FOREIGN_KEY_VIOLATION)
  ) {
    // A foreign key is left out above, since it names the referring table when an upsert removes a row in use.
    const own = await client.query(IS_OWN_TABLE, [error.schema ?? "", error.table, written]);
    if (own.rowCount === 0) return `\`${error.table}\`, which is not a target, refuses a row`;
  }

  const sequence = async (query: string, ...more: unknown[]): Promise<string | undefined> => {
    return (await client.query<{ name: string }>(query, [written, ...more])).rows[0]?.name;
  };
  const outgrown = error.code === OUT_OF_RANGE && (await sequence(OUTGROWN_SEQUENCE));
  if (outgrown) return `the sequence ${outgrown} has outgrown its column`;
  const lagging =
    error.code === UNIQUE_VIOLATION &&
    (await sequence(LAGGING_SEQUENCE, error.schema ?? "pg_temp", error.constraint ?? "none"));
  return lagging ? `the sequence ${lagging} gives out numbers that its table has already` : undefined;
}
