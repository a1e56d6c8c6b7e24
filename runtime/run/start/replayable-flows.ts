import { type PlanFlow, scriptsOf } from "../../plan/index.js";
import { transaction, withClient } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import { pendingScripts } from "../../scripts/index.js";
import { begunFlows, flowsWithLetters, type RunFlow, type RunRecord } from "../../store/index.js";
import { databaseOf, type RunContext, sinkNames } from "../../work/index.js";
import { failedChecks, hasWrongRows, lastLoadOf, unfinishedRunOf } from "./run-history.js";

/** Checks that a replay cannot make, since it reads only dead letters. */
const OF_A_WHOLE_LOAD: readonly Check["kind"][] = ["expect", "distinct"];

/**
 * Those of these flows that have dead letters, or whose last run did not end well, so that a replay leaves the others'
 * tables alone. It adds to `notices`.
 */
export async function replayableFlows(
  context: RunContext,
  flows: readonly PlanFlow[],
  earlier: readonly RunRecord[],
  notices: string[],
): Promise<readonly PlanFlow[]> {
  const { plan } = context.loaded;
  const found = new Set<string>();
  for (const sink of sinkNames(context, flows)) {
    const database = await databaseOf(context, sink);
    const names = await withClient(database, (client) =>
      transaction(client, database.schema, () => flowsWithLetters(client, plan.name), { readOnly: true }),
    );
    for (const name of names) {
      const flow = plan.flows.find((each) => each.name === name);
      if (flow?.sink === sink) found.add(name);
      else if (!flow)
        notices.push(`the dead letters of \`${name}\` stay on \`${sink}\`: no flow has that name any more`);
    }
  }
  if (flows.length > 0 && !flows.some(({ name }) => found.has(name)))
    notices.push("there are no dead letters to replay");
  const chosen = flows.filter(
    ({ name }) => found.has(name) || unfinishedRunOf(earlier, name) || failedChecks(earlier, name).length > 0,
  );
  for (const sink of sinkNames(context, flows)) chosen.push(...(await flowsForScripts(context, sink, flows, chosen)));
  return flows.filter((flow) => chosen.includes(flow));
}

/**
 * The flows that a replay must take besides, for the sake of the sink's scripts that have yet to run. One brings it to
 * the sink. A `loaded/` script needs them all, since their foreign keys may be waiting for its keys.
 */
async function flowsForScripts(
  context: RunContext,
  sink: string,
  flows: readonly PlanFlow[],
  chosen: readonly PlanFlow[],
): Promise<PlanFlow[]> {
  const { plan } = context.loaded;
  const database = await databaseOf(context, sink);
  const pending = await pendingScripts({ database, plan }, scriptsOf(context.loaded));
  if (pending.length === 0) return [];
  const begun = await begunFlows(database, plan.name);
  const loaded = flows.filter(
    (each) => each.sink === sink && begun.some(({ flow, finished }) => finished && flow === each.name),
  );
  if (pending.some(({ stage }) => stage === "loaded")) return loaded;
  return chosen.some((flow) => flow.sink === sink) ? [] : loaded.slice(0, 1);
}

/** What a replay of the flow takes over from its earlier runs. */
export function leftToReplay(
  earlier: readonly RunRecord[],
  flow: string,
): Pick<RunFlow, "mends" | "failedBefore" | "appended"> {
  const failed = failedChecks(earlier, flow);
  const load = lastLoadOf(earlier, flow);
  return {
    mends: hasWrongRows(earlier, flow) ? load?.id : undefined,
    failedBefore: failed.filter(({ kind }) => OF_A_WHOLE_LOAD.includes(kind)),
    appended: load?.existingRows === "append",
  };
}
