import type { Check } from "../results/index.js";
import { lastLoadOf } from "../run/start/index.js";
import type { FollowedFlow, FollowedLoad, RunRecord } from "../store/index.js";
import { sinkIdentities } from "../work/index.js";
import { briefly, type Session } from "./session.js";

/** The runs that last loaded the flows, if they were followed into this sink until a cutover. */
export async function cutOverLoads(session: Session): Promise<RunRecord[] | undefined> {
  const { flows } = session.loaded.plan;
  const runs = await briefly(session, () => session.state.runs());
  const loads = flows.flatMap(({ name }) => lastLoadOf(runs, name) ?? []);
  if (loads.length === 0 || !loads.every(({ follows }) => follows?.ended === "cutover")) return undefined;
  const sinks = Object.entries(await briefly(session, () => sinkIdentities(session, flows)));
  const isOfThisSink = ({ identities }: RunRecord): boolean => sinks.every(([name, id]) => identities[name] === id);
  return loads.every(isOfThisSink) ? [...new Set(loads)] : undefined;
}

/** Gives the runs that loaded the followed flows the checks that they had put off. */
export async function endRuns(
  { state }: Session,
  following: { readonly flows: readonly Pick<FollowedFlow, "name" | "run">[] },
  end: Pick<FollowedLoad, "ended" | "switchedAt">,
  checks: readonly Check[],
): Promise<void> {
  for (const run of await state.runs()) {
    const flows = following.flows.filter((flow) => flow.run.id === run.id).map(({ name }) => name);
    if (!run.follows || flows.length === 0) continue;
    const own = checks.filter(({ flow }) => flow === undefined || flows.includes(flow));
    const status = own.some((check) => check.status === "failed") ? "check_failed" : "done";
    await state.updateRun({ ...run, follows: { ...run.follows, ...end }, checks: own, status });
  }
}
