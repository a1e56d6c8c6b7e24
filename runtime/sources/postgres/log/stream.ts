import type { Socket } from "node:net";
import type { Client } from "pg";
import { quoteName, serverVersion, transaction } from "../../../postgres/index.js";
import type { Followed } from "./followed.js";
import { Inbox } from "./inbox.js";
import { formatLsn } from "./position.js";

const STATUS_MS = 1000;
/** Postgres counts time from the year 2000. */
export const POSTGRES_EPOCH_MS = Date.UTC(2000, 0, 1);

// Keys are printed under the settings that a transaction pins. They are carried over in one statement, because before
// the minor releases of February 2022 a replication connection takes no more at a time.
const PINNING = `SELECT 'SELECT ' || string_agg(format('set_config(%L, %L, false)', name, setting), ', ') AS statement
FROM pg_settings
WHERE source = 'session' AND name !~ '^(transaction_(isolation|read_only|deferrable)|search_path)$'`;

// Elsewhere one byte that is no character, in any column, would stop the stream for good. So it is not translated.
const ENCODING = `SELECT set_config('client_encoding', CASE encoding WHEN 'LATIN1' THEN 'UTF8' ELSE encoding END, false)
  AS encoding, pg_backend_pid() AS pid
FROM getdatabaseencoding() AS encoding`;

/**
 * A replication connection that streams a slot. Its messages are left in the inbox, since an object for each would
 * cost more than all else that capture does. The driver gets only those that `forward` is given.
 */
export class Stream {
  readonly inbox: Inbox;
  readonly #socket: Socket;
  readonly #drivers: readonly ((bytes: Buffer) => void)[];
  #stored = 0n;
  #heard = { bytes: 0, at: performance.now() };
  #timer: NodeJS.Timeout | undefined;

  private constructor(
    private readonly client: Client,
    /** Of the text in its messages. */
    readonly encoding: string,
    /** The sender's process. */
    readonly pid: number,
  ) {
    this.#socket = client.connection.stream as Socket;
    this.#drivers = this.#socket.listeners("data") as ((bytes: Buffer) => void)[];
    this.#socket.removeAllListeners("data");
    this.inbox = new Inbox(this.#socket);
  }

  /** Asks for the log after `from`. The answer, perhaps an error, comes through the inbox. `other` is an ordinary client. */
  static async open({ server, slot, publication }: Followed, other: Client, from: bigint): Promise<Stream> {
    const settings = { lock_timeout: "0", wal_sender_timeout: "60s" };
    const pinning = await transaction(other, server.schema, () => other.query<{ statement: string }>(PINNING), {
      settings,
    });
    // Since Postgres 15 a barrier's transaction is sent only if its message is, which can be asked for since 14.
    const messages = (await serverVersion(other)) >= 14 ? ", messages 'true'" : "";
    const client = await server.connectForLog();
    try {
      await client.query(String(pinning.rows[0]?.statement));
      const { encoding, pid } = (await client.query<{ encoding: string; pid: number }>(ENCODING)).rows[0]!;
      const stream = new Stream(client, encoding, pid);
      const options = `proto_version '1', publication_names '${quoteName(publication.name)}'${messages}`;
      client.query(`START_REPLICATION SLOT ${quoteName(slot)} LOGICAL ${formatLsn(from)} (${options})`).then(
        () => stream.inbox.fail(lostConnection("the server ended the stream")),
        (error: unknown) => stream.inbox.fail(error),
      );
      return stream;
    } catch (error) {
      await client.end();
      throw error;
    }
  }

  forward(message: Buffer): void {
    for (const driver of this.#drivers) driver(Buffer.from(message));
  }

  /** Lets the server forget the log before `stored`. From the first call on, it is also told so every second. */
  acknowledge(stored: bigint): void {
    this.#timer ??= setInterval(() => this.#sendStatus(true), STATUS_MS).unref();
    if (stored <= this.#stored) return;
    this.#stored = stored;
    this.#sendStatus(false);
  }

  /** For how long the server has left the requests for a reply unanswered. */
  silentMs(): number {
    const bytes = this.#socket.bytesRead;
    if (bytes !== this.#heard.bytes || this.#socket.isPaused()) this.#heard = { bytes, at: performance.now() };
    return performance.now() - this.#heard.at;
  }

  async close(): Promise<void> {
    clearInterval(this.#timer);
    this.#socket.destroy();
    await this.client.end();
  }

  #sendStatus(wantsReply: boolean): void {
    const message = Buffer.alloc(39);
    message.write("d");
    message.writeUInt32BE(message.length - 1, 1);
    message.write("r", 5);
    // What is written, flushed and applied.
    for (const at of [6, 14, 22]) message.writeBigUInt64BE(this.#stored, at);
    message.writeBigInt64BE(BigInt(Date.now() - POSTGRES_EPOCH_MS) * 1000n, 30);
    message[38] = Number(wantsReply);
    if (this.#socket.writable) this.#socket.write(message);
  }
}

/** An error that counts as passing. */
export function lostConnection(message: string): Error {
  return Object.assign(new Error(message), { code: "ECONNRESET" });
}
