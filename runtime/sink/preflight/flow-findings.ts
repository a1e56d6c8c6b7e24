import type { Client } from "pg";
import type { Condition, PlanTarget } from "../../plan/index.js";
import { quoteName } from "../../postgres/index.js";
import {
  hasLooseKey,
  hasRows,
  type Index,
  mappedColumns,
  mostCharacters,
  rowsOf,
  startsWith,
  type Table,
  type Trigger,
  triggerNames,
  unwatchable,
} from "../inspect/index.js";
import type { FlowLoad, Load, Sink } from "../session/index.js";

/** What a run must know of the tables that a flow will write. */
export interface FlowFindings {
  readonly conditions: readonly Condition[];
  /** Each column whose sequence is to pass that of the driver's column which it `copies`. */
  readonly sequenced: readonly { readonly table: string; readonly column: string; readonly copies: string }[];
  /** No index can keep two partitions from writing one key at once, so they must take turns. */
  readonly oneLane: boolean;
  /** The triggers and rules that may change its values in a way that only comparing its rows with the source shows. */
  readonly rewritingTriggers: readonly string[];
}

/** `kept` has the targets that exist, and will still after any `--fresh`. The flow's enum types must exist. */
export async function flowFindings(
  client: Client,
  sink: Sink,
  load: Load,
  { flow, conditions: given }: FlowLoad,
  kept: ReadonlyMap<string, Table>,
  firing: readonly Trigger[],
): Promise<FlowFindings> {
  const conditions = new Set<Condition>();
  let oneLane = false;
  for (const target of flow.targets) {
    const table = kept.get(target.table);
    if (table === undefined) continue;
    const mapped = await mappedColumns(client, target, table);
    if (mapped.some(({ column, value }) => mostCharacters(column) < mostCharacters(value)))
      conditions.add("limited_text");
    if (target.sharedBy && load.existingRows !== "fresh" && (await hasRows(client, table))) conditions.add("appending");
    if (hasLooseKey(target, mapped)) conditions.add("keys_may_repeat");
    if (target.distinct && hasOwnRules(sink, target, table)) conditions.add("strict_lookup");
    if (mayRepeatKey(target, [...given, ...conditions])) oneLane ||= !(await guardsKey(client, load, target, table));
  }
  const sequenced = flow.targets.flatMap(({ table, columns }) =>
    columns.flatMap(({ name, copies, identity }) => {
      const existing = kept.get(table)?.columns.find((column) => column.name === name);
      return copies !== undefined && (existing ? existing.sequence : identity) ? { table, column: name, copies } : [];
    }),
  );
  return {
    conditions: [...conditions],
    sequenced,
    oneLane,
    rewritingTriggers: triggerNames(unwatchable(flow, firing)),
  };
}

/** Whether two partitions may each have a row of one key. */
function mayRepeatKey({ key, distinct, lateKey }: PlanTarget, conditions: readonly Condition[]): boolean {
  return key.length > 0 && distinct === undefined && (lateKey === undefined || conditions.includes("keys_may_repeat"));
}

/** Whether the table has a unique index on the key, or can be given one for the load. */
async function guardsKey(client: Client, load: Load, { key }: PlanTarget, table: Table): Promise<boolean> {
  const guards = (index: Index): boolean =>
    index.unique && index.columns.length === key.length && startsWith(index, key);
  if (table.createdByFerryc || table.indexes.some(guards)) return true;
  if (!table.owned || table.kind !== "table") return false;
  if (load.existingRows === "fresh") return true;
  const columns = key.map(quoteName).join(", ");
  const repeats = `SELECT FROM ${rowsOf(table)} GROUP BY ${columns} HAVING count(*) > 1 LIMIT 1`;
  return (await client.query(repeats)).rowCount === 0;
}

/** Whether a lookup table may refuse a row that its trial table takes, or must have it before the rows that refer to it. */
function hasOwnRules({ database }: Sink, { key }: PlanTarget, table: Table): boolean {
  const isTried = (index: Index): boolean =>
    (index.columns.length === key.length && startsWith(index, key)) || (table.createdByFerryc && !index.unique);
  return (
    table.hasTriggers ||
    table.kind !== "table" ||
    database.foreignKeys === "enforce" ||
    table.columns.some(({ generated }) => generated) ||
    !table.indexes.every(isTried)
  );
}
