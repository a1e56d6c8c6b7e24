import pg from "pg";
import { ENDS_TRANSACTION, followsFailure, type Pipelining } from "../../../postgres/index.js";

const GOODBYE_MS = 2000;
const COPY_DONE = Buffer.from("c\0\0\0\x04");
const ROLLBACK = /^ROLLBACK;?$/i;

/** Were a `BEGIN` to fail, these would leave no trace. It errs on the safe side, as for a table named `update`. */
const READS = /^\s*(SELECT|WITH|SET LOCAL)\b/i;
const WRITES = /\b(INSERT|UPDATE|DELETE|MERGE|INTO|setval|nextval)\b|;/i;

type Followers = "any" | "reads" | "none";
type Statement = string | pg.QueryConfig;
type Callback = (error: unknown, result?: pg.QueryResult) => void;

/** What the driver tells a `COPY … FROM STDIN` of pg-copy-streams, or a query that gives its rows one by one. */
interface Streamed extends pg.Submittable {
  handleRowDescription(message: unknown): void;
  handleDataRow(message: unknown): void;
  handleCopyInResponse(connection: pg.Connection): void;
  handleCommandComplete(message: unknown): void;
  handleReadyForQuery(): void;
  handleError(error: unknown): void;
}

/** The driver's `end` waits until the server has closed the connection, which a frozen one never does. */
export class PlainClient extends pg.Client {
  override async end(): Promise<void> {
    const hangUp = setTimeout(() => this.connection.stream.destroy(), GOODBYE_MS);
    await super.end();
    clearTimeout(hangUp);
  }
}

/**
 * Inside a transaction, sends each statement at once, without waiting for the answers to those before it. The server
 * still runs them in order, and refuses all that follow one which has failed.
 *
 * Outside a transaction, statements take turns, so a pooler has none on the way when it takes its connection back. A
 * write also waits for the answer to its `BEGIN`, since it would commit by itself if that had failed.
 */
export class PipelinedClient extends PlainClient implements Pipelining {
  /** The shortest time in which a statement has been answered. */
  roundTripMs: number = Number.POSITIVE_INFINITY;
  readonly #held: { readonly onlyReads: boolean; readonly send: () => void }[] = [];
  #unanswered = 0;
  #isBeginning = false;
  /** What may go out before the last statement has been answered. */
  #mayFollow: Followers = "any";
  /** The failure of a statement that nobody waited for. Every statement fails with it, until a `ROLLBACK`. */
  #failedAhead: unknown;
  /** The same of a copy, which a savepoint may undo. Statements fail with it for as long as the server refuses them. */
  #failedCopy: unknown;
  /** Whether it has been used for more than a question or two. */
  hasHadTransaction: boolean = false;

  constructor(config: pg.ClientConfig) {
    super({ ...config, pipeline: true });
  }

