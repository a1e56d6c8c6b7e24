import type { Client } from "pg";
import type { PlanTarget } from "../../plan/index.js";
import { givenParts, isScriptPart, type RecordedChange } from "../../store/index.js";
import { createAsTemporary, quoteCopy, type Sink } from "../session/index.js";
import { quoteTable, type Table } from "./describe-tables.js";
import { isOrigin } from "./origins.js";

// A part is a column, key, index or foreign key, written as a phrase that both names and defines it. ferryc records the
// parts that it gives a table, so that `--fresh` can tell what others have added since.

const COLUMNS = `
  SELECT format('the column \`%s\` (%s)', attname, concat_ws(' ', format_type(atttypid, atttypmod),
      CASE WHEN attcollation <> typcollation THEN 'COLLATE ' || attcollation::regcollation END,
      CASE WHEN attnotnull THEN 'NOT NULL' END,
      CASE attidentity WHEN 'a' THEN 'IDENTITY ALWAYS' WHEN 'd' THEN 'IDENTITY' END,
      CASE attgenerated WHEN '' THEN 'DEFAULT ' ELSE 'GENERATED ' END || pg_get_expr(adbin, adrelid))) AS part,
    attname AS name
  FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum`;

const grants = (acl: string): string =>
  `ARRAY(SELECT DISTINCT (grantee, privilege_type, is_grantable) FROM aclexplode(${acl}) ORDER BY 1)`;
const defaultGrants = (schema: string): string =>
  `(SELECT defaclacl FROM pg_default_acl
    WHERE defaclrole = own.relowner AND defaclobjtype = own.relkind AND defaclnamespace = ${schema})`;
const BUILT_IN_GRANTS = `acldefault(lower(own.relkind)::"char", own.relowner)`;

/** All else that goes with a dropped table, or keeps it from being dropped, but for other tables' foreign keys. */
const SETTINGS = `
  WITH own AS (
    SELECT * FROM pg_class WHERE oid = ANY ($1::oid || ARRAY(
      SELECT indexrelid FROM pg_index WHERE indrelid = $1
      UNION SELECT objid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
      WHERE (classid, refclassid, refobjid, deptype) = ('pg_class'::regclass, 'pg_class'::regclass, $1, 'i'))))
  SELECT setting FROM own, LATERAL (VALUES
    ('row-level security', relrowsecurity OR relforcerowsecurity),
    ('its grants', relkind IN ('r', 'S') AND ${grants(`coalesce(relacl, ${BUILT_IN_GRANTS})`)}
      <> ${grants(`coalesce(${defaultGrants("0")}, ${BUILT_IN_GRANTS}) || ${defaultGrants("own.relnamespace")}`)}
      OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = own.oid AND attacl IS NOT NULL)),
    ('its owner, ' || relowner::regrole, relkind = 'r' AND pg_get_userbyid(relowner) <> current_user),
    ('its comments', EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = ('pg_class'::regclass, own.oid))
      OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = own.oid AND obj_description(oid, 'pg_constraint') IS NOT NULL)),
    ('its security labels', EXISTS (SELECT FROM pg_seclabel WHERE (classoid, objoid) = ('pg_class'::regclass, own.oid))),
    ('its replica identity', relkind = 'r' AND relreplident <> 'd'),
    ('its place under another table', EXISTS (SELECT FROM pg_inherits WHERE inhrelid = own.oid)),
    ('its storage settings', relpersistence <> 'p' OR reltablespace <> 0 OR NOT coalesce(reloptions, '{}') <@ $2
      OR EXISTS (SELECT FROM pg_index WHERE indexrelid = own.oid AND indisclustered)
      OR relkind = 'r' AND EXISTS (SELECT FROM pg_attribute JOIN pg_type ON pg_type.oid = atttypid WHERE attrelid = own.oid
        AND (attstattarget >= 0 AND attnum > 0 OR attoptions::text ~ 'n_distinct'
          OR attstorage <> typstorage OR attcompression <> '')))
  ) AS known (setting, present) WHERE present
  UNION
  SELECT format('publication %I', pubname) FROM own, pg_publication AS publication WHERE relkind = 'r' AND (puballtables
    OR EXISTS (SELECT FROM pg_publication_namespace WHERE (pnpubid, pnnspid) = (publication.oid, relnamespace)))
  UNION
  SELECT coalesce(
    (SELECT pg_describe_object('pg_class'::regclass, ev_class, 0) FROM pg_rewrite
      WHERE classid = 'pg_rewrite'::regclass AND oid = objid AND ev_type = '1'),
    pg_describe_object(classid, objid, objsubid))
  FROM own LEFT JOIN pg_type ON pg_type.oid = reltype JOIN pg_depend ON deptype IN ('n', 'a') AND (refclassid, refobjid) IN (
    ('pg_class'::regclass, own.oid), ('pg_type'::regclass, reltype), ('pg_type'::regclass, typarray))
  WHERE NOT (classid = 'pg_class'::regclass AND objid IN (SELECT oid FROM own))
    AND NOT EXISTS (SELECT FROM pg_attrdef WHERE classid = 'pg_attrdef'::regclass AND oid = objid AND adrelid = $1)
    AND NOT EXISTS (SELECT FROM pg_constraint WHERE classid = 'pg_constraint'::regclass AND oid = objid AND contype <> 'c')
  ORDER BY 1`;

