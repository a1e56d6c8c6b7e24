// Whether the snapshots of several sessions are the same. The binlog cannot say: a session may switch it off, and a server
// may have none. But InnoDB adds to its redo log just before a commit can be seen. So nothing has committed between the
// snapshots if that log has not grown, and if nobody was in the middle of a statement once its size had been noted.
import type { Session } from "./session.js";

export const BEGIN = "START TRANSACTION WITH CONSISTENT SNAPSHOT";

/** Begins a transaction in each session, and says whether it is certain that they all see the same. */
export async function beginAtOneMoment(sessions: readonly Session[]): Promise<boolean> {
  const first = sessions[0]!;
  const before = await redoCounter(first);
  if (before === undefined || !(await isAlone(first))) return false;
  await Promise.all(sessions.map((session) => session.query(BEGIN)));
  return before === (await redoCounter(first));
}

async function statusOf(session: Session, ...names: string[]): Promise<(string | undefined)[]> {
  const rows = await session.query(`SHOW GLOBAL STATUS WHERE variable_name IN ('${names.join("', '")}')`);
  return names.map((name) => rows.find(([each]) => each?.toLowerCase() === name)?.[1] ?? undefined);
}

async function redoCounter(session: Session): Promise<string | undefined> {
  if (session.isMariadb) return (await statusOf(session, "innodb_lsn_current"))[0];
  const [writes, isEnabled] = await statusOf(session, "innodb_log_write_requests", "innodb_redo_log_enabled");
  // A managed server that has a storage layer of its own leaves it at 0.
  return isEnabled === "OFF" || writes === "0" ? undefined : writes;
}

async function isAlone(session: Session): Promise<boolean> {
  const [running, anonymous, galera] = await statusOf(
    session,
    "threads_running",
    "ongoing_anonymous_transaction_count",
    "wsrep_ready",
  );
  if (galera === "ON") return false;
  if (session.isMariadb) return running === "1";
  // MySQL counts its scheduler of events as running. It does not count a replica's appliers, which own what they commit.
  const [[scheduler, owned] = []] = await session.query("SELECT @@global.event_scheduler, @@global.gtid_owned");
  return running === (scheduler === "ON" ? "2" : "1") && anonymous === "0" && !owned;
}
