import { randomBytes } from "node:crypto";
import pLimit from "p-limit";
import type { Client } from "pg";
import { EXIT, FerryError } from "../common/index.js";
import { NestedClient, type OuterTransaction, type StatementWatcher } from "./nested-client.js";
import { quoteText } from "./quote.js";
import { ReadingClient } from "./reading-client.js";
import { begin } from "./transaction.js";

/** What a session needs of a `Database`. */
interface Connectable {
  readonly name: string;
  readonly schema: string;
  connect(): Promise<Client>;
}

export interface RolledBackOptions {
  /** They hold in every nested transaction. */
  readonly settings?: Readonly<Record<string, string>>;
  /** Ends the session at once, even in the middle of a statement. */
  readonly signal?: AbortSignal;
  /** Is told if the transaction ends before `close`, as when the connection is lost. */
  readonly onLost?: (error: FerryError) => void;
}

// These include what a pooler has set for its client. ferryc's own are not in `pg_settings`.
const SETTINGS = `SELECT name, pg_catalog.current_setting(name) AS value FROM pg_catalog.pg_settings
  WHERE source = 'session' AND name NOT IN ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
  UNION SELECT name, value FROM pg_catalog.unnest($1::text[]) AS name, pg_catalog.current_setting(name, true) AS value
  WHERE value <> ''`;
const INHERITED = ["ferry.sampling"];

/** A commit has to run the query of a cursor that outlasts it. This one fails, so no text that is sent can commit. */
function forbidCommit(): string {
  return `DECLARE _ferry_${randomBytes(6).toString("hex")} CURSOR WITH HOLD FOR
    SELECT ('this transaction is a rehearsal, and cannot commit' || pg_catalog.left(pg_catalog.random()::text, 0))::int`;
}

/**
 * One connection in one transaction, which is never committed. Its clients take turns, and their transactions are
 * savepoints: each sees what those before it wrote. Sequences are not rolled back unless `holdSequences` has held them.
 */
export class RolledBackSession {
  readonly #outer: OuterTransaction;
  readonly #name: string;
  readonly #options: RolledBackOptions;
  readonly #hangUp = (): void => void this.#outer.client.end();
  #vacated: Promise<unknown> = Promise.resolve();
  #state: "open" | "lost" | "closed" = "open";

  private constructor(name: string, client: Client, resetSettings: string, options: RolledBackOptions) {
    this.#name = name;
    this.#options = options;
    const oneAtATime = pLimit(1);
    const use = <T>(work: () => Promise<T>): Promise<T> =>
      oneAtATime(() => {
        this.#assertOpen();
        return work();
      });
    this.#outer = { client, resetSettings, use };
    client.once("end", () => this.#lose());
    options.signal?.addEventListener("abort", this.#hangUp, { once: true });
  }

  /** `database` may be that of another such session, whose other clients then wait until this one is closed. */
  static async open(database: Connectable, options: RolledBackOptions = {}): Promise<RolledBackSession> {
    const client = await database.connect();
    try {
      await begin(client, database.schema, { settings: options.settings });
      await client.query(forbidCommit());
      const own = [...INHERITED, ...Object.keys(options.settings ?? {})];
      const { rows } = await client.query<{ name: string; value: string }>(SETTINGS, [own]);
      const pins = rows.map(
        ({ name, value }) => `pg_catalog.set_config(${quoteText(name)}, ${quoteText(value)}, true)`,
      );
      const reset = `RESET SESSION AUTHORIZATION; RESET ROLE; RESET ALL; SELECT ${pins.join(", ")}`;
      options.signal?.throwIfAborted();
      return new RolledBackSession(database.name, client, reset, options);
    } catch (error) {
      await client.end();
      throw error;
    }
  }

  /** The database, with this session for its one connection. Several schemas of one database can share a session. */
  lendTo<D extends Connectable>(database: D, watch?: StatementWatcher): D {
    return Object.assign(Object.create(database) as D, {
      embedded: true,
      connect: () => this.#connect(watch),
      release: (client: Client) => client.end(),
      close: async () => {},
    });
  }

  /** A client that reads what the session has written, without waiting for its turn. */
  reader(): Client {
    return new ReadingClient(this.#outer) as unknown as Client;
  }

  /** Rolls everything back. Its locks are free once this returns. */
  async close(): Promise<void> {
    const { client } = this.#outer;
    const wasOpen = this.#state === "open";
    this.#state = "closed";
    if (wasOpen) await client.query("ROLLBACK").catch(() => {});
    this.#options.signal?.removeEventListener("abort", this.#hangUp);
    await client.end();
  }

  async #connect(watch?: StatementWatcher): Promise<Client> {
    const turn = this.#vacated;
    const client = new NestedClient(this.#outer, watch);
    this.#vacated = Promise.all([turn, new Promise((resolve) => client.once("end", resolve))]);
    await turn;
    try {
      this.#assertOpen();
    } catch (error) {
      await client.end();
      throw error;
    }
    return client as unknown as Client;
  }

  #assertOpen(): void {
    if (this.#outer.client.getTransactionStatus() === "I" || this.#options.signal?.aborted) this.#lose();
    if (this.#state !== "open") throw this.#lostError();
  }

  #lose(): void {
    if (this.#state !== "open") return;
    this.#state = "lost";
    if (!this.#options.signal?.aborted) this.#options.onLost?.(this.#lostError());
  }

  #lostError(): FerryError {
    return new FerryError({
      code: "F0501",
      exit: EXIT.cannotConnect,
      message: `the transaction in which ferryc was rehearsing on \`${this.#name}\` has ended early, and nothing of it was kept`,
      help: "give the same command again",
    });
  }
}

/** Runs `work` on the database as a `RolledBackSession` lends it. */
export async function withRolledBack<D extends Connectable, T>(
  database: D,
  work: (database: D) => Promise<T>,
  options?: RolledBackOptions,
): Promise<T> {
  const session = await RolledBackSession.open(database, options);
  try {
    return await work(session.lendTo(database));
  } finally {
    await session.close();
  }
}
