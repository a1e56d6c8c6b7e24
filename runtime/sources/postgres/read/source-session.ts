import type { Client } from "pg";
import { untilAborted } from "../../../common/index.js";
import { begin, copyOut, isLostConnection, sendAhead, together } from "../../../postgres/index.js";
import type { ReadOptions, Snapshot } from "../../../records/index.js";
import { indexFunctionsStatement } from "../catalog/index.js";
import type { Server } from "../connect/index.js";

// After TRUNCATE, REFRESH MATERIALIZED VIEW or an ALTER TABLE that rewrites, a table looks empty to an older snapshot,
// with no error. The locks tell which tables a query read, and `pg_class` shows them as the snapshot had them, while
// the functions answer for now. A new index or partition hides nothing.
const REWRITTEN = `SELECT relation::regclass::text AS name
FROM pg_locks LEFT JOIN pg_class ON pg_class.oid = relation
WHERE pid = pg_backend_pid() AND pg_relation_filenode(relation) IS NOT NULL
  AND pg_index_has_property(relation, 'clusterable') IS NULL
  AND CASE
    WHEN pg_class.oid IS NULL THEN pg_partition_root(relation) IS NULL
    ELSE relkind <> 'S' AND relfilenode NOT IN (0, pg_relation_filenode(relation))
  END`;

// Such a database would fail a whole read on one byte that is not UTF-8. This way the sink rejects that record.
const ENCODING = `SELECT encoding, CASE encoding WHEN 'SQL_ASCII' THEN set_config('client_encoding', encoding, true) END
FROM getdatabaseencoding() AS encoding`;

/** Each may lock a table until the transaction ends. */
const MOST_SHARED_LOOKUPS = 100;
/** Lookups that share a transaction do not hold their tables' locks while one of them waits for its own. */
const IMPATIENT = "SET LOCAL lock_timeout = '100ms'";

type Lookup<T = unknown> = (client: Client) => Promise<T>;

/** Lookups that are waiting for one turn. */
interface Group {
  readonly lookups: Lookup[];
  /** Nothing, if each must be repeated alone. */
  readonly results: Promise<unknown[] | undefined>;
}

/** A table was rewritten while a read with a snapshot of its own waited for it. Another read will see its rows. */
export class StaleSnapshot extends Error {}

/** The source's read-only transactions. Lookups take turns, and copies run side by side. */
export class SourceSession {
  readonly #server: Server;
  #lookups: Promise<unknown> = Promise.resolve();
  readonly #holders = new Map<string | undefined, Client>();
  /** By snapshot: the group that may still be joined. */
  readonly #gathering = new Map<string | undefined, Group>();
  #timesClosed = 0;
  /** The database's, which is known once a transaction has begun. */
  #encoding = "";
  /** It is looked up once. Most databases need none. */
  #forIndexes: { readonly statement?: string } | undefined;

  constructor(server: Server) {
    this.#server = server;
  }

  get encoding(): string {
    return this.#encoding;
  }

