import { MongoServerError } from "mongodb";
import { untilAborted } from "../../common/index.js";
import type { PlanInput } from "../../plan/index.js";
import type { ChangeLog, Changes, LogPosition, LogScope, Retention } from "../../records/index.js";
import { type Followed, readChanges } from "./changes.js";
import { latest, settledTime } from "./cluster-time.js";
import { listCollections } from "./collections.js";
import { NO_MAJORITY_YET, NOT_PRIMARY, readError } from "./errors.js";
import { checkFollowable } from "./follow-checks.js";
import { clusterId, openWriters, oplogWindow } from "./oplog.js";
import { onPrimary, readPosition, writePosition } from "./position.js";
import type { Server } from "./server.js";

const MAJORITY_WAIT_MS = 30_000;

/** A database's log, read through one change stream. The oplog is there anyway, so nothing is made on the source. */
export class MongoChangeLog implements ChangeLog {
  readonly #followed: Followed;

  constructor(name: string, server: Server, { inputs }: LogScope) {
    this.#followed = { name, server: onPrimary(server), collections: [...new Set(inputs.map(({ entity }) => entity))] };
  }

  check(): Promise<readonly string[]> {
    return this.#asking(() => checkFollowable(this.#followed));
  }

  start(signal: AbortSignal): Promise<LogPosition> {
    const started = this.#asking(async () => {
      const cluster = await clusterId(this.#followed.server);
      const now = await this.#now();
      return writePosition({ complete: now, seen: now, cluster });
    });
    return untilAborted(started, signal);
  }

  extend(signal: AbortSignal): Promise<LogPosition> {
    return this.start(signal);
  }

  async *read(from: LogPosition, signal: AbortSignal): AsyncGenerator<Changes> {
    try {
      yield* readChanges(this.#followed, readPosition(from), signal);
    } catch (error) {
      throw readError(this.#followed.name, error);
    }
  }

  async barrier(): Promise<LogPosition> {
    const now = await this.#asking(() => this.#now());
    return writePosition({ complete: now, seen: now });
  }

  hasReached(position: LogPosition, barrier: LogPosition): boolean {
    return readPosition(position).complete >= readPosition(barrier).seen;
  }

  async fingerprints(inputs: readonly PlanInput[]): Promise<readonly (string | undefined)[]> {
    const names = inputs.map(({ entity }) => entity);
    const listed = await this.#asking(() => listCollections(this.#followed.server, names));
    return names.map((name) => listed.get(name)).map((found) => found?.info?.uuid?.toString("hex") ?? found?.type);
  }

  openWriters(): Promise<readonly string[]> {
    return this.#asking(() => openWriters(this.#followed.server, this.#followed.collections));
  }

  async retention(): Promise<Retention> {
    const oplog = await this.#asking(() => oplogWindow(this.#followed.server));
    return oplog ? { seconds: oplog.seconds } : {};
  }

  async remove(): Promise<readonly string[]> {
    return [];
  }

  /** A time that no committed write to a followed collection is after. Taking it writes nothing. */
  async #now(): Promise<bigint> {
    const { server, collections } = this.#followed;
    // One collection will do for a replica set, which has one oplog. Through `mongos`, each may be on other shards.
    const asked = server.routed ? collections : collections.slice(0, 1);
    const hello = await server.db.command({ hello: 1 });
    // With `directConnection` a secondary answers too, and its time may be behind.
    if (!hello.isWritablePrimary) throw new MongoServerError({ message: "it is not the primary", code: NOT_PRIMARY });
    const times: (bigint | undefined)[] =
      asked.length > 0
        ? await Promise.all(asked.map((collection) => settledTime(server, collection, MAJORITY_WAIT_MS)))
        : [hello.operationTime?.toBigInt()];
    if (times.every((time) => time !== undefined)) return latest(0n, ...times);
    // A server that has just started gives no times until it has loaded the keys that sign them.
    throw new MongoServerError({ message: "it has no cluster time yet", code: NO_MAJORITY_YET });
  }

  async #asking<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw readError(this.#followed.name, error);
    }
  }
}
