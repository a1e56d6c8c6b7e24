// A transaction is in the binlog a moment before other sessions see it, or much longer if it waits for a replica. A row
// that was read again in that moment would stay as it was, for ever.
import { setTimeout as sleep } from "node:timers/promises";
import type { Server, Session } from "../connect/index.js";
import { refusal } from "./followed.js";
import { comparePlaces, endOfLog, type Place } from "./position.js";

const FIRST_WAIT_MS = 2;
const LONGEST_WAIT_MS = 250;

/** Transactions that have been read from the log. */
export interface Logged {
  /** Where the last of them begins. */
  readonly last: Place;
  /** Those that were prepared first, by their names in hex. */
  readonly xids: readonly string[];
}

export async function untilReadable(
  server: Server,
  isMariadb: boolean,
  logged: Logged,
  signal: AbortSignal,
): Promise<void> {
  if (!isMariadb) return outlast(server, committing(server), signal);
  await until(server, signal, async (session) => {
    const seen = await snapshotPlace(session);
    return comparePlaces(seen, logged.last) > 0 && (seen.file === logged.last.file || (await isSettled(session, seen)));
  });
  // MariaDB commits these outside the order of its log.
  if (logged.xids.length === 0) return;
  await outlast(
    server,
    async (session) => (await preparedXids(session)).filter((xid) => logged.xids.includes(xid)),
    signal,
  );
}

/** A place near the end of the log, once all that is before it can be read. */
export async function readablePlace(server: Server, signal: AbortSignal): Promise<Place> {
  if (!(await server.lookUp(async ({ isMariadb }) => isMariadb))) {
    const { file, offset } = await server.lookUp(endOfLog);
    await outlast(server, committing(server), signal);
    return { file, offset };
  }
  let place!: Place;
  await until(server, signal, async (session) => isSettled(session, (place = await snapshotPlace(session))));
  await outlast(server, preparedXids, signal);
  return place;
}

/** MariaDB's prepared XA transactions, by their names in hex. */
export async function preparedXids(session: Session): Promise<string[]> {
  return (await session.cells("XA RECOVER")).map((row) => row[3]?.toString("hex") ?? "");
}

/** In MySQL a transaction owns its GTID from before it is logged until after it has committed. */
function committing({ name }: Server): (session: Session) => Promise<readonly string[]> {
  return async (session) => {
    const [[mode, owned] = []] = await session.query("SELECT @@global.gtid_mode, @@global.gtid_owned");
    if (mode !== "ON") throw refusal("F0420", `\`${name}\` no longer has \`gtid_mode = ON\``, "set it again");
    return owned?.match(/\d+#\d+/g) ?? [];
  };
}

/** The place in MariaDB's log up to which a new reader sees. */
async function snapshotPlace(session: Session): Promise<Place> {
  await session.query("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  const rows = await session.query("SHOW STATUS LIKE 'binlog\\_snapshot\\_%'").finally(() => session.query("COMMIT"));
  const value = (name: string): string => rows.find(([each]) => each?.toLowerCase().endsWith(name))?.[1] ?? "";
  return { file: value("file"), offset: Number(value("position")) };
}

/**
 * MariaDB moves that place to a new file before the transaction that filled the old one has committed. The new file's first
 * checkpoint then names the old one, and whatever follows it is written after that commit.
 */
async function isSettled(session: Session, { file, offset }: Place): Promise<boolean> {
  const name = `'${file.replace(/['\\]/g, "\\$&")}'`;
  const events = await session.query(`SHOW BINLOG EVENTS IN ${name} LIMIT 4`);
  const [, , , , end, oldest] = events.find(([, , type]) => type === "Binlog_checkpoint") ?? [];
  return end === undefined || oldest === file || offset > Number(end);
}

/** Waits until all that `list` gives now has gone from it. */
async function outlast(
  server: Server,
  list: (session: Session) => Promise<readonly string[]>,
  signal: AbortSignal,
): Promise<void> {
  let left: readonly string[] | undefined;
  await until(server, signal, async (session) => {
    const now = await list(session);
    left = left?.filter((each) => now.includes(each)) ?? now;
    return left.length === 0;
  });
}

async function until(
  server: Server,
  signal: AbortSignal,
  isDone: (session: Session) => Promise<boolean>,
): Promise<void> {
  for (let wait = FIRST_WAIT_MS; !(await server.lookUp(isDone)); wait = Math.min(2 * wait, LONGEST_WAIT_MS))
    await sleep(wait, undefined, { signal });
}
