// A cutover, up to the transaction that hands the targets over. Until that commits, nothing has changed and following
// goes on.
import { setTimeout as sleep } from "node:timers/promises";
import {
  currentFollowing,
  currentPositions,
  findChangedInputs,
  followSink,
  lockFlows,
  loggedInputs,
  type Logs,
  onSink,
  openLogs,
  storageOf,
  waitingFlows,
} from "../changes/index.js";
import { EXIT, FerryError } from "../common/index.js";
import { shownChecks } from "../letters/index.js";
import { type PlanFlow, type Script, scriptsOf } from "../plan/index.js";
import { together, withClient } from "../postgres/index.js";
import type { Check, CutoverReport } from "../results/index.js";
import { sourceSequences } from "../run/phases/index.js";
import { copyLargeObjects, endsOf, positionSequences, refreshViews } from "../schema-data/index.js";
import { pendingScripts, readPending, runScript, scriptCheck } from "../scripts/index.js";
import { finishFollowing, inMaintenance, runSteps } from "../sink/index.js";
import {
  countLetters,
  type FollowedFlow,
  type Following,
  forgetGoneWorkTables,
  readFollowing,
  recordCutover,
} from "../store/index.js";
import { databaseOf, refuseNewTables, refuseSchemaChanges, sinkOf, withRetries } from "../work/index.js";
import { checkBudgets, checkLookups, proveFlows } from "./cutover-checks.js";
import { SourcesAtRest } from "./drain.js";
import { refuseChangedFlows } from "./plan-start.js";
import type { Session } from "./session.js";

const BETWEEN_LOOKS_MS = 200;
const NOTICEABLE_MS = 3000;
/** However small the data, the sources must be seen at rest for this long. */
const LEAST_REST_MS = 1000;

/** Rolls the switch back. */
class ChecksFailed {
  constructor(readonly report: CutoverReport) {}
}

/** Some follower must be running. The report says whether it has switched. */
export async function switchOver(session: Session, quick: boolean): Promise<CutoverReport> {
  const { plan } = session.loaded;
  const following = await untilLoaded(session);
  const flows = plan.flows.map((flow) => ({ flow, followed: following.flows.find(({ name }) => name === flow.name)! }));
  const waiting = waitingFlows(plan);
  const logs = await openLogs(session, following.sink);
  const unlogged = quick ? flowsWithUnloggedWrites(session, logs) : [];
  const verified = quick ? flows.filter(({ flow }) => !waiting.has(flow.name) && !unlogged.includes(flow)) : [];
  const reliedOn = verified.map(({ followed }) => verifiedAt(followed)).sort()[0];
  // An edit to a script that has run is refused now, and not only after the verification.
  const database = await databaseOf(session, followSink(plan));
  await withRetries(session, () => pendingScripts({ database, plan }, scriptsOf(session.loaded)));

  session.emit({ kind: "cutover-step", step: "draining" });
  const sources = await SourcesAtRest.from(session, logs);
  const rested = sleep(LEAST_REST_MS);
  for (const notice of await withRetries(session, () => refuseChangedInputs(session, logs))) session.notify(notice);
  await sources.drain({ reloading: false });
  if (waiting.size > 0) {
    session.emit({ kind: "cutover-step", step: "reloading" });
    await sources.drain({ reloading: true });
  }

  const trusted: typeof flows = [];
  for (const each of verified) {
    const storage = await withRetries(session, () => storageOf(session, logs, each.flow));
    if (storage === each.followed.verifiedStorage) trusted.push(each);
    else
      session.notify(
        `a table of \`${each.flow.name}\` was emptied or rewritten since its verification, so it is verified again`,
      );
  }
  if (trusted.length < flows.length) session.emit({ kind: "cutover-step", step: "verifying" });
  const letters = await withRetries(session, () => onSink(session, (client) => countLetters(client, plan.name)));
  const checks = checkBudgets(plan, letters);
  for (const { flow, followed } of flows)
    checks.push(...(await withRetries(session, () => checkLookups(session, flow, followed))));
  const unproved = flows.filter((each) => !trusted.includes(each));
  const { checks: proofs, equalRows, tallies } = await proveFlows(session, unproved, sources.positions);
  checks.push(...proofs);

  const lastWriteAt = sources.positions
    .flatMap((each) => (each.lastWriteAt ? new Date(each.lastWriteAt).toISOString() : []))
    .sort()
    .at(-1);
  const deadLetters = plan.flows.reduce((sum, { name }) => sum + (letters.get(name) ?? 0), 0);
  const report = judged(
    { ...emptyReport(plan.name), quick, reliedOn, equalRows, tallies, deadLetters, lastWriteAt },
    shownChecks(plan, checks),
  );
  await rested;
  if (report.outcome === "check_failed") {
    // Writes would explain a difference, and are the first thing to mend.
    await sources.confirm();
    return report;
  }
  session.emit({ kind: "cutover-step", step: "switching" });
  return withRetries(session, () =>
    handOver(session, report, { following, logs, sources }).catch((error: unknown) => {
      if (error instanceof ChecksFailed) return error.report;
      throw error;
    }),
  );
}

