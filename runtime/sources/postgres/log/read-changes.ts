import type { Client } from "pg";
import { untilAborted } from "../../../common/index.js";
import { errorMessage, sqlState } from "../../../postgres/index.js";
import type { Changes } from "../../../records/index.js";
import { refuseSynchronous } from "./check-server.js";
import { Decoder } from "./decoder.js";
import type { Followed } from "./followed.js";
import { type Moment, passGate } from "./gate.js";
import { decodeLongFrame } from "./long-frame.js";
import { Owners } from "./owners.js";
import type { RelationMessage } from "./pgoutput.js";
import { formatPosition, type Position } from "./position.js";
import { mayOverlookAddedTables } from "./publication.js";
import { lostLog, readSlot, refuseLostLog } from "./slot.js";
import { lostConnection, Stream } from "./stream.js";
import { translateKeys } from "./translate-keys.js";
import { waitUntil } from "./wait.js";

/** Storing a position may itself write to this server's log, so a part that has nothing else waits for its turn. */
const IDLE_MS = 1000;
/** The same after a commit without followed changes, which may be a barrier's. */
const BARRIER_MS = 20;
const SILENCE_MS = 20_000;
/** The slot or the publication does not exist, the slot is invalid, or a file of the log is missing. */
const LOST_LOG = /^(42704|55000|58P01)$/;
const SLOT_IN_USE = "55006";

/** The parts of the log after `from`. It holds two connections: the stream, and one for the gate and the catalog. */
export async function* readChanges(followed: Followed, from: Position, signal: AbortSignal): AsyncGenerator<Changes> {
  signal.throwIfAborted();
  const client = await followed.server.connect();
  let reader: Reader | undefined;
  try {
    await refuseSynchronous(client, followed);
    const added = followed.inputs.find(({ entity }) => !from.tables.has(entity));
    if (added && (await mayOverlookAddedTables(client, followed))) {
      throw lostLog(
        followed,
        `this release of Postgres may leave out \`${added.entity}\`, which was published later than the rest`,
      );
    }
    const hasStarted = async (): Promise<boolean> => {
      const slot = await untilAborted(readSlot(client, followed), signal);
      refuseLostLog(followed, slot, from.lsn);
      if (slot.pid !== null) return false;
      await reader?.close();
      reader = new Reader(followed, client, await Stream.open(followed, client, from.lsn), from, signal);
      return reader.start();
    };
    await waitUntil(hasStarted, signal, () =>
      followed.notify(`\`${followed.server.name}\` is waiting for an earlier session to let go of ${followed.slot}`),
    );
    for (;;) yield await reader!.next();
  } catch (error) {
    signal.throwIfAborted();
    throw LOST_LOG.test(sqlState(error) ?? "") ? lostLog(followed, errorMessage(error)) : error;
  } finally {
    await Promise.all([reader?.close(), client.end()]);
  }
}

class Reader {
  readonly #decoder: Decoder;
  readonly #owners: Owners;
  readonly #abort = (): void => this.stream.inbox.fail(this.signal.reason);
  /** The position of the last part, which is stored once the next is asked for. */
  #given: bigint;
  #givenAt = 0;
  /** The last time at which the log is known to have gone no further than what has been read. */
  #reachedMs: number | undefined;
  /** An end of the log that has yet to be read up to. */
  #ahead: Moment | undefined;

