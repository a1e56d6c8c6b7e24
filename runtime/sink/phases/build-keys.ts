import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { quoteName } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import { planKey, runAction } from "../alter/index.js";
import {
  describeTable,
  hasColumns,
  MAX_EXAMPLES,
  missingIndexes,
  readExamples,
  rowsOf,
  type Table,
} from "../inspect/index.js";
import { attempt, inMaintenance, inParallel, type Objection, quoteTarget, type Sink } from "../session/index.js";

const UNIQUE_VIOLATION = "23505";

/** Readies a flow's tables to be read: ranges are cut by the key, and queries are planned by the statistics. */
export async function buildKeys(sink: Sink, flow: PlanFlow): Promise<void> {
  await inParallel(sink, flow.targets, (client, target) =>
    inMaintenance(client, sink, async () => {
      const table = await describeTable(client, sink, target);
      if (table !== undefined) await buildKey(client, sink, flow, target, table);
      await client.query(`ANALYZE ${quoteTarget(sink.database, target)}`);
    }),
  );
}

/** Every writer of a shared table lists the same key and indexes, which are built once. */
export function onePerTable<T extends { readonly table: Table }>(targets: readonly T[]): T[] {
  return [...new Map(targets.map((each) => [each.table.oid, each])).values()];
}

/** Builds the key that a table of ferryc's own was created without. There is a check only if that fails. */
export async function buildKey(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
  target: PlanTarget,
  table: Table,
): Promise<Check[]> {
  const action = planKey(sink, target, table);
  const failure =
    action && hasColumns(table, target.key) ? await attempt(client, () => runAction(client, action)) : undefined;
  if (failure === undefined) return [];
  const key = target.key.map(quoteName).join(", ");
  const duplicates = `SELECT concat_ws(', ', ${key}) AS value, count(*) FROM ${rowsOf(table)}
    GROUP BY ${key} HAVING count(*) > 1 ORDER BY ${key} LIMIT ${MAX_EXAMPLES}`;
  return [await failedIndex(client, flow, `${target.table} (${target.key.join(", ")})`, failure, duplicates)];
}

/** Builds the target's `indexes:` and `unique:` that its table lacks. */
export async function buildIndexes(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
  target: PlanTarget,
  table: Table,
): Promise<Check[]> {
  const missing = missingIndexes(target, table);
  const checks: Check[] = [];
  for (const index of target.indexes.filter(({ columns }) => hasColumns(table, columns))) {
    const name = `${target.table} (${index.columns.join(", ")})`;
    const failure = missing.includes(index) ? await attempt(client, sink.sqlOf(index.create)) : undefined;
    if (failure !== undefined) {
      checks.push(await failedIndex(client, flow, name, failure, index.duplicates && sink.sqlOf(index.duplicates)));
    } else if (index.duplicates !== undefined) {
      checks.push({ kind: "unique", flow: flow.name, name, status: "passed", message: "no value repeats" });
    }
  }
  return checks;
}

async function failedIndex(
  client: Client,
  flow: PlanFlow,
  name: string,
  failure: Objection,
  duplicates: string | undefined,
): Promise<Check> {
  const check = { flow: flow.name, name, status: "failed" } as const;
  if (failure.code !== UNIQUE_VIOLATION || duplicates === undefined) {
    return { ...check, kind: "index", message: `the index could not be built: ${failure.message}` };
  }
  const examples = await readExamples(client, duplicates);
  return { ...check, kind: "unique", message: "values repeat, so the unique index was not built", examples };
}
