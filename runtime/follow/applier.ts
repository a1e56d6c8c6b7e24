import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { type Applied, applyBatch, FlowPaused, type Logs, onSink, requeueClashes } from "../changes/index.js";
import { EXIT, FerryError } from "../common/index.js";
import type { PlanFlow } from "../plan/index.js";
import { type Pause, recordPause } from "../store/index.js";
import { capacityOf, plainProblem } from "../work/index.js";
import { persistently, type Session } from "./session.js";

/** A batch has a fixed cost on the sink, so after a short one changes are left to gather. */
const GATHER_MS = 150;
const PAUSED_RETRY_MS = 10_000;
const FIRST_CLASH_RETRY_MS = 1000;
const LONGEST_CLASH_RETRY_MS = 30_000;

/** Applies each flow's changes whenever it is woken, a batch at a time and a few flows at once. */
export class Applier {
  readonly #woken = new Set<string>();
  /** Every flow waits on it, so many listeners are no sign of a leak. */
  readonly #wakes = new EventEmitter().setMaxListeners(0);
  readonly #lanes: LimitFunction;

  constructor(
    private readonly session: Session,
    private readonly logs: Logs,
  ) {
    this.#lanes = pLimit(capacityOf(session.loaded.plan.runtime.tuning, { embedded: false, snapshots: 0 }).lanes);
  }

  wake(flows: Iterable<string>): void {
    for (const flow of flows) {
      this.#woken.add(flow);
      this.#wakes.emit(eventOf(flow));
    }
  }

  /** Serves a loaded flow until the session's signal fires. `isPaused`: an earlier follower left it so. */
  async serve(flow: PlanFlow, isPaused: boolean): Promise<never> {
    const { session } = this;
    const { signal } = session;
    // The load, or an earlier follower, may have left clashes.
    const clashes = { waitMs: FIRST_CLASH_RETRY_MS, dueAt: performance.now() + FIRST_CLASH_RETRY_MS };
    let paused = isPaused ? "" : undefined;
    for (;;) {
      this.#woken.delete(flow.name);
      let applied: Applied;
      try {
        if (performance.now() >= clashes.dueAt) {
          const hasAny = await this.#inLane(flow, () => requeueClashes(session, flow));
          clashes.waitMs = hasAny ? Math.min(2 * clashes.waitMs, LONGEST_CLASH_RETRY_MS) : FIRST_CLASH_RETRY_MS;
          clashes.dueAt = hasAny ? performance.now() + clashes.waitMs : Infinity;
        }
        applied = await this.#inLane(flow, () => applyBatch(session, this.logs, flow));
      } catch (error) {
        const pause = pauseFor(flow, signal.aborted ? undefined : error);
        if (!pause) throw error;
        if (paused !== pause.problem.message) await this.#record(flow, pause);
        paused = pause.problem.message;
        await sleep(PAUSED_RETRY_MS, undefined, { signal });
        continue;
      }
      if (paused !== undefined) await this.#record(flow, null);
      paused = undefined;
      if (applied.hasClashes) clashes.dueAt = Math.min(clashes.dueAt, performance.now() + clashes.waitMs);
      this.wake(applied.queued);
      if (applied.isEmpty) await this.#untilWoken(flow.name, clashes.dueAt - performance.now());
      else if (!applied.isFull) await sleep(GATHER_MS, undefined, { signal });
    }
  }

  #inLane<T>({ name }: PlanFlow, work: () => Promise<T>): Promise<T> {
    return persistently(this.session, `flow \`${name}\``, () => this.#lanes(work));
  }

  #record({ name }: PlanFlow, pause: Pause | null): Promise<void> {
    const { session } = this;
    return persistently(session, `flow \`${name}\``, () =>
      onSink(session, (client) => recordPause(client, session.loaded.plan.name, name, pause)),
    );
  }

  async #untilWoken(flow: string, mostMs: number): Promise<void> {
    if (this.#woken.has(flow)) return;
    const timer = Number.isFinite(mostMs) ? setTimeout(() => this.wake([flow]), mostMs) : undefined;
    await once(this.#wakes, eventOf(flow), { signal: this.session.signal }).finally(() => clearTimeout(timer));
  }
}

/** A flow may be named `error`, which an emitter treats as its own. */
function eventOf(flow: string): string {
  return `wake ${flow}`;
}

/** A fault of one flow pauses that flow. Its keys stay queued, and the others go on. */
function pauseFor({ name }: PlanFlow, error: unknown): Pause | undefined {
  if (error instanceof FlowPaused) return error.pause;
  if (!(error instanceof FerryError) || error.exit === EXIT.resumeRefused) return undefined;
  const message = `the flow \`${name}\` is paused, and is tried again every ${PAUSED_RETRY_MS / 1000} s: ${error.message}`;
  return { problem: { ...plainProblem(error), exit: EXIT.unfinished, message }, needsResync: false };
}
