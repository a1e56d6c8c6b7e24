// The driver makes several objects of every row, which would take most of a load's time. So once it has logged in, this
// takes over its socket. A statement and its answer are the simplest part of the protocol: packets, each with three bytes
// of length and one of sequence. The answer is a count of columns, their descriptions, an end, the rows and another end.
// A request to prepare a statement is answered with the statement's id, its columns' descriptions and an end.
import type { Socket } from "node:net";
import type { ReadOptions } from "../../../records/index.js";
import { errorNumber, LostConnection, ServerError } from "./errors.js";
import { RawRows } from "./raw-rows.js";
import { binaryColumn, type SentColumn, TEXT_COLUMN } from "./sent-values.js";

const HEADER = 4;
/** A packet of this length is continued by the next. */
const FULL_PACKET = 0xff_ffff;
const COMMAND = { quit: 1, query: 3, binlog: 18, prepare: 22, execute: 23, forget: 25 };
/** What follows a statement's id to execute it: no cursor, and once. */
const ONCE = Buffer.of(0, 1, 0, 0, 0);
const MARK = { ok: 0, end: 0xfe, error: 0xff };
/** A row can begin as an end does, but is then longer. */
const LONGEST_END = 8;
/** An error's mark, number and SQL state come before its message. */
const ERROR_MESSAGE_AT = 9;
/** `max_prepared_stmt_count` is reached, or the table keeps leaving the server's cache. Either is said before any row. */
const CANNOT_PREPARE = new Set<number | undefined>([1461, 1615]);
const MOST_WAITING_BYTES = 2 ** 20;
const SMALLEST_BUFFER = 2 ** 18;
const WHOLE = { chunkBytes: Number.POSITIVE_INFINITY, chunkRecords: Number.POSITIVE_INFINITY };
const SKIPPED = { chunkBytes: SMALLEST_BUFFER, chunkRecords: Number.POSITIVE_INFINITY };
const EVENTS = { chunkBytes: MOST_WAITING_BYTES, chunkRecords: Number.POSITIVE_INFINITY };

export type Limits = Pick<ReadOptions, "chunkBytes" | "chunkRecords">;
export type TextRow = readonly (string | null)[];

/** A connection, which runs one statement at a time. */
export class Session {
  /** The server's number for it. */
  readonly id: number;
  readonly isMariadb: boolean;
  /** Tells apart the servers that one address may lead to, as a load balancer's does. */
  readonly server: string;
  readonly #socket: Socket;
  #lost: Error | undefined;
  /** What has arrived and is not yet in `#bytes`, and who waits for more. */
  #waiting: Buffer[] = [];
  #waitingBytes = 0;
  #wake: (() => void) | undefined;

  #expects: "nothing" | "statement" | "description" | "count" | "columns" | "rows" = "nothing";
  #columns: SentColumn[] = [];
  /** The id of the last statement, if that was prepared. */
  #statement: Buffer | undefined;
  // The batch being gathered begins at `#first`, and the next packet at `#at`. Earlier bytes belong to batches given out.
  #bytes: Buffer = Buffer.alloc(0);
  #first = 0;
  #at = 0;
  #filled = 0;
  #starts: number[] = [];

