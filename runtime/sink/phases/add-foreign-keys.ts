import type { Client } from "pg";
import type { PlanFlow, PlanForeignKey } from "../../plan/index.js";
import { quoteName } from "../../postgres/index.js";
import { forgetChange, loadedTables, pendingChanges } from "../../store/index.js";
import { mirrorsSource, printAction, undo } from "../alter/index.js";
import {
  describeRelation,
  describeTargets,
  equivalentKey,
  hasColumns,
  isUniqueOn,
  otherDeleteRule,
  quoteTable,
  type Table,
  wantedForeignKeys,
} from "../inspect/index.js";
import { attempt, batchesOf, flowsOn, inSink, runBatch, type Sink, writersOf } from "../session/index.js";
import type { UncheckedKey } from "./check-foreign-key.js";

/** Gives a step its transaction. */
type Stepper = <T>(work: () => Promise<T>) => Promise<T>;

interface Wanted {
  readonly flow: string;
  readonly table: Table;
  readonly key: PlanForeignKey;
}

/**
 * Puts back the foreign keys that were dropped, and adds the plan's, all `NOT VALID`. Each locks two tables, so they
 * are added one by one, which cannot deadlock, and validated side by side afterwards. By default each `step` is
 * a transaction. Keys between two `small` tables are added in batches.
 */
export async function addForeignKeys(
  client: Client,
  sink: Sink,
  finishing: readonly PlanFlow[],
  step: Stepper = (work) => inSink(client, sink, work),
  small: ReadonlySet<string> = new Set(),
): Promise<UncheckedKey[]> {
  const flows = flowsOn(sink);
  const idOf = ({ table, key }: UncheckedKey): string => JSON.stringify([table.oid, key.name]);
  const unchecked = new Map((await restoreDropped(client, sink, step)).map((each) => [idOf(each), each]));
  const { tables, loaded } = await step(async () => ({
    tables: await describeTargets(client, sink, flows),
    loaded: await loadedTables(client, sink),
  }));
  const written = new Set(finishing.flatMap(({ targets }) => targets.map(({ table }) => table)));
  // Every writer of a shared table lists its foreign keys.
  const wanted = new Map<string, Wanted>();
  for (const flow of flows) {
    for (const target of flow.targets) {
      const table = tables.get(target.table);
      if (table === undefined || !loaded.has(table.oid)) continue;
      for (const key of wantedForeignKeys(target, table).filter(({ columns }) => hasColumns(table, columns))) {
        // A flow that ran earlier, by itself, may refer to a table that only now exists.
        if (!written.has(target.table) && !written.has(key.references.table)) continue;
        const id = JSON.stringify([table.oid, key.columns, key.references]);
        if (!wanted.has(id)) wanted.set(id, { flow: flow.name, table, key });
      }
    }
  }
  const add = async ({ flow, table, key }: Wanted, within: Stepper): Promise<UncheckedKey> => ({
    ...(await addPlanned(client, sink, table, key, tables.get(key.references.table), within)),
    flow,
  });
  const tablesOf = ({ table, key }: Wanted) =>
    small.has(table.name) && small.has(key.references.table) ? 2 : undefined;
  for (const batch of batchesOf([...wanted.values()], tablesOf)) {
    const steps = { job: (each: Wanted) => add(each, (work) => work()), alone: (each: Wanted) => add(each, step) };
    for (const added of await runBatch(client, sink, batch, steps)) {
      unchecked.set(idOf(added), { ...unchecked.get(idOf(added)), ...added });
    }
  }
  return [...unchecked.values()];
}

async function restoreDropped(client: Client, sink: Sink, step: Stepper): Promise<UncheckedKey[]> {
  const restored: UncheckedKey[] = [];
  for (const change of await step(() => pendingChanges(client, sink))) {
    if (change.kind !== "dropped foreign key") continue;
    const { failure, table } = await step(async () => ({
      failure: await undo(client, sink, change),
      table: await describeRelation(client, sink, change.relation),
    }));
    const mayHaveOrphans = mirrorsSource(sink) && change.detail.orphansBefore !== undefined;
    if (table?.foreignKeys.some(({ name, enforced }) => name === change.name && (!enforced || mayHaveOrphans))) {
      await step(() => forgetChange(client, change));
      continue;
    }
    if (table === undefined) continue;
    const flow = writersOf(sink, table.name)[0]?.name;
    const proof = failure === undefined ? validation(table, change.name) : { absent: failure };
    restored.push({ flow, table, key: { name: change.name, ...change.detail }, proof, restores: change });
  }
  return restored;
}

async function addPlanned(
  client: Client,
  sink: Sink,
  table: Table,
  wanted: PlanForeignKey,
  referenced: Table | undefined,
  step: Stepper,
): Promise<UncheckedKey> {
  const { table: name, columns } = wanted.references;
  const key = { ...wanted, references: { table: referenced ? quoteTable(referenced) : quoteName(name), columns } };
  const planned = { table, key, orphans: sink.sqlOf(wanted.orphans) };
  if (referenced === undefined) return { ...planned, proof: { skipped: `\`${name}\` has not been loaded yet` } };
  const existing = equivalentKey(table, wanted, referenced);
  if (existing?.enforced === false) return { ...planned, key: existing, proof: { skipped: "it is NOT ENFORCED" } };
  if (existing !== undefined) {
    const differs = otherDeleteRule(existing, wanted);
    if (differs) return { ...planned, key: existing, proof: { differs } };
    const proof = table.owned ? validation(table, existing.name) : { absent: "the table is another role's" };
    return { ...planned, key: existing, proof };
  }
  if (!isUniqueOn(referenced, columns)) {
    return { ...planned, proof: { absent: `\`${name}\` has no unique index on (${columns.join(", ")})` } };
  }
  const failure = await step(() => attempt(client, sink.sqlOf(wanted.add)));
  return { ...planned, proof: failure ? { absent: failure.message } : { validate: sink.sqlOf(wanted.validate) } };
}

function validation(table: Table, name: string): UncheckedKey["proof"] {
  return { validate: printAction({ kind: "validate foreign key", table, name }) };
}
