// Building the models while a follower keeps their sources up to date. The build reads one snapshot of the targets and
// writes none of them, so the follower goes on. It only has to know that the targets are whole, and recent.
import { setTimeout as sleep } from "node:timers/promises";
import {
  changedFlows,
  currentFollowing,
  flowHash,
  followRefusal,
  followSink,
  readFollowStatus,
} from "../../changes/index.js";
import type { Plan, PlanFlow } from "../../plan/index.js";
import { type Following, isRunning, type RunRecord } from "../../store/index.js";
import { databaseOf, type RunContext } from "../../work/index.js";

const BETWEEN_LOOKS_MS = 100;
const LONGEST_WAIT_SECONDS = 60;

/** What is followed, if this is a run of the models alone and no cutover has switched. */
export async function followingBeside(
  context: RunContext,
  run: Pick<RunRecord, "kind" | "buildsModels"> & { readonly flows: readonly unknown[] },
): Promise<Following | undefined> {
  const { plan } = context.loaded;
  if (!plan.follow || plan.flows.length === 0) return undefined;
  if (run.kind !== "run" || !run.buildsModels || run.flows.length > 0) return undefined;
  const following = await currentFollowing(context);
  return following?.cutover ? undefined : following;
}

/** The flows whose targets the models read, and those that these read in turn. */
function flowsRead({ flows, models }: Plan): PlanFlow[] {
  const names = new Set(models?.sources.map(({ flow }) => flow));
  for (const { name, after } of flows.toReversed()) if (names.has(name)) for (const { flow } of after) names.add(flow);
  return flows.filter(({ name }) => names.has(name));
}

/** Refuses targets that are half-loaded, paused, or loaded by other SQL than the plan's. */
export function refuseUnreadyTargets({ loaded }: RunContext, following: Following): void {
  for (const flow of flowsRead(loaded.plan)) {
    const followed = following.flows.find(({ name }) => name === flow.name);
    if (followed?.hash !== flowHash(loaded, flow)) throw changedFlows([flow.name]);
    const needs = `the models read the tables of the flow \`${flow.name}\``;
    if (!followed.loaded)
      throw followRefusal(`${needs}, which is still being loaded`, "build them once `ferryc status` says `following`");
    if (followed.pause) {
      const { message, help = "`ferryc status` says more" } = followed.pause.problem;
      throw followRefusal(`${needs}, which is paused: ${message}`, help);
    }
  }
}

/**
 * Refuses if a flow has begun to be loaded again since `before`. That empties its tables, and an emptied table looks
 * empty even to an earlier snapshot.
 */
export async function refuseReloadedTargets(context: RunContext, before: Following): Promise<void> {
  const now = await currentFollowing(context);
  const loadOf = (following: Following | undefined, { name }: PlanFlow): string | undefined =>
    following?.flows.find((flow) => flow.name === name)?.run.id;
  if (flowsRead(context.loaded.plan).every((flow) => loadOf(now, flow) === loadOf(before, flow))) return;
  throw followRefusal(
    "following ended or began again while the models were being built, so they were left as they were",
    "give `ferryc run --models` again",
  );
}

/** Waits until the targets have every write that was made before now. Gives what they lack, if they cannot be waited for. */
export async function awaitFollower(context: RunContext): Promise<string[]> {
  const { plan } = context.loaded;
  const names = new Set(flowsRead(plan).map(({ name }) => name));
  if (names.size === 0) return [];
  const [began, database] = [performance.now(), await databaseOf(context, followSink(plan))];
  for (;;) {
    // Before the status is read, and less its rounding, so that it is never too long.
    const waited = (performance.now() - began) / 1000 - 0.05;
    const running = await isRunning(database, plan.name);
    const status = await readFollowStatus(context, { running, retention: new Map() });
    const flows = status?.flows.filter(({ name }) => names.has(name)) ?? [];
    const lag = Math.max(
      0,
      ...(status?.sources ?? []).map(({ capturedSecondsAgo }) => capturedSecondsAgo),
      ...flows.map(({ state, oldestSeconds = 0 }) => (state === "following" ? oldestSeconds : 0)),
    );
    if (lag > waited && running && waited < LONGEST_WAIT_SECONDS) {
      await sleep(BETWEEN_LOOKS_MS, undefined, { signal: context.signal });
      continue;
    }
    const cause = running ? "the follower is behind" : "no follower is running";
    return [
      ...(lag > waited ? [`${cause}, so the models may lack the writes of the last ${Math.ceil(lag)}s`] : []),
      ...flows
        .filter(({ state }) => state === "waiting")
        .map(({ name }) => `\`${name}\` is loaded again only at the cutover, and the models read it as it is`),
    ];
  }
}
