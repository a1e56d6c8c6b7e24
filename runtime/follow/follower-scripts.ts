// The scripts that a follower runs. Its load runs those of `before/`, and the cutover those of `after/`.
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Client } from "pg";
import { currentFollowing, followSink, lockFlows, type Logs, onSink, passBarrier } from "../changes/index.js";
import { FerryError } from "../common/index.js";
import { loadStoredPlan, scriptsOf } from "../plan/index.js";
import type { Check } from "../results/index.js";
import { isFailedScript, pendingScripts, rehearseScripts, runScripts, scriptFailure } from "../scripts/index.js";
import { applyActions, planForeignKeyDrop, planHazards, planTriggersToFollow } from "../sink/alter/index.js";
import { refuse, type Sink } from "../sink/session/index.js";
import { ChangeQueue, type Following, readFollowing } from "../store/index.js";
import { sinkOf, withRetries } from "../work/index.js";
import { briefly, persistently, type Session } from "./session.js";

const BETWEEN_LOOKS_MS = 500;
const WHAT = "the loaded/ scripts";

/** Rolls a script back, since the targets are no longer followed. */
class FollowingEnded extends Error {}

export function tellOfScripts({ notify }: Session, checks: readonly Check[]): void {
  for (const { kind, status, name, message } of checks) {
    if (kind === "script" && status === "passed") notify(`${name} ${message}`);
  }
}

/** For a follower with nothing to load: checks scripts that have changed since the load, and runs new `before/` ones. */
export async function catchUpScripts(session: Session, following: Following): Promise<void> {
  const { loaded, state } = session;
  const sink = await followedSink(session, following);
  const pending = await briefly(session, () => pendingScripts(sink, scriptsOf(loaded)));
  if (pending.length === 0) return;
  const load = (await briefly(session, () => state.runs())).findLast(({ follows }) => follows);
  const rehearsed = load && scriptsOf(loadStoredPlan(await briefly(session, () => state.planFiles(load.id)), loaded));
  if (isDeepStrictEqual(scriptsOf(loaded), load?.editedScripts ?? rehearsed)) return;
  const { notices } = await briefly(session, () => rehearseScripts(sink, pending, [], async () => {}));
  for (const notice of notices) session.notify(notice);
  const before = pending.filter(({ stage }) => stage === "before");
  const checks = await withRetries(session, () => runScripts(sink, before));
  tellOfScripts(session, checks);
  const failed = checks.find(isFailedScript);
  if (failed) throw scriptFailure(failed);
}

/** Runs the `loaded/` scripts after the first drain. If one fails, following goes on, and the cutover tries it again. */
export async function runLoadedScripts(session: Session, logs: Logs): Promise<void> {
  const scripts = scriptsOf(session.loaded);
  if (!scripts.some(({ stage }) => stage === "loaded")) return;
  const following = await untilLoaded(session);
  if (!following) return;
  const sink = await followedSink(session, following);
  const pending = await persistently(session, WHAT, () => pendingScripts(sink, scripts));
  const due = pending.filter(({ stage }) => stage === "loaded");
  if (due.length === 0) return;
  await untilDrained(session, logs);

  const putOff = (why: string): void =>
    session.notify(`${why}; following goes on, and \`ferryc cutover\` tries the script again`);
  try {
    const checks = await persistently(session, WHAT, () =>
      runScripts(sink, due, (client, run) => betweenBatches(client, session, sink, run)),
    );
    tellOfScripts(session, checks);
    for (const { name, message } of checks.filter(isFailedScript)) putOff(`${name}: ${message}`);
  } catch (error) {
    if (error instanceof FollowingEnded) return;
    if (session.signal.aborted || !(error instanceof FerryError)) throw error;
    putOff(`a loaded/ script was undone: ${error.message}`);
  }
}

/** Runs a script while no batch is applied, and suspends until cutover any foreign key or trigger that it adds. */
async function betweenBatches(client: Client, session: Session, sink: Sink, run: () => Promise<void>): Promise<void> {
  const { plan } = session.loaded;
  await lockFlows(client, session, plan.flows);
  const following = await readFollowing(client, plan.name);
  if (!following || following.cutover || following.abandoning) throw new FollowingEnded();
  await run();
  const flows = plan.flows.map((flow) => ({ flow, conditions: [] }));
  const hazards = await planHazards(client, sink, { flows, existingRows: "append", follows: true });
  refuse(hazards.refusals);
  for (const { table, key } of hazards.foreignKeys)
    await applyActions(client, sink, [await planForeignKeyDrop(client, table, key)]);
  await applyActions(client, sink, await planTriggersToFollow(client, sink, plan.flows));
}

/** Gives nothing if following ends first. */
async function untilLoaded(session: Session): Promise<Following | undefined> {
  for (;;) {
    const following = await persistently(session, WHAT, () => currentFollowing(session));
    if (!following || following.cutover) return undefined;
    if (following.flows.every(({ loaded }) => loaded)) return following;
    await sleep(BETWEEN_LOOKS_MS, undefined, { signal: session.signal });
  }
}

/** Until all that was written before now is applied. The queue of a source that is still written may never be empty. */
async function untilDrained(session: Session, logs: Logs): Promise<void> {
  const { plan } = session.loaded;
  const began = performance.now();
  await persistently(session, WHAT, () => passBarrier(session, logs));
  for (;;) {
    const waited = (performance.now() - began) / 1000;
    const sizes = await persistently(session, WHAT, () =>
      onSink(session, (client) => new ChangeQueue(client, plan.name).sizes(), { readOnly: true }),
    );
    if (sizes.every(({ whole, oldestSeconds }) => !whole && oldestSeconds < waited)) return;
    await sleep(BETWEEN_LOOKS_MS, undefined, { signal: session.signal });
  }
}

function followedSink(session: Session, { flows }: Following): Promise<Sink> {
  return sinkOf(session, followSink(session.loaded.plan), flows[0]!.run);
}
