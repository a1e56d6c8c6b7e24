import type { Client } from "pg";
import type { PlanFlow } from "../../plan/index.js";
import { askingOnce, quoteName } from "../../postgres/index.js";
import { creatorsOf } from "../../store/index.js";
import { flowsOn, LISTED, listTargets, type Located, relationOf, type Sink, targetsOf } from "../session/index.js";

/** A relation, as the sink's catalog has it. */
export interface Table {
  readonly oid: number;
  /** What the plan and messages call it, which is no SQL. Outside the sink's schema, it is `<schema>.<relationName>`. */
  readonly name: string;
  /** Null for the sink's own. */
  readonly schema: string | null;
  readonly relationName: string;
  /** It is a target with `only: true`. */
  readonly only: boolean;
  readonly kind: "table" | "partitioned table" | "view" | "materialized view" | "foreign table" | "relation";
  /** The role may alter and drop it. */
  readonly owned: boolean;
  /** The migration that created it, if one did. */
  readonly createdBy: string | null;
  /** This migration created it. Another's table is treated as a user's. */
  readonly createdByFerryc: boolean;
  readonly hasTriggers: boolean;
  readonly columns: readonly Column[];
  readonly indexes: readonly Index[];
  readonly foreignKeys: readonly ForeignKey[];
}

export interface Column {
  readonly name: string;
  /** Its type, as SQL. */
  readonly declared: string;
  readonly typeOid: number;
  readonly typeModifier: number;
  /** Its values differ in size. */
  readonly varying: boolean;
  /** Its collation, quoted, if that takes some texts for equal though they differ. */
  readonly looseCollation: string | null;
  readonly generated: boolean;
  /** It comes from a table above. */
  readonly inherited: boolean;
  readonly notNull: boolean;
  /** It or its type has a default, or it is an identity. */
  readonly hasDefault: boolean;
  /** The SQL of that default, if it gives the same value every time. */
  readonly constantDefault: string | null;
  /** An `INSERT` that leaves it out fails. */
  readonly required: boolean;
  /** The sequence that gives its default, quoted. */
  readonly sequence: string | null;
}

export interface Index {
  readonly name: string;
  /** Null stands for an expression. */
  readonly columns: readonly (string | null)[];
  /** It can find any row by equality. */
  readonly complete: boolean;
  readonly partial: boolean;
  readonly btree: boolean;
  /** The columns that it names anywhere. */
  readonly reads: readonly string[];
  readonly unique: boolean;
  /** By a collation that its column lacks, it takes some texts for equal though they differ. */
  readonly looserThanColumn: boolean;
  readonly primary: boolean;
  readonly deferrable: boolean;
  /** It is the user's, `definition` says all there is to it, and no constraint needs it. */
  readonly droppable: boolean;
  /** Of one that is not unique: what follows its name in `CREATE INDEX`. */
  readonly definition: string;
  readonly comment: string | null;
}

export interface ForeignKey {
  readonly name: string;
  readonly columns: readonly string[];
  /** `table` is quoted, and has its schema unless that is the sink's. */
  readonly references: { readonly table: string; readonly columns: readonly string[] };
  readonly referencedOid: number;
  readonly onDelete: "cascade" | "set_null" | "set_default" | "restrict" | "no_action";
  readonly validated: boolean;
  /** Postgres 18 has keys that only describe, and are never checked. */
  readonly enforced: boolean;
  /** The role may create it. */
  readonly restorable: boolean;
  /** Without `NOT VALID`. */
  readonly definition: string;
  readonly comment: string | null;
}

const columnNames = (relation: string, numbers: string): string => `ARRAY(
  SELECT attname FROM unnest(${numbers}) WITH ORDINALITY AS listed (number, place)
  LEFT JOIN pg_attribute ON attrelid = ${relation} AND attnum = number ORDER BY place)`;

// Postgres has no function that says whether a stored expression is immutable, so its tree is searched for calls.
const CONSTANT_DEFAULT = `
  SELECT pg_get_expr(tree, attrelid)
  FROM coalesce((SELECT adbin FROM pg_attrdef WHERE (adrelid, adnum) = (attrelid, attnum)), typdefaultbin) AS tree
  WHERE attgenerated = '' AND tree::text !~ 'SQLVALUEFUNCTION|COERCEVIAIO' AND NOT EXISTS (
    SELECT FROM regexp_matches(tree::text, 'funcid ([0-9]+)', 'g') AS called
    WHERE (SELECT provolatile FROM pg_proc WHERE pg_proc.oid = called[1]::oid) <> 'i')`;

