import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { withClient } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import {
  loadedTables,
  pendingChanges,
  preparedFlows,
  type RecordedChange,
  recordFinished,
  recordWritten,
} from "../../store/index.js";
import { planKey, undo } from "../alter/index.js";
import { describeTargets, isPrintedAs, type Table, targetOids } from "../inspect/index.js";
import {
  attempt,
  flowsOn,
  inSink,
  type LoadedFlow,
  maintain,
  type Maintenance,
  runSteps,
  type Sink,
} from "../session/index.js";
import { addForeignKeys } from "./add-foreign-keys.js";
import { buildIndexes, buildKey, onePerTable } from "./build-keys.js";
import { checkCount } from "./check-count.js";
import { byTable, checkForeignKeys } from "./check-foreign-key.js";
import { moveSequences } from "./move-sequences.js";
import { smallTables } from "./small-tables.js";

type Job = Maintenance<readonly Check[]>;

/**
 * Once every flow is done: builds what was put off, restores what was dropped, and checks the result. It also finishes
 * the tables that an earlier run of the migration left without a key, an index or a valid foreign key.
 */
export async function finalizeSink(
  sink: Sink,
  flows: readonly LoadedFlow[],
  /** Is called once the tables have their keys and indexes, and before any foreign key is added. */
  onceKeyed?: (sink: Sink) => Promise<readonly Check[]>,
): Promise<readonly Check[]> {
  const run = async (jobs: readonly Job[]): Promise<Check[]> => (await maintain(sink, jobs)).flat();
  const read = <T>(work: (client: Client) => Promise<T>): Promise<T> =>
    withClient(sink.database, (client) => inSink(client, sink, () => work(client)));
  const targetsOf = (some: readonly LoadedFlow[]) =>
    some.flatMap((loaded) => loaded.flow.targets.map((target) => ({ loaded, target })));
  const others = flowsOn(sink)
    .filter(({ name }) => !flows.some(({ flow }) => flow.name === name))
    .map((flow): LoadedFlow => ({ flow, written: [], sourceSequences: {} }));
  const { loadedBefore, theirTables, changes, prepared } = await read(async (client) => ({
    loadedBefore: await loadedTables(client, sink),
    theirTables: await describeTargets(
      client,
      sink,
      others.map(({ flow }) => flow),
    ),
    changes: await pendingChanges(client, sink),
    prepared: await preparedFlows(client, sink),
  }));
  const small = smallTables(flows, prepared);
  const isUnfinished = ({ table }: PlanTarget): boolean => loadedBefore.get(theirTables.get(table)?.oid ?? 0) === false;
  const finishing = [...flows, ...others.filter(({ flow }) => flow.targets.some(isUnfinished))];
  const planFlows = finishing.map(({ flow }) => flow);

  const undoAll = (...kinds: readonly RecordedChange["kind"][]): Promise<Check[]> =>
    run(
      changes
        .filter(({ kind }) => kinds.includes(kind))
        .map((change) => ({ isSmall: small.has(change.table), work: (client) => restore(client, sink, change) })),
    );
  // Apart, since dropping an index would wait for the building of another.
  const restored = [
    ...(await undoAll("disabled trigger", "added index", "added cast")),
    ...(await undoAll("dropped index")),
  ];
  const tables = await read((client) => describeTargets(client, sink, planFlows));
  const loadedOf = (some: readonly LoadedFlow[], found: ReadonlyMap<string, Table>) =>
    targetsOf(some).flatMap((each) => {
      const table = found.get(each.target.table);
      return table && loadedBefore.has(table.oid) ? { ...each, table } : [];
    });
  const existing = loadedOf(finishing, tables);
  const built = await run(
    onePerTable(existing).map(({ loaded, target, table }) => ({
      isSmall: small.has(table.name),
      work: async (client) => [
        ...(await buildKey(client, sink, loaded.flow, target, table)),
        ...(await buildIndexes(client, sink, loaded.flow, target, table)),
      ],
    })),
  );
  // A reference takes a number from the tag of the table that it refers to, whichever flow writes that.
  const numbered = loadedOf(others, theirTables).filter(({ target }) => target.columns.some(({ idTag }) => idTag));
  const outrun = await run(
    [...existing, ...numbered]
      .filter(({ table }) => table.columns.some(({ sequence }) => sequence !== null))
      .map(({ loaded, target, table }) => ({
        isSmall: small.has(table.name),
        work: async (client) => (await moveSequences(client, sink, loaded, target, table)).checks,
      })),
  );
  const ofCaller = (await onceKeyed?.(sink)) ?? [];
  // A check's function may read other tables: by their keys, and not while another check has locked them.
  for (const change of changes.filter(({ kind }) => kind === "dropped check")) {
    restored.push(...(await run([{ isSmall: false, work: (client) => restore(client, sink, change) }])));
  }
  const unchecked = await withClient(sink.database, (client) =>
    addForeignKeys(client, sink, planFlows, undefined, small),
  );
  // A script may have changed the rows since their key was built.
  const hasScripts = sink.plan.scripts?.some(({ stage }) => stage === "loaded") === true;
  const keyedLast = new Map(
    existing
      .filter(({ target, table }) => !hasScripts && !small.has(table.name) && planKey(sink, target, table))
      .map(({ table }) => [table.name, table]),
  );
  const smallOnes = [...tables.values()].filter(({ name }) => small.has(name));
  const proved = await run([
    ...byTable(unchecked).map(
      (keys): Job => ({
        isSmall: keys.every(
          ({ table, key }) =>
            small.has(table.name) && smallOnes.some((each) => isPrintedAs(each, key.references.table)),
        ),
        work: (client) => checkForeignKeys(client, keys),
      }),
    ),
    ...targetsOf(flows).map(
      ({ loaded, target }): Job => ({
        isSmall: small.has(target.table),
        work: async (client) => {
          const before = prepared.get(loaded.flow.name)?.find(({ table }) => table === target.table)?.rowsBefore ?? 0;
          const justKeyed = keyedLast.get(target.table);
          return [await checkCount(client, sink, flows, { flow: loaded.flow.name, target, before, justKeyed })];
        },
      }),
    ),
    ...flows
      .filter(({ flow }) => flow.expect.length > 0)
      .map((loaded): Job => ({ isSmall: false, work: (client) => checkExpect(client, sink, loaded) })),
  ]);
  const checks = [...restored, ...built, ...outrun, ...proved, ...(await undoAll("paused autovacuum"))];
  const written = flows.flatMap((loaded) => loaded.written).filter(({ inserted, updated }) => inserted + updated > 0);
  await read(async (client) => {
    await recordWritten(
      client,
      sink,
      written.flatMap(({ target }) => tables.get(target)?.oid ?? []),
    );
    await recordOutcome(client, sink, planFlows, checks);
  });
  return [...checks, ...ofCaller];
}

