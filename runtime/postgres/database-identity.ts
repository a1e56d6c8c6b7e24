import type { Client } from "pg";

const known = new WeakMap<Client, Promise<string>>();

/** The cluster's identifier and the database's, which a restart, a pooler or a promoted standby all keep. */
export function databaseIdentity(client: Client): Promise<string> {
  const identity = known.get(client) ?? readIdentity(client);
  known.set(client, identity);
  identity.catch(() => known.delete(client));
  return identity;
}

async function readIdentity(client: Client): Promise<string> {
  const { rows } = await client.query<{ database: string; permitted: boolean }>(
    `SELECT oid || ':' || datname AS database,
       pg_catalog.has_function_privilege('pg_catalog.pg_control_system()', 'EXECUTE') AS permitted
     FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database()`,
  );
  // Some hosted services withhold the cluster's identifier.
  const cluster = rows[0]?.permitted
    ? await client.query<{ id: string }>("SELECT system_identifier::text AS id FROM pg_catalog.pg_control_system()")
    : undefined;
  return `postgres:${cluster?.rows[0]?.id ?? ""}:${rows[0]?.database}`;
}
