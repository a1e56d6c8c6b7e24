import { performWork } from "../../load/index.js";
import { connectorModules, type Environment, isPortable } from "../../sources/index.js";
import {
  type Capacity,
  flowOf,
  inputsOf,
  type RunContext,
  sharedRate,
  type SharedRate,
  throttleOf,
  type WorkOutcome,
  type WorkProgress,
  type WorkTask,
} from "../../work/index.js";
import type { WorkerPool } from "./worker-pool.js";

// Starting threads costs about as much as loading this many records.
const RECORDS_WORTH_THREADS = 50_000;

export interface LaneOptions {
  readonly capacity: Capacity;
  readonly rowsPerSecond?: number;
  /** What worker threads open their connections with. Without it, everything runs in this thread. */
  readonly env?: Environment;
}

/** Where works are performed on this machine: in this thread or, if it pays, in others. */
export class Lanes {
  readonly capacity: Capacity;
  readonly #context: RunContext;
  readonly #env: Environment | undefined;
  readonly #rate: SharedRate | undefined;
  #pool: Promise<WorkerPool> | undefined;
  #decodingHere = 0;

  constructor(context: RunContext, { capacity, rowsPerSecond, env }: LaneOptions) {
    this.capacity = capacity;
    this.#context = context;
    this.#env = capacity.threads ? env : undefined;
    this.#rate = rowsPerSecond === undefined ? undefined : sharedRate(rowsPerSecond);
  }

  /** `records` is the size of the task's whole flow, as far as it is known. */
  async perform(task: WorkTask, records: number, onProgress: (progress: WorkProgress) => void): Promise<WorkOutcome> {
    const context = this.#context;
    const flow = flowOf(context, task.flow);
    const used = [flow.sink, ...task.sinks, ...inputsOf(flow).map(({ connection }) => connection)];
    const portable = used.every((name) => isPortable(context.connections.connector(name)));
    const isTied = Object.keys(task.snapshots).some(
      (name) => context.connections.connector(name).snapshotsStayInThread,
    );
    const here = () => performWork({ ...context, throttle: this.#rate && throttleOf(this.#rate), onProgress }, task);
    // A plain copy only passes bytes on, which one thread does for many lanes.
    const decodes = !flow.directCopy && task.kind === "partition" && records >= RECORDS_WORTH_THREADS;
    if (!this.#env || !portable || isTied || !decodes) return here();
    const shares = inputsOf(flow).map(
      ({ connection }) => context.connections.connector(connection).lanesPerThread ?? 1,
    );
    if (this.#decodingHere >= Math.min(...shares)) {
      this.#pool ??= this.#startPool(this.#env);
      return (await this.#pool).perform(task, context, onProgress);
    }
    // This thread takes the first lanes: it has its drivers loaded, so the sink has work while the others start.
    this.#decodingHere += 1;
    return here().finally(() => (this.#decodingHere -= 1));
  }

  /** Ends the threads. Any later work starts them again. */
  async close(): Promise<void> {
    const pool = this.#pool;
    this.#pool = undefined;
    await (await pool)?.close();
  }

  async #startPool(env: Environment): Promise<WorkerPool> {
    const { WorkerPool } = await import("./worker-pool.js");
    const { files, directory } = this.#context.loaded;
    const setup = { files, directory, env: { ...env }, connectorModules: connectorModules(), rate: this.#rate };
    return new WorkerPool(setup, this.capacity.lanes - 1);
  }
}