/** Records these flows' tables as finished, but for those of any flow that still lacks a key or an index. */
export async function recordOutcome(
  client: Client,
  sink: Sink,
  flows: readonly PlanFlow[],
  checks: readonly Check[],
): Promise<void> {
  const missing = checks.filter(({ kind, status }) => status === "failed" && kind !== "count" && kind !== "expect");
  const failed = sink.plan.flows.filter(({ name }) => missing.some(({ flow }) => flow === name));
  await recordFinished(client, sink, await targetOids(client, sink, flows), true);
  if (failed.length > 0) await recordFinished(client, sink, await targetOids(client, sink, failed), false);
}

/** Undoes a change. There is a check only if that fails. */
export async function restore(client: Client, sink: Sink, change: RecordedChange): Promise<Check[]> {
  const failure = await undo(client, sink, change);
  if (failure === undefined) return [];
  const message = `the ${change.kind} of \`${change.table}\` could not be undone, and its statement is in _ferry_restore: ${failure}`;
  return [{ kind: "index", name: change.name, status: "failed", message }];
}

export async function checkExpect(client: Client, sink: Sink, { flow, skipExpect }: LoadedFlow): Promise<Check[]> {
  if (skipExpect === undefined) await runSteps(client, sink, flow.programs.functions);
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