const COLUMNS = `
  SELECT attname AS name, atttypid::bigint AS "typeOid", atttypmod AS "typeModifier",
    format_type(atttypid, atttypmod) AS declared, attlen < 0 AS varying, attgenerated <> '' AS generated,
    (SELECT oid::regcollation::text FROM pg_collation WHERE oid = attcollation AND NOT collisdeterministic) AS "looseCollation",
    attinhcount > 0 AS inherited, attnotnull OR typnotnull AS "notNull",
    atthasdef OR attidentity <> '' OR typdefault IS NOT NULL AS "hasDefault", (${CONSTANT_DEFAULT}) AS "constantDefault",
    (attnotnull OR typnotnull) AND NOT atthasdef AND attidentity = '' AND typdefault IS NULL AS required,
    CASE WHEN attidentity <> '' THEN pg_get_serial_sequence(attrelid::regclass::text, attname) ELSE (
      SELECT min(refobjid::regclass::text) FROM pg_attrdef
      JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid
      JOIN pg_sequence ON refclassid = 'pg_class'::regclass AND seqrelid = refobjid
      WHERE adrelid = attrelid AND adnum = attnum AND typcategory = 'N'
        AND pg_get_expr(adbin, adrelid) LIKE 'nextval(%'
    ) END AS sequence
  FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid
  WHERE attrelid = target.oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum`;

const INDEXES = `
  SELECT relname AS name, ${columnNames("indrelid", "indkey[0:indnkeyatts - 1]")} AS columns,
    indisvalid AND indpred IS NULL AND amname = 'btree' AS complete,
    indpred IS NOT NULL AS partial, amname = 'btree' AS btree,
    ARRAY(SELECT DISTINCT attname FROM pg_depend JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
      WHERE classid = 'pg_class'::regclass AND objid = indexrelid AND refobjid = indrelid ORDER BY 1) AS reads,
    EXISTS (SELECT FROM unnest(indkey::int2[], indcollation::oid[]) AS part (number, own)
      JOIN pg_attribute ON attrelid = indrelid AND attnum = number JOIN pg_collation ON pg_collation.oid = own
      WHERE own <> attcollation AND NOT collisdeterministic) AS "looserThanColumn",
    indisunique AS unique, indisprimary AS primary, NOT indimmediate AS deferrable,
    indisvalid AND NOT (indisunique OR indisexclusion OR indisclustered OR relispartition)
      AND relkind = 'i' AND reltablespace = 0 AND NOT starts_with(relname, '_ferry_') AS droppable,
    substr(pg_get_indexdef(indexrelid), length(format('CREATE INDEX %I ', relname)) + 1) AS definition,
    obj_description(indexrelid, 'pg_class') AS comment
  FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid JOIN pg_am ON pg_am.oid = relam
  WHERE indrelid = target.oid ORDER BY relname`;

const FOREIGN_KEYS = `
  SELECT conname AS name, ${columnNames("conrelid", "conkey")} AS columns,
    json_build_object('table', confrelid::regclass::text, 'columns', ${columnNames("confrelid", "confkey")}) AS "references",
    confrelid::bigint AS "referencedOid", convalidated AS validated,
    CASE confdeltype WHEN 'c' THEN 'cascade' WHEN 'n' THEN 'set_null' WHEN 'd' THEN 'set_default'
      WHEN 'r' THEN 'restrict' ELSE 'no_action' END AS "onDelete",
    pg_get_constraintdef(oid) !~ ' NOT ENFORCED$' AS enforced,
    (SELECT bool_and(has_column_privilege(confrelid, number, 'REFERENCES')) FROM unnest(confkey) AS number) AS restorable,
    regexp_replace(pg_get_constraintdef(oid), ' NOT VALID$', '') AS definition,
    obj_description(oid, 'pg_constraint') AS comment
  FROM pg_constraint WHERE conrelid = target.oid AND contype = 'f' AND conparentid = 0 ORDER BY conname`;

const list = (query: string): string => `(SELECT coalesce(json_agg(item), '[]') FROM (${query}) AS item)`;

const TABLES = `
  SELECT target.oid, relname AS "relationName", nullif(nspname, $2) AS schema, pg_has_role(relowner, 'USAGE') AS owned,
    EXISTS (SELECT FROM pg_trigger WHERE tgrelid = target.oid AND NOT tgisinternal) AS "hasTriggers",
    CASE relkind WHEN 'r' THEN 'table' WHEN 'p' THEN 'partitioned table' WHEN 'v' THEN 'view'
      WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' ELSE 'relation' END AS kind,
    ${list(COLUMNS)} AS columns, ${list(INDEXES)} AS indexes, ${list(FOREIGN_KEYS)} AS "foreignKeys"
  FROM pg_class AS target JOIN pg_namespace ON pg_namespace.oid = relnamespace`;

