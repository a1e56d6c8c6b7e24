import type { Client } from "pg";

/** Whether the session is a dry run's that loads only some of the records. */
export async function isSampling(client: Client): Promise<boolean> {
  return (await client.query("SELECT WHERE current_setting('ferry.sampling', true) = 'on'")).rowCount === 1;
}
