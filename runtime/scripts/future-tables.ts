import type { Client } from "pg";
import type { PlanFlow, Step } from "../plan/index.js";
import {
  createEnums,
  createSchemas,
  planEnumLabels,
  planKey,
  printAction,
  runAction,
  sortForFresh,
} from "../sink/alter/index.js";
import { describeTargets, missingIndexes, quoteTable, wantedForeignKeys } from "../sink/inspect/index.js";
import { attempt, runSteps, type Sink } from "../sink/session/index.js";

// For a rehearsal: the targets as `loaded/` and `after/` scripts will find them, though without the rows.

/** Drops those tables of the flow that `--fresh` will create anew. */
export async function dropAsFresh(client: Client, sink: Sink, flow: PlanFlow): Promise<void> {
  const tables = await describeTargets(client, sink, [flow]);
  const { dropped } = await sortForFresh(client, sink, flow, tables);
  for (const action of await planEnumLabels(client, flow, tables)) await runAction(client, action);
  if (dropped.length > 0) await client.query(`DROP TABLE ${dropped.map(quoteTable).join(", ")} CASCADE`);
}

/** Gives the flow its tables, keys and indexes. False if the rows that a table holds today kept one from being built. */
export async function createAsLoaded(client: Client, sink: Sink, flow: PlanFlow): Promise<boolean> {
  const tables = await describeTargets(client, sink, [flow]);
  await createSchemas(client, flow.targets);
  await createEnums(client, sink, flow);
  let isComplete = true;
  for (const target of flow.targets) {
    const table = tables.get(target.table);
    if (table === undefined) {
      const indexes = target.indexes.map(({ create }) => create);
      await runSteps(client, sink, [target.create, ...(target.lateKey ? [target.lateKey.step] : []), ...indexes]);
      continue;
    }
    const key = planKey(sink, target, table);
    const indexes = missingIndexes(target, table).map(({ create }) => sink.sqlOf(create));
    for (const statement of [...(key ? [printAction(key)] : []), ...indexes]) {
      if (await attempt(client, statement)) isComplete = false;
    }
  }
  return isComplete;
}

/** Adds the flow's foreign keys, `NOT VALID`, and takes away its origins. What a run could not do is left undone. */
export async function finishAsChecked(client: Client, sink: Sink, flow: PlanFlow): Promise<void> {
  const tables = await describeTargets(client, sink, [flow]);
  const additions = flow.targets.flatMap((target): Step[] => {
    const table = tables.get(target.table);
    const wanted = table ? wantedForeignKeys(target, table) : [];
    return wanted.filter(({ name }) => !table?.foreignKeys.some((key) => key.name === name)).map(({ add }) => add);
  });
  for (const step of [...additions, ...(flow.follow ? flow.programs.end : [])]) await attempt(client, sink.sqlOf(step));
}
