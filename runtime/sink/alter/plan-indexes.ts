import type { Client } from "pg";
import type { PlanFlow, PlanTarget } from "../../plan/index.js";
import { quoteName } from "../../postgres/index.js";
import {
  type BaseType,
  baseType,
  type Index,
  isOrigin,
  type MappedColumn,
  mappedColumns,
  missingIndexes,
  mostBytes,
  parentColumns,
  startsWith,
  type Table,
} from "../inspect/index.js";
import { type FlowLoad, flowsOn, type Sink } from "../session/index.js";
import type { Action, LateIndex } from "./action.js";
import { BYTES_THAT_FIT_AN_INDEX } from "./explain.js";

/** The indexes that a table loses and gains until the run finishes. It only reads. */
export async function planIndexes(
  client: Client,
  sink: Sink,
  load: FlowLoad,
  target: PlanTarget,
  table: Table,
): Promise<Action[]> {
  if (!table.owned) return [];
  const actions: Action[] = [];
  const lookups = lookupColumns(load, target);
  // A table of ferryc's own gets its key before any flow reads it.
  const isLookedIn = !table.createdByFerryc && flowsOn(sink).some(({ looksIn }) => looksIn?.includes(target.table));
  if (isLookedIn && !lookups.includes(target.key)) lookups.push(target.key);
  for (const index of sink.database.dropIndexes ? table.indexes : []) {
    if (!index.droppable || lookups.some((columns) => startsWith(index, columns))) continue;
    actions.push({ kind: "drop index", table, index });
    if (index.btree) actions.push(...(await planLengthIndex(client, table, index)));
  }
  for (const columns of lookups) actions.push(...(await planLookupIndexes(client, target, table, columns)));
  for (const { columns } of missingIndexes(target, table)) {
    actions.push(...(await planLengthIndex(client, table, { reads: columns })));
  }
  return actions;
}

/** Those by which changes find a target's rows, and which its table lacks. The plan indexes the origins that it adds. */
export async function planIndexesToFollow(
  client: Client,
  flow: PlanFlow,
  target: PlanTarget,
  table: Table,
): Promise<Action[]> {
  const origin = flow.follow?.driver?.tables.find((each) => each.table === target.table)?.origin ?? [];
  const actions: Action[] = [];
  for (const columns of [target.key, origin].filter((each) => each.length > 0 && !each.some(isOrigin))) {
    actions.push(...(await planLookupIndexes(client, target, table, columns)));
  }
  return actions;
}

/** The columns by which the load looks rows up in a target. */
function lookupColumns({ flow, conditions }: FlowLoad, target: PlanTarget): (readonly string[])[] {
  const checksKey = target.lateKey === undefined || target.lateKey.earlyWhen.some((when) => conditions.includes(when));
  return [checksKey ? target.key : [], parentColumns(flow, target) ?? []].filter((columns) => columns.length > 0);
}

async function planLookupIndexes(
  client: Client,
  target: PlanTarget,
  table: Table,
  columns: readonly string[],
): Promise<Action[]> {
  const unique = columns === target.key;
  const serves = (index: Index): boolean =>
    startsWith(index, columns) && (!unique || (index.unique && index.columns.length === columns.length));
  const plain: Action[] = table.indexes.some(serves)
    ? []
    : [{ kind: "add lookup index", table, columns: columns.map(quoteName), unique }];
  if (table.createdByFerryc) return plain;
  const lookedUp = { ...target, columns: target.columns.filter(({ name }) => columns.includes(name)) };
  const mapped = await mappedColumns(client, lookedUp, table);
  if (!mapped.some(isCastToCompare)) return plain;
  const cast = mapped.map(
    (one) => `(${quoteName(one.planned.name)}${isCastToCompare(one) ? `::${one.value.name}` : ""})`,
  );
  return [...plain, { kind: "add lookup index", table, columns: cast, unique: false }];
}

/** Postgres compares these in the value's type, which an index on the bare column does not serve. */
function isCastToCompare({ column, value }: MappedColumn): boolean {
  return /^((bpchar|citext)>text|int\d>numeric)$/.test(`${column.name}>${value.name}`);
}

/**
 * An index that is built after the load cannot reject a record whose entry is too long for it. So the table gets the
 * same index on its long rows alone, and Postgres itself says which of them fit once they are compressed.
 */
async function planLengthIndex(client: Client, table: Table, index: LateIndex): Promise<Action[]> {
  const sizes: (string | undefined)[] = [];
  let most = 0;
  for (const column of table.columns.filter(({ name, varying }) => varying && index.reads.includes(name))) {
    const type = await baseType(client, column.typeOid, column.typeModifier);
    sizes.push(sizeOf(quoteName(column.name), type));
    most += mostBytes(type);
  }
  if (most <= BYTES_THAT_FIT_AN_INDEX) return [];
  return [
    { kind: "add length index", table, index, sizes: sizes.every((size) => size !== undefined) ? sizes : undefined },
  ];
}

/** About how many bytes a value takes, where an index's predicate can tell. */
function sizeOf(column: string, { name, array }: BaseType): string | undefined {
  if (array || !/^(text|varchar|bpchar|citext|bytea|numeric)$/.test(name)) return undefined;
  return `coalesce(octet_length(${column}${name === "numeric" ? "::text" : ""}), 0)`;
}
