// A server cannot hand one connection's snapshot to another. So several take theirs at once, and keep them only if the
// server shows that nothing committed in between. Where it cannot show that, readers take turns on one connection.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import type { Snapshot } from "../../../records/index.js";
import { BEGIN, beginAtOneMoment } from "./at-one-moment.js";
import { LostConnection, ServerError } from "./errors.js";
import type { Server } from "./server.js";
import type { Session } from "./session.js";

const MOST_SESSIONS = 8;
const ATTEMPTS = 20;
const BETWEEN_ATTEMPTS_MS = 2;
/** The rest of an answer that nobody wants is read for so long before its statement is killed. */
const SKIP_MS = 50;

/** Those of this thread, by id. */
const held = new Map<string, SharedSnapshot>();

export class SharedSnapshot implements Snapshot {
  readonly id = randomUUID();
  readonly #isContended: boolean;
  /** When it was taken, by the server's clock. */
  readonly #time: number;
  readonly #server: Server;
  readonly #sessions: readonly Session[];
  readonly #free: Session[];
  readonly #inTurn: LimitFunction;

  static async take(server: Server, readers: number): Promise<SharedSnapshot> {
    const sessions = [await server.connect()];
    try {
      const wanted = Math.min(readers, MOST_SESSIONS);
      // A server that has no room for more connections is read with those that it has, but for one that lookups need.
      const more = await Promise.allSettled(Array.from({ length: wanted > 1 ? wanted : 0 }, () => server.connect()));
      const [forLookups, ...others] = more.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []));
      if (forLookups) server.release(forLookups);
      for (const session of others) {
        // Another replica may be at another moment.
        if (session.server === sessions[0]!.server) sessions.push(session);
        else session.close();
      }
      for (let attempt = 1; sessions.length > 1 && !(await beginAtOneMoment(sessions)); attempt += 1) {
        if (attempt === ATTEMPTS) for (const session of sessions.splice(1)) session.close();
        else await sleep(BETWEEN_ATTEMPTS_MS);
      }
      if (sessions.length === 1) await sessions[0]!.query(BEGIN);
      await Promise.all(sessions.map((session) => session.query("SAVEPOINT unlocked")));
      const [[time] = []] = await sessions[0]!.query("SELECT UNIX_TIMESTAMP(NOW(6))");
      return new SharedSnapshot(server, sessions, readers, Number(time));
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

  /** Whether that snapshot has fewer sessions than readers, so that none should keep one for long. */
  static isContended(id: string | undefined): boolean {
    const snapshot = held.get(id ?? "");
    return snapshot !== undefined && snapshot.#isContended;
  }

  private constructor(server: Server, sessions: readonly Session[], readers: number, time: number) {
    this.#time = time;
    this.#isContended = sessions.length < readers;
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

  /**
   * Waits for a session that nobody is reading with. `giveBack` may be called in the middle of an answer. With `stopsClock`,
   * its `NOW()` is the snapshot's time. That is only for those who need it, since a monitor takes it for the query's start.
   */
  borrow({ stopsClock = false } = {}): Promise<{ readonly session: Session; readonly giveBack: () => void }> {
    return new Promise((lend) => {
      void this.#inTurn(async () => {
        const session = this.#free.pop()!;
        // MariaDB refuses this under `secure_timestamp`. The read can do without it.
        const setClock = (time: number | "DEFAULT") => session.query(`SET timestamp = ${time}`).catch(() => {});
        if (stopsClock) await setClock(this.#time);
        await new Promise<void>((giveBack) => lend({ session, giveBack }));
        await this.#tidy(session).catch(() => session.close());
        if (stopsClock) await setClock("DEFAULT");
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
    // MariaDB keeps them locked all the same.
    await session.query("ROLLBACK TO SAVEPOINT unlocked");
  }
}
