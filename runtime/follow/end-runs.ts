import type { Check } from "../results/index.js";
import type { FollowedLoad, Following } from "../store/index.js";
import type { Session } from "./session.js";

/** Gives the runs that loaded the followed flows the checks that they had put off. */
export async function endRuns(
  { state }: Session,
  following: Following,
  ended: FollowedLoad["ended"],
  checks: readonly Check[],
): Promise<void> {
  for (const run of await state.runs()) {
    const flows = following.flows.filter((flow) => flow.run.id === run.id).map(({ name }) => name);
    if (!run.follows || flows.length === 0) continue;
    const own = checks.filter(({ flow }) => flow === undefined || flows.includes(flow));
    const status = own.some((check) => check.status === "failed") ? "check_failed" : "done";
    await state.updateRun({ ...run, follows: { ...run.follows, ended }, checks: own, status });
  }
}
