import type { Client } from "pg";
import type { PlanTarget } from "../plan/target.js";
import { quoteName } from "../postgres/quote.js";
import { withClient } from "../postgres/transaction.js";
import { createEnums } from "./create-enums.js";
import { describeTargets } from "./describe-tables.js";
import { emptyTargets } from "./fresh.js";
import { keyStatement } from "./lacking.js";
import { openLedger, pendingChanges, preparedFlows, recordCreated, recordPrepared } from "./ledger.js";
import { alignKeyTables } from "./loose-keys.js";
import { countRows, createSchema, inSink, runSteps } from "./session.js";
import type { FlowLoad, Load, PreparedFlow, Sink } from "./sink.js";
import { addEnumCasts, suspend } from "./suspend.js";

/**
 * Readies the sink for an attempt at a run. What must happen once per run (`--fresh`, `begin`, the counts before) is
 * remembered on the sink, in the transaction that does it. `onFresh` joins the transaction that empties the targets.
 */
export function prepareSink(
  sink: Sink,
  load: Load,
  onFresh: (client: Client) => Promise<void>,
): Promise<readonly PreparedFlow[]> {
  return withClient(sink.database, async (client) => {
    const earlier = await inSink(client, sink, async () => {
      await createSchema(client, sink);
      await openLedger(client);
      const begun = await preparedFlows(client, sink);
      if (load.existingRows === "fresh" && begun.size === 0) {
        await emptyTargets(client, sink, load);
        await onFresh(client);
        for (const { flow } of load.flows) await recordPrepared(client, sink, flow.name, null);
      }
      return begun;
    });
    const prepared: PreparedFlow[] = [];
    // A transaction for each flow, since one for hundreds of tables would run out of locks.
    for (const flowLoad of load.flows) {
      const flow = flowLoad.flow.name;
      const targets = await inSink(client, sink, async () => {
        const found = earlier.get(flow) ?? (await beginFlow(client, sink, flowLoad));
        await readyTargets(client, sink, flowLoad);
        return found;
      });
      prepared.push({ flow, targets });
    }
    return prepared;
  });
}

async function beginFlow(client: Client, sink: Sink, load: FlowLoad): Promise<PreparedFlow["targets"]> {
  const { flow, conditions } = load;
  const existing = await describeTargets(client, sink, [load.flow]);
  await createEnums(client, sink, flow);
  const targets: PreparedFlow["targets"][number][] = [];
  for (const target of flow.targets) {
    const created = !existing.has(target.table);
    if (created) {
      await client.query(sink.sqlOf(target.create));
      await recordCreated(client, sink, target.table);
    }
    targets.push({ table: target.table, created, rowsBefore: created ? 0 : await countRows(client, sink, target) });
  }
  await runSteps(client, sink, flow.begin, conditions);
  for (const target of flow.targets) {
    const table = existing.get(target.table);
    if (table !== undefined) await alignKeyTables(client, target, table);
  }
  await recordPrepared(client, sink, flow.name, targets);
  return targets;
}

async function readyTargets(client: Client, sink: Sink, load: FlowLoad): Promise<void> {
  const changes = await pendingChanges(client, sink);
  // A dropped foreign key can come back, as it must on any exit, only if what it refers to has its key.
  const referenced = changes.flatMap(({ detail }) => detail?.references.table ?? []);
  const keyedEarly = ({ table, lateKey }: PlanTarget): boolean =>
    lateKey === undefined ||
    lateKey.earlyWhen.some((condition) => load.conditions.includes(condition)) ||
    [table, quoteName(table)].some((name) => referenced.includes(name));

  let tables = await describeTargets(client, sink, [load.flow]);
  const keys = load.flow.targets.filter(keyedEarly).flatMap((target) => {
    const table = tables.get(target.table);
    return (table && keyStatement(target, table, sink.sqlOf)) || [];
  });
  if (keys.length > 0) {
    await client.query(keys.join(";\n"));
    tables = await describeTargets(client, sink, [load.flow]);
  }
  for (const target of load.flow.targets) {
    const table = tables.get(target.table);
    if (table === undefined) continue;
    await suspend(client, sink, load, target, table);
    await addEnumCasts(client, sink, target, table);
  }
}