/** Such a write may have come after any verification, and a later one that is logged leaves no sign of it. */
function flowsWithUnloggedWrites(session: Session, logs: Logs): PlanFlow[] {
  const names = [...logs].flatMap(([name, log]) => (log.watchWrites ? name : []));
  for (const name of names)
    session.notify(`a write to \`${name}\` can bypass its log, so \`--quick\` still compares the flows that read it`);
  return session.loaded.plan.flows.filter((flow) =>
    loggedInputs(flow).some(({ planned }) => names.includes(planned.connection)),
  );
}

interface HandOver {
  readonly following: Following;
  readonly logs: Logs;
  readonly sources: SourcesAtRest;
}

/** The one transaction that gives the targets their constraints back, and takes their origins away. */
async function handOver(
  session: Session,
  proved: CutoverReport,
  { following, logs, sources }: HandOver,
): Promise<CutoverReport> {
  const { plan } = session.loaded;
  const sink = await sinkOf(session, followSink(plan), following.flows[0]!.run);
  const finishing: { flow: PlanFlow; sourceSequences: Record<string, string> }[] = [];
  const sequences = await Promise.all(plan.flows.map((flow) => sourceSequences(session, flow)));
  for (const [place, flow] of plan.flows.entries()) finishing.push({ flow, sourceSequences: sequences[place] ?? {} });

  return withClient(sink.database, (client) =>
    inMaintenance(client, sink, async () => {
      await lockFlows(client, session, plan.flows);
      const now = await readFollowing(client, plan.name);
      // An earlier try committed, and its answer was lost.
      if (now?.cutover) return now.cutover;
      refuseRestarted(following, now);

      const pending = await readPending(client, sink, scriptsOf(session.loaded));
      const ran: Check[] = [];
      const runAll = async (scripts: readonly Script[], soFar: CutoverReport): Promise<void> => {
        for (const script of scripts) {
          const check = await scriptCheck(script, () => runScript(client, sink, script));
          if (check.status === "failed") throw new ChecksFailed(judged(soFar, [check]));
          ran.push(check);
        }
      };
      // Those that the follower could not run, or never had.
      await runAll(
        pending.filter(({ stage }) => stage !== "after"),
        proved,
      );
      const ends = endsOf(session, sink, { client });
      if (ends) ran.push(...(await copyLargeObjects(ends, { onlyNew: false })));
      const { positioned, checks: ofSequences = [] } = ends ? await positionSequences(ends, { rewind: true }) : {};
      ran.push(...ofSequences);
      const { checks, sequencesMoved } = await finishFollowing(client, { ...sink, positioned }, finishing, {
        validate: !proved.quick,
      });
      await sources.confirm();
      await refuseChangedInputs(session, logs);
      const report = judged(proved, shownChecks(plan, checks));
      if (report.outcome === "check_failed") throw new ChecksFailed(report);

      const ending = plan.flows.flatMap(({ programs }) => programs.end);
      await together(client, ending, (step) => runSteps(client, sink, [step]));
      await forgetGoneWorkTables(client);
      // They find the tables as a run leaves them, without origins. They may take long, so the sources are asked again.
      const last = pending.filter(({ stage }) => stage === "after");
      await runAll(last, report);
      const refreshed = ends ? await refreshViews(ends) : [];
      if (refreshed.some(({ status }) => status === "failed")) throw new ChecksFailed(judged(report, refreshed));
      if (last.length + refreshed.length > 0) {
        await sources.confirm();
        await refuseChangedInputs(session, logs);
      }
      const switched = {
        ...judged(report, [...ran, ...refreshed]),
        switched: true,
        switchedAt: new Date().toISOString(),
        sequencesMoved: sequencesMoved + (positioned?.size ?? 0),
      };
      await recordCutover(client, plan.name, switched);
      return switched;
    }),
  );
}

