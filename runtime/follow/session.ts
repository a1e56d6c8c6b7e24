import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { EXIT, FerryError } from "../common/index.js";
import type { RunOptions } from "../execute/index.js";
import type { LoadedPlan } from "../plan/index.js";
import type { FollowEvent } from "../results/index.js";
import { Connections } from "../sources/index.js";
import { openState, type StateStore } from "../store/index.js";
import {
  backOff,
  failureOf,
  isRepeatable,
  plainProblem,
  RETRY_LIMITS,
  sharedRate,
  StepError,
  throttleOf,
  withRetries,
  type WorkContext,
} from "../work/index.js";

export interface FollowOptions extends Pick<RunOptions, "workDir" | "env" | "signal" | "confirm" | "schedule"> {
  readonly onEvent?: (event: FollowEvent) => void;
}

/** What the parts of one command share. */
export interface Session extends WorkContext {
  readonly options: FollowOptions;
  readonly state: StateStore;
  readonly emit: (event: FollowEvent) => void;
  readonly notify: (message: string) => void;
  /** The connections on which a slot is known to be kept; absent unless the migration is known to be followed. */
  readonly left: { slots?: readonly string[]; hasSwitched?: boolean };
}

/** An attempt that lasted this long was working, so its failure is a new one. */
const WORKING_MS = 5000;

/** Opens a plan's connections for a command. Whatever it throws is in words about following. */
export async function inSession<T>(
  loaded: LoadedPlan,
  options: FollowOptions,
  command: (session: Session) => Promise<T>,
): Promise<T> {
  const { plan, directory } = loaded;
  const { workDir, env = process.env, onEvent: emit = () => {} } = options;
  const notify = (message: string): void => emit({ kind: "notice", message });
  const connections = new Connections(plan.connections, { directory, env, notify });
  const signal = linkedSignal(options.signal);
  const rate = plan.runtime.tuning.sourceRowsPerSec;
  const throttle = rate === undefined ? undefined : throttleOf(sharedRate(rate));
  const left: Session["left"] = {};
  try {
    const state = await openState(loaded, { connections, workDir, env });
    return await command({ loaded, connections, signal, notify, throttle, options, state, emit, left });
  } catch (error) {
    throw signal.aborted ? interrupted() : reworded(error);
  } finally {
    if (left.slots && !left.hasSwitched) notify(reminder(left.slots));
    else if (left.slots?.length)
      notify(
        `the slot on ${listed(left.slots)} keeps the log, which fills that disk until \`ferryc cutover\` is repeated`,
      );
    await connections.close();
  }
}

/** The session with a signal that also fires at `stop`, with that reason. */
export function stoppable(session: Session): { readonly session: Session; readonly stop: (reason?: unknown) => void } {
  const own = new AbortController();
  return {
    session: { ...session, signal: linkedSignal(session.signal, own.signal) },
    stop: (reason) => own.abort(reason),
  };
}

function linkedSignal(...signals: readonly (AbortSignal | undefined)[]): AbortSignal {
  const signal = AbortSignal.any(signals.filter((each) => each !== undefined));
  setMaxListeners(0, signal);
  return signal;
}

/** For a step before anything is under way, which gives up soon. */
export function briefly<T>(session: Session, step: () => Promise<T>): Promise<T> {
  return withRetries(session, step, { limit: RETRY_LIMITS.short });
}

/** Repeats a step for as long as its faults are passing, since a follower must outlast any outage. */
export async function persistently<T>({ signal, notify }: Session, what: string, step: () => Promise<T>): Promise<T> {
  for (let attempt = 1; ; attempt += 1) {
    const began = performance.now();
    try {
      return await step();
    } catch (error) {
      signal.throwIfAborted();
      const failure = failureOf(error);
      if (!isRepeatable(failure)) throw error instanceof FerryError ? error : new StepError(failure);
      if (performance.now() - began > WORKING_MS) attempt = 1;
      if (attempt === 2) notify(`${what}: ${failure.problem.message}; trying again until it passes`);
      await sleep(backOff(attempt), undefined, { signal });
    }
  }
}

function listed(connections: readonly string[]): string {
  return connections.map((name) => `\`${name}\``).join(" and ");
}

function reminder(slots: readonly string[]): string {
  const harm =
    slots.length > 0
      ? `, and its slot on ${listed(slots)} keeps the log, which fills that disk while no follower runs`
      : "";
  return `the migration is still followed${harm}: \`ferryc follow\` goes on, and \`ferryc follow --abandon\` gives up`;
}

function interrupted(): FerryError {
  const message = "stopped, with nothing half-written";
  return new FerryError({ code: "F0600", exit: EXIT.interrupted, message, help: "the same command continues" });
}

/** The load is a run, whose advice names the commands of one. */
function reworded(error: unknown): unknown {
  if (!(error instanceof FerryError)) return error;
  const help = error.help
    ?.replace(/`ferryc run --fresh/g, "`ferryc follow --fresh")
    .replace(/`ferryc (resume|retry)[^`]*`/g, "`ferryc follow`");
  const isUnreachable = error instanceof StepError && error.failure.cause === "passing";
  return new FerryError({ ...plainProblem(error), help, exit: isUnreachable ? EXIT.cannotConnect : error.exit });
}
