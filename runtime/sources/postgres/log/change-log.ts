import { EXIT, FerryError } from "../../../common/index.js";
import type { PlanInput } from "../../../plan/index.js";
import { errorMessage, sqlState, withClient } from "../../../postgres/index.js";
import type { ChangeLog, Changes, LogPosition, LogScope, Retention } from "../../../records/index.js";
import type { Notify } from "../../connector/index.js";
import { rowInput } from "../catalog/index.js";
import type { Server } from "../connect/index.js";
import { checkEntities } from "./check-entities.js";
import { checkServer } from "./check-server.js";
import { isContinuous, readFingerprints, readStorage } from "./fingerprints.js";
import { type Followed, followedOf, lookUp, onSource } from "./followed.js";
import { formatPosition, parseLsn, parsePosition } from "./position.js";
import { checkPublication, dropPublication, publish, refreshSenders } from "./publication.js";
import { readChanges } from "./read-changes.js";
import { createSlot, dropSlot, readSlot, warnOfIdleSlots } from "./slot.js";
import { type Entity, readEntities } from "./tables.js";
import { openWriters, outlastTransactions } from "./transactions.js";

const NO_RIGHT = "42501";

export class PostgresChangeLog implements ChangeLog {
  readonly #followed: Followed;

  constructor(server: Server, scope: LogScope, notify: Notify = () => {}) {
    this.#followed = followedOf(server, scope, notify);
  }

  check(): Promise<readonly string[]> {
    const followed = this.#followed;
    return this.#attempt(() =>
      lookUp(followed, async (client) => {
        const warnings = await checkServer(client, followed);
        const entities = await readEntities(client, followed);
        await checkEntities(client, followed, entities);
        await checkPublication(client, followed, entities);
        return [...warnings, ...(await warnOfIdleSlots(client, followed))];
      }),
    );
  }

  start(signal: AbortSignal): Promise<LogPosition> {
    const followed = this.#followed;
    return this.#attempt(async () => {
      // A slot reads the catalog as it was at each change, and fails at any that is older than the publication.
      const entities = await publish(followed, signal);
      await dropSlot(followed);
      try {
        const lsn = await createSlot(followed, signal);
        // A commit just before the slot's start is not streamed, and may not be readable yet either.
        await outlastTransactions(followed, signal);
        return positionOf(lsn, entities);
      } catch (error) {
        await dropSlot(followed).catch(() => {});
        throw error;
      }
    }, signal);
  }

  extend(signal: AbortSignal): Promise<LogPosition> {
    const followed = this.#followed;
    return this.#attempt(async () => {
      const entities = await publish(followed, signal);
      await outlastTransactions(followed, signal);
      await refreshSenders(followed, entities, signal);
      // Those that committed before the refresh were perhaps not streamed, so they must be readable.
      await outlastTransactions(followed, signal);
      return positionOf(await this.#markLog(), entities);
    }, signal);
  }

  async *read(from: LogPosition, signal: AbortSignal): AsyncGenerator<Changes> {
    try {
      yield* readChanges(this.#followed, parsePosition(from), signal);
    } catch (error) {
      throw this.#failure(error, signal);
    }
  }

  barrier(): Promise<LogPosition> {
    return this.#attempt(async () => positionOf(await this.#markLog(), []));
  }

  hasReached(position: LogPosition, barrier: LogPosition): boolean {
    return parsePosition(position).lsn >= parsePosition(barrier).lsn;
  }

  fingerprints(inputs: readonly PlanInput[]): Promise<readonly (string | undefined)[]> {
    return this.#attempt(() => readFingerprints(this.#followed, inputs.map(rowInput)));
  }

  isContinuous(earlier: string, later: string): Promise<boolean> {
    return this.#attempt(() => isContinuous(this.#followed, earlier, later));
  }

  storage(inputs: readonly PlanInput[]): Promise<string> {
    return this.#attempt(() => readStorage(this.#followed, inputs.map(rowInput)));
  }

  openWriters(): Promise<readonly string[]> {
    return this.#attempt(() => openWriters(this.#followed));
  }

  retention(): Promise<Retention> {
    return this.#attempt(async () => {
      const slot = await withClient(this.#followed.server, (client) => readSlot(client, this.#followed));
      return typeof slot?.retainedBytes === "number" ? { bytes: slot.retainedBytes } : {};
    });
  }

  remove(): Promise<readonly string[]> {
    const followed = this.#followed;
    return this.#attempt(async () => {
      const left: string[] = [];
      await dropSlot(followed).catch((error: unknown) => {
        if (sqlState(error) !== NO_RIGHT) throw error;
        left.push(`the replication slot ${followed.slot} (SELECT pg_drop_replication_slot('${followed.slot}'))`);
      });
      for (const warning of await lookUp(followed, (client) => warnOfIdleSlots(client, followed)))
        followed.notify(warning);
      return [...left, ...(await onSource(followed, (client) => dropPublication(client, followed)))];
    });
  }

  /** Commits a message, which puts all earlier commits on disk and wakes the sender, and gives its place. */
  async #markLog(): Promise<bigint> {
    const { rows } = await onSource(this.#followed, (client) =>
      client.query<{ lsn: string }>("SELECT pg_logical_emit_message(true, 'ferryc', ''::text) AS lsn"),
    );
    return parseLsn(String(rows[0]?.lsn));
  }

  #attempt<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    return work().catch((error: unknown) => {
      throw this.#failure(error, signal);
    });
  }

  #failure(cause: unknown, signal: AbortSignal | undefined): unknown {
    if (signal?.aborted) return signal.reason;
    if (cause instanceof FerryError) return cause;
    const message = `cannot follow \`${this.#followed.server.name}\`: ${errorMessage(cause)}`;
    return new FerryError({ code: "F0602", exit: EXIT.unfinished, message }, { cause });
  }
}

function positionOf(lsn: bigint, entities: readonly Entity[]): LogPosition {
  const roots = entities.flatMap(({ input, tables: [root] }) => (root ? [[input.entity, root.oid] as const] : []));
  return formatPosition({ lsn, tables: new Map(roots) });
}
