import type { Client } from "pg";
import { FOLLOWING, type PlanFlow, type PlanTarget } from "../../plan/index.js";
import { quoteName, withClient } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import { pendingChanges } from "../../store/index.js";
import { applyActions, planIndexesToFollow } from "../alter/index.js";
import { describeTable } from "../inspect/index.js";
import { buildIndexes, buildKey, restore } from "../phases/index.js";
import { type FlowLoad, inMaintenance, inParallel, quoteTarget, runSteps, type Sink } from "../session/index.js";

/**
 * Gives a loaded flow's tables all that changes and readers need. Only `unique:` waits for cutover: a duplicate may
 * pass, and one that stays must then fail as it would in a run.
 */
export async function readyToFollow(sink: Sink, { flow, conditions }: FlowLoad): Promise<readonly Check[]> {
  const checks = await inParallel(sink, flow.targets, (client, target) =>
    inMaintenance(client, sink, () => readyTarget(client, sink, flow, target)),
  );
  const tables = [
    ...flow.targets.map((target) => quoteTarget(sink.database, target)),
    ...flow.workTables.map(quoteName),
  ];
  await withClient(sink.database, async (client) => {
    await inMaintenance(client, sink, () =>
      runSteps(client, sink, flow.follow?.index ?? [], [...conditions, ...FOLLOWING]),
    );
    await inMaintenance(client, sink, () => client.query(`ANALYZE ${tables.join(", ")}`));
  });
  return checks.flat();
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
