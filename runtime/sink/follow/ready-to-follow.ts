import type { Client } from "pg";
import { FOLLOWING, type PlanFlow, type PlanTarget } from "../../plan/index.js";
import { quoteName, withClient } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import { pendingChanges, preparedFlows } from "../../store/index.js";
import { applyActions, planIndexesToFollow } from "../alter/index.js";
import { describeTable } from "../inspect/index.js";
import { buildIndexes, buildKey, restore, smallTables } from "../phases/index.js";
import {
  batchesOf,
  type FlowLoad,
  inSink,
  type LoadedFlow,
  maintain,
  quoteTarget,
  runSteps,
  type Sink,
} from "../session/index.js";

/**
 * Gives loaded flows' tables all that changes and readers need. Only `unique:` waits for cutover: a duplicate may
 * pass, and one that stays must then fail as it would in a run.
 */
export async function readyToFollow(
  sink: Sink,
  flows: readonly (FlowLoad & Pick<LoadedFlow, "written">)[],
): Promise<readonly Check[]> {
  const prepared = await withClient(sink.database, (client) => inSink(client, sink, () => preparedFlows(client, sink)));
  const small = smallTables(flows, prepared);
  const isSmall = ({ flow }: FlowLoad): boolean =>
    flow.joins.length === 0 && flow.targets.every(({ table, sharedBy }) => small.has(table) && !sharedBy);
  const checks: Check[] = [];
  for (const batch of batchesOf(flows, (load) => (isSmall(load) ? tablesOf(sink, load.flow).length : undefined))) {
    const ofTargets = batch.flatMap((load) =>
      load.flow.targets.map((target) => ({
        isSmall: isSmall(load),
        work: (client: Client) => readyTarget(client, sink, load.flow, target),
      })),
    );
    checks.push(...(await maintain(sink, ofTargets)).flat());
    const index = (client: Client, { flow, conditions }: FlowLoad) =>
      runSteps(client, sink, flow.follow?.index ?? [], [...conditions, ...FOLLOWING]);
    const analyze = (client: Client, { flow }: FlowLoad) => client.query(`ANALYZE ${tablesOf(sink, flow).join(", ")}`);
    for (const step of [index, analyze]) {
      await maintain<unknown>(
        sink,
        batch.map((load) => ({ isSmall: isSmall(load), work: (client) => step(client, load) })),
      );
    }
  }
  return checks;
}

/** As SQL. */
function tablesOf({ database }: Sink, { targets, workTables }: PlanFlow): string[] {
  return [...targets.map((target) => quoteTarget(database, target)), ...workTables.map(quoteName)];
}

async function readyTarget(client: Client, sink: Sink, flow: PlanFlow, target: PlanTarget): Promise<Check[]> {
  let table = await describeTable(client, sink, target);
  if (table === undefined) return [];
  const checks = await buildKey(client, sink, flow, target, table);
  for (const change of await pendingChanges(client, sink, { tables: [table] })) {
    if (change.kind !== "dropped index" && change.kind !== "paused autovacuum") continue;
    checks.push(...(await restore(client, sink, change)));
  }
  table = (await describeTable(client, sink, target)) ?? table;
  const indexes = target.indexes.filter(({ duplicates }) => duplicates === undefined);
  checks.push(...(await buildIndexes(client, sink, flow, { ...target, indexes }, table)));
  table = (await describeTable(client, sink, target)) ?? table;
  await applyActions(client, sink, await planIndexesToFollow(client, flow, target, table));
  return checks;
}
