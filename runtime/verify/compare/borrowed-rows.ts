// Stored rows that a flow did not write, but that decide what it writes: they take keys, and references find them.
import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { quoteName } from "../../postgres/index.js";
import { describeTable, originParts, quoteCopy, type Sink, targetRows } from "../../sink/index.js";

/**
 * For a followed flow: fills the copy of each shared table with the rows that other flows' origins mark. Gives, by table,
 * the condition that a row called `stored`, of the table or of its copy, is not one of those.
 */
export async function borrowOthersRows(
  client: Client,
  sink: Sink,
  flow: PlanFlow,
): Promise<ReadonlyMap<string, string>> {
  const conditions = new Map<string, string>();
  for (const target of flow.targets.filter(({ sharedBy }) => sharedBy)) {
    const table = await describeTable(client, sink, target);
    const { fields } = await client.query(`TABLE ${quoteCopy(target)} LIMIT 0`);
    const theirs = (table ? originParts(table).columns : []).filter((name) => !fields.some((own) => own.name === name));
    if (theirs.length === 0) continue;
    const isOwn = `num_nonnulls(${theirs.map((name) => `stored.${quoteName(name)}`).join(", ")}) = 0`;
    await borrow(client, sink, target, theirs, `NOT ${isOwn}`);
    conditions.set(target.table, isOwn);
  }
  return conditions;
}

/** Does the work while these copies also have the stored rows whose keys they lack. */
export async function withEarlierRows<T>(
  client: Client,
  sink: Sink,
  targets: readonly PlanTarget[],
  work: () => Promise<T>,
): Promise<T> {
  const mark = "_ferry_borrowed";
  for (const target of targets) {
    const key = (alias: string): string =>
      target.key.map((name) => `${alias}.${quoteName(name)}::text COLLATE "C"`).join(", ");
    const isAbsent = `NOT EXISTS (SELECT FROM ${quoteCopy(target)} AS own WHERE (${key("own")}) = (${key("stored")}))`;
    await borrow(client, sink, target, [mark], isAbsent);
  }
  const result = await work();
  for (const copy of targets.map(quoteCopy))
    await client.query(`DELETE FROM ${copy} WHERE ${mark}; ALTER TABLE ${copy} DROP ${mark}`);
  return result;
}

/** The copy gains the columns `marks`, which are true in the borrowed rows and null in its own. */
async function borrow(
  client: Client,
  sink: Sink,
  target: PlanTarget,
  marks: readonly string[],
  where: string,
): Promise<void> {
  const table = await describeTable(client, sink, target);
  const columns = target.columns.filter(({ name }) => table?.columns.some((column) => column.name === name));
  const copy = quoteCopy(target);
  const loosened = target.columns.filter(({ name, identity }) => !target.key.includes(name) && !identity);
  const changes = [
    ...marks.map((name) => `ADD ${quoteName(name)} boolean`),
    // Another writer may give null where this flow never does.
    ...loosened.map(({ name }) => `ALTER ${quoteName(name)} DROP NOT NULL`),
  ];
  await client.query(`ALTER TABLE ${copy} ${changes.join(", ")}`);
  if (columns.length < target.columns.length) return;
  const values = columns.map(({ name, postgresType }) => `stored.${quoteName(name)}::${postgresType}`);
  await client.query(`INSERT INTO ${copy} (${[...columns.map(({ name }) => name), ...marks].map(quoteName).join(", ")})
    SELECT ${[...values, ...marks.map(() => "true")].join(", ")} FROM ${targetRows(sink.database, target)} AS stored
    WHERE ${where} ON CONFLICT DO NOTHING`);
}
