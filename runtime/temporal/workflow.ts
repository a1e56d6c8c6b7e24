// Runs in Temporal's sandbox, so it imports nothing of ferryc's but the protocol.
import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  condition,
  continueAsNew,
  defineQuery,
  defineSignal,
  isCancellation,
  proxyActivities,
  setHandler,
  workflowInfo,
} from "@temporalio/workflow";
import {
  type Activities,
  type FlowInput,
  MOST_ATTEMPTS,
  type RunInput,
  type Setback,
  SNAPSHOTS_QUERY,
  SNAPSHOTS_SIGNAL,
  type SnapshotIds,
  type Stretch,
  type WorkRequest,
} from "./protocol.js";

const activities = proxyActivities<Activities>({
  // An activity takes as long as its data needs. It is the heartbeat that finds a dead or frozen worker.
  startToCloseTimeout: "30 days",
  heartbeatTimeout: "15 seconds",
  retry: { initialInterval: "200ms", maximumInterval: "5 seconds", maximumAttempts: MOST_ATTEMPTS },
});

/** Past this the workflow continues as a new one, so that no history grows with the number of partitions. */
const MOST_EVENTS = 2000;

export async function ferryRun(input: RunInput): Promise<void> {
  const scheduler = new Scheduler(input);
  setHandler(defineSignal<[RunInput["snapshots"]]>(SNAPSHOTS_SIGNAL), (more) => {
    scheduler.snapshots = { ...scheduler.snapshots, ...more };
  });
  setHandler(defineQuery<SnapshotIds, [string]>(SNAPSHOTS_QUERY), (flow) => scheduler.snapshots[flow] ?? {});
  if (input.from === "prepare") await activities.prepare(input.reference);
  if (input.from !== "models") {
    const outcome = await scheduler.run();
    if (outcome === "paused")
      return continueAsNew<typeof ferryRun>({ ...input, from: "flows", snapshots: scheduler.snapshots });
    if (outcome === "unfinished")
      throw ApplicationFailure.nonRetryable("a flow is unfinished; the run's report says why");
    await activities.finalize(input.reference);
  }
  await activities.buildModels(input.reference);
}

/** Flows after those that they wait for, partitions side by side. It ticks off their work in the input itself. */
class Scheduler {
  snapshots: RunInput["snapshots"];
  readonly #input: RunInput;
  readonly #everything = new CancellationScope();
  #busy = 0;

  constructor(input: RunInput) {
    this.#input = input;
    this.snapshots = input.snapshots;
  }

  async run(): Promise<"done" | "unfinished" | "paused"> {
    const { flows } = this.#input;
    await this.#everything.run(() => Promise.all(flows.map((flow) => this.#runFlow(flow))));
    if (flows.every(({ ended }) => ended === "done")) return "done";
    return flows.some(({ ended }) => !ended) && !this.#everything.consideredCancelled ? "paused" : "unfinished";
  }

  async #runFlow(flow: FlowInput): Promise<void> {
    if (flow.ended) return;
    const before = this.#input.flows.filter(({ name }) => flow.after.includes(name));
    const scope = new CancellationScope();
    try {
      await scope.run(async () => {
        const isBlocked = (): boolean => before.some(({ ended }) => ended === "unfinished");
        const isReady = (): boolean => before.every(({ ended }) => ended) && Object.hasOwn(this.snapshots, flow.name);
        await condition(() => isReady() || isBlocked() || isFull());
        if (isBlocked()) flow.ended = "unfinished";
        else await this.#advance(flow);
      });
    } catch (error) {
      if (!(error instanceof ActivityFailure) && !isCancellation(error)) throw error;
      flow.ended = "unfinished";
      // What is queued must not start. What is running rolls back.
      scope.cancel();
      if (!isCancellation(error) && setbackOf(error)?.stops !== "flow") this.#everything.cancel();
    }
  }

  /** Takes the flow to its end, or as far as this history has room for. */
  async #advance(flow: FlowInput): Promise<void> {
    if (!flow.pending) {
      if (!(await this.#takeLane())) return;
      const partitions = await this.#perform(flow, (request) => activities.startFlow(request, flow.cut));
      flow.pending = partitions > 0 ? [{ from: 0, to: partitions }] : [];
    }
    for (const alias of flow.stagedJoins) {
      if (!(await this.#takeLane())) return;
      await this.#perform(flow, (request) => activities.copyJoin(request, alias));
      flow.stagedJoins = flow.stagedJoins.slice(1);
    }
    await this.#loadPartitions(flow, flow.pending);
    if (flow.pending.length > 0) return;
    if (!flow.heldBack) {
      if (!(await this.#takeLane())) return;
      await this.#perform(flow, (request) => activities.finishFlow(request));
    }
    flow.ended = flow.heldBack ? "unfinished" : "done";
  }

  async #loadPartitions(flow: FlowInput, pending: Stretch[]): Promise<void> {
    const failures: unknown[] = [];
    let running = 0;
    const hasFailed = (): boolean => failures.length > 0;
    for (let next = pending[0]; next && (await this.#takeLane(hasFailed)); next = pending[0]) {
      const { from, to } = next;
      pending.splice(0, 1, ...(from + 1 < to ? [{ from: from + 1, to }] : []));
      running += 1;
      void this.#perform(flow, (request) => activities.loadPartition(request, from))
        .catch((error: unknown) => failures.push(error))
        .finally(() => (running -= 1));
    }
    await condition(() => running === 0 || hasFailed());
    if (hasFailed()) throw failures[0];
  }

  /** False if the history is full, or the caller gives up, before a lane is free. `#perform` gives it back. */
  async #takeLane(givesUp: () => boolean = () => false): Promise<boolean> {
    const isFree = (): boolean => this.#busy < this.#input.lanes;
    while (!isFull() && !givesUp()) {
      if (isFree()) {
        this.#busy += 1;
        return true;
      }
      await condition(() => isFree() || isFull() || givesUp());
    }
    return false;
  }

  async #perform<T>(flow: FlowInput, activity: (request: WorkRequest) => Promise<T>): Promise<T> {
    try {
      const { pace, reference } = this.#input;
      return await activity({ ...pace, reference, flow: flow.name, snapshots: this.snapshots[flow.name] ?? {} });
    } finally {
      this.#busy -= 1;
    }
  }
}

function isFull(): boolean {
  return workflowInfo().historyLength > MOST_EVENTS;
}

function setbackOf(error: unknown): Setback | undefined {
  const cause = error instanceof ActivityFailure ? error.cause : undefined;
  return cause instanceof ApplicationFailure ? (cause.details?.[0] as Setback | undefined) : undefined;
}
