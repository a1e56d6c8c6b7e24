import { createHash } from "node:crypto";
import type { Database } from "../connectors/connector.js";
import { withClient } from "../postgres/transaction.js";

// A worker on another machine may freeze, or outlive the command that it worked for, with a transaction still open.
// So its sessions are named, and whoever takes its work over ends them.

const NAMED = `FROM pg_stat_activity
  WHERE datname = current_database() AND usename = session_user AND starts_with(application_name, $1)`;

/** The `application_name` of a migration's sessions, which a pooler keeps too. More `parts` narrow it. */
export function sessionName({ schema }: Database, migration: string, parts: readonly string[]): string {
  // Postgres keeps 63 bytes of it.
  const digest = createHash("sha256")
    .update(JSON.stringify([schema, migration]))
    .digest("hex");
  return `${["ferryc", digest.slice(0, 12), ...parts].join(" ")} `;
}

/** Ends this role's sessions whose name starts with those parts, and waits until they have rolled back. */
export async function endSessions(database: Database, migration: string, parts: readonly string[] = []): Promise<void> {
  await withClient(database, async (client) => {
    const name = sessionName(database, migration, parts);
    const { rows } = await client.query<{ pid: number }>(`SELECT pid ${NAMED}`, [name]);
    // Apart from the search, so that a run without workers needs no right to this function. By its turn, a session may
    // be doing another's work.
    for (const { pid } of rows)
      await client.query(`SELECT pg_terminate_backend(pid, 5000) ${NAMED} AND pid = $2`, [name, pid]);
  });
}
