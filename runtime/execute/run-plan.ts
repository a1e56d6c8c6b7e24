import { setMaxListeners } from "node:events";
import { EXIT, FerryError } from "../common/index.js";
import { amendPlan, type LoadedPlan, loadPlan, loadStoredPlan, type Plan, scriptsOf } from "../plan/index.js";
import type { RunEvent, RunReport } from "../results/index.js";
import {
  beginRun,
  checkResumable,
  checkSameEnds,
  type Confirm,
  explainLock,
  findRun,
  followingBeside,
  lockMigration,
  mapsAlike,
  type MigrationLock,
  modelsConnection,
  type NewRun,
  nothingToDo,
  readersOf,
  refuseFollowed,
  reopenScripts,
} from "../run/start/index.js";
import { scheduleLocally } from "../schedule/local/index.js";
import { Connections, type Environment } from "../sources/index.js";
import { type ErrorLimits, isFinished, openState, type RunRecord, type StateStore } from "../store/index.js";
import {
  plainProblem,
  refuseNewTables,
  RETRY_LIMITS,
  type RunContext,
  selectFlows,
  sinkNames,
  StepError,
  withRetries,
} from "../work/index.js";
import { type Attempt, continueRun } from "./continue-run.js";
import { type Reach, reachReaders, reloadableFlows } from "./reach-readers.js";

export type RunRequest = NewRun | RunToContinue;

/** An earlier run, by default the latest that is unfinished. `retry` takes its failed partitions too. */
export interface RunToContinue extends ErrorLimits {
  readonly kind: "resume" | "retry";
  readonly run?: string;
}

interface Begun extends Pick<Attempt, "run" | "notices"> {
  readonly reloadable?: Reach["reloadable"];
}

export interface RunOptions {
  /** For file state without a `path`. */
  readonly workDir: string;
  /** For `${NAME}` in connections. The default is the process's. */
  readonly env?: Environment;
  /** Stops the run, with nothing half-written. */
  readonly signal?: AbortSignal;
  readonly onEvent?: (event: RunEvent) => void;
  /** Asks before `fresh` empties rows that this migration never loaded. Without it, that needs `yes`. */
  readonly confirm?: Confirm;
  /** In place of the plan's. They are left open, and are used from this thread only. */
  readonly connections?: RunContext["connections"];
  readonly state?: StateStore;
  /** In place of this machine's threads. */
  readonly schedule?: Attempt["schedule"];
  /** For a follower's load: the sink on which the caller holds the migration's lock. */
  readonly followerHolds?: string;
  /** Is given a new run that has passed every check, and gives the record to keep of it. */
  readonly beforeWriting?: (run: RunRecord) => Promise<RunRecord>;
}

/**
 * Runs a plan. It throws a `FerryError` for what is refused before any write. Once a run has begun, every end is a
 * report, whose `exit` says how it went.
 */
