import type { Client } from "pg";
import type { PlanTarget } from "../../plan/index.js";
import { quoteName } from "../../postgres/index.js";
import { attempt, type Sink, targetRows } from "../session/index.js";
import { isText } from "./column-types.js";
import { describeTable } from "./describe-tables.js";
import { type MappedColumn, mappedColumns } from "./mapped-columns.js";

/** The first of these columns in which the table holds a value that a cast to the flow's type would change. */
export async function changedByReading(
  client: Client,
  sink: Sink,
  target: PlanTarget,
  names: readonly string[],
): Promise<MappedColumn | undefined> {
  const table = await describeTable(client, sink, target);
  const read = { ...target, columns: target.columns.filter(({ name }) => names.includes(name)) };
  for (const mapped of table ? (await mappedColumns(client, read, table)).filter(mayRound) : []) {
    const name = quoteName(mapped.planned.name);
    const differs = `${name}::${mapped.value.declared}::${mapped.column.declared} <> ${name}`;
    const query = `SELECT FROM ${targetRows(sink.database, target)} WHERE ${differs} LIMIT 1`;
    // A value that cannot be cast at all fails the reader too, in its own words.
    let isChanged = false;
    await attempt(client, async () => (isChanged = (await client.query(query)).rowCount === 1));
    if (isChanged) return mapped;
  }
  return undefined;
}

/** The reader's own SQL checks lengths and scales within one type, and a cast between integers never rounds. */
function mayRound({ value, column }: MappedColumn): boolean {
  const types = [value, column];
  if (value.oid === column.oid || types.some((type) => type.enum || type.name.startsWith("json"))) return false;
  return !types.every(isText) && !types.every(({ name }) => /^int\d$/.test(name));
}