  constructor(socket: Socket, id: number, isMariadb: boolean, server: string) {
    this.server = server;
    this.id = id;
    this.isMariadb = isMariadb;
    this.#socket = socket;
    socket.removeAllListeners("data").on("data", (piece: Buffer) => {
      // Unasked, a server only says why it is hanging up.
      if (this.#expects === "nothing") return void socket.destroy();
      this.#waiting.push(piece);
      this.#waitingBytes += piece.length;
      if (this.#waitingBytes > MOST_WAITING_BYTES) socket.pause();
      this.#wake?.();
    });
    socket.on("error", (error) => this.#lose(`the connection was lost: ${error.message}`));
    socket.on("close", () => this.#lose("the server closed the connection"));
  }

  get isOpen(): boolean {
    return this.#lost === undefined && !this.#socket.destroyed;
  }

  /** Whether the answer to its last statement has not all been read. */
  get isBusy(): boolean {
    return this.#expects !== "nothing";
  }

  async query(sql: string): Promise<TextRow[]> {
    return (await this.cells(sql)).map((row) => row.map((cell) => cell?.toString() ?? null));
  }

  async cells(sql: string): Promise<(Buffer | null)[][]> {
    let cells: (Buffer | null)[][] = [];
    for await (const rows of this.batches(sql, WHOLE)) cells = rows.starts.map((_, row) => rows.cells(row));
    return cells;
  }

  /** If these are not read to their end, the session stays busy. */
  async *batches(sql: string, limits: Limits, signal?: AbortSignal): AsyncGenerator<RawRows> {
    this.#begin("count", COMMAND.query, sql);
    yield* this.#answer(limits, signal);
  }

  /**
   * The same for a `SELECT`, which is prepared, so that its numbers and times come in binary. That takes a round trip more.
   * They come as text if the server cannot prepare it.
   */
  async *binaryBatches(sql: string, limits: Limits, signal?: AbortSignal): AsyncGenerator<RawRows> {
    this.#begin("statement", COMMAND.prepare, sql);
    try {
      yield* this.#answer(limits, signal);
      this.#expects = "count";
      this.#send(COMMAND.execute, Buffer.concat([this.#statement!, ONCE]));
      yield* this.#answer(limits, signal);
    } catch (error) {
      if (!CANNOT_PREPARE.has(errorNumber(error))) throw error;
      yield* this.batches(sql, limits, signal);
    }
  }

  /** Asks for the binlog, which ends the session's other uses. Each row is an event, and is given as soon as it arrives. */
  async *binlog(request: Buffer, signal: AbortSignal): AsyncGenerator<RawRows> {
    this.#begin("rows", COMMAND.binlog, request);
    yield* this.#answer(EVENTS, signal, true);
  }

  /** Reads what is left of an answer, and drops it. */
  async skipRest(): Promise<void> {
    for await (const _ of this.#answer(SKIPPED));
  }

  close(): void {
    if (this.isOpen && !this.isBusy) {
      this.#send(COMMAND.quit, "");
      this.#socket.destroySoon();
    } else this.#socket.destroy();
    this.#lose("the connection was closed");
  }

  #lose(reason: string): void {
    this.#lost ??= new LostConnection(reason);
    this.#wake?.();
  }

  #begin(expects: "statement" | "count" | "rows", command: number, text: string | Buffer): void {
    if (this.#lost) throw this.#lost;
    if (this.isBusy) throw new Error("a session was given a statement before it had finished another");
    // The server does not answer this.
    if (this.#statement) this.#send(COMMAND.forget, this.#statement);
    [this.#expects, this.#statement] = [expects, undefined];
    this.#send(command, text);
  }

  #send(command: number, text: string | Buffer): void {
    const payload = Buffer.concat([Buffer.of(command), Buffer.from(text)]);
    for (let at = 0; at <= payload.length; at += FULL_PACKET) {
      const part = payload.subarray(at, at + FULL_PACKET);
      const header = Buffer.alloc(HEADER, at / FULL_PACKET);
      header.writeUIntLE(part.length, 0, 3);
      this.#socket.write(Buffer.concat([header, part]));
    }
  }

  async *#answer(limits: Limits, signal?: AbortSignal, isEndless = false): AsyncGenerator<RawRows> {
    const wake = (): void => this.#wake?.();
    signal?.addEventListener("abort", wake);
    try {
      while (this.isBusy) {
        signal?.throwIfAborted();
        const isFull = this.#scan(limits);
        const isLast = !this.isBusy || (isEndless && this.#waiting.length === 0);
        if (isFull || (isLast && this.#starts.length > 0)) yield this.#takeBatch();
        else if (!this.isBusy) return;
        else if (this.#waiting.length > 0) this.#takeWaiting();
        else if (this.#lost) throw this.#lost;
        else await new Promise<void>((resolve) => (this.#wake = resolve));
      }
    } finally {
      signal?.removeEventListener("abort", wake);
      if (!this.isBusy)
        [this.#bytes, this.#first, this.#at, this.#filled, this.#starts] = [Buffer.alloc(0), 0, 0, 0, []];
    }
  }

  /** Goes through the packets that have arrived whole, and says whether it stopped at a full batch. */
  #scan({ chunkBytes, chunkRecords }: Limits): boolean {
    const bytes = this.#bytes;
    while (this.#at + HEADER <= this.#filled) {
      const at = this.#at;
      const length = bytes[at]! | (bytes[at + 1]! << 8) | (bytes[at + 2]! << 16);
      const end = length === FULL_PACKET ? this.#joinPackets(at) : at + HEADER + length;
      if (end > this.#filled) return false;
      this.#at = end;
      const mark = bytes[at + HEADER];
      const isEnd = mark === MARK.end && length <= LONGEST_END;
      if (this.#expects === "rows" && !isEnd && mark !== MARK.error) {
        const size = this.#starts.push(at + HEADER - this.#first);
        if (size >= chunkRecords || end - this.#first >= chunkBytes) return true;
      } else this.#note(bytes.subarray(at + HEADER, end), isEnd);
      if (!this.isBusy) return false;
    }
    return false;
  }

  /** Takes in a packet that is no row. */
  #note(packet: Buffer, isEnd: boolean): void {
    if (packet[0] === MARK.error) {
      this.#expects = "nothing";
      throw new ServerError(packet.readUInt16LE(1), packet.toString("utf8", ERROR_MESSAGE_AT));
    }
    if (this.#expects === "statement")
      [this.#expects, this.#statement] = ["description", Buffer.from(packet.subarray(1, 5))];
    else if (this.#expects === "count")
      [this.#expects, this.#columns] = [packet[0] === MARK.ok ? "nothing" : "columns", []];
    else if (isEnd) this.#expects = this.#expects === "columns" ? "rows" : "nothing";
    else if (this.#expects === "columns") this.#columns.push(this.#statement ? binaryColumn(packet) : TEXT_COLUMN);
  }

  /** Where a row of several packets ends. If all have arrived, it closes the gaps that their headers make. */
  #joinPackets(start: number): number {
    const parts: (readonly [number, number])[] = [];
    for (let [at, length] = [start, FULL_PACKET]; length === FULL_PACKET; at += HEADER + length) {
      if (at + HEADER > this.#filled) return Number.POSITIVE_INFINITY;
      length = this.#bytes.readUIntLE(at, 3);
      parts.push([at + HEADER, at + HEADER + length]);
    }
    const end = parts.at(-1)![1];
    if (end <= this.#filled) parts.forEach(([from, to], nth) => this.#bytes.copyWithin(from - nth * HEADER, from, to));
    return end;
  }

  #takeBatch(): RawRows {
    const bytes = this.#bytes.subarray(this.#first, this.#at);
    const rows = new RawRows(bytes, this.#starts, this.#columns, this.#statement !== undefined);
    [this.#first, this.#starts] = [this.#at, []];
    return rows;
  }

  #takeWaiting(): void {
    if (this.#filled + this.#waitingBytes > this.#bytes.length) {
      const needed = this.#filled - this.#first + this.#waitingBytes;
      const isFirst = this.#bytes.length === 0;
      const larger = Buffer.allocUnsafe(isFirst ? needed : Math.max(SMALLEST_BUFFER, 2 * needed));
      this.#filled = this.#bytes.copy(larger, 0, this.#first, this.#filled);
      [this.#bytes, this.#first, this.#at] = [larger, 0, this.#at - this.#first];
    }
    for (const piece of this.#waiting) this.#filled += piece.copy(this.#bytes, this.#filled);
    [this.#waiting, this.#waitingBytes] = [[], 0];
    this.#socket.resume();
  }
}
