import type { Database } from "../connectors/connector.js";
import { whileLent } from "../connectors/while-lent.js";
import type { RunContext } from "../executor/run-context.js";
import { withClient } from "../postgres/transaction.js";
import type { RunReference } from "./protocol.js";

// A frozen worker keeps its transaction open, and its claim with it. So an activity's sessions carry its name,
// and whoever takes its work over ends them.

/** The start of the name of every session of a run, of one attempt at it, or of one activity. */
export function sessionName(...parts: readonly string[]): string {
  return `ferryc ${parts.join(" ")} `;
}

/** Connections whose database sessions have this `application_name`, which a pooler keeps with its client too. */
export function withSessionName(connections: RunContext["connections"], name: string): RunContext["connections"] {
  const named = (database: Database): Database =>
    whileLent(database, async (client) => {
      await client.query("SELECT set_config('application_name', $1, false)", [name]);
      return () => client.query("RESET application_name");
    });
  return {
    source: (connection) => connections.source(connection),
    connector: (connection) => connections.connector(connection),
    database: async (connection) => named(await connections.database(connection)),
  };
}

/** Ends this role's sessions whose name starts so, on every database that the plan writes. */
export async function endSessions({ loaded: { plan }, connections }: RunContext, name: string): Promise<void> {
  for (const written of new Set([
    ...plan.flows.map(({ sink }) => sink),
    ...(plan.models?.connection ? [plan.models.connection] : []),
  ])) {
    await withClient(await connections.database(written), (client) =>
      client.query(
        `SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
         WHERE datname = current_database() AND usename = session_user AND starts_with(application_name, $1)`,
        [name],
      ),
    );
  }
}

/** The lock that the command holds while it follows its workflow, and the owner of that workflow's notes in the state. */
export function attemptName({ attempt }: RunReference): string {
  return `attempt ${attempt}`;
}