/** Waits for the follower to finish its load, and to have a position in every log. */
async function untilLoaded(session: Session): Promise<Following> {
  for (let waited = 0; ; waited += BETWEEN_LOOKS_MS) {
    if (waited === NOTICEABLE_MS)
      session.notify("waiting for the first load to end; `ferryc status` shows how far it is");
    const following = await withRetries(session, () => currentFollowing(session));
    if (following) refuseChangedFlows(session.loaded, following);
    if (following?.flows.every(({ loaded }) => loaded)) {
      const positions = await withRetries(session, () => currentPositions(session));
      if (positions.every(({ position }) => position !== null)) return following;
    }
    await sleep(BETWEEN_LOOKS_MS, undefined, { signal: session.signal });
  }
}

function verifiedAt({ name, verifiedAt: at }: FollowedFlow): string {
  if (at !== null) return new Date(at).toISOString();
  throw new FerryError({
    code: "F0619",
    exit: EXIT.refused,
    message: `\`--quick\` relies on a verification, and the flow \`${name}\` has passed none since it was loaded`,
    help: "run `ferryc verify` beside the follower first, or leave out `--quick`",
  });
}

/** Gives what could not be looked at. */
async function refuseChangedInputs(session: Session, logs: Logs): Promise<string[]> {
  const [pause] = (await findChangedInputs(session, logs)).values();
  if (pause) throw new FerryError(pause.problem);
  await refuseNewTables(session, { following: true });
  return refuseSchemaChanges(session);
}

/** What was proved says nothing of a flow that has been started over, or resynced, since. */
function refuseRestarted(before: Following, now: Following | undefined): void {
  const beginnings = ({ flows, restarts }: Following): string =>
    JSON.stringify([restarts, flows.map(({ run }) => run.id)]);
  if (now && beginnings(now) === beginnings(before)) return;
  const message = "following was restarted or abandoned during the cutover";
  throw new FerryError({ code: "F0634", exit: EXIT.unfinished, message, help: "run `ferryc cutover` again" });
}

export function emptyReport(name: string): CutoverReport {
  const nothing = { equalRows: 0, deadLetters: 0, sequencesMoved: 0, cleaned: [], checks: [], notices: [], seconds: 0 };
  return {
    cutover_version: 1,
    name,
    outcome: "done",
    exit: EXIT.done,
    switched: false,
    repeated: false,
    quick: false,
    ...nothing,
  };
}

/** The report with more checks. */
export function judged(report: CutoverReport, more: readonly Check[]): CutoverReport {
  const checks = [...report.checks, ...more];
  const failed = checks.some(({ status }) => status === "failed");
  return { ...report, checks, outcome: failed ? "check_failed" : "done", exit: failed ? EXIT.checkFailed : EXIT.done };
}