  constructor(
    private readonly followed: Followed,
    private readonly client: Client,
    private readonly stream: Stream,
    from: Position,
    private readonly signal: AbortSignal,
  ) {
    this.#decoder = new Decoder(from.lsn, stream.encoding === "UTF8" ? "utf8" : "latin1");
    this.#owners = new Owners(followed, stream.encoding, from.tables);
    this.#given = from.lsn;
    signal.addEventListener("abort", this.#abort);
  }

  /** False if another session took the slot first. */
  async start(): Promise<boolean> {
    const { stream, client, followed } = this;
    this.signal.throwIfAborted();
    try {
      for (let stop; (stop = this.#decoder.decode(stream.inbox)).kind !== "started"; ) {
        if (stop.kind === "other frame") stream.forward(stop.frame);
        else await this.#more(IDLE_MS);
      }
    } catch (error) {
      if (sqlState(error) === SLOT_IN_USE) return false;
      throw error;
    }
    // Only now can nobody else move the slot.
    refuseLostLog(followed, await readSlot(client, followed), this.#given);
    await this.#owners.refresh(client);
    this.#givenAt = performance.now();
    return true;
  }

  async next(): Promise<Changes> {
    const { stream, client } = this;
    stream.inbox.throwIfFailed();
    stream.acknowledge(this.#given);
    await this.#gather();
    stream.inbox.readAhead();
    const { keys, emptied, transactions, isUnfinished } = this.#decoder.take();
    const now = await passGate(client, this.followed, transactions, this.signal);
    if (stream.encoding !== "UTF8") for (const raw of keys.values()) await translateKeys(client, stream.encoding, raw);
    const changes = { keys, emptied, replaced: new Map<string, string>() };
    if (isUnfinished) return changes;
    this.#given = this.#decoder.lsn;
    this.#givenAt = performance.now();
    const position = formatPosition({ lsn: this.#given, tables: this.#owners.roots });
    return { ...changes, position, behindMs: this.#behindMs(now) };
  }

  close(): Promise<void> {
    this.signal.removeEventListener("abort", this.#abort);
    return this.stream.close();
  }

  /** Decodes what has arrived, and waits for more only while there is no part to give. */
  async #gather(): Promise<void> {
    const decoder = this.#decoder;
    for (;;) {
      const stop = decoder.decode(this.stream.inbox);
      if (stop.kind === "full") return;
      if (stop.kind === "relation") await this.#define(stop.relation);
      else if (stop.kind === "other frame") this.stream.forward(stop.frame);
      else if (stop.kind === "long frame") await decodeLongFrame(this.stream.inbox, decoder, () => this.#more(IDLE_MS));
      else {
        const wait = this.#givenAt + (decoder.hasCommit ? BARRIER_MS : IDLE_MS) - performance.now();
        if (decoder.hasChanges || wait <= 0) return;
        await this.#more(wait);
      }
    }
  }

  async #define(relation: RelationMessage): Promise<void> {
    if (this.#owners.of(relation.oid).length === 0) {
      // It may be a partition that this very transaction made.
      await passGate(this.client, this.followed, [this.#decoder.transaction], this.signal);
      await this.#owners.refresh(this.client);
    }
    this.#decoder.define(relation, this.#owners.of(relation.oid));
  }

  /** A sender that is busy with a large transaction may be silent for long. One that is waiting would have answered. */
  async #more(ms: number): Promise<void> {
    const { stream, client } = this;
    await stream.inbox.more(ms);
    if (stream.silentMs() < SILENCE_MS) return;
    const isBusy = `SELECT FROM pg_stat_activity WHERE pid = $1 AND coalesce(wait_event_type, '') NOT IN ('Client', 'Activity')`;
    if ((await untilAborted(client.query(isBusy, [stream.pid]), this.signal)).rowCount) return;
    await stream.inbox.more(2 * IDLE_MS);
    if (stream.silentMs() >= SILENCE_MS) throw lostConnection("the stream has stopped answering");
  }

  #behindMs(now: Moment): number {
    if (this.#given >= now.endOfLog) this.#ahead = now;
    if (this.#ahead && this.#given >= this.#ahead.endOfLog) {
      this.#reachedMs = this.#ahead.ms;
      this.#ahead = undefined;
    }
    this.#ahead ??= now;
    const known = Math.max(this.#reachedMs ?? 0, this.#decoder.lastCommitMs ?? 0) || this.#ahead.ms;
    return this.#given >= now.endOfLog ? 0 : Math.max(1, Math.round(now.ms - known));
  }
}
