import type { Client } from "pg";

/** The major version, such as 16. */
export async function serverVersion(client: Client): Promise<number> {
  const { rows } = await client.query<{ version: number }>(
    "SELECT current_setting('server_version_num')::int / 10000 AS version",
  );
  return Number(rows[0]?.version);
}
