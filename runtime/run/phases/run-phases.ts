import type { ModelsOutcome } from "../../models/index.js";
import type { Check, RunEvent } from "../../results/index.js";
import { hasFailedLoadedScript, isFailedScript, scriptFailure } from "../../scripts/index.js";
import type { Sink } from "../../sink/index.js";
import { isFinished, type RunRecord, type StateStore, WorkLedger } from "../../store/index.js";
import { type Failure, type RunContext, withRetries } from "../../work/index.js";
import { findRun, modelsConnection, runModels } from "../start/index.js";
import { cleanUpRun, finalizeRun, readyRun } from "./finalize-run.js";
import { flowTotals } from "./flow-totals.js";
import { committedWorks, prepareRun } from "./prepare-run.js";
import type { WholePhase } from "./progress.js";
import { refreshRunViews } from "./schema-data-steps.js";
import { ScriptStages } from "./script-stages.js";
import type { SnapshotsOf } from "./verify-run.js";

const AFTER_A_FAILED_SCRIPT =
  "nothing of the script that failed was kept; mend it or the rows, and `ferryc resume` or `ferryc replay` tries it again";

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
    const scripts = this.#scriptStages();
    const [failed] = await this.#recordScripts(await this.#step(() => scripts.before()));
    if (failed) throw scriptFailure(failed);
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
    const scripts = this.#scriptStages();
    const onceKeyed = async (sink: Sink): Promise<Check[]> => this.#recordScripts(await scripts.loaded(sink));
    const finalize = (): Promise<Check[]> => finalizeRun(context, run, ledger.records, snapshotsOf, onceKeyed);
    const checks = await this.#step(() => (run.follows ? readyRun(context, run, ledger.records) : finalize()));
    const totalsOf = flowTotals(ledger.records);
    const written = run.flows.flatMap(({ name }) => (totalsOf(name).counts.written > 0 ? name : []));
    await this.#update({ checks, changed: run.kind === "replay" ? written : undefined });
  }

  async #finish(): Promise<void> {
    const { context, run, emit } = this;
    if (!run.checks || isFinished(run)) return;
    // A resume that makes the checks again needs the work tables.
    if (!run.follows && !hasFailedLoadedScript(run.checks)) await this.#step(() => cleanUpRun(context, run));
    const soFar = [...run.checks, ...(run.follows || !passed(run.checks) ? [] : await this.#runAfterScripts())];
    if (!run.follows && passed(soFar)) soFar.push(...(await this.#step(() => refreshRunViews(context, run))));
    if (soFar.some(isFailedScript)) emit({ kind: "notice", message: AFTER_A_FAILED_SCRIPT });
    const hasModels = modelsConnection(context.loaded.plan, run) !== undefined;
    let built: ModelsOutcome | undefined;
    if (hasModels && passed(soFar)) {
      emit({ kind: "phase", phase: "models" });
      built = await this.#step(() => runModels(context, run));
    } else if (hasModels) {
      const cause = soFar.some(isFailedScript) ? "a script" : "a flow's check";
      emit({ kind: "notice", message: `the models were left as they were, since ${cause} failed` });
    }
    for (const message of built?.notices ?? []) emit({ kind: "notice", message });
    const checks = [...soFar, ...(built?.checks ?? [])];
    await this.#update({ checks, models: built?.tables, status: passed(checks) ? "done" : "check_failed" });
  }

  async #runAfterScripts(): Promise<Check[]> {
    const scripts = this.#scriptStages();
    return this.#recordScripts(await this.#step(() => scripts.after(() => this.state.runs())));
  }

  #scriptStages(): ScriptStages {
    return new ScriptStages(this.context, this.run, (message) => this.emit({ kind: "notice", message }));
  }

  /** Records the scripts that ran, and gives the checks of those that failed. */
  async #recordScripts(checks: readonly Check[]): Promise<Check[]> {
    const { scriptChecks = [] } = this.run;
    const ran = checks.filter(
      (check) => !isFailedScript(check) && !scriptChecks.some(({ name }) => name === check.name),
    );
    if (ran.length > 0) await this.#update({ scriptChecks: [...scriptChecks, ...ran] });
    return checks.filter(isFailedScript);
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
