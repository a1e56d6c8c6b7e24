import type { Snapshot } from "../connectors/source.js";
import type { RunFlow } from "../state/state-store.js";
import { askSource } from "./ask-source.js";
import { flowOf, inputsOf, type RunContext } from "./run-context.js";
import type { Schedule } from "./schedule.js";

/** A run's snapshots, if its sources have room for them, and the most connections that one source spends on them. */
export function holdSnapshots(
  context: RunContext,
  { run, tuning, ledger, emit }: Schedule,
): { snapshots?: Snapshots; count: number } {
  const readsPostgres = run.flows.some(({ name }) =>
    inputsOf(flowOf(context, name)).some(({ shape }) => shape === "rows"),
  );
  const notice = (message: string): void => emit({ kind: "notice", message });
  const count = Number(readsPostgres) + run.flows.filter((flow) => flow.readsOwnWrites.length > 0).length;
  const resumed = ledger.records.some(({ work, result }) => work === "start" && result);
  if (tuning.sourceMaxConnections !== 1) return { snapshots: new Snapshots(context, resumed, notice), count };
  if (readsPostgres) {
    notice(
      "`source_max_connections: 1` leaves none to hold a snapshot: each partition is read as it is when it starts",
    );
  }
  return { count };
}

/** The snapshots of one attempt at a run: one per source, and one more for a flow that reads what the run wrote. */
export class Snapshots {
  readonly #context: RunContext;
  readonly #resumed: boolean;
  readonly #notice: (message: string) => void;
  readonly #held = new Map<string, Snapshot>();
  #queue: Promise<unknown> = Promise.resolve();

  constructor(context: RunContext, resumed: boolean, notice: (message: string) => void) {
    this.#context = context;
    this.#resumed = resumed;
    this.#notice = notice;
  }

  /** The flow's snapshots by connection, taking any that is missing or lost. */
  of(flow: RunFlow): Promise<ReadonlyMap<string, Snapshot>> {
    // In turn, so that two partitions never each take one.
    const taking = this.#queue.then(async () => {
      const snapshots = new Map<string, Snapshot>();
      for (const { connection } of inputsOf(flowOf(this.#context, flow.name))) {
        const key = flow.readsOwnWrites.includes(connection) ? `${connection} ${flow.name}` : connection;
        const snapshot = await this.#take(key, connection);
        if (snapshot) snapshots.set(connection, snapshot);
      }
      return snapshots;
    });
    this.#queue = taking.catch(() => {});
    return taking;
  }

  /** Releases a flow's own snapshots, or all. */
  async release(flow?: RunFlow): Promise<void> {
    for (const key of flow?.readsOwnWrites.map((connection) => `${connection} ${flow.name}`) ?? this.#held.keys()) {
      await this.#held.get(key)?.release();
      this.#held.delete(key);
    }
  }

  async #take(key: string, connection: string): Promise<Snapshot | undefined> {
    const held = this.#held.get(key);
    if (held?.alive()) return held;
    await held?.release();
    const snapshot = await askSource(this.#context, connection, async (source) => source.snapshot?.());
    if (!snapshot) return undefined;
    this.#held.set(key, snapshot);
    if (held || this.#resumed) {
      const why = held ? "its connection was lost" : "a resume cannot regain the old one";
      this.#notice(`reading \`${connection}\` in a new snapshot, since ${why}: what remains is read as it is now`);
    }
    return snapshot;
  }
}
