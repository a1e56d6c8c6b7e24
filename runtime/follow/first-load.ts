// The load that precedes following is an ordinary run, which stops short of its checks.
import { flowHash, followSink, type Logs, onSink } from "../changes/index.js";
import { EXIT, FerryError } from "../common/index.js";
import { type RunOptions, runPlan } from "../execute/index.js";
import { amendPlan, loadStoredPlan, withScriptsOf } from "../plan/index.js";
import { withClient } from "../postgres/index.js";
import type { RunReport } from "../results/index.js";
import { abandonSink } from "../sink/index.js";
import {
  forgetFlowsAndPositions,
  migrateStore,
  recordFlowBeginning,
  recordFlowsLoaded,
  recordFollowing,
  recordSource,
  type RunRecord,
} from "../store/index.js";
import { flowOf, sinkOf, withRetries } from "../work/index.js";
import type { FirstLoad } from "./plan-start.js";
import { tellOfScripts } from "./follower-scripts.js";
import { persistently, type Session } from "./session.js";
import { startLogs } from "./start-logs.js";

interface Beginning {
  readonly logs: Logs;
  /** As in `LogScope`. */
  readonly sink: string;
  readonly yes?: boolean;
  /** Called before any record is read, once changes can be captured. */
  readonly onCapturable: () => Promise<void>;
}

export async function beginLoad(
  session: Session,
  load: FirstLoad & { kind: "begin" },
  beginning: Beginning,
): Promise<void> {
  const flows = load.flows.map(({ name }) => name);
  const request = {
    kind: "run",
    flows,
    existingRows: load.fresh ? "fresh" : "refuse",
    yes: beginning.yes,
    follows: true,
  } as const;
  const beforeWriting = async (run: RunRecord): Promise<RunRecord> => {
    await withRetries(session, () => recordBeginning(session, run, load.startsOver, beginning));
    const after = await startLogs(session, beginning.logs, load.flows);
    await beginning.onCapturable();
    return { ...run, follows: { after } };
  };
  await finishLoad(session, await runPlan(session.loaded, request, { ...runOptions(session), beforeWriting }));
}

/** It goes on with the plan that it began with, whose flows are known to be the same as today's. */
export async function resumeLoad(session: Session, run: RunRecord): Promise<void> {
  const today = session.loaded;
  const files = await withRetries(session, () => session.state.planFiles(run.id));
  const stored = amendPlan(withScriptsOf(today, loadStoredPlan(files, today)), { runtime: today.plan.runtime });
  await finishLoad(session, await runPlan(stored, { kind: "retry", run: run.id }, runOptions(session)));
}

function runOptions({ options, signal, emit, loaded }: Session): RunOptions {
  return { ...options, signal, onEvent: emit, followerHolds: followSink(loaded.plan) };
}

async function recordBeginning(
  session: Session,
  run: RunRecord,
  startsOver: boolean,
  { logs, sink: id }: Beginning,
): Promise<void> {
  const { plan } = session.loaded;
  const sink = await sinkOf(session, followSink(plan), run);
  await withClient(sink.database, (client) => migrateStore(client, sink.database));
  const publications = plan.follow?.publications ?? [];
  session.left.slots = publications.map(({ connection }) => connection);
  await onSink(session, async (client) => {
    await recordFollowing(client, plan.name, id);
    if (startsOver) await forgetFlowsAndPositions(client, plan.name);
    for (const source of logs.keys()) {
      await recordSource(
        client,
        plan.name,
        source,
        publications.find(({ connection }) => connection === source),
      );
    }
    for (const { name, conditions } of run.flows) {
      const hash = flowHash(session.loaded, flowOf(session, name));
      await recordFlowBeginning(client, plan.name, name, {
        hash,
        run: { id: run.id, startedAt: run.startedAt },
        conditions,
      });
    }
  });
  // Flows that the config no longer has would otherwise keep their origins and work tables.
  if (startsOver && run.existingRows === "fresh") await abandonSink(sink);
}

async function finishLoad(session: Session, report: RunReport): Promise<void> {
  session.signal.throwIfAborted();
  tellOfScripts(session, report.checks);
  const failed = report.checks.find(({ status }) => status === "failed");
  if (failed) {
    const message = `the load cannot be followed: ${failed.name}: ${failed.message}`;
    const help = `mend that, and load it again with \`ferryc follow --fresh${failed.flow ? ` --flow ${failed.flow}` : ""}\``;
    throw new FerryError({ code: "F0703", exit: EXIT.checkFailed, message, help });
  }
  const [problem] = report.problems;
  if (problem)
    throw new FerryError({ ...problem, exit: report.exit, help: problem.help ?? "`ferryc follow` continues the load" });
  const flows = report.flows.map(({ name }) => name);
  await persistently(session, "recording the load", () =>
    onSink(session, (client) => recordFlowsLoaded(client, session.loaded.plan.name, flows)),
  );
}
