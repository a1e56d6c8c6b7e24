import type { Client } from "pg";
import { classifyError, type Reach, sqlState } from "../../../postgres/index.js";
import { PipelinedClient } from "./pipelined-client.js";
import { processOf } from "./session-activity.js";

const SPARE_CONNECTIONS = `
  WITH session AS (SELECT usesysid, datid FROM pg_catalog.pg_stat_activity WHERE datid IS NOT NULL)
  SELECT pg_catalog.pg_backend_pid() AS pid, least(
    current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
      - coalesce(current_setting('reserved_connections', true)::int, 0) - (SELECT count(*) FROM session),
    nullif(rolconnlimit, -1) - (SELECT count(*) FROM session WHERE usesysid = role.oid),
    nullif(datconnlimit, -1) - (SELECT count(*) FROM session WHERE datid = database.oid))::int AS spare
  FROM pg_catalog.pg_roles AS role, pg_catalog.pg_database AS database
  WHERE rolname = session_user AND datname = current_database()`;

/** For a client that is in no transaction. A server that will not say how busy it is has nothing to spare. */
export async function readReach(client: Client): Promise<Reach> {
  const { rows } = await client.query<{ pid: number; spare: number }>(SPARE_CONNECTIONS).catch((error: unknown) => {
    if (sqlState(error) === undefined || classifyError(error) === "transient") throw error;
    return { rows: [] };
  });
  // A pooler makes up the process ids that it gives its clients.
  const direct = rows.find(({ pid }) => pid === processOf(client));
  const roundTripMs = direct && client instanceof PipelinedClient ? client.roundTripMs : 0;
  return { roundTripMs, spareConnections: direct?.spare ?? 0 };
}
