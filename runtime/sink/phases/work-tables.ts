import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { closeToOthers, quoteName, withClient } from "../../postgres/index.js";
import { forgetGoneWorkTables, pendingChanges, recordChange } from "../../store/index.js";
import { undo } from "../alter/index.js";
import { looseKeyTypes, mappedColumns, type Table } from "../inspect/index.js";
import { batchesOf, type FlowLoad, inSink, runBatch, runSteps, type Sink } from "../session/index.js";

// Work tables hold a flow's joined entities, keys and totals for as long as its run lasts.

/** They hold the source's data. So no other role may read them, and those of a run that was abandoned are dropped. */
export async function createWorkTables(client: Client, sink: Sink, { flow, conditions }: FlowLoad): Promise<void> {
  for (const change of await pendingChanges(client, sink, { kind: "work table", name: flow.name })) {
    await undo(client, sink, change);
  }
  await runSteps(client, sink, flow.programs.begin, conditions);
  if (flow.workTables.length === 0) return;
  const { rows } = await client.query<{ oid: number; name: string }>(
    "SELECT quote_ident(name)::regclass::oid AS oid, quote_ident(name) AS name FROM unnest($1::text[]) AS name",
    [flow.workTables],
  );
  await closeToOthers(
    client,
    rows.map(({ name }) => name),
  );
  for (const { oid, name } of rows) {
    await recordChange(client, sink, oid, { kind: "work table", name: flow.name, statement: `DROP TABLE ${name}` });
  }
}

/** Has the run's work tables compare keys as the existing table does. */
export async function alignKeyTables(client: Client, target: PlanTarget, table: Table): Promise<void> {
  if (target.keyTables === undefined) return;
  const changes = looseKeyTypes(target, await mappedColumns(client, target, table)).map((type) => `ALTER ${type}`);
  if (changes.length === 0) return;
  for (const name of target.keyTables) await client.query(`ALTER TABLE ${quoteName(name)} ${changes.join(", ")}`);
}

/** For when the run's checks are recorded, after which nothing reads the work tables. */
export async function dropWorkTables(sink: Sink, flows: readonly PlanFlow[]): Promise<void> {
  const ending = flows.filter(({ programs }) => programs.end.length > 0);
  if (ending.length === 0) return;
  await withClient(sink.database, async (client) => {
    const job = ({ programs }: PlanFlow): Promise<void> => runSteps(client, sink, programs.end);
    for (const batch of batchesOf(ending, ({ workTables }) => workTables.length)) {
      await runBatch(client, sink, batch, { job, alone: (flow) => inSink(client, sink, () => job(flow)) });
    }
    await inSink(client, sink, () => forgetGoneWorkTables(client));
  });
}