/** Those of the flows' targets that exist, by name. */
export function describeTargets(
  client: Client,
  sink: Sink,
  flows: readonly PlanFlow[],
): Promise<ReadonlyMap<string, Table>> {
  return describeTables(client, sink, targetsOf(flows));
}

export async function describeTable(client: Client, sink: Sink, target: Located): Promise<Table | undefined> {
  return (await describeTables(client, sink, [target])).get(target.table);
}

/** The oids of those of the flows' targets that exist. */
export async function targetOids(client: Client, { database }: Sink, flows: readonly PlanFlow[]): Promise<number[]> {
  const { rows } = await client.query<{ relation: number }>(`WITH ${LISTED} SELECT relation FROM listed`, [
    listTargets(database, targetsOf(flows)),
  ]);
  return rows.map(({ relation }) => relation);
}

/** For a table that need not be a target. */
export async function describeRelation(client: Client, sink: Sink, oid: number): Promise<Table | undefined> {
  return (await describeWhere(client, sink, targetsOf(flowsOn(sink)), "target.oid = $1", oid))[0];
}

/** Postgres takes longer to plan this query than to run it for many tables. */
const describeOnce = askingOnce<Located, Table[]>();

async function describeTables(
  client: Client,
  sink: Sink,
  targets: readonly Located[],
): Promise<ReadonlyMap<string, Table>> {
  if (targets.length === 0) return new Map();
  const isListed = `target.oid = ANY (ARRAY(WITH ${LISTED} SELECT relation FROM listed))`;
  const tables = await describeOnce(client, targets, (all) =>
    describeWhere(client, sink, all, isListed, listTargets(sink.database, all)),
  );
  const names = new Set(targets.map(({ table }) => table));
  return new Map(tables.filter(({ name }) => names.has(name)).map((table) => [table.name, table]));
}

async function describeWhere(
  client: Client,
  { database, plan }: Sink,
  targets: readonly Located[],
  condition: string,
  value: unknown,
): Promise<Table[]> {
  const { rows } = await client.query<Omit<Table, "name" | "only" | "createdBy" | "createdByFerryc">>(
    `${TABLES} WHERE ${condition}`,
    [value, database.schema],
  );
  const creators = await creatorsOf(
    client,
    rows.map(({ oid }) => oid),
  );
  return rows.map((table) => {
    const target = targets.find((each) => {
      const { schema, name } = relationOf(database, each);
      return name === table.relationName && schema === (table.schema ?? database.schema);
    });
    const name = target?.table ?? (table.schema ? `${table.schema}.${table.relationName}` : table.relationName);
    const createdBy = creators.get(table.oid) ?? null;
    return { ...table, name, only: target?.only ?? false, createdBy, createdByFerryc: createdBy === plan.name };
  });
}

/** Its name as SQL. */
export function quoteTable(table: Table): string {
  return quoteBeside(table, table.relationName);
}

/** A name in the table's schema, such as an index's, as SQL. */
export function quoteBeside({ schema }: Table, name: string): string {
  return schema ? `${quoteName(schema)}.${quoteName(name)}` : quoteName(name);
}

/** What follows `FROM` to read its own rows. */
export function rowsOf(table: Table): string {
  return `${table.only ? "ONLY " : ""}${quoteTable(table)}`;
}

export async function hasRows(client: Client, table: Table): Promise<boolean> {
  return (await client.query(`SELECT FROM ${rowsOf(table)} LIMIT 1`)).rowCount === 1;
}

/** Whether this is the table as Postgres prints it, which quotes only the names that need it. */
export function isPrintedAs({ schema, relationName }: Table, printed: string): boolean {
  const spellings = (name: string): string[] => [name, quoteName(name)];
  const prefixes = schema ? spellings(schema).map((each) => `${each}.`) : [""];
  return prefixes.some((prefix) => spellings(relationName).some((name) => prefix + name === printed));
}

/** A flow may have gained columns since a run last loaded its table. */
export function hasColumns(table: Table, names: readonly string[]): boolean {
  return names.every((name) => table.columns.some((column) => column.name === name));
}

/** Whether the index finds rows by these columns, in whatever order it has them. */
export function startsWith(index: Index, columns: readonly string[]): boolean {
  const leading = index.columns.slice(0, columns.length);
  return index.complete && columns.every((column) => leading.includes(column));
}

/** Whether a foreign key or an `ON CONFLICT` can rely on these columns. */
export function isUniqueOn(table: Table, columns: readonly string[]): boolean {
  return table.indexes.some((index) => isKeyIndex(index, columns));
}

export function isKeyIndex(index: Index, columns: readonly string[]): boolean {
  return index.unique && !index.deferrable && index.columns.length === columns.length && startsWith(index, columns);
}