  // oxlint-disable-next-line typescript/no-explicit-any -- It stands for all of the driver's overloads.
  override query(statement: any, values?: any): any {
    if (typeof statement === "object" && "submit" in statement) return this.#stream(statement as Streamed);
    if (typeof values === "function") return this.#send(statement as Statement, undefined, values as Callback);
    return new Promise((resolve, reject) =>
      this.#send(statement as Statement, values as unknown[], (error, result) =>
        error ? reject(error) : resolve(result),
      ),
    );
  }

  async sendAhead(statement: string, values?: unknown[]): Promise<void> {
    const isInTransaction = this.#isBeginning || this.getTransactionStatus() === "T";
    if (isInTransaction) this.#send(statement, values, (error) => (this.#failedAhead ??= error));
    else await this.query(statement, values);
  }

  beginAhead(statement: string): void {
    this.#isBeginning = true;
    const begun: Callback = (error) => {
      this.#isBeginning = false;
      this.#failedAhead ??= error;
      if (this.#mayFollow === "reads") this.#mayFollow = "any";
    };
    this.#send(statement, undefined, begun, "reads");
  }

  copyAhead(statement: string, data: Uint8Array): Promise<void> {
    return new Promise((sent) =>
      this.#inTurn(false, undefined, (answered) => {
        if (this.#failedAhead) return queueMicrotask(() => answered(sent));
        const query = new pg.Query({ text: statement }, (error) =>
          answered(() => {
            this.#failedCopy ??= error;
            sent();
          }),
        );
        // The server ignores the data of a copy that it has refused.
        const submit = (connection: pg.Connection & { query(text: string): void }): void => {
          const header = Buffer.from("d....");
          header.writeUInt32BE(4 + data.length, 1);
          connection.query(statement);
          connection.stream.write(header);
          connection.stream.write(data);
          connection.stream.write(COPY_DONE, () => sent());
        };
        super.query(Object.assign(query, { submit, handleCopyInResponse() {} }));
      }),
    );
  }

  /** The driver would wait for every answer, where a stop must not wait for a long statement. */
  override end(): Promise<void> {
    const ending = super.end();
    if (this.#unanswered > 0) this.connection.stream.destroy();
    return ending;
  }

  #send(statement: Statement, values: unknown[] | undefined, callback: Callback, followers?: Followers): void {
    const text = typeof statement === "string" ? statement : statement.text;
    const rollsBack = ROLLBACK.test(text);
    const onlyReads = this.#isBeginning && READS.test(text) && !WRITES.test(text);
    this.#inTurn(onlyReads, ENDS_TRANSACTION.test(text) ? "none" : followers, (answered) => {
      if (this.#failedAhead && !rollsBack) return queueMicrotask(() => answered(() => callback(this.#failedAhead)));
      const sentAt = performance.now();
      const config = typeof statement === "string" ? { text } : statement;
      const query = new pg.Query({ ...config, values: values ?? config.values }, (error, result) => {
        if (!error) this.roundTripMs = Math.min(this.roundTripMs, performance.now() - sentAt);
        if (rollsBack) this.#failedAhead = undefined;
        if (!error) this.#failedCopy = undefined;
        this.hasHadTransaction ||= this.getTransactionStatus() === "T";
        answered(() => callback(this.#causeOf(error), result));
      });
      super.query(query);
    });
  }

  /** The driver pipelines only its own kind of query, so one of those stands in for the stream. */
  #stream(stream: Streamed): Streamed {
    this.#inTurn(false, "none", (answered) => {
      if (this.#failedAhead) return queueMicrotask(() => answered(() => stream.handleError(this.#failedAhead)));
      const standIn: Streamed = {
        submit: (connection) => stream.submit(connection),
        handleRowDescription: (message) => stream.handleRowDescription(message),
        handleDataRow: (message) => stream.handleDataRow(message),
        handleCopyInResponse: (connection) => stream.handleCopyInResponse(connection),
        handleCommandComplete: (message) => stream.handleCommandComplete(message),
        handleReadyForQuery: () => answered(() => stream.handleReadyForQuery()),
        handleError: (error) => answered(() => stream.handleError(this.#causeOf(error))),
      };
      super.query(Object.assign(new pg.Query(""), standIn));
    });
    return stream;
  }

  #causeOf(error: unknown): unknown {
    return this.#failedAhead ?? (followsFailure(error) ? this.#failedCopy : undefined) ?? error ?? undefined;
  }

  /** Calls `send` once a statement may go out. It passes what tells its caller of the answer to `answered`. */
  #inTurn(
    onlyReads: boolean,
    followers: Followers | undefined,
    send: (answered: (tell: () => void) => void) => void,
  ): void {
    let isAnswered = false;
    const answered = (tell: () => void): void => {
      if (isAnswered) return;
      isAnswered = true;
      this.#unanswered -= 1;
      if (this.#unanswered === 0) this.#mayFollow = "any";
      tell();
      this.#sendHeld();
    };
    this.#held.push({
      onlyReads,
      send: () => {
        const isOutside = this.#mayFollow === "any" && this.getTransactionStatus() === "I";
        this.#mayFollow = followers ?? (isOutside ? "none" : this.#mayFollow);
        this.#unanswered += 1;
        send(answered);
      },
    });
    this.#sendHeld();
  }

  #sendHeld(): void {
    for (let [next] = this.#held; next; [next] = this.#held) {
      if (this.#mayFollow === "none" || (this.#mayFollow === "reads" && !next.onlyReads)) return;
      this.#held.shift();
      next.send();
    }
  }
}