export async function runPlan(today: LoadedPlan, request: RunRequest, options: RunOptions): Promise<RunReport> {
  const began = performance.now();
  const { plan, directory } = today;
  const { workDir, env = process.env } = options;
  const { onEvent: emit = () => {} } = options;
  const notify = (message: string): void => emit({ kind: "notice", message });
  const opened = new Connections(plan.connections, { directory, env, notify });
  const connections = options.connections ?? opened;
  const lockLost = new AbortController();
  const signal = AbortSignal.any([lockLost.signal, ...(options.signal ? [options.signal] : [])]);
  setMaxListeners(0, signal);
  let context: RunContext = { loaded: today, connections, signal, notify };
  const step = <T>(work: () => Promise<T>): Promise<T> => withRetries(context, work, { limit: RETRY_LIMITS.short });
  const locks = new Map<string, MigrationLock>();

  let isBesideFollower = false;

  async function lock(
    run: Pick<RunRecord, "kind" | "buildsModels"> & { readonly flows: readonly { readonly name: string }[] },
  ): Promise<void> {
    const { flows } = run;
    const warehouse = modelsConnection(context.loaded.plan, run);
    isBesideFollower = (await followingBeside(context, run)) !== undefined;
    // The follower keeps the migration's own lock.
    const locked = isBesideFollower ? `the models of ${plan.name}` : plan.name;
    for (const name of new Set([...sinkNames(context, flows), ...(warehouse === undefined ? [] : [warehouse])])) {
      const database = await connections.database(name);
      // PGlite locks its directory instead.
      if (database.embedded || name === options.followerHolds) continue;
      const place = `${await database.identity()}/${database.schema}`;
      if (locks.has(place)) continue;
      const locking = lockMigration(database, locked, (error) => lockLost.abort(error), notify);
      locks.set(
        place,
        await locking.catch((error: unknown) =>
          isBesideFollower ? Promise.reject(error) : explainLock(context, flows, error),
        ),
      );
    }
  }

  async function begin(state: StateStore, newRun: NewRun): Promise<Begun> {
    context = { ...context, loaded: today };
    await step(() =>
      lock({ kind: newRun.kind, buildsModels: newRun.flows === undefined, flows: selectFlows(plan, newRun) }),
    );
    const earlier = await step(() => state.runs());
    const plans: Record<string, Plan> = {};
    const planOf = async (id: string) => (plans[id] ??= loadPlan(await state.planFiles(id), directory).plan);
    const begun = await step(() => beginRun(context, newRun, { earlier, planOf }, options.confirm));
    const names = begun.run.flows.map(({ name }) => name);
    const readers = newRun.kind === "replay" ? readersOf(plan, [...earlier, begun.run], names) : [];
    const reloadable = await reloadableFlows(context, readers, begun.run.flows);
    const run = (await options.beforeWriting?.(begun.run)) ?? begun.run;
    await step(() => state.createRun(run, today.files));
    return { ...begun, run, reloadable };
  }

  async function reopen(state: StateStore, { run: id, onError, maxErrors }: RunToContinue): Promise<Begun> {
    const seen = findRun(plan, await step(() => state.runs()), id);
    const files = await step(() => state.planFiles(seen.id));
    const limitsGiven = onError !== undefined || maxErrors !== undefined;
    const limitsChanged = seen.configHash !== plan.config_hash && mapsAlike(loadPlan(files, directory).plan, plan);
    const find = async (): Promise<RunRecord> => {
      const runs = await step(() => state.runs());
      const found = findRun(plan, runs, seen.id);
      checkResumable(plan, found, runs, { limitsChanged, limitsGiven });
      return found;
    };
    await find();
    context = { ...context, loaded: withSettingsOf(plan, loadStoredPlan(files, today)) };
    await step(() => lock(seen));
    if (options.followerHolds === undefined && !isBesideFollower) await step(() => refuseFollowed(context, seen.flows));
    // Whoever held the lock may have taken the run further.
    const stored = await find();
    const runs = await step(() => state.runs());
    const { run: found, notices } = await step(() => reopenScripts(context, stored, runs, scriptsOf(today)));
    if (!found.checks) await step(() => checkSameEnds(context, found));
    // Today's plan has what the user has decided since the run began.
    if (!found.checks && loadsEverything(found)) await step(() => refuseNewTables({ ...context, loaded: today }));
    if (isFinished(found)) return { run: found, notices: nothingToDo(found, runs) };
    const limits = {
      onError: onError ?? found.errorLimits?.onError,
      maxErrors: maxErrors ?? found.errorLimits?.maxErrors,
    };
    const run = limitsGiven ? { ...found, configHash: plan.config_hash, errorLimits: limits } : found;
    if (run !== stored) await step(() => state.updateRun(run));
    return { run, notices };
  }

  try {
    const state = options.state ?? (await openState(today, { connections, workDir, env }));
    const locally: Attempt["schedule"] = (...args) => scheduleLocally(...args, options.connections ? undefined : env);
    // Another scheduler would take the follower's sessions for its own run's.
    const schedule: Attempt["schedule"] = (...args) =>
      (isBesideFollower ? locally : (options.schedule ?? locally))(...args);
    const attempt = ({ run, notices }: Begun, command: RunRequest["kind"]): Promise<RunReport> =>
      continueRun(context, { run, notices, command, state, today: plan, began, emit, schedule });
    const begun = isNew(request) ? await begin(state, request) : await reopen(state, request);
    const report = await attempt(begun, request.kind);
    if (request.kind === "run" || begun.run.follows || report.outcome !== "done") return report;
    return await reachReaders(report, {
      context: { ...context, loaded: today },
      runs: await step(() => state.runs()),
      reloadable: begun.reloadable ?? new Set(),
      run: async (again) => attempt(await begin(state, again), again.kind),
    });
  } catch (error) {
    throw signal.aborted ? stoppedEarly(signal.reason) : failedEarly(error);
  } finally {
    await Promise.all([...locks.values()].map((each) => each.release()));
    await opened.close();
  }
}

function isNew(request: RunRequest): request is NewRun {
  return request.kind === "run" || request.kind === "replay";
}

/** A follower's load does not count, since its cutover looks for new tables. */
function loadsEverything({ kind, buildsModels, flows, follows }: RunRecord): boolean {
  return kind === "run" && buildsModels && flows.length > 0 && !follows;
}

/** A stored plan with today's tuning and `dead_letters:`, neither of which changes a row of a target. */
function withSettingsOf(today: Plan, stored: LoadedPlan): LoadedPlan {
  const { tuning, deadLetters } = today.runtime;
  const flows = stored.plan.flows.map((flow) => {
    const own = today.flows.find(({ name }) => name === flow.name)?.runtime.deadLetters;
    return { ...flow, runtime: { ...flow.runtime, deadLetters: own } };
  });
  return amendPlan(stored, { flows, runtime: { ...stored.plan.runtime, tuning, deadLetters } });
}

function stoppedEarly(reason: unknown): FerryError {
  if (reason instanceof FerryError) return reason;
  const message = "interrupted, with nothing half-written";
  return new FerryError({ code: "F0600", exit: EXIT.interrupted, message, help: "give the same command again" });
}

/** Nothing has begun, so nothing is unfinished: either a server is out of reach, or it refuses. */
function failedEarly(error: unknown): unknown {
  if (!(error instanceof StepError) || error.exit !== EXIT.unfinished) return error;
  const exit = error.failure.cause === "passing" ? EXIT.cannotConnect : EXIT.refused;
  return new FerryError({ ...plainProblem(error), exit });
}
