// What a follower looks at from time to time: the sink, which other processes write to, and the sources' catalogs.
import { setTimeout as sleep } from "node:timers/promises";
import { findChangedInputs, loggedInputs, type Logs, onSink, readFollowStatus } from "../changes/index.js";
import { EXIT, FerryError } from "../common/index.js";
import type { Plan } from "../plan/index.js";
import type { Retention } from "../records/index.js";
import { ChangeQueue, type FollowedFlow, type Following, readFollowing, recordPause } from "../store/index.js";
import { aboutNewTables, askSource, findNewTables } from "../work/index.js";
import type { Applier } from "./applier.js";
import { cutOverLoads } from "./end-runs.js";
import { persistently, type Session } from "./session.js";

const SINK_EVERY_MS = 500;
const STATUS_EVERY_MS = 1000;
const SOURCES_EVERY_MS = 3000;
/** Counting dead letters scans them, so with very many it is done less often. */
const MOST_SHARE_OF_TIME = 1 / 20;

/** Returns once a cutover has committed. Until then it hands each loaded flow to `serve`, and tells of pauses. */
export async function watchSink(
  session: Session,
  applier: Applier,
  serve: (flow: FollowedFlow) => void,
): Promise<void> {
  const { plan } = session.loaded;
  const served = new Set<string>();
  const told = new Map<string, string | undefined>();
  for (;;) {
    const { following, waiting } = await persistently(session, "the sink", () =>
      onSink(
        session,
        async (client) => ({
          following: await readFollowing(client, plan.name),
          waiting: await new ChangeQueue(client, plan.name).waiting([...served]),
        }),
        { readOnly: true },
      ),
    );
    if (following ? following.cutover : await cutOverLoads(session)) return;
    if (!following) throw recordsGone(plan);
    refuseIfAllReplaced(plan, following);
    for (const flow of following.flows) {
      const { name, loaded, pause } = flow;
      if (loaded && !served.has(name)) serve(flow);
      if (loaded) served.add(name);
      if (told.get(name) === pause?.problem.message) continue;
      told.set(name, pause?.problem.message);
      session.notify(
        pause ? [pause.problem.message, pause.problem.help ?? []].flat().join("; ") : `the flow \`${name}\` goes on`,
      );
    }
    applier.wake(waiting);
    await sleep(SINK_EVERY_MS, undefined, { signal: session.signal });
  }
}

function recordsGone({ name }: Plan): FerryError {
  const message = `the sink no longer has any record of following \`${name}\`, as after a reset of its schema`;
  const help = "`ferryc follow --fresh` starts over, and `ferryc follow --abandon` gives up";
  return new FerryError({ code: "F0634", exit: EXIT.unfinished, message, help });
}

/** A follower that could apply nothing until a resync would only make its slot keep the log for longer. */
function refuseIfAllReplaced(plan: Plan, { flows }: Following): void {
  const logged = plan.flows.filter((flow) => loggedInputs(flow).length > 0);
  const pauses = logged.map(({ name }) => flows.find((flow) => flow.name === name)?.pause);
  const [first] = pauses;
  if (first && plan.follow?.publications.length && pauses.every((pause) => pause?.problem.code === "F0631"))
    throw new FerryError(first.problem);
}

/** Pauses the flows whose entities have changed unseen, tells of new tables, and notes in `retention` what each source keeps. */
export async function watchSources(session: Session, logs: Logs, retention: Map<string, Retention>): Promise<never> {
  const { plan } = session.loaded;
  let told = new Set<string>();
  for (;;) {
    await persistently(session, "the sources", async () => {
      for (const [flow, pause] of await findChangedInputs(session, logs)) {
        await onSink(session, (client) => recordPause(client, plan.name, flow, pause));
      }
      for (const [name, log] of logs) retention.set(name, await askSource(session, name, () => log.retention()));
      // Only the cutover depends on the answer, so a source that cannot be listed just now stops nothing.
      const tables = await findNewTables(session).catch(() => [...told]);
      const { message, help } = aboutNewTables(tables, true);
      if (tables.some((name) => !told.has(name))) session.notify(`${message}, so a cutover would be refused; ${help}`);
      told = new Set(tables);
    });
    await sleep(SOURCES_EVERY_MS, undefined, { signal: session.signal });
  }
}

export async function reportStatus(session: Session, retention: ReadonlyMap<string, Retention>): Promise<never> {
  for (;;) {
    let tookMs = 0;
    const status = await persistently(session, "the status", () => {
      const began = performance.now();
      return readFollowStatus(session, { running: true, retention }).finally(
        () => (tookMs = performance.now() - began),
      );
    });
    if (status) session.emit({ kind: "follow-status", status });
    await sleep(Math.max(STATUS_EVERY_MS, tookMs / MOST_SHARE_OF_TIME), undefined, { signal: session.signal });
  }
}
