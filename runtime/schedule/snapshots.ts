import type { Snapshot } from "../records/index.js";
import { brokenSnapshot, snapshotName } from "../run/start/index.js";
import type { RunFlow } from "../store/index.js";
import { askSource, capacityOf, entityPhrase, flowOf, inputsOf, type RunContext } from "../work/index.js";
import type { Schedule } from "./schedule.js";

/**
 * A run's snapshots, if its sources have room for them, and the most connections that one source spends on them.
 * With `readElsewhere`, a source whose snapshots stay in their thread gets none, so its flows are verified.
 */
export function holdSnapshots(
  context: RunContext,
  schedule: Schedule,
  readElsewhere = false,
): { snapshots?: Snapshots; count: number } {
  const { run, tuning, ledger, emit } = schedule;
  // Whatever changes during the load is applied afterwards, and a snapshot would only keep the source from vacuuming.
  if (run.follows) return { count: 0 };
  const namesOf = (flow: RunFlow): string[] =>
    inputsOf(flowOf(context, flow.name)).flatMap(({ shape, connection }) =>
      shape === "rows" ? snapshotName(flow, connection) : [],
    );
  const names = new Set(run.flows.flatMap(namesOf));
  const count = Number(names.size > 0) + run.flows.filter((flow) => flow.readsOwnWrites.length > 0).length;
  if (tuning.sourceMaxConnections !== 1) {
    const readBefore = run.flows.filter(({ name }) => ledger.find(name, "start")?.result).flatMap(namesOf);
    const unshared = run.flows.flatMap((flow) =>
      inputsOf(flowOf(context, flow.name))
        .filter(({ connection }) => readElsewhere && context.connections.connector(connection).snapshotsStayInThread)
        .map(({ connection }) => snapshotName(flow, connection)),
    );
    for (const name of new Set(unshared)) ledger.add(brokenSnapshot(name));
    return { snapshots: new Snapshots(context, schedule, new Set(readBefore), new Set(unshared)), count };
  }
  for (const name of names) ledger.add(brokenSnapshot(name));
  if (names.size > 0) emit({ kind: "notice", message: "`source_max_connections: 1` leaves none to hold a snapshot" });
  return { count };
}

/** The snapshots of one attempt at a run: one per source, and one more for a flow that reads what the run wrote. */
export class Snapshots {
  readonly #context: RunContext;
  readonly #schedule: Schedule;
  /** The snapshots in which earlier attempts have read. */
  readonly #readBefore: ReadonlySet<string>;
  /** Those that are never taken. */
  readonly #unshared: ReadonlySet<string>;
  readonly #held = new Map<string, Snapshot>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(context: RunContext, schedule: Schedule, readBefore: ReadonlySet<string>, unshared: ReadonlySet<string>) {
    this.#unshared = unshared;
    this.#context = context;
    this.#schedule = schedule;
    this.#readBefore = readBefore;
  }

  /** The flow's snapshots by connection, taking any that is missing or lost. */
  of(flow: RunFlow): Promise<ReadonlyMap<string, Snapshot>> {
    // In turn, so that two partitions never each take one.
    const taking = this.#queue.then(async () => {
      const snapshots = new Map<string, Snapshot>();
      for (const { connection } of inputsOf(flowOf(this.#context, flow.name))) {
        const snapshot = await this.#take(snapshotName(flow, connection), connection);
        if (snapshot) snapshots.set(connection, snapshot);
      }
      return snapshots;
    });
    this.#queue = taking.catch(() => {});
    return taking;
  }

  /** Those of the flow's snapshots that are still held, by connection. */
  heldOf(flow: RunFlow): ReadonlyMap<string, Snapshot> {
    const held = inputsOf(flowOf(this.#context, flow.name)).flatMap(({ connection }) => {
      const snapshot = this.#held.get(snapshotName(flow, connection));
      return snapshot?.alive() ? [[connection, snapshot] as const] : [];
    });
    return new Map(held);
  }

  /**
   * Whether a flow is to be verified against its source as it was read, however that has changed since. That is so for what
   * triggers did to its rows, and for an entity that a snapshot may cover only in part, such as a view.
   */
  areNeededToVerify(): boolean {
    const { flows, marks = {} } = this.#schedule.run;
    const readsMarked = (flow: RunFlow): boolean =>
      inputsOf(flowOf(this.#context, flow.name)).some(
        (input) => entityPhrase(input) in marks && this.#held.has(snapshotName(flow, input.connection)),
      );
    return flows.some((flow) => flow.rewritingTriggers?.length || readsMarked(flow));
  }

  /** Releases a flow's own snapshots, or all. */
  async release(flow?: RunFlow): Promise<void> {
    for (const key of flow?.readsOwnWrites.map((connection) => snapshotName(flow, connection)) ?? this.#held.keys()) {
      await this.#held.get(key)?.release();
      this.#held.delete(key);
    }
  }

  async #take(key: string, connection: string): Promise<Snapshot | undefined> {
    if (this.#unshared.has(key)) return undefined;
    const held = this.#held.get(key);
    if (held?.alive()) return held;
    await held?.release();
    const { ledger, emit, tuning } = this.#schedule;
    const isSecond = held !== undefined || this.#readBefore.has(key);
    if (isSecond) {
      // On record before anything is read in it, so that the run is verified whichever attempt finishes it.
      ledger.add(brokenSnapshot(key));
      await ledger.save();
    }
    const readers = capacityOf(tuning, { embedded: false, snapshots: 1 }).lanes;
    const snapshot = await askSource(this.#context, connection, async (source) => source.snapshot?.({ readers }));
    if (!snapshot) return undefined;
    this.#held.set(key, snapshot);
    if (isSecond) {
      const why = held ? "its connection was lost" : "a resume cannot regain the old one";
      emit({ kind: "notice", message: `reading \`${connection}\` in a new snapshot, since ${why}` });
    }
    return snapshot;
  }
}
