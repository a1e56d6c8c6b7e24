import { isDeepStrictEqual } from "node:util";
import { type Script, scriptsOf } from "../../plan/index.js";
import { hasFailedLoadedScript, isFailedScript, pendingScripts, rehearseScripts } from "../../scripts/index.js";
import { isFinished, type RunRecord, supersederOf } from "../../store/index.js";
import { type RunContext, sinkNames, sinkOf } from "../../work/index.js";
import { loadOf } from "./begin-run.js";

/**
 * The run as a resume takes it up: with today's `scripts`, which are rehearsed if they are not those that it had, and
 * unfinished again if a script failed. It is the same object if neither applies. It writes nothing.
 */
export async function reopenScripts(
  context: RunContext,
  stored: RunRecord,
  runs: readonly RunRecord[],
  scripts: readonly Script[],
): Promise<{ readonly run: RunRecord; readonly notices: readonly string[] }> {
  const run = stored.follows || supersederOf(stored, runs) ? stored : beforeFailedScript(stored);
  const areSame = isDeepStrictEqual(scripts, run.editedScripts ?? scriptsOf(context.loaded));
  if (isFinished(run) || areSame) return { run, notices: [] };
  const notices: string[] = [];
  for (const name of sinkNames(context, run.flows)) {
    const sink = await sinkOf(context, name, run);
    const isYetToEmpty = run.existingRows === "fresh" && run.status === "preparing";
    const fresh = isYetToEmpty ? loadOf(context, run, name).flows.map(({ flow }) => flow) : [];
    notices.push(...(await rehearseScripts(sink, await pendingScripts(sink, scripts), fresh, async () => {})).notices);
  }
  return { run: { ...run, editedScripts: scripts }, notices };
}

function beforeFailedScript(run: RunRecord): RunRecord {
  const { checks = [] } = run;
  if (!checks.some(isFailedScript)) return run;
  const kept = hasFailedLoadedScript(checks) ? undefined : checks.filter((check) => !isFailedScript(check));
  return { ...run, status: "unfinished", checks: kept };
}
