import type { Client } from "pg";

// ferryc's own settings are not in `pg_settings`.
const SETTINGS = `
  SELECT name, current_setting(name) AS value FROM pg_settings
  WHERE source = 'session' AND name NOT IN ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
  UNION SELECT name, value
  FROM unnest('{ferry.run_id, ferry.started_at, ferry.sampling}'::text[]) AS name, current_setting(name, true) AS value
  WHERE value <> ''`;

const TEMPORARY_OBJECTS = `
  SELECT format('DROP %s IF EXISTS %s CASCADE', replace(type, ' object', ''), identity) AS drop
  FROM pg_depend, pg_identify_object(classid, objid, 0)
  WHERE refclassid = 'pg_namespace'::regclass AND refobjid = pg_my_temp_schema()`;

/**
 * Runs `work` in the caller's transaction, and then ends what it has left on the session: settings, a role, advisory
 * locks and temporary objects. That is done before the commit, after which a pooler may lend the session to others.
 * If `work` throws, the rollback does the same.
 */
export async function containSession(client: Client, work: () => Promise<void>): Promise<void> {
  const temporaryObjects = async (): Promise<string[]> =>
    (await client.query<{ drop: string }>(TEMPORARY_OBJECTS)).rows.map(({ drop }) => drop);
  const { rows: settings } = await client.query(SETTINGS);
  const earlier = new Set(await temporaryObjects());
  await work();
  await client.query("RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; SELECT pg_advisory_unlock_all()");
  await client.query(
    "SELECT set_config(name, value, true) FROM json_to_recordset($1) AS each (name text, value text)",
    [JSON.stringify(settings)],
  );
  const drops = (await temporaryObjects()).filter((drop) => !earlier.has(drop));
  if (drops.length > 0) await client.query(drops.join(";\n"));
}
