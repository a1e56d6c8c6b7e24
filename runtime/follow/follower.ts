import {
  capture,
  currentFollowing,
  currentPositions,
  followRefusal,
  followSink,
  type Logs,
  onSink,
  openLogs,
  refuseDriftedInputs,
} from "../changes/index.js";
import type { LoadedPlan } from "../plan/index.js";
import type { Retention } from "../records/index.js";
import { lockMigration } from "../run/start/index.js";
import { suspendAgain } from "../sink/index.js";
import type { Database } from "../sources/index.js";
import { forgetPositions } from "../store/index.js";
import { askSource, flowOf, inspectFlows, sinkOf, withRetries } from "../work/index.js";
import { Applier } from "./applier.js";
import { refuseEmbedded } from "./embedded-sink.js";
import { cutOverLoads } from "./end-runs.js";
import { beginLoad, resumeLoad } from "./first-load.js";
import { catchUpScripts, runLoadedScripts } from "./follower-scripts.js";
import { type FollowRequest, planFirstLoad, refuseKeyless } from "./plan-start.js";
import { briefly, type FollowOptions, inSession, persistently, type Session, stoppable } from "./session.js";
import { nameOnSources, removeLogs, slotsOf, startLogs } from "./start-logs.js";
import { reportStatus, watchSink, watchSources } from "./watch.js";

/** The reason with which a follower stops when all is well. */
const CUT_OVER = Symbol("cut over");

/**
 * Loads a plan's flows and then follows their sources, from wherever an earlier follower stopped. It returns once a
 * cutover has committed, and throws a `FerryError` for any other end.
 */
export async function followPlan(loaded: LoadedPlan, request: FollowRequest, options: FollowOptions): Promise<void> {
  refuseEmbedded(loaded.plan);
  return inSession(loaded, options, (session) => follow(session, request));
}

export async function follow(outer: Session, request: FollowRequest): Promise<void> {
  const { plan } = outer.loaded;
  const database = await outer.connections.database(followSink(plan));
  refuseKeyless(plan);
  const { session, stop } = stoppable(outer);
  const lock = await briefly(session, () => lockMigration(database, plan.name, stop, session.notify));
  const tasks = new Tasks(session, stop);
  tasks.add(start(session, database, request, tasks));
  await tasks.untilStopped();
  await lock.release();
  if (session.signal.reason !== CUT_OVER) throw session.signal.reason;
  outer.left.slots = undefined;
}

/** Does what must come first, and adds the tasks that go on for as long as the follower does. */
async function start(session: Session, database: Database, request: FollowRequest, tasks: Tasks): Promise<void> {
  const { plan } = session.loaded;
  const following = await briefly(session, () => currentFollowing(session));
  const sources = following ? await briefly(session, () => currentPositions(session)) : [];
  if (following && !following.cutover) session.left.slots = slotsOf(sources);
  if (!following && !request.fresh && (await cutOverLoads(session))) {
    const message = `\`${plan.name}\` has been cut over, so its targets are the application's and nothing is followed`;
    throw followRefusal(message, "stop whatever starts `ferryc follow`");
  }
  const isLoaded = following?.flows.every(({ loaded }) => loaded) ?? true;
  const load = planFirstLoad(
    session.loaded,
    request,
    following,
    isLoaded ? [] : await briefly(session, () => session.state.runs()),
  );

  const sink = following?.sink ?? (await nameOnSources(session, database));
  const logs = await briefly(session, () => openLogs(session, sink));
  if (load.kind === "begin" || request.resync) {
    for (const [name, log] of logs) {
      for (const warning of await briefly(session, () => askSource(session, name, () => log.check())))
        session.notify(warning);
    }
  }
  if (request.resync) {
    await briefly(session, () => inspectFlows(session, plan.flows)).catch(async (error: unknown) => {
      await refuseDriftedInputs(session);
      throw error;
    });
    await briefly(session, () => onSink(session, (client) => forgetPositions(client, plan.name)));
  }

  const onCapturable = async (): Promise<void> => {
    await removeLogs(
      session,
      sink,
      sources.filter(({ source }) => !logs.has(source)),
    );
    keepUp(session, logs, tasks);
  };
  if (load.kind === "begin") return beginLoad(session, load, { logs, sink, yes: request.yes, onCapturable });
  if (load.kind === "none" && following) await catchUpScripts(session, following);
  await startLogs(session, logs, []);
  await onCapturable();
  if (load.kind === "resume") await resumeLoad(session, load.run);
}

/** Captures every source's changes, and applies them to each flow once it is loaded. */
function keepUp(session: Session, logs: Logs, tasks: Tasks): void {
  const applier = new Applier(session, logs);
  for (const [name, log] of logs) {
    const capturing = () => capture(session, name, log, (flows) => applier.wake(flows));
    tasks.add(persistently(session, `the log of \`${name}\``, capturing));
  }
  const apply = async (): Promise<void> => {
    await withRetries(session, () => guardTargets(session));
    await watchSink(session, applier, ({ name, pause }) =>
      tasks.add(applier.serve(flowOf(session, name), pause !== null)),
    );
    tasks.stop(CUT_OVER);
  };
  const retention = new Map<string, Retention>();
  tasks.add(apply());
  tasks.add(runLoadedScripts(session, logs));
  tasks.add(watchSources(session, logs, retention));
  if (session.options.onEvent) tasks.add(reportStatus(session, retention));
}

/** Suspends, or refuses, any trigger or foreign key that the loaded flows' tables have gained. */
async function guardTargets(session: Session): Promise<void> {
  const following = await currentFollowing(session);
  const loaded = following?.cutover ? [] : (following?.flows.filter((flow) => flow.loaded) ?? []);
  if (!loaded[0]) return;
  const flows = loaded.map(({ name, conditions }) => ({ flow: flowOf(session, name), conditions }));
  const sink = await sinkOf(session, followSink(session.loaded.plan), loaded[0].run);
  await suspendAgain(sink, { flows, existingRows: "append", follows: true });
}

/** Work that runs side by side. The first failure stops it all, and is the reason of the session's signal. */
class Tasks {
  readonly #running: Promise<unknown>[] = [];

  constructor(
    private readonly session: Session,
    readonly stop: (reason: unknown) => void,
  ) {}

  add(task: Promise<unknown>): void {
    this.#running.push(task.catch(this.stop));
  }

  /** Resolves when the signal has fired and every task has ended. */
  async untilStopped(): Promise<void> {
    // An array's iterator also visits what is added to it meanwhile.
    for (const task of this.#running) await task;
    if (!this.session.signal.aborted) throw new Error("the follower ran out of work");
  }
}
