import type { Client } from "pg";
import type { PlanTarget } from "../../plan/index.js";
import { withClient } from "../../postgres/index.js";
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
  recordWriter,
} from "../../store/index.js";
import {
  applyActions,
  createEnums,
  createSchemas,
  planAutovacuum,
  planEnumCasts,
  planForeignKeyDrop,
  planIndexes,
  planKey,
  planTriggers,
  planTriggersToFollow,
  planCheckDrops,
  refuseSuspendedByOthers,
  undoEarlierRuns,
} from "../alter/index.js";
import { columnParts, describeTargets, isPrintedAs, laterParts, quoteTable, type Table } from "../inspect/index.js";
import {
  batchesOf,
  countRows,
  type FlowLoad,
  inSink,
  LISTED,
  listTargets,
  type Load,
  runBatch,
  type Sink,
} from "../session/index.js";
import { emptyTargets } from "./empty-targets.js";
import { suspendForeignKeys } from "./suspend-foreign-keys.js";
import { alignKeyTables, createWorkTables } from "./work-tables.js";

const IN_USE = `WITH ${LISTED} SELECT name FROM listed JOIN pg_class ON pg_class.oid = relation
  WHERE relkind <> 'r' OR relhassubclass OR pg_relation_size(relation) > 0`;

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
    const job = async (flowLoad: FlowLoad) => {
      const flow = flowLoad.flow.name;
      const targets = earlier.get(flow) ?? (await beginFlow(client, sink, flowLoad, prepared));
      const tables = await readyTargets(client, sink, flowLoad, load.follows);
      const empty = targets.flatMap(({ table, rowsBefore }) => (rowsBefore === 0 && tables.get(table)?.oid) || []);
      await recordFoundEmpty(client, sink, empty);
      return { flow, targets, tables };
    };
    const alone = (flowLoad: FlowLoad) => inSink(client, sink, () => job(flowLoad));
    for (const batch of await batchesToPrepare(client, sink, load)) {
      const first = async (): Promise<void> => {
        await createEnums(client, sink, { enums: batch.flatMap(({ flow }) => flow.enums) });
        await createSchemas(
          client,
          batch.flatMap(({ flow }) => flow.targets),
        );
      };
      for (const { flow, targets, tables } of await runBatch(client, sink, batch, { first, job, alone })) {
        if (sink.database.foreignKeys === "defer") await dropForeignKeys(client, sink, tables);
        prepared.push({ flow, targets });
      }
    }
    return prepared;
  });
}

/** Flows share a transaction only if their tables are their own, and absent or empty. */
async function batchesToPrepare(client: Client, sink: Sink, { flows }: Load): Promise<FlowLoad[][]> {
  if (flows.length < 2 || sink.database.embedded) return flows.map((each) => [each]);
  const listed = listTargets(
    sink.database,
    flows.flatMap(({ flow }) => flow.targets),
  );
  const { rows } = await inSink(client, sink, () => client.query<{ name: string }>(IN_USE, [listed]));
  const inUse = new Set(rows.map(({ name }) => name));
  return batchesOf(flows, ({ flow: { targets, workTables } }) =>
    targets.some(({ table, sharedBy }) => sharedBy || inUse.has(table))
      ? undefined
      : targets.length + workTables.length,
  );
}

async function beginFlow(
  client: Client,
  sink: Sink,
  load: FlowLoad,
  before: readonly PreparedFlow[],
): Promise<PreparedFlow["targets"]> {
  const { flow } = load;
  const existing = await describeTargets(client, sink, [flow]);
  // What another writer of a shared table has done to it in this run must stay.
  const begun = new Set(before.flatMap(({ targets }) => targets.map(({ table }) => table)));
  await undoEarlierRuns(client, sink, new Map([...existing].filter(([name]) => !begun.has(name))));
  await createEnums(client, sink, flow);
  await createSchemas(client, flow.targets);
  const absent = flow.targets.filter(({ table }) => !existing.has(table));
  for (const { create } of absent) await client.query(sink.sqlOf(create));
  const tables = absent.length > 0 ? await describeTargets(client, sink, [flow]) : existing;
  const targets: PreparedFlow["targets"][number][] = [];
  for (const target of flow.targets) {
    const table = tables.get(target.table);
    if (table === undefined) throw new Error(`the plan did not create ${target.table}`);
    const created = absent.includes(target);
    if (created) await recordCreated(client, sink, table.oid);
    await recordLoaded(client, sink, table.oid, created ? await columnParts(client, quoteTable(table)) : []);
    const rowsBefore = created ? 0 : await countRows(client, sink, target);
    await recordWriter(client, sink, table.oid, flow.name, rowsBefore === 0 && !begun.has(target.table));
    targets.push({ table: target.table, created, rowsBefore });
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
  const keyedEarly = ({ lateKey }: PlanTarget, table: Table): boolean =>
    lateKey === undefined ||
    lateKey.earlyWhen.some((condition) => load.conditions.includes(condition)) ||
    referenced.some((printed) => isPrintedAs(table, printed));

  let tables = await describeTargets(client, sink, [load.flow]);
  await refuseSuspendedByOthers(client, sink, tables);
  const keys = load.flow.targets.flatMap((target) => {
    const table = tables.get(target.table);
    return (table && keyedEarly(target, table) && planKey(sink, target, table)) || [];
  });
  if (keys.length > 0) {
    await applyActions(client, sink, keys);
    tables = await describeTargets(client, sink, [load.flow]);
  }
  for (const target of load.flow.targets) {
    const table = tables.get(target.table);
    if (table === undefined) continue;
    await recordLoaded(client, sink, table.oid, table.createdByFerryc ? laterParts(target) : []);
    if (follows)
      await recordChange(client, sink, table.oid, { kind: "followed table", name: load.flow.name, statement: "" });
    await applyActions(client, sink, [
      ...(await planAutovacuum(client, target, table)),
      ...(await planIndexes(client, sink, load, target, table)),
      ...(await planEnumCasts(client, target, table)),
      ...(await planCheckDrops(client, sink, table)),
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
