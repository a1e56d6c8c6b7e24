import { EXIT, FerryError, type Problem } from "../common/index.js";
import type { Plan } from "../plan/index.js";
import type { Outcome, RunEvent, RunReport } from "../results/index.js";
import { committedWorks, flowReports, restoreRun, RunPhases, strategyOf } from "../run/phases/index.js";
import type { FlowProblems, Scheduler } from "../schedule/index.js";
import { SCRIPT_FAILED } from "../scripts/index.js";
import { isFinished, type RunRecord, type StateStore } from "../store/index.js";
import { flowOf, plainProblem, RETRY_LIMITS, type RunContext, withRetries } from "../work/index.js";

const EXITS = {
  done: EXIT.done,
  check_failed: EXIT.checkFailed,
  unfinished: EXIT.unfinished,
  interrupted: EXIT.interrupted,
} as const satisfies Record<Outcome, number>;

/** One attempt at a stored run, under the migration's lock. */
export interface Attempt {
  readonly run: RunRecord;
  readonly command: RunReport["command"];
  readonly state: StateStore;
  /** Gives the tuning. The context has the plan that the run began with. */
  readonly today: Plan;
  readonly notices: readonly string[];
  /** By `performance.now()`. */
  readonly began: number;
  readonly emit: (event: RunEvent) => void;
  readonly schedule: Scheduler;
}

/** Takes a run as far as it will go: prepare, flows, finalize. Whatever stops it, the report says where it stands. */
export async function continueRun(context: RunContext, attempt: Attempt): Promise<RunReport> {
  const { state, today, command } = attempt;
  const { plan } = context.loaded;
  const notices = new Set<string>();
  const emit = (event: RunEvent): void => {
    if (event.kind === "notice" && notices.has(event.message)) return;
    if (event.kind === "notice") notices.add(event.message);
    attempt.emit(event);
  };

  const resumed = command === "resume" || command === "retry";
  const flows = attempt.run.flows.map(({ name }) => ({ name, strategy: strategyOf(plan, flowOf(context, name)) }));
  emit({ kind: "run-started", run: attempt.run.id, resumed, flows });
  for (const message of attempt.notices) emit({ kind: "notice", message });
  const phases = new RunPhases(context, state, attempt.run, emit);
  if (resumed) await phases.reload();

  let flowProblems: FlowProblems = new Map();
  const problems: Problem[] = [];
  try {
    if (resumed && !phases.run.checks) await phases.catchUp();
    const { run, ledger } = phases;
    const partitionRows = new Map(today.flows.map(({ name, runtime }) => [name, runtime.partitionRows]));
    const schedule = {
      run,
      ledger,
      tuning: today.runtime.tuning,
      partitionRows,
      retryFailed: command === "retry",
      emit,
    };
    if (!isFinished(run)) flowProblems = await attempt.schedule(context, phases, schedule);
    if (!isFinished(phases.run)) context.signal.throwIfAborted();
  } catch (error) {
    const cause: unknown = context.signal.aborted ? context.signal.reason : error;
    if (cause instanceof FerryError) problems.push(plainProblem(cause));
    else if (!context.signal.aborted) throw error;
  } finally {
    if (!phases.run.checks) problems.push(...(await windDown(context, phases)));
  }

  const { run, ledger } = phases;
  const stopped =
    context.signal.aborted && !(context.signal.reason instanceof FerryError) ? "interrupted" : "unfinished";
  const outcome = run.status === "done" || run.status === "check_failed" ? run.status : stopped;
  const reports = flowReports(plan, run, ledger.records, new Set(flowProblems.keys()));
  const failedScript = [...flowProblems.values(), ...problems].find(({ code }) => code === SCRIPT_FAILED);
  const exit = failedScript?.exit ?? EXITS[outcome];
  if (outcome === stopped) {
    const next = reports.some(({ partitions }) => partitions.failed > 0) ? "retry" : "resume";
    const message = `run ${run.id} is ${outcome}; nothing is half-written`;
    problems.push({
      code: "F0600",
      exit,
      message,
      help: `continue it with \`ferryc ${next} ${run.id}\``,
    });
  }
  return {
    report_version: 1,
    name: plan.name,
    run: run.id,
    configHash: run.configHash,
    command,
    outcome,
    exit,
    startedAt: run.startedAt,
    endedAt: new Date().toISOString(),
    seconds: Math.round(performance.now() - attempt.began) / 1000,
    flows: reports,
    models: run.models,
    checks: [...(run.scriptChecks ?? []), ...(run.checks ?? [])],
    problems: [...flowProblems.values(), ...problems],
    notices: [...notices],
  };
}

/** Restores the sinks and saves the state, even after Ctrl-C. The next attempt does whatever fails here. */
async function windDown(stopped: RunContext, { run, ledger }: RunPhases): Promise<Problem[]> {
  // The process that has taken the lock is loading now, and needs the tables as they are.
  const lostLock = stopped.signal.reason instanceof FerryError;
  const context = { ...stopped, signal: new AbortController().signal };
  const problems: Problem[] = [];
  const tryTo = (what: string, work: () => Promise<void>): Promise<void> =>
    withRetries(context, work, { limit: RETRY_LIMITS.short }).catch((error: unknown) => {
      if (!(error instanceof FerryError)) throw error;
      problems.push({ code: "F0609", exit: EXIT.unfinished, message: `could not ${what}: ${error.message}` });
    });
  if (!lostLock) {
    await tryTo("put back what was dropped for the load, which the next attempt will do", async () => {
      // Other flows may be applying changes, for which foreign keys and triggers must stay out.
      if (!run.follows) await restoreRun(context, run);
      // A commit may have gone through whose answer was cut off.
      ledger.catchUp(await committedWorks(context, run));
    });
  }
  await tryTo("save the state", () => ledger.save());
  return problems;
}