type Names = readonly (string | null)[];
const listed = (columns: Names): string => `(${columns.map((column) => column ?? "…").join(", ")})`;
const keyPart = (columns: Names): string => `the primary key ${listed(columns)}`;
const indexPart = (name: string): string => `the index \`${name}\``;
const foreignKeyPart = (name: string, table: string): string =>
  `the foreign key \`${name}\` to \`${table.replaceAll('"', "")}\``;

async function columnsOf(client: Client, table: string): Promise<readonly { part: string; name: string }[]> {
  return (await client.query<{ part: string; name: string }>(COLUMNS, [table])).rows.filter(
    ({ name }) => !isOrigin(name),
  );
}

/** `table` is SQL. */
export async function columnParts(client: Client, table: string): Promise<readonly string[]> {
  return (await columnsOf(client, table)).map(({ part }) => part);
}

/** What a run gives a table of ferryc's own after it has created it. */
export function laterParts({ key, indexes, foreignKeys }: PlanTarget): readonly string[] {
  return [
    ...(key.length > 0 ? [keyPart(key)] : []),
    ...indexes.map(({ name }) => indexPart(name)),
    ...foreignKeys.map(({ name, references }) => foreignKeyPart(name, references.table)),
  ];
}

export interface TableParts {
  /** What ferryc gave the table, and it still has. */
  readonly made: readonly string[];
  /** What others have given it, or built on it. */
  readonly added: readonly string[];
}

/** For a table that ferryc created. What `changes` has suspended counts as present. */
export async function partsOf(
  client: Client,
  sink: Sink,
  target: PlanTarget,
  table: Table,
  changes: readonly RecordedChange[],
): Promise<TableParts> {
  const columns = await columnsOf(client, quoteTable(table));
  const suspended = changes.filter(({ relation }) => relation === table.oid);
  const key = table.indexes.filter(({ primary }) => primary).map((index) => keyPart(index.columns));
  const present = new Set([
    ...columns.map(({ part }) => part),
    ...key,
    ...table.indexes
      .filter(({ primary, name }) => !primary && !name.startsWith("_ferry_"))
      .map(({ name }) => indexPart(name)),
    ...table.foreignKeys.map(({ name, references }) => foreignKeyPart(name, references.table)),
    ...suspended.flatMap(({ kind, name, detail }) => {
      if (kind === "dropped foreign key") return foreignKeyPart(name, detail.references.table);
      return kind === "dropped index" ? indexPart(name) : [];
    }),
  ]);
  const given = await givenParts(client, sink, table.oid);
  const ours = new Set([
    ...given.parts,
    ...columns.filter(({ name }) => given.untouchedColumns.includes(name)).map(({ part }) => part),
    ...(target.key.length > 0 ? key : []),
    ...laterParts(target),
  ]);
  const ownOptions = suspended.some(({ kind }) => kind === "paused autovacuum") ? ["autovacuum_enabled=off"] : [];
  const { rows } = await client.query<{ setting: string }>(SETTINGS, [table.oid, ownOptions]);
  return {
    made: [...present].filter((part) => ours.has(part)),
    added: [
      ...[...present].filter((part) => !ours.has(part)),
      ...rows.map(({ setting }) => setting),
      ...given.parts.filter(isScriptPart),
    ],
  };
}

/** Those of these parts that the table would not have, were it created today. The flow's enum types must exist. */
export async function outdatedParts(
  client: Client,
  sink: Sink,
  target: PlanTarget,
  parts: readonly string[],
): Promise<readonly string[]> {
  await createAsTemporary(client, sink, [target.create]);
  const wanted = new Set([...(await columnParts(client, quoteCopy(target))), ...laterParts(target)]);
  await client.query(`DROP TABLE ${quoteCopy(target)}`);
  return parts.filter((part) => !wanted.has(part));
}
