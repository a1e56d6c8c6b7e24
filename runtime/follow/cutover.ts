import { setTimeout as sleep } from "node:timers/promises";
import { currentFollowing, currentPositions, followSink, onSink } from "../changes/index.js";
import { FerryError } from "../common/index.js";
import { runPlan } from "../execute/index.js";
import { shownChecks } from "../letters/index.js";
import type { LoadedPlan } from "../plan/index.js";
import type { Check, CutoverReport, FollowEvent } from "../results/index.js";
import { lockMigration, type MigrationLock } from "../run/start/index.js";
import { validateForeignKeys } from "../sink/index.js";
import type { Database } from "../sources/index.js";
import { type FollowedFlow, forgetFollowing, isRunning, type RunRecord } from "../store/index.js";
import { sinkOf, withRetries } from "../work/index.js";
import { compareAfterSwitch } from "./cutover-checks.js";
import { refuseEmbedded } from "./embedded-sink.js";
import { cutOverLoads, endRuns } from "./end-runs.js";
import { follow } from "./follower.js";
import { briefly, type FollowOptions, inSession, persistently, type Session, stoppable } from "./session.js";
import { removeLogs, slotsOf } from "./start-logs.js";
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
 * throws a `FerryError` if it cannot tell; a check that fails is in the report. After a switch it may be repeated,
 * and then passes only if the targets still equal the sources.
 */
export async function cutOverPlan(
  loaded: LoadedPlan,
  { quick = false }: CutoverRequest,
  options: FollowOptions,
): Promise<CutoverReport> {
  refuseEmbedded(loaded.plan);
  const began = performance.now();
  const notices = new Set<string>();
  const onEvent = (event: FollowEvent): void => {
    if (event.kind === "notice") notices.add(event.message);
    options.onEvent?.(event);
  };
  return inSession(loaded, { ...options, onEvent }, async (outer) => {
    const database = await outer.connections.database(followSink(loaded.plan));
    const { session, stop } = stoppable(outer);
    const lock = await briefly(session, () => lockMigration(database, `the cutover of ${loaded.plan.name}`, stop));
    try {
      const repeated = await repeatCutover(session, database);
      const ended = repeated
        ? judged(repeated, await briefly(session, () => compareAfterSwitch(session)))
        : await firstCutover(session, database, quick);
      return { ...ended, notices: [...notices], seconds: Math.round(performance.now() - began) / 1000 };
    } catch (error) {
      throw session.signal.aborted ? session.signal.reason : error;
    } finally {
      await lock.release();
    }
  });
}

async function firstCutover(session: Session, database: Database, quick: boolean): Promise<CutoverReport> {
  const report = await withFollower(session, database, (own) => switchOver(own, quick));
  if (!report.switched) return report;
  session.emit({ kind: "cutover-step", step: "switched", reliedOn: report.reliedOn });
  return tidyUp(session, database, report);
}

/**
 * Does what an earlier cutover left, if one has switched. Even if that one was killed before it could say so, the
 * sources may have been written since, so this never gives the step `switched`.
 */
async function repeatCutover(session: Session, database: Database): Promise<CutoverReport | undefined> {
  const following = await briefly(session, () => currentFollowing(session));
  if (following?.cutover) {
    const { switchedAt, checks: earlier } = following.cutover;
    session.emit({ kind: "already-switched", switchedAt });
    const report = await tidyUp(session, database, { ...following.cutover, repeated: true });
    return { ...report, checks: report.checks.slice(earlier.length) };
  }
  if (following) {
    session.left.slots = slotsOf(await briefly(session, () => currentPositions(session)));
    return undefined;
  }
  const loads = await cutOverLoads(session);
  if (!loads) return undefined;
  const switchedAt = loads[0]?.follows?.switchedAt;
  session.emit({ kind: "already-switched", switchedAt });
  const report = { ...emptyReport(session.loaded.plan.name), switched: true, switchedAt, repeated: true };
  return tidyUp(session, database, judged(report, await validateMended(session, loads)));
}

/** Validates the foreign keys again if one failed after a quick switch, since it may have been mended. */
async function validateMended(session: Session, loads: readonly RunRecord[]): Promise<readonly Check[]> {
  const stored = loads.flatMap((run) => run.checks ?? []);
  if (!stored.some(({ kind, status }) => kind === "foreign_key" && status === "failed")) return [];
  const keys = await validateKeys(session, loads[0]!);
  const checks = [...stored.filter(({ kind }) => kind !== "foreign_key"), ...keys];
  const flows = loads.flatMap((run) => run.flows.map(({ name }) => ({ name, run })));
  await withRetries(session, () => endRuns(session, { flows }, { ended: "cutover" }, checks));
  return keys;
}

async function validateKeys(session: Session, run: FollowedFlow["run"]): Promise<readonly Check[]> {
  const { plan } = session.loaded;
  session.emit({ kind: "cutover-step", step: "validating" });
  const checks = await withRetries(session, async () =>
    validateForeignKeys(await sinkOf(session, followSink(plan), run), plan.flows),
  );
  return shownChecks(plan, checks);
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
  session.left.hasSwitched = true;
  let report = switched;
  const following = await withRetries(session, () => currentFollowing(session));
  if (following?.flows[0]) {
    const sources = await withRetries(session, () => currentPositions(session));
    session.left.slots = slotsOf(sources);
    if (switched.quick) report = judged(report, await validateKeys(session, following.flows[0].run));
    session.emit({ kind: "cutover-step", step: "tidying" });
    const lock = await lockOnceFollowerEnds(session, database);
    try {
      report = { ...report, cleaned: await removeLogs(session, following.sink, sources) };
      session.left.slots = undefined;
      const { checks, switchedAt } = report;
      await withRetries(session, () => endRuns(session, following, { ended: "cutover", switchedAt }, checks));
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
