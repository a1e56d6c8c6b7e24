import { EventEmitter } from "node:events";
import type { Writable } from "node:stream";
import { finished } from "node:stream/promises";
import type { Client, QueryResult, Submittable } from "pg";

export const BEGIN = /^BEGIN(?: TRANSACTION)?(?: ISOLATION LEVEL \w+ \w+)?( READ ONLY)?(?:;|$)/i;
export const END = /^(COMMIT|ROLLBACK);?$/i;
const START = "SAVEPOINT _ferry_transaction";
const RELEASE = "RELEASE _ferry_transaction";
const UNDO = `ROLLBACK TO _ferry_transaction; ${RELEASE}`;
const IN_FAILED_TRANSACTION = "25P02";

// `SET CONSTRAINTS` outlasts a savepoint, and has no `DEFAULT`.
const CONSTRAINTS_AS_DECLARED = `SET CONSTRAINTS ALL DEFERRED;
DO $$ DECLARE names text; BEGIN
  SELECT pg_catalog.string_agg(DISTINCT pg_catalog.format('%s.%I', connamespace::regnamespace, conname), ', ') INTO names
  FROM pg_catalog.pg_constraint
  WHERE condeferrable AND NOT condeferred AND pg_catalog.has_schema_privilege(connamespace, 'USAGE')
    AND NOT pg_catalog.pg_is_other_temp_schema(connamespace);
  IF names IS NOT NULL THEN EXECUTE 'SET CONSTRAINTS ' || names || ' IMMEDIATE'; END IF;
END $$`;

/** The transaction in which a `NestedClient` works. */
export interface OuterTransaction {
  readonly client: Client;
  /** The statements that give every setting the value that it has between two nested transactions. */
  readonly resetSettings: string;
  /** Gives `work` the connection to itself. It throws once the transaction has ended, when a statement would commit. */
  use<T>(work: () => Promise<T>): Promise<T>;
}

/** Is given each statement that has succeeded. What it returns is called if that statement's transaction commits. */
export type StatementWatcher = (statement: string) => (() => void) | undefined;

type Copy = Submittable & Writable;
type Callback = (error: unknown, result?: unknown) => void;
type Statement = string | { readonly text: string };

/**
 * Stands in for a client, inside a transaction of another. A `BEGIN`, `COMMIT` or `ROLLBACK` as `transaction` and knex
 * send them becomes the same act on a savepoint, and a statement outside those is a transaction by itself.
 */
export class NestedClient extends EventEmitter {
  readonly #outer: OuterTransaction;
  readonly #watch: StatementWatcher | undefined;
  readonly #onCommit: (() => void)[] = [];
  #transaction: "none" | "read only" | "read write" = "none";
  /** Statements are sent one at a time, since what each becomes depends on those before it. */
  #queue: Promise<unknown> = Promise.resolve();
  #ending: Promise<void> | undefined;

  constructor(outer: OuterTransaction, watch?: StatementWatcher) {
    super();
    this.#watch = watch;
    this.#outer = outer;
  }

  query(statement: Statement | Copy, values?: unknown[] | Callback): unknown {
    if (typeof statement === "object" && "submit" in statement) return this.#submit(statement);
    if (typeof values !== "function") return this.#inTurn(() => this.#perform(statement, values));
    return void this.#inTurn(() => this.#perform(statement)).then((result) => values(null, result), values);
  }

  getTransactionStatus(): ReturnType<Client["getTransactionStatus"]> {
    return this.#transaction === "none" ? "I" : this.#outer.client.getTransactionStatus();
  }

  /** Undoes an open transaction, once the statement that is running has ended. */
  end(): Promise<void> {
    this.#ending ??= this.#queue
      .then(() => this.#finish("ROLLBACK"))
      // What cannot be undone must not be built on.
      .catch(() => this.#outer.client.end())
      .then(() => void this.emit("end"));
    return this.#ending;
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#queue.then(() => {
      if (this.#ending) throw new Error("Connection terminated");
      return work();
    });
    this.#queue = result.catch(() => {});
    return result;
  }

  /** A `COPY … FROM STDIN`, which takes no data until it has been sent. */
  #submit(copy: Copy): Copy {
    if (this.#transaction === "none") throw new Error("a nested client copies only in a transaction");
    const send = async (): Promise<void> => {
      if (!copy.destroyed) await finished(this.#outer.client.query(copy)).catch(() => this.#hearStatus());
    };
    this.#inTurn(() => this.#outer.use(send)).catch((error: Error) => copy.emit("error", error));
    return copy;
  }

  #send(statement: Statement, values?: unknown[]): Promise<QueryResult> {
    return this.#outer.use(() =>
      this.#outer.client.query(statement, values).catch(async (error: unknown) => {
        await this.#hearStatus();
        throw error;
      }),
    );
  }

  /** The driver gives an error before it has heard what has become of the transaction. */
  async #hearStatus(): Promise<void> {
    await this.#outer.client.query("").catch(() => {});
  }

  async #perform(statement: Statement, values?: unknown[]): Promise<unknown> {
    const text = typeof statement === "string" ? statement : statement.text;
    const end = END.exec(text)?.[1];
    if (end) return { command: await this.#finish(end.toUpperCase()), rows: [], rowCount: null, fields: [] };
    if (this.#transaction !== "none") {
      const result = await this.#send(statement, values);
      const onCommit = this.#watch?.(text);
      if (onCommit) this.#onCommit.push(onCommit);
      return result;
    }

    const [begin, readOnly] = BEGIN.exec(text) ?? [];
    await this.#send(START);
    this.#transaction = readOnly ? "read only" : "read write";
    if (begin !== undefined) {
      await this.#send(
        `${readOnly ? "SET TRANSACTION READ ONLY" : CONSTRAINTS_AS_DECLARED};${text.slice(begin.length)}`,
      );
      return { command: "BEGIN", rows: [], rowCount: null, fields: [] };
    }
    try {
      const result = await this.#send(statement, values);
      await this.#finish("COMMIT");
      return result;
    } catch (error) {
      await this.#finish("ROLLBACK").catch(() => {});
      throw error;
    }
  }

  /** Ends the nested transaction, and gives what Postgres would have answered. */
  async #finish(command: string): Promise<string> {
    const transaction = this.#transaction;
    if (transaction === "none") return command;
    this.#transaction = "none";
    const onCommit = this.#onCommit.splice(0);
    if (command === "ROLLBACK") return this.#send(UNDO).then(() => command);
    // Undoing a transaction that only read frees its locks. The `SELECT` fails if an earlier statement has.
    const commit = `SET CONSTRAINTS ALL IMMEDIATE; DISCARD TEMP; ${this.#outer.resetSettings}; ${RELEASE}`;
    try {
      await this.#send(transaction === "read only" ? `SELECT; ${UNDO}` : commit);
      for (const tell of onCommit) tell();
      return command;
    } catch (error) {
      await this.#send(UNDO).catch(() => this.#outer.client.end());
      if (error instanceof Error && "code" in error && error.code === IN_FAILED_TRANSACTION) return "ROLLBACK";
      throw error;
    }
  }
}
