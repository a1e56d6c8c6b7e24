import { setTimeout as sleep } from "node:timers/promises";
import { followSink, onSink } from "../changes/index.js";
import { FerryError } from "../common/index.js";
import { runPlan } from "../execute/index.js";
import { shownChecks } from "../letters/index.js";
import type { LoadedPlan } from "../plan/index.js";
import type { CutoverReport, FollowEvent } from "../results/index.js";
import { lockMigration, type MigrationLock } from "../run/start/index.js";
import { validateForeignKeys } from "../sink/index.js";
import type { Database } from "../sources/index.js";
import { forgetFollowing, isRunning } from "../store/index.js";
import { sinkOf, withRetries } from "../work/index.js";
import { cutOverLoads, endRuns } from "./end-runs.js";
import { follow, followedDatabase } from "./follower.js";
import {
  briefly,
  currentFollowing,
  type FollowOptions,
  inSession,
  persistently,
  type Session,
  stoppable,
} from "./session.js";
import { currentPositions, removeLogs, slotsOf } from "./start-logs.js";
import { emptyReport, judged, switchOver } from "./switch-over.js";

export interface CutoverRequest {
  /** Relies on an earlier verification, and validates foreign keys after the switch. */
  readonly quick?: boolean;
}

const LOCK_IS_TAKEN = "F0607";
const BETWEEN_LOOKS_MS = 300;
/** The server ends the session of a follower that has frozen within this time. */
const LONGEST_WAIT_FOR_FOLLOWER_MS = 60_000;

/**
 * Proves the targets equal to sources that are no longer written, hands them over, and removes what following made. It
 * throws a `FerryError` if it cannot tell; a check that fails is in the report. After a switch it may be repeated.
 */
export function cutOverPlan(
  loaded: LoadedPlan,
  { quick = false }: CutoverRequest,
  options: FollowOptions,
): Promise<CutoverReport> {
  const began = performance.now();
  const notices = new Set<string>();
  const onEvent = (event: FollowEvent): void => {
    if (event.kind === "notice") notices.add(event.message);
    options.onEvent?.(event);
  };
  return inSession(loaded, { ...options, onEvent }, async (outer) => {
    const database = await followedDatabase(outer);
    const { session, stop } = stoppable(outer);
    const lock = await briefly(session, () => lockMigration(database, `the cutover of ${loaded.plan.name}`, stop));
    try {
      const report =
        (await earlierCutover(session)) ?? (await withFollower(session, database, (own) => switchOver(own, quick)));
      const ended = report.switched ? await tidyUp(session, database, report) : report;
      return { ...ended, notices: [...notices], seconds: Math.round(performance.now() - began) / 1000 };
    } catch (error) {
      throw session.signal.aborted ? session.signal.reason : error;
    } finally {
      await lock.release();
    }
  });
}

async function earlierCutover(session: Session): Promise<CutoverReport | undefined> {
  const { plan } = session.loaded;
  const following = await briefly(session, () => currentFollowing(session));
  if (following?.cutover) return { ...following.cutover, repeated: true };
  if (following) {
    session.left.slots = slotsOf(await briefly(session, () => currentPositions(session)));
    return undefined;
  }
  const loads = await cutOverLoads(session);
  if (!loads) return undefined;
  const checks = loads.flatMap((run) => run.checks ?? []);
  return judged({ ...emptyReport(plan.name), switched: true, repeated: true }, checks);
}

/** Does the work while some follower runs. Whenever no other process is one, this one is. */
async function withFollower<T>(outer: Session, database: Database, work: (session: Session) => Promise<T>): Promise<T> {
  const { session, stop } = stoppable(outer);
  const keepOne = async (): Promise<void> => {
    for (;;) {
      if (!(await persistently(session, "the sink", () => isRunning(database, session.loaded.plan.name)))) {
        try {
          return await follow(session, {});
        } catch (error) {
          if ((await persistently(session, "the sink", () => currentFollowing(session)))?.cutover) return;
          if (!(error instanceof FerryError) || error.code !== LOCK_IS_TAKEN) throw error;
        }
      }
      await sleep(BETWEEN_LOOKS_MS, undefined, { signal: session.signal });
    }
  };
  const following = keepOne().catch(stop);
  try {
    return await work(session);
  } catch (error) {
    throw session.signal.aborted ? session.signal.reason : error;
  } finally {
    stop();
    await following;
  }
}

/** What is left once the targets are the application's. Each step may be repeated. */
async function tidyUp(session: Session, database: Database, switched: CutoverReport): Promise<CutoverReport> {
  const { plan } = session.loaded;
  session.left.slots = undefined;
  session.emit({ kind: "cutover-step", step: "switched", reliedOn: switched.reliedOn });
  let report = switched;
  const following = await withRetries(session, () => currentFollowing(session));
  if (following?.flows[0]) {
    const { run } = following.flows[0];
    if (switched.quick) {
      session.emit({ kind: "cutover-step", step: "validating" });
      const checks = await withRetries(session, async () =>
        validateForeignKeys(await sinkOf(session, followSink(plan), run), plan.flows),
      );
      report = judged(report, shownChecks(plan, checks));
    }
    session.emit({ kind: "cutover-step", step: "tidying" });
    const lock = await lockOnceFollowerEnds(session, database);
    try {
      report = {
        ...report,
        cleaned: await removeLogs(session, following.sink, await withRetries(session, () => currentPositions(session))),
      };
      const { checks } = report;
      await withRetries(session, () => endRuns(session, following, "cutover", checks));
      await withRetries(session, () => onSink(session, (client) => forgetFollowing(client, plan.name)));
    } finally {
      await lock.release();
    }
  }
  return plan.models?.connection === undefined || report.outcome !== "done" ? report : buildModels(session, report);
}

async function lockOnceFollowerEnds(session: Session, database: Database): Promise<MigrationLock> {
  const deadline = performance.now() + LONGEST_WAIT_FOR_FOLLOWER_MS;
  for (;;) {
    try {
      return await withRetries(session, () =>
        lockMigration(database, session.loaded.plan.name, () => {}, session.notify),
      );
    } catch (error) {
      if (!(error instanceof FerryError) || error.code !== LOCK_IS_TAKEN || performance.now() > deadline) throw error;
    }
  }
}

async function buildModels({ loaded, options, signal, emit }: Session, report: CutoverReport): Promise<CutoverReport> {
  const { workDir, env } = options;
  const built = await runPlan(loaded, { kind: "run", modelsOnly: true }, { workDir, env, signal, onEvent: emit });
  const [problem] = built.problems;
  if (problem)
    throw new FerryError({
      ...problem,
      message: `the cutover is done, but not the models: ${problem.message}`,
      help: "`ferryc run --models` builds them",
    });
  return judged({ ...report, models: built.models }, built.checks);
}
