import type { Client } from "pg";
import type { Check } from "../executor/run-report.js";
import type { PlanTarget } from "../plan/target.js";
import { withClient } from "../postgres/transaction.js";
import { addForeignKeys } from "./add-foreign-keys.js";
import { buildIndexes, buildKey } from "./build-keys.js";
import { describeTargets } from "./describe-tables.js";
import { inLanes } from "./in-lanes.js";
import { pendingChanges, preparedFlows, type RecordedChange } from "./ledger.js";
import { moveSequences } from "./move-sequences.js";
import { proveForeignKey, type Unproved } from "./prove-foreign-key.js";
import { undo } from "./restore-sink.js";
import { attempt, countRows, inSink, maintenance, runSteps } from "./session.js";
import type { LoadedFlow, Sink } from "./sink.js";

type Job = (client: Client) => Promise<readonly Check[]>;

/** Once every flow is done: builds what was put off, restores what was dropped, and checks the result. */
export async function finalizeSink(sink: Sink, flows: readonly LoadedFlow[]): Promise<readonly Check[]> {
  const run = async (jobs: readonly Job[]): Promise<Check[]> =>
    (await inLanes(sink, jobs, (client, job) => maintenance(client, sink, () => job(client)))).flat();
  const read = <T>(work: (client: Client) => Promise<T>): Promise<T> =>
    withClient(sink.database, (client) => inSink(client, sink, () => work(client)));
  const planFlows = flows.map(({ flow }) => flow);
  const targets = flows.flatMap((loaded) => loaded.flow.targets.map((target) => ({ loaded, target })));

  const changes = await read((client) => pendingChanges(client, sink));
  const undoAll = (...kinds: readonly RecordedChange["kind"][]): Promise<Check[]> =>
    run(changes.filter(({ kind }) => kinds.includes(kind)).map((change) => (client) => restore(client, sink, change)));
  const restored = await undoAll("dropped index", "added index", "added cast");
  const { tables, prepared } = await read(async (client) => ({
    tables: await describeTargets(client, sink, planFlows),
    prepared: await preparedFlows(client, sink),
  }));
  const built = await run(
    targets.map(({ loaded, target }) => async (client) => {
      const table = tables.get(target.table);
      if (table === undefined) return [];
      const key = await buildKey(client, sink, loaded.flow, target, table);
      const indexes = await buildIndexes(client, sink, loaded.flow, target, table);
      await moveSequences(client, sink, loaded, target, table);
      return [...key, ...indexes];
    }),
  );
  const unproved = await withClient(sink.database, (client) => addForeignKeys(client, sink, planFlows));
  const proved = await run([
    ...byTable(unproved).map((keys) => async (client: Client) => {
      const checks: Check[] = [];
      for (const key of keys) checks.push(await proveForeignKey(client, key));
      return checks;
    }),
    ...targets.map(({ loaded, target }) => async (client: Client) => {
      const before = prepared.get(loaded.flow.name)?.find(({ table }) => table === target.table)?.rowsBefore ?? 0;
      return [checkCount(loaded, target, before, await countRows(client, sink, target))];
    }),
    ...flows
      .filter(({ flow }) => flow.expect.length > 0)
      .map((loaded) => (client: Client) => checkExpect(client, sink, loaded)),
  ]);
  return [...restored, ...built, ...proved, ...(await undoAll("paused autovacuum"))];
}

/** Two validations of one table would only wait for each other. */
function byTable(keys: readonly Unproved[]): Unproved[][] {
  const groups = new Map<number, Unproved[]>();
  for (const key of keys) groups.set(key.table.oid, [...(groups.get(key.table.oid) ?? []), key]);
  return [...groups.values()];
}

async function restore(client: Client, sink: Sink, change: RecordedChange): Promise<Check[]> {
  const failure = await undo(client, sink, change);
  if (failure === undefined) return [];
  const message = `the ${change.kind} of \`${change.table}\` could not be undone, and its statement is in _ferry_restore: ${failure}`;
  return [{ kind: "index", name: change.name, status: "failed", message }];
}

function checkCount({ flow, written }: LoadedFlow, { table }: PlanTarget, before: number, count: number): Check {
  const { inserted, deleted } = written.find(({ target }) => target === table) ?? { inserted: 0, deleted: 0 };
  const expected = before + inserted - deleted;
  const sum = `${before} before + ${inserted} inserted − ${deleted} deleted`;
  return {
    kind: "count",
    flow: flow.name,
    name: table,
    status: count === expected ? "passed" : "failed",
    message:
      count === expected
        ? `its row count is ${count}: ${sum}`
        : `its row count is ${count} and should be ${expected} (${sum}); a trigger, a rule or another writer has ${count < expected ? "kept rows out" : "added rows"}`,
    left: String(count),
    right: String(expected),
  };
}

async function checkExpect(client: Client, sink: Sink, { flow, skipExpect }: LoadedFlow): Promise<Check[]> {
  if (skipExpect === undefined) await runSteps(client, sink, flow.functions);
  const checks: Check[] = [];
  for (const { name, expression, step } of flow.expect) {
    const check = { kind: "expect", flow: flow.name, name, expression } as const;
    if (skipExpect !== undefined) {
      checks.push({ ...check, status: "skipped", message: skipExpect });
      continue;
    }
    const failure = await attempt(client, async () => {
      const { rows } = await client.query<{ holds: boolean | null; left: string | null; right: string | null }>(
        sink.sqlOf(step),
      );
      for (const { holds, left, right } of rows) {
        const message = `${expression} ${holds ? "holds" : "does not hold"}: the left is ${left} and the right is ${right}`;
        checks.push({ ...check, status: holds ? "passed" : "failed", message, left, right });
      }
    });
    if (failure !== undefined)
      checks.push({ ...check, status: "failed", message: `${expression} has no value: ${failure.message}` });
  }
  return checks;
}
