import { EventEmitter } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { QueryConfig } from "pg";
import { namelessFile } from "../common/index.js";
import { copyOut } from "./copy-out.js";
import { BEGIN, END, type OuterTransaction } from "./nested-client.js";

const PIECE_BYTES = 256 * 1024;
const UNTIL_RECOVERED_MS = 2;
// The writer's temporary tables must hide none that is read.
const TEMPORARY_LAST = "SELECT set_config('search_path', current_setting('search_path') || ', pg_temp', true)";

/**
 * Stands in for a client that only reads, on a connection where another is writing. Each of its statements runs between
 * two of the writer's, with its own settings, in a savepoint that is rolled back.
 */
export class ReadingClient extends EventEmitter {
  readonly #outer: OuterTransaction;
  #settings = "";

  constructor(outer: OuterTransaction) {
    super();
    this.#outer = outer;
  }

  async query(statement: string | QueryConfig, values?: unknown[]): Promise<unknown> {
    const text = typeof statement === "string" ? statement : statement.text;
    const [begin] = BEGIN.exec(text) ?? [];
    if (begin === undefined && !END.test(text)) return this.#between(() => this.#outer.client.query(statement, values));
    this.#settings = begin === undefined ? "" : text.slice(begin.length);
    return { command: begin === undefined ? text : "BEGIN", rows: [] };
  }

  /** The connection can do nothing else during a copy, so all of it goes to a file, which has no name, and is read from there. */
  async *copyOut(statement: string): AsyncGenerator<Buffer> {
    const file = await namelessFile();
    try {
      await this.#between(async () => {
        for await (const piece of copyOut(this.#outer.client, statement, new AbortController().signal))
          await file.appendFile(piece);
      });
      yield* file.createReadStream({ start: 0, autoClose: false, highWaterMark: PIECE_BYTES });
    } finally {
      await file.close();
    }
  }

  async end(): Promise<void> {
    this.emit("end");
  }

  async #between<T>(work: () => Promise<T>): Promise<T> {
    const { client, resetSettings } = this.#outer;
    for (;;) {
      const done = await this.#outer.use(async () => {
        // A statement of the writer's has failed, and it has yet to roll back.
        if (client.getTransactionStatus() === "E") return undefined;
        try {
          await client.query(
            `SAVEPOINT _ferry_read; ${resetSettings}; SET TRANSACTION READ ONLY; ${this.#settings}; ${TEMPORARY_LAST}`,
          );
          return { result: await work() };
        } finally {
          await client.query("ROLLBACK TO _ferry_read; RELEASE _ferry_read");
        }
      });
      if (done) return done.result;
      await sleep(UNTIL_RECOVERED_MS);
    }
  }
}