  lookUp<T>(work: (client: Client) => Promise<T>, snapshot?: string): Promise<T> {
    const timesClosed = this.#timesClosed;
    const result = this.#lookups.then(async () => {
      if (timesClosed !== this.#timesClosed) throw new Error("the source was closed");
      const holder = this.#holders.get(snapshot);
      if (holder) return borrow(holder, work);
      const client = await this.#begin(snapshot);
      try {
        const value = await work(client);
        await client.query("COMMIT");
        await this.#server.release(client);
        return value;
      } catch (error) {
        await client.end();
        throw error;
      }
    });
    this.#lookups = result.catch(() => {});
    return result;
  }

  /**
   * A lookup that shares its turn and its transaction with the others that are waiting, so that they take the round trips
   * of one. It must be repeatable, and set nothing: if any fails, each is done again alone, and gets its own error.
   */
  async lookUpTogether<T>(work: Lookup<T>, snapshot?: string): Promise<T> {
    const timesClosed = this.#timesClosed;
    const open = this.#gathering.get(snapshot);
    const group = open && open.lookups.length < MOST_SHARED_LOOKUPS ? open : this.#gather(snapshot);
    const place = group.lookups.push(work) - 1;
    const results = await group.results;
    if (results) return results[place] as T;
    if (timesClosed !== this.#timesClosed) throw new Error("the source was closed");
    return this.lookUp(work, snapshot);
  }

  #gather(snapshot: string | undefined): Group {
    const lookups: Lookup[] = [];
    let hasBegun = false;
    const close = (): void => {
      if (this.#gathering.get(snapshot) === group) this.#gathering.delete(snapshot);
    };
    const all = async (client: Client): Promise<unknown[]> => {
      close();
      hasBegun = true;
      if (lookups.length > 1) await sendAhead(client, IMPATIENT);
      return together(client, lookups, (lookup) => lookup(client));
    };
    const results = this.lookUp(all, snapshot).catch((error: unknown) => {
      close();
      if (!hasBegun || lookups.length === 1 || isLostConnection(error)) throw error;
      return undefined;
    });
    const group = { lookups, results };
    this.#gathering.set(snapshot, group);
    return group;
  }

  /** A query's rows as a binary `COPY` stream. `prepare` gives the query, in the transaction that will run it. */
  async *copy(
    prepare: (client: Client, encoding: string) => Promise<string>,
    { snapshot, signal }: Pick<ReadOptions, "snapshot" | "signal">,
  ): AsyncGenerator<Buffer> {
    const client = await this.#begin(snapshot);
    let committed = false;
    try {
      const query = await untilAborted(prepare(client, this.#encoding), signal);
      yield* copyOut(client, `COPY (\n${query}\n) TO STDOUT (FORMAT binary)`, signal);
      const ending = [REWRITTEN, "COMMIT"];
      const [locked] = await together(client, ending, (statement) => client.query<{ name: string }>(statement));
      const rewritten = locked?.rows[0];
      if (rewritten && !snapshot)
        throw new StaleSnapshot(`${rewritten.name} was truncated or rewritten as it was read`);
      if (rewritten) {
        throw new Error(`${rewritten.name} was truncated, rewritten or replaced since the run's snapshot was taken`);
      }
      committed = true;
    } finally {
      await (committed ? this.#server.release(client) : client.end());
    }
  }

  /** The holder keeps no lock that a reader could queue behind. */
  async snapshot(): Promise<Snapshot> {
    const client = await this.#begin(undefined);
    const { rows } = await client.query<{ id: string }>("SELECT pg_export_snapshot() AS id");
    const id = String(rows[0]?.id);
    this.#holders.set(id, client);
    for (const event of ["error", "end"]) client.once(event, () => this.#holders.delete(id));
    return { id, alive: () => this.#holders.has(id), release: () => client.end() };
  }

  close(): Promise<void> {
    this.#timesClosed += 1;
    return this.#server.close();
  }

  async #begin(snapshot: string | undefined): Promise<Client> {
    const client = await this.#server.connect();
    try {
      // ferryc's own readers are the parallelism, and they are what `source_max_connections` limits.
      const settings = { max_parallel_workers_per_gather: "0", synchronize_seqscans: "off" };
      await begin(client, this.#server.schema, { readOnly: true, snapshot: snapshot ?? true, settings });
      // No database changes its encoding.
      if (this.#encoding === "" || this.#encoding === "SQL_ASCII") {
        this.#encoding = String((await client.query<{ encoding: string }>(ENCODING)).rows[0]?.encoding);
      }
      this.#forIndexes ??= { statement: await indexFunctionsStatement(client) };
      if (this.#forIndexes.statement) await client.query(this.#forIndexes.statement);
      return client;
    } catch (error) {
      await client.end();
      throw error;
    }
  }
}

/** A lookup on a snapshot's holder costs the source no further connection. The rollback frees its table locks. */
async function borrow<T>(holder: Client, work: (client: Client) => Promise<T>): Promise<T> {
  await sendAhead(holder, "SAVEPOINT lookup");
  try {
    return await work(holder);
  } finally {
    await holder.query("ROLLBACK TO SAVEPOINT lookup; RELEASE lookup");
  }
}
