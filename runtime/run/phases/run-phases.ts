import type { ModelsOutcome } from "../../models/index.js";
import type { Check, RunEvent } from "../../results/index.js";
import { isFinished, type RunRecord, type StateStore, WorkLedger } from "../../store/index.js";
import { type Failure, type RunContext, withRetries } from "../../work/index.js";
import { findRun, modelsConnection, runModels } from "../start/index.js";
import { cleanUpRun, finalizeRun, readyRun } from "./finalize-run.js";
import { flowTotals } from "./flow-totals.js";
import { committedWorks, prepareRun } from "./prepare-run.js";
import type { WholePhase } from "./progress.js";
import type { SnapshotsOf } from "./verify-run.js";

/** What a run does around its flows, whoever schedules it. Each step records its result, and may be repeated. */
export class RunPhases {
  run: RunRecord;
  ledger: WorkLedger;

  constructor(
    private readonly context: RunContext,
    private readonly state: StateStore,
    run: RunRecord,
    private readonly emit: (event: RunEvent) => void,
  ) {
    this.run = run;
    this.ledger = new WorkLedger(state, run.id, []);
  }

  /** Takes in what other attempts, or other processes, have stored of the run. */
  async reload(): Promise<void> {
    const { context, state, run } = this;
    this.run = findRun(context.loaded.plan, await this.#step(() => state.runs()), run.id);
    this.ledger = new WorkLedger(state, run.id, await this.#step(() => state.works(run.id)));
  }

  /** Does a phase's work. */
  perform(phase: WholePhase, snapshotsOf?: SnapshotsOf): Promise<void> {
    const works: Record<WholePhase, () => Promise<void>> = {
      preparing: () => this.#prepare(),
      checking: () => this.#check(snapshotsOf),
      finishing: () => this.#finish(),
    };
    return works[phase]();
  }

  async #prepare(): Promise<void> {
    await this.#step(() => prepareRun(this.context, this.run));
    if (this.run.status === "preparing") await this.#update({ status: "unfinished" });
    this.emit({ kind: "phase", phase: "flows" });
  }

  /** Brings the ledger up to what the sinks have committed. */
  async catchUp(): Promise<void> {
    this.ledger.catchUp(await this.#step(() => committedWorks(this.context, this.run)));
  }

  async #check(snapshotsOf?: SnapshotsOf): Promise<void> {
    if (this.run.checks) return;
    this.emit({ kind: "phase", phase: "finalize" });
    await this.#step(() => this.ledger.save());
    const { context, run, ledger } = this;
    const checks = await this.#step(() =>
      run.follows ? readyRun(context, run) : finalizeRun(context, run, ledger.records, snapshotsOf),
    );
    const totalsOf = flowTotals(ledger.records);
    const written = run.flows.flatMap(({ name }) => (totalsOf(name).counts.written > 0 ? name : []));
    await this.#update({ checks, changed: run.kind === "replay" ? written : undefined });
  }

  async #finish(): Promise<void> {
    const { context, run, emit } = this;
    if (!run.checks || isFinished(run)) return;
    if (!run.follows) await this.#step(() => cleanUpRun(context, run));
    const hasModels = modelsConnection(context.loaded.plan, run) !== undefined;
    let built: ModelsOutcome | undefined;
    if (hasModels && passed(run.checks)) {
      emit({ kind: "phase", phase: "models" });
      built = await this.#step(() => runModels(context, run));
    } else if (hasModels) {
      emit({ kind: "notice", message: "the models were left as they were, since a flow's check failed" });
    }
    for (const message of built?.notices ?? []) emit({ kind: "notice", message });
    const checks = [...run.checks, ...(built?.checks ?? [])];
    await this.#update({ checks, models: built?.tables, status: passed(checks) ? "done" : "check_failed" });
  }

  #step<T>(work: () => Promise<T>): Promise<T> {
    const onRetry = ({ problem }: Failure): void =>
      this.emit({ kind: "notice", message: `${problem.message}; trying again` });
    return withRetries(this.context, work, { onRetry });
  }

  async #update(change: Partial<RunRecord>): Promise<void> {
    await this.#step(() => this.state.updateRun({ ...this.run, ...change }));
    this.run = { ...this.run, ...change };
  }
}

function passed(checks: readonly Check[]): boolean {
  return checks.every(({ status }) => status !== "failed");
}
