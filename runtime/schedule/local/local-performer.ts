import type { Problem } from "../../common/index.js";
import type { FlowStatus } from "../../results/index.js";
import type { Progress, RunPhases, WholePhase, Work, WorkEnd } from "../../run/phases/index.js";
import type { RunFlow, WorkId, WorkResult } from "../../store/index.js";
import {
  type Failure,
  flowOf,
  type FlowWork,
  isSmall,
  mayBeSmall,
  problemIn,
  type RunContext,
  smallFlowLanes,
  snapshotIds,
  StepError,
  withRetries,
  type WorkDetails,
  workName,
  workTask,
} from "../../work/index.js";
import { FlowMeter, type FlowProblems, partitionsOf, type Performer, type Schedule, type Snapshots } from "../index.js";
import type { Lanes } from "./lanes.js";

interface Parts {
  readonly schedule: Schedule;
  readonly phases: RunPhases;
  readonly lanes: Lanes;
  readonly snapshots?: Snapshots;
}

/** Performs works in this process, repeats those whose faults pass, records their results and reports their progress. */
export class LocalPerformer implements Performer {
  readonly lanes: number;
  light: Performer["light"];
  readonly #context: RunContext;
  readonly #parts: Parts;
  readonly #flows: ReadonlyMap<string, RunFlow>;
  readonly #meters = new Map<string, FlowMeter>();
  readonly #ended = new Set<string>();
  readonly #problems = new Map<string, Problem>();
  /** What a phase threw, and any bug. */
  readonly #thrown: unknown[] = [];

  constructor(context: RunContext, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
    this.#flows = new Map(parts.schedule.run.flows.map((flow) => [flow.name, flow]));
    this.lanes = parts.lanes.capacity.lanes;
  }

  isPausing(): boolean {
    return this.#context.signal.aborted;
  }

  async perform(work: Work): Promise<WorkEnd> {
    try {
      if (work.kind !== "phase") return await this.#performOfFlow(this.#flow(work.flow), work);
      await this.#performPhase(work.phase);
      return {};
    } catch (error) {
      if (work.kind !== "phase" && this.isPausing()) return { stops: "run" };
      if (work.kind !== "phase" && error instanceof StepError) {
        return this.#fail({ flow: work.flow, work: workName(work) }, error.failure);
      }
      this.#thrown.push(error);
      return { stops: "run" };
    }
  }

  onProgress({ flows }: Progress): void {
    for (const { name, ended } of this.isPausing() ? [] : flows) if (ended) this.#end(name, ended);
  }

  /** Once nothing is in hand: reports the flows that did not end, and gives the first problem of each that failed. */
  conclude({ phase, flows }: Progress): FlowProblems {
    for (const { name } of phase === "loading" ? flows : []) {
      this.#end(name, this.#problems.has(name) ? "failed" : "stopped");
    }
    if (this.#thrown.length > 0) throw this.#thrown[0];
    return this.#problems;
  }

  async #performPhase(phase: WholePhase): Promise<void> {
    const { phases, lanes, snapshots } = this.#parts;
    const verifiesInSnapshots = phase === "checking" && snapshots?.areNeededToVerify();
    await Promise.all([lanes.close(), verifiesInSnapshots || snapshots?.release()]);
    await Promise.all([
      phases.perform(phase, (flow) => snapshotIds(snapshots?.heldOf(flow))),
      phase === "preparing" && this.#widen(),
    ]);
  }

