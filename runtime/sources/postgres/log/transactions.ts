import { printable } from "../../../common/index.js";
import { withClient } from "../../../postgres/index.js";
import { type Followed, familyOf, lookUp, onSource } from "./followed.js";
import { waitUntil } from "./wait.js";

const PROCESS = "format('process %s (%s)', pid, concat_ws(', ', usename, nullif(application_name, ''), state))";
const PREPARED = "format('the prepared transaction %L', gid)";

/** Waits until every transaction that has written anything so far, in any database, has ended. */
export async function outlastTransactions(followed: Followed, signal: AbortSignal): Promise<void> {
  const { rows } = await onSource(followed, (client) => client.query<{ id: string }>("SELECT txid_current() AS id"));
  const id = String(rows[0]?.id);
  const haveEnded = async (): Promise<boolean> => {
    const query = "SELECT WHERE txid_snapshot_xmin(txid_current_snapshot()) > $1";
    return Boolean((await withClient(followed.server, (client) => client.query(query, [id]))).rowCount);
  };
  await waitUntil(haveEnded, signal, () => nameOldestTransactions(followed));
}

/** Tells the user which transactions a start is waiting for. */
export async function nameOldestTransactions(followed: Followed): Promise<void> {
  const { rows } = await withClient(followed.server, (client) =>
    client.query<{ who: string }>(
      `SELECT ${PROCESS} AS who, age(backend_xid) FROM pg_stat_activity WHERE backend_xid IS NOT NULL
       UNION ALL SELECT ${PREPARED}, age(transaction) FROM pg_prepared_xacts
       ORDER BY age DESC LIMIT 3`,
    ),
  );
  if (rows.length === 0) return;
  const oldest = printable(rows.map(({ who }) => who).join(", "));
  followed.notify(`\`${followed.server.name}\` is waiting for older transactions to end, first of all ${oldest}`);
}

/**
 * A phrase for each transaction that has or awaits a lock for writing on a followed table. ferryc takes no such lock,
 * and autovacuum, which may, has no user.
 */
export async function openWriters(followed: Followed): Promise<string[]> {
  const query = `WITH RECURSIVE ${familyOf(followed.server.schema, followed.inputs)},
    locks AS MATERIALIZED (SELECT * FROM pg_locks),
    writers AS (
      SELECT pid, virtualtransaction, string_agg(DISTINCT root::regclass::text, ', ') AS tables
      FROM locks JOIN family ON family.oid = relation
      WHERE locktype = 'relation' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
        AND mode IN ('RowExclusiveLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
      GROUP BY pid, virtualtransaction
    )
    SELECT ${PROCESS} AS who, tables FROM writers LEFT JOIN pg_stat_activity AS activity USING (pid)
    WHERE pid IS NOT NULL AND (usesysid IS NOT NULL OR activity.pid IS NULL)
    UNION ALL
    SELECT coalesce((
      SELECT ${PREPARED} FROM locks JOIN pg_prepared_xacts ON transaction = transactionid
      WHERE locks.virtualtransaction = writers.virtualtransaction LIMIT 1
    ), 'a prepared transaction'), tables
    FROM writers WHERE pid IS NULL
    ORDER BY who`;
  const { rows } = await lookUp(followed, (client) => client.query<{ who: string; tables: string }>(query));
  return rows.map(({ who, tables }) => printable(`${who} is writing to ${tables}`));
}
