// What a copy of the schema must know about the user's functions, which `pg_dump` does not say.
import type { Client } from "pg";
import type { SchemaDump } from "../../../plan/index.js";
import { classifyError, LOOKS_BEYOND_ROW, quoteName, TAKES_CALLERS_PATH } from "../../../postgres/index.js";
import { notOfAnExtension } from "../catalog/index.js";

/** A function is called if a table, a domain, an index or a materialized view needs it, through views and functions too. */
const FUNCTIONS = `WITH RECURSIVE needed (classid, objid) AS (
  SELECT tableoid, oid FROM pg_class WHERE oid >= 16384 AND relkind <> 'v'
  UNION SELECT tableoid, oid FROM pg_constraint WHERE contype = 'c'
  UNION SELECT tableoid, oid FROM pg_statistic_ext
  UNION SELECT pg_attrdef.tableoid, oid FROM pg_attrdef
    JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum) WHERE attgenerated <> ''
  UNION SELECT further.* FROM needed, LATERAL (
    SELECT refclassid, refobjid FROM pg_depend WHERE (pg_depend.classid, pg_depend.objid) = (needed.classid, needed.objid)
    UNION ALL SELECT tableoid, oid FROM pg_rewrite WHERE (needed.classid, ev_class, ev_type) = ('pg_class'::regclass, needed.objid, '1')
  ) AS further
)
SELECT nspname AS schema, proname AS "ownName", format('%I.%I', nspname, proname) AS name, prosrc AS body,
  (pg_proc.tableoid, pg_proc.oid) IN (TABLE needed) AS "isCalled"
FROM pg_proc JOIN pg_namespace ON pg_namespace.oid = pronamespace
WHERE ${TAKES_CALLERS_PATH} ORDER BY name`;

/** What is found only on a search path. A function's name ends with `(`. */
const NAMES = `WITH named (namespace, name) AS (
  SELECT relnamespace, relname::text FROM pg_class WHERE relkind NOT IN ('i', 'I')
  UNION SELECT typnamespace, typname FROM pg_type
  UNION SELECT pronamespace, proname || '(' FROM pg_proc
  UNION SELECT oprnamespace, oprname FROM pg_operator
  UNION SELECT cfgnamespace, cfgname FROM pg_ts_config
  UNION SELECT dictnamespace, dictname FROM pg_ts_dict
)
SELECT nspname AS schema, array_agg(name) AS names FROM named JOIN pg_namespace ON pg_namespace.oid = namespace GROUP BY 1`;

/** A name with the dots around it and the parenthesis after it, or an operator. */
const WORD = /(\.\s*)?(?:"((?:[^"]|"")+)"|([\p{L}_][\p{L}\d_$]*))\s*(\(|(?=(\.)))?|[-+*/<>=~!@#%^&|?]+/gu;

interface UserFunction {
  readonly schema: string;
  readonly ownName: string;
  readonly name: string;
  readonly body: string;
  readonly isCalled: boolean;
}

/** Each has a query for a row that breaks it, or for a domain one for each column of that type. */
const DOUBTFUL_CHECKS = `SELECT nspname AS schema, quote_ident(conname) AS name,
  CASE contypid WHEN 0 THEN 'TABLE' ELSE 'DOMAIN' END AS "holderKind",
  CASE contypid WHEN 0 THEN conrelid::regclass::text ELSE contypid::regtype::text END AS holder,
  pg_get_constraintdef(pg_constraint.oid) AS definition, obj_description(pg_constraint.oid, 'pg_constraint') AS comment,
  ARRAY(
    SELECT format('SELECT FROM %s WHERE NOT (%s) LIMIT 1', relation, pg_get_expr(conbin, conrelid)) FROM (
      SELECT CASE WHEN connoinherit THEN 'ONLY ' ELSE '' END || conrelid::regclass WHERE contypid = 0
      UNION ALL
      SELECT format('(SELECT %I AS value FROM ONLY %s) AS held', attname, attrelid::regclass)
      FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid WHERE atttypid = contypid AND contypid <> 0 AND relkind = 'r'
    ) AS probed (relation)
  ) AS probes
FROM pg_constraint JOIN pg_namespace ON pg_namespace.oid = connamespace
WHERE nspname = ANY ($1::text[]) AND contype = 'c' AND convalidated AND coninhcount = 0 AND ${LOOKS_BEYOND_ROW}
  AND ${notOfAnExtension("pg_class", "conrelid")} AND ${notOfAnExtension("pg_type", "contypid")}
ORDER BY holder, name`;

type BrokenCheck = SchemaDump["brokenChecks"][number];

/** `client` is in a read-only transaction with an empty search path, and is left so. */
export async function surveyFunctions(
  client: Client,
  schemas: readonly string[],
): Promise<Pick<SchemaDump, "calledFunctions" | "brokenChecks">> {
  const { rows: functions } = await client.query<UserFunction>(FUNCTIONS);
  const called = functions.filter(({ isCalled }) => isCalled);
  const listed = called.length > 0 ? (await client.query<{ schema: string; names: string[] }>(NAMES)).rows : [];
  const names = new Map(listed.map((row) => [row.schema, new Set(row.names)]));
  const doubtful = await client.query<BrokenCheck & { schema: string; probes: string[] }>(DOUBTFUL_CHECKS, [schemas]);

  await client.query("SAVEPOINT functions; SET LOCAL search_path TO DEFAULT");
  const { rows: usual } = await client.query<{ name: string }>("SELECT unnest(current_schemas(false))::text AS name");
  // An application may set a path of its own, which would have the schema that it works in.
  const pathFor = (schema: string): string[] => [...new Set([...usual.map(({ name }) => name), schema, "public"])];
  const brokenChecks: BrokenCheck[] = [];
  for (const { schema, probes, ...check } of doubtful.rows) {
    await client.query(`ROLLBACK TO functions; SET LOCAL search_path = ${pathFor(schema).map(quoteName).join(", ")}`);
    if (await findsRow(client, probes)) brokenChecks.push(check);
  }
  await client.query("ROLLBACK TO functions; RELEASE functions");

  const calledFunctions = called.map((entry) => {
    const path = pathFor(entry.schema);
    const homeOf = (word: string): string | undefined =>
      ["pg_catalog", ...path].find((schema) => names.get(schema)?.has(word));
    const isElsewhere = (word: string): boolean => !["pg_catalog", "public", undefined].includes(homeOf(word));
    return { name: entry.name, neededPath: bareWords(entry, functions).some(isElsewhere) ? path : undefined };
  });
  return { calledFunctions, brokenChecks };
}

/** The names without a schema in a function's body and in those that it calls. It is not parsed, so any word counts. */
function bareWords(entry: UserFunction, functions: readonly UserFunction[]): string[] {
  const [reached, words] = [new Set([entry]), new Set<string>()];
  for (const { body } of reached) {
    for (const [operator, dotBefore, quoted, plain, after = "", dotAfter] of body.matchAll(WORD)) {
      const word = quoted?.replaceAll('""', '"') ?? plain?.toLowerCase() ?? operator;
      if (!dotBefore && !dotAfter) words.add(word + after);
      if (after) for (const callee of functions) if (callee.ownName === word) reached.add(callee);
    }
  }
  return [...words];
}

/** A check that cannot be tried here, as when its function raises an error, is left for the run to try. */
async function findsRow(client: Client, queries: readonly string[]): Promise<boolean> {
  try {
    for (const query of queries) if ((await client.query(query)).rows.length > 0) return true;
  } catch (error) {
    if (classifyError(error) === "transient") throw error;
  }
  return false;
}
