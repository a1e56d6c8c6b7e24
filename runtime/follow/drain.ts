import type { Client } from "pg";
import {
  applyBatch,
  currentPositions,
  type Logs,
  onSink,
  passBarrier,
  reloadedInputs,
  requeueClashes,
  settledFlows,
  waitingFlows,
} from "../changes/index.js";
import { counted, EXIT, FerryError } from "../common/index.js";
import type { PlanFlow } from "../plan/index.js";
import { ChangeQueue, hasDeadLetters, type StoredPosition } from "../store/index.js";
import { askSource, withRetries } from "../work/index.js";
import type { Session } from "./session.js";

/** By connection, what `ChangeLog.watchWrites` gave. */
type Watches = Map<string, () => Promise<readonly string[]>>;

/** Sources that are taken to be at rest, from a barrier on. Each method throws if it finds that they are not. */
export class SourcesAtRest {
  private constructor(
    private readonly session: Session,
    private readonly logs: Logs,
    readonly positions: readonly StoredPosition[],
    private readonly watches: Watches,
  ) {}

  static async from(session: Session, logs: Logs): Promise<SourcesAtRest> {
    await withRetries(session, () => refuseOpenWriters(session, logs));
    const positions = await withRetries(session, () => passBarrier(session, logs));
    return new SourcesAtRest(session, logs, positions, await withRetries(session, () => watchWrites(session, logs)));
  }

  /** Passes another barrier, and so shows that nothing has been written since the first. */
  async confirm(): Promise<void> {
    const { session, logs } = this;
    // A transaction that ends after this question has committed before the barrier, or began to write after it.
    await withRetries(session, () => refuseOpenWriters(session, logs));
    this.#refuseWrites(await withRetries(session, () => passBarrier(session, logs)));
    for (const [name, written] of this.watches) {
      const [entity] = await withRetries(session, () => askSource(session, name, written));
      if (entity !== undefined)
        throw stillWritten(`\`${name}.${entity}\` was written during the cutover, by a session that bypasses the log`);
    }
  }

  /** Applies all that is queued. With `reloading`, the entities that are not followed are read again on the way. */
  async drain({ reloading }: { readonly reloading: boolean }): Promise<void> {
    const { session } = this;
    const { name, flows } = session.loaded.plan;
    const names = flows.map((flow) => flow.name);
    const isQueued = async (client: Client): Promise<boolean> =>
      (await new ChangeQueue(client, name).waiting(names)).length > 0;
    const clashing = await this.#emptyAll(reloading);
    // A later flow may have let go of a shared table's key, which a reloaded one gets only by being reloaded again.
    const sharing = clashing.filter(({ targets }) => targets.some(({ sharedBy }) => sharedBy));
    const waiting = waitingFlows(session.loaded.plan);
    const sharesWithWaiting = ({ targets }: PlanFlow): boolean =>
      targets.some(({ sharedBy }) => sharedBy?.some((writer) => waiting.has(writer)));
    if (sharing.length > 0) await this.#emptyAll(reloading && sharing.some(sharesWithWaiting));
    // Only in a cycle does a flow queue changes for an earlier one.
    while (flows.some(({ cycle }) => cycle) && (await withRetries(session, () => onSink(session, isQueued))))
      await this.#emptyAll(false);
  }

  /** Gives the flows whose records may have lost keys. */
  async #emptyAll(reloading: boolean): Promise<PlanFlow[]> {
    const { session } = this;
    const clashing: PlanFlow[] = [];
    let settled: readonly PlanFlow[] | undefined;
    for (const flow of session.loaded.plan.flows) {
      const inputs = reloading ? reloadedInputs(flow) : [];
      if (inputs.length === 0) {
        settled ??= await withRetries(session, () => settledFlows(session));
        if (settled.includes(flow)) continue;
      }
      // What this flow applies may queue changes for later ones.
      settled = undefined;
      if (inputs.length > 0) {
        await withRetries(session, () =>
          onSink(session, (client) => new ChangeQueue(client, session.loaded.plan.name).addWhole(inputs)),
        );
      }
      await this.#empty(flow);
      const isRequeued = await withRetries(session, () => requeueClashes(session, flow));
      if (isRequeued) await this.#empty(flow);
      // The follower may have done the reload, so only a dead letter can tell that it had a clash.
      if (isRequeued || (inputs.length > 0 && (await this.#hasLetters(flow)))) clashing.push(flow);
    }
    return clashing;
  }

  async #hasLetters({ name }: PlanFlow): Promise<boolean> {
    const { session } = this;
    return withRetries(session, () =>
      onSink(session, (client) => hasDeadLetters(client, session.loaded.plan.name, name)),
    );
  }

  async #empty(flow: PlanFlow): Promise<void> {
    const { session, logs } = this;
    while (!(await withRetries(session, () => applyBatch(session, logs, flow))).isEmpty) {
      this.#refuseWrites(await withRetries(session, () => currentPositions(session)));
    }
  }

  #refuseWrites(now: readonly StoredPosition[]): void {
    for (const { source, writes } of now) {
      const more = writes - (this.positions.find((each) => each.source === source)?.writes ?? 0);
      if (more !== 0)
        throw stillWritten(
          `\`${source}\` is still being written: ${counted(more, "record")} changed during the cutover`,
        );
    }
  }
}

async function refuseOpenWriters(session: Session, logs: Logs): Promise<void> {
  for (const [name, log] of logs) {
    const writers = await askSource(session, name, () => log.openWriters());
    if (writers.length > 0) throw stillWritten(`\`${name}\` is still being written: ${writers.join("; ")}`);
  }
}

async function watchWrites(session: Session, logs: Logs): Promise<Watches> {
  const watches: Watches = new Map();
  for (const [name, log] of logs) {
    const written = await askSource(session, name, async () => log.watchWrites?.());
    if (written) watches.set(name, written);
  }
  return watches;
}

function stillWritten(message: string): FerryError {
  const help = "stop all that writes to the source, and run `ferryc cutover` again; nothing was switched";
  return new FerryError({ code: "F0632", exit: EXIT.unfinished, message, help });
}
