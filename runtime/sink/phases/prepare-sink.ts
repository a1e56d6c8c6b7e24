import type { Client } from "pg";
import type { PlanTarget } from "../../plan/index.js";
import { quoteName, withClient } from "../../postgres/index.js";
import {
  forgetGoneTables,
  migrateStore,
  type PreparedFlow,
  pendingChanges,
  preparedFlows,
  recordChange,
  recordCreated,
  recordFoundEmpty,
  recordLoaded,
  recordPrepared,
} from "../../store/index.js";
import {
  applyActions,
  createEnums,
  planAutovacuum,
  planEnumCasts,
  planForeignKeyDrop,
  planIndexes,
  planKey,
  planTriggers,
  planTriggersToFollow,
  refuseSuspendedByOthers,
  undoEarlierRuns,
} from "../alter/index.js";
import { columnParts, describeTargets, laterParts, type Table } from "../inspect/index.js";
import { countRows, type FlowLoad, inSink, type Load, type Sink } from "../session/index.js";
import { emptyTargets } from "./empty-targets.js";
import { suspendForeignKeys } from "./suspend-foreign-keys.js";
import { alignKeyTables, createWorkTables } from "./work-tables.js";

/**
 * Readies the sink for an attempt at a run. What must happen once per run (`--fresh`, `begin`, the counts before) is
 * remembered on the sink, in the transaction that does it. `onFresh` joins the first transaction that empties targets.
 */
export function prepareSink(
  sink: Sink,
  load: Load,
  onFresh: (client: Client) => Promise<void>,
): Promise<readonly PreparedFlow[]> {
  return withClient(sink.database, async (client) => {
    await migrateStore(client, sink.database);
    const earlier = await inSink(client, sink, async () => {
      await forgetGoneTables(client);
      return preparedFlows(client, sink);
    });
    if (load.follows) await suspendForeignKeys(client, sink, load);
    if (load.existingRows === "fresh" && [...earlier.values()].every((targets) => targets === null)) {
      await emptyTargets(client, sink, load, () => onFresh(client));
    }
    const prepared: PreparedFlow[] = [];
    // A transaction for each flow, since one for hundreds of tables would run out of locks.
    for (const flowLoad of load.flows) {
      const flow = flowLoad.flow.name;
      const { targets, tables } = await inSink(client, sink, async () => {
        const found = earlier.get(flow) ?? (await beginFlow(client, sink, flowLoad));
        const ready = await readyTargets(client, sink, flowLoad, load.follows);
        await recordFoundEmpty(
          client,
          sink,
          found.filter(({ rowsBefore }) => rowsBefore === 0).map(({ table }) => table),
        );
        return { targets: found, tables: ready };
      });
      if (sink.database.foreignKeys === "defer") await dropForeignKeys(client, sink, tables);
      prepared.push({ flow, targets });
    }
    return prepared;
  });
}

async function beginFlow(client: Client, sink: Sink, load: FlowLoad): Promise<PreparedFlow["targets"]> {
  const { flow } = load;
  const existing = await describeTargets(client, sink, [load.flow]);
  await undoEarlierRuns(client, sink, existing);
  await createEnums(client, sink, flow);
  const targets: PreparedFlow["targets"][number][] = [];
  for (const target of flow.targets) {
    const created = !existing.has(target.table);
    if (created) {
      await client.query(sink.sqlOf(target.create));
      await recordCreated(client, sink, target.table);
      await recordLoaded(client, sink, target.table, await columnParts(client, target.table));
    }
    targets.push({ table: target.table, created, rowsBefore: created ? 0 : await countRows(client, sink, target) });
  }
  await createWorkTables(client, sink, load);
  for (const target of flow.targets) {
    const table = existing.get(target.table);
    if (table !== undefined) await alignKeyTables(client, target, table);
  }
  await recordPrepared(client, sink, flow.name, targets);
  return targets;
}

async function readyTargets(
  client: Client,
  sink: Sink,
  load: FlowLoad,
  follows = false,
): Promise<ReadonlyMap<string, Table>> {
  const changes = await pendingChanges(client, sink, { kind: "dropped foreign key" });
  // A dropped foreign key can come back, as it must on any exit, only if what it refers to has its key.
  const referenced = changes.flatMap(({ detail }) => detail?.references.table ?? []);
  const keyedEarly = ({ table, lateKey }: PlanTarget): boolean =>
    lateKey === undefined ||
    lateKey.earlyWhen.some((condition) => load.conditions.includes(condition)) ||
    [table, quoteName(table)].some((name) => referenced.includes(name));

  let tables = await describeTargets(client, sink, [load.flow]);
  await refuseSuspendedByOthers(client, sink, tables);
  const keys = load.flow.targets.filter(keyedEarly).flatMap((target) => {
    const table = tables.get(target.table);
    return (table && planKey(sink, target, table)) || [];
  });
  if (keys.length > 0) {
    await applyActions(client, sink, keys);
    tables = await describeTargets(client, sink, [load.flow]);
  }
  for (const target of load.flow.targets) {
    const table = tables.get(target.table);
    if (table === undefined) continue;
    await recordLoaded(client, sink, table.name, table.createdByFerryc ? laterParts(target) : []);
    if (follows)
      await recordChange(client, sink, table.oid, { kind: "followed table", name: load.flow.name, statement: "" });
    await applyActions(client, sink, [
      ...(await planAutovacuum(client, target, table)),
      ...(await planIndexes(client, sink, load, target, table)),
      ...(await planEnumCasts(client, target, table)),
    ]);
  }
  const triggers = follows
    ? await planTriggersToFollow(client, sink, [load.flow])
    : await planTriggers(client, sink, load.flow, tables);
  await applyActions(client, sink, triggers);
  return tables;
}

/** Each in a transaction of its own, since it locks even the readers out of the table that it refers to. */
async function dropForeignKeys(client: Client, sink: Sink, tables: ReadonlyMap<string, Table>): Promise<void> {
  for (const table of tables.values()) {
    for (const key of table.foreignKeys.filter(({ enforced }) => enforced)) {
      await inSink(client, sink, async () => {
        await refuseSuspendedByOthers(client, sink, tables);
        await applyActions(client, sink, [await planForeignKeyDrop(client, table, key)]);
      });
    }
  }
}