  /** Finds out how many small flows may be in progress at once. */
  async #widen(): Promise<void> {
    const { run, ledger } = this.#parts.schedule;
    // A flow that reads what the run wrote holds a snapshot of its own, and its source may not be there yet.
    const own = run.kind === "run" ? run.flows.filter(({ readsOwnWrites }) => readsOwnWrites.length === 0) : [];
    const flows = own.map(({ name }) => flowOf(this.#context, name));
    const lanes = await smallFlowLanes(this.#context, flows);
    if (lanes <= this.lanes) return;
    const names = new Set(flows.filter(mayBeSmall).map(({ name }) => name));
    const includes = (work: Work): boolean =>
      work.kind !== "phase" &&
      names.has(work.flow) &&
      (work.kind === "start" || isSmall(ledger.find(work.flow, "start")?.result ?? {}));
    this.light = { lanes, includes };
  }

  async #performOfFlow(flow: RunFlow, work: FlowWork): Promise<WorkEnd> {
    const { ledger, emit } = this.#parts.schedule;
    const id = { flow: flow.name, work: workName(work) };
    const meter = work.kind === "partition" ? this.#meter(flow.name) : undefined;
    let alone = false;
    const onRetry = ({ cause, problem }: Failure, attempt: number): void => {
      alone ||= cause === "deadlock";
      if (attempt === 1) emit({ kind: "notice", message: `${id.flow}, ${id.work}: ${problem.message}; trying again` });
    };
    let result: WorkResult | undefined;
    try {
      result = await withRetries(this.#context, () => this.#attempt(flow, this.#details(flow, work, alone)), {
        onRetry,
      });
    } finally {
      if (work.kind === "partition") meter?.end(work.partition, result);
    }
    ledger.add({ ...id, result });
    if (work.kind === "finish") await this.#parts.snapshots?.release(flow);
    return { partitions: result.ranges?.length };
  }

  #details({ name }: RunFlow, work: FlowWork, alone: boolean): WorkDetails {
    const { ledger, partitionRows, tuning } = this.#parts.schedule;
    if (work.kind === "start") {
      return { kind: "start", partitionRows: partitionRows.get(name) ?? tuning.partitionRows, lanes: this.lanes };
    }
    if (work.kind !== "partition") return work;
    const range = ledger.find(name, "start")?.result?.ranges?.[work.partition];
    if (!range) throw new Error(`the flow ${name} has no partition ${work.partition}`);
    return { ...work, range, alone };
  }

  async #attempt(flow: RunFlow, work: WorkDetails): Promise<WorkResult> {
    const { schedule, lanes, snapshots: all } = this.#parts;
    // A finish loads no record, so it takes no new snapshot, which would have the run verified.
    const snapshots = work.kind === "finish" ? all?.heldOf(flow) : await all?.of(flow);
    const task = workTask(this.#context, schedule.run, flow.name, work, {
      ...lanes.capacity,
      snapshots: snapshotIds(snapshots),
    });
    const { ranges = [], estimatedRecords = Infinity } = schedule.ledger.find(flow.name, "start")?.result ?? {};
    const outcome = await lanes.perform(task, ranges.length > 1 ? estimatedRecords : 0, (progress) => {
      if (work.kind === "partition") this.#meter(flow.name)?.advance(work.partition, progress);
    });
    if ("result" in outcome) return outcome.result;
    const lostSnapshot =
      outcome.failure.cause === "environment" && [...(snapshots?.values() ?? [])].some((snapshot) => !snapshot.alive());
    throw new StepError(lostSnapshot ? { ...outcome.failure, cause: "passing" } : outcome.failure);
  }

  #fail(id: WorkId, { problem, cause, stops }: Failure): WorkEnd {
    const failure = problemIn(id, problem);
    if (!this.#problems.has(id.flow)) this.#problems.set(id.flow, failure);
    if (cause === "records") this.#parts.schedule.ledger.add({ ...id, failure });
    return { stops };
  }

  #end(flow: string, status: FlowStatus): void {
    if (this.#ended.has(flow)) return;
    this.#ended.add(flow);
    const { schedule } = this.#parts;
    // A flow that loaded nothing in this attempt still reports what earlier ones did.
    if (status !== "blocked") this.#meter(flow);
    if (status === "failed" && !this.#problems.has(flow)) {
      const [heldBack] = partitionsOf(schedule, flow, schedule.ledger.find(flow, "start")?.result ?? {}).heldBack;
      if (heldBack) this.#problems.set(flow, heldBack);
    }
    schedule.emit({ kind: "flow-ended", flow, status });
  }

  /** None until the flow has been cut into partitions. */
  #meter(flow: string): FlowMeter | undefined {
    const { schedule } = this.#parts;
    const start = schedule.ledger.find(flow, "start")?.result;
    if (start && !this.#meters.has(flow)) {
      this.#meters.set(flow, new FlowMeter(flow, start, partitionsOf(schedule, flow, start).done, schedule.emit));
    }
    return this.#meters.get(flow);
  }

  #flow(name: string): RunFlow {
    const flow = this.#flows.get(name);
    if (!flow) throw new Error(`the run has no flow ${name}`);
    return flow;
  }
}
