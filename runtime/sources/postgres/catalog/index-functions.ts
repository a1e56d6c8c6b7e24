// To plan any query of a table, Postgres reads the bodies of the SQL functions in its indexes, and fails if they name what
// is not on the search path. A reader's path is its own schema alone, since that decides how names are printed. But
// Postgres keeps what it has read, so it is enough to plan one query first, on the path that the application has.
import type { Client } from "pg";
import { quoteText, TAKES_CALLERS_PATH } from "../../../postgres/index.js";

const TABLES = `SELECT DISTINCT (pg_identify_object('pg_class'::regclass, indexed, 0)).identity AS name, concat_ws(', ', nullif(reset_val, '""'), quote_ident(nspname)) AS path
FROM pg_index
JOIN pg_depend ON (classid, objid, refclassid) = ('pg_class'::regclass, indexrelid, 'pg_proc'::regclass)
JOIN pg_proc ON pg_proc.oid = refobjid JOIN pg_language ON pg_language.oid = prolang
JOIN pg_namespace ON pg_namespace.oid = pronamespace,
  coalesce(pg_partition_root(indrelid)::oid, indrelid) AS indexed, pg_settings
WHERE (indexprs IS NOT NULL OR indpred IS NOT NULL) AND lanname = 'sql' AND ${TAKES_CALLERS_PATH}
  AND pg_settings.name = 'search_path'
  AND NOT (nspname = current_schema() AND reset_val IN (quote_ident(nspname), '"$user", ' || quote_ident(nspname))
    AND (nspname = current_user OR to_regnamespace(quote_ident(current_user)) IS NULL))`;

/** A statement after which a transaction can read those tables. It keeps no lock. Nothing, if there is no such table. */
export async function indexFunctionsStatement(client: Client): Promise<string | undefined> {
  const { rows } = await client.query<{ name: string; path: string }>(TABLES);
  // The error undoes the path and the lock. If it is an earlier one, a read of that table will meet it again.
  const blocks = rows.map(
    ({ name, path }) => `BEGIN
      PERFORM set_config('search_path', ${quoteText(path)} || ', ' || current_setting('search_path'), true);
      EXECUTE ${quoteText(`LOCK ${name} IN ACCESS SHARE MODE NOWAIT; EXPLAIN SELECT FROM ${name}`)};
      RAISE 'planned';
    EXCEPTION WHEN OTHERS THEN NULL; END;`,
  );
  return rows.length > 0 ? `DO ${quoteText(`BEGIN ${blocks.join("\n")} END`)}` : undefined;
}
