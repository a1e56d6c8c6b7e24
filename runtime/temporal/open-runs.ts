import { Connections } from "../connectors/connections.js";
import type { Range } from "../connectors/source.js";
import type { Environment } from "../connectors/variables.js";
import { checkSameEnds, findRun } from "../executor/reopen-run.js";
import { EXIT, FerryError } from "../ferry-error.js";
import { type LoadedPlan, loadPlan } from "../plan/load-plan.js";
import { postgresStore } from "../state/postgres-store.js";
import type { RunRecord, StateStore } from "../state/state-store.js";
import type { RunReference } from "./protocol.js";

const IDLE_MS = 30_000;

interface OpenPlan {
  readonly loaded: LoadedPlan;
  readonly connections: Connections;
  readonly run: RunRecord;
}

/** What a worker keeps of a run between its activities. */
export class OpenRun {
  /** Each flow's partitions, once this worker has needed them. */
  readonly ranges = new Map<string, readonly Range[]>();
  readonly #stateConnection: Connections;
  #connections: Connections | undefined;
  #plan: Promise<OpenPlan> | undefined;

  constructor(
    readonly reference: RunReference,
    private readonly env: Environment,
  ) {
    this.#stateConnection = new Connections([reference.state], { directory: ".", env });
  }

  database(): ReturnType<Connections["database"]> {
    return this.#stateConnection.database(this.reference.state.name);
  }

  async state(): Promise<StateStore> {
    return postgresStore(await this.database(), this.reference.migration);
  }

  /** The stored plan, with this worker's own variables, which must lead to the servers that the run began with. */
  plan(): Promise<OpenPlan> {
    this.#plan ??= this.#load().catch((error: unknown) => {
      this.#plan = undefined;
      throw error;
    });
    return this.#plan;
  }

  async close(): Promise<void> {
    await Promise.all([this.#stateConnection.close(), this.#connections?.close()]);
  }

  async #load(): Promise<OpenPlan> {
    const state = await this.state();
    const runs = await state.runs();
    if (!runs.some(({ id }) => id === this.reference.run)) {
      const message = `this worker's \`${this.reference.state.name}\` is not the database that holds the run`;
      throw new FerryError({
        code: "F0802",
        exit: EXIT.unfinished,
        message,
        help: "give every worker the same variables",
      });
    }
    const loaded = loadPlan(await state.planFiles(this.reference.run), ".");
    const run = findRun(loaded.plan, runs, this.reference.run);
    this.#connections ??= new Connections(loaded.plan.connections, { directory: ".", env: this.env });
    const connections = this.#connections;
    if (!run.checks) await checkSameEnds({ loaded, connections, signal: new AbortController().signal }, run);
    return { loaded, connections, run };
  }
}

/** The runs that a worker is serving. One that has had no activity for a while is closed. */
export class OpenRuns {
  readonly #open = new Map<string, { run: OpenRun; users: number; idle?: NodeJS.Timeout }>();

  constructor(private readonly env: Environment) {}

  async use<T>(reference: RunReference, work: (run: OpenRun) => Promise<T>): Promise<T> {
    const entry = this.#open.get(reference.attempt) ?? { run: new OpenRun(reference, this.env), users: 0 };
    this.#open.set(reference.attempt, entry);
    clearTimeout(entry.idle);
    entry.users += 1;
    try {
      return await work(entry.run);
    } finally {
      entry.users -= 1;
      if (entry.users === 0) entry.idle = setTimeout(() => void this.#close(reference.attempt), IDLE_MS).unref();
    }
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.keys()].map((attempt) => this.#close(attempt)));
  }

  async #close(attempt: string): Promise<void> {
    const entry = this.#open.get(attempt);
    this.#open.delete(attempt);
    await entry?.run.close();
  }
}
