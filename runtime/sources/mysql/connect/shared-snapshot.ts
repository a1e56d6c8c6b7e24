// A server cannot hand one connection's snapshot to another. So several take theirs at once, and keep them only if the
// binlog shows that nothing committed in between. Where it cannot show that, readers take turns on one connection.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { Snapshot } from "../../../records/index.js";
import { LostConnection, ServerError } from "./errors.js";
import type { Server } from "./server.js";
import type { Session } from "./session.js";

const MOST_SESSIONS = 8;
const ATTEMPTS = 20;
const BEGIN = "START TRANSACTION WITH CONSISTENT SNAPSHOT";
/** The rest of an answer that nobody wants is read for so long before its statement is killed. */
const SKIP_MS = 50;

/** Those of this thread, by id. */
const held = new Map<string, SharedSnapshot>();

export class SharedSnapshot implements Snapshot {
  readonly id = randomUUID();
  readonly #server: Server;
  readonly #sessions: readonly Session[];
  readonly #free: Session[];
  readonly #inTurn: LimitFunction;

  static async take(server: Server, readers: number): Promise<SharedSnapshot> {
    const sessions = [await server.connect()];
    try {
      const wanted = readers > 1 && (await logsEveryCommit(sessions[0]!)) ? Math.min(readers, MOST_SESSIONS) : 1;
      // A server that has no room for more connections is read with those that it has.
      const more = await Promise.allSettled(Array.from({ length: wanted - 1 }, () => server.connect()));
      for (const session of more.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []))) {
        // Another replica may be at another moment.
        if (session.server === sessions[0]!.server) sessions.push(session);
        else session.close();
      }
      for (let attempt = 1; !(await beginTogether(sessions)); attempt += 1) {
        if (attempt === ATTEMPTS) for (const session of sessions.splice(1)) session.close();
      }
      await Promise.all(sessions.map((session) => session.query("SAVEPOINT unlocked")));
      return new SharedSnapshot(server, sessions);
    } catch (error) {
      for (const session of sessions) session.close();
      throw error;
    }
  }

  static find(id: string): SharedSnapshot {
    const snapshot = held.get(id);
    if (!snapshot?.alive()) throw new LostConnection("a connection that held its snapshot was lost");
    return snapshot;
  }

  private constructor(server: Server, sessions: readonly Session[]) {
    this.#server = server;
    this.#sessions = sessions;
    this.#free = [...sessions];
    this.#inTurn = pLimit(sessions.length);
    held.set(this.id, this);
  }

  alive(): boolean {
    return this.#sessions.every(({ isOpen }) => isOpen);
  }

  async release(): Promise<void> {
    held.delete(this.id);
    for (const session of this.#sessions) session.close();
  }

  /** Waits for a session that nobody is reading with. `giveBack` may be called in the middle of an answer. */
  borrow(): Promise<{ readonly session: Session; readonly giveBack: () => void }> {
    return new Promise((lend) => {
      void this.#inTurn(async () => {
        const session = this.#free.pop()!;
        await new Promise<void>((giveBack) => lend({ session, giveBack }));
        await this.#tidy(session).catch(() => session.close());
        this.#free.push(session);
      });
    });
  }

  async #tidy(session: Session): Promise<void> {
    if (session.isBusy) {
      const skipped = session.skipRest().then(
        () => true,
        (error: unknown) => error instanceof ServerError,
      );
      // This ends the statement and not its transaction. If it cannot be sent, the rest is read after all.
      // On another server, the number would be someone else's.
      const kill = () =>
        this.#server
          .lookUp(async (other) => other.server === session.server && other.query(`KILL QUERY ${session.id}`))
          .catch(() => {});
      if (!(await Promise.race([skipped, sleep(SKIP_MS, false)])) && session.isOpen) await kill();
      await skipped;
    }
    // The tables that were read stay locked against `ALTER TABLE` until then, and all who come after it would wait too.
    await session.query("ROLLBACK TO SAVEPOINT unlocked");
  }
}

async function logsEveryCommit(session: Session): Promise<boolean> {
  const names = "'gtid_mode', 'log_bin', 'log_slave_updates', 'gtid_slave_pos', 'wsrep_on'";
  const rows = await session.query(`SHOW GLOBAL VARIABLES WHERE variable_name IN (${names})`);
  const settings = new Map(rows.map(([name, value]) => [name, value]));
  const isOn = (name: string): boolean => settings.get(name) === "ON";
  if (!session.isMariadb) return isOn("gtid_mode") && isOn("log_bin");
  const takesOthersWrites = Boolean(settings.get("gtid_slave_pos")) || isOn("wsrep_on");
  return isOn("log_bin") && (isOn("log_slave_updates") || !takesOthersWrites);
}

/** Begins a transaction in each session, and says whether they all see the same. */
async function beginTogether(sessions: readonly Session[]): Promise<boolean> {
  const first = sessions[0]!;
  const inEach = (sql: string) => Promise.all(sessions.map((session) => session.query(sql)));
  if (sessions.length === 1) return first.query(BEGIN).then(() => true);
  if (first.isMariadb) {
    await inEach(BEGIN);
    // Two sessions that ask at once can be given each other's answer. So ours ask in turn, and twice, since a monitor may ask too.
    const positions = new Set<string>();
    for (const session of [...sessions, ...sessions]) {
      positions.add(JSON.stringify(await session.query("SHOW STATUS LIKE 'binlog\\_snapshot\\_%'")));
      if (positions.size > 1) return false;
    }
    return true;
  }
  const variable = async (name: string) => (await first.query(`SELECT @@global.${name}`))[0]?.[0];
  const before = await variable("gtid_executed");
  await inEach(BEGIN);
  // A commit can be seen a moment before it counts as executed. Until then, its id is owned.
  return !(await variable("gtid_owned")) && (await variable("gtid_executed")) === before;
}
