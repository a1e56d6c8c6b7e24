import type { PlanFlow, PlanForeignKey, PlanIndex, PlanTarget } from "../../plan/index.js";
import { type ForeignKey, isUniqueOn, type Table } from "./describe-tables.js";

const sameNames = (a: readonly (string | null)[], b: readonly string[]): boolean =>
  a.length === b.length && a.every((name, place) => name === b[place]);

/** The target's `indexes:` and `unique:` that the table does not have under any name. A `_ferry_` index will not last. */
export function missingIndexes(target: PlanTarget, table: Table): readonly PlanIndex[] {
  const lasting = { ...table, indexes: table.indexes.filter(({ name }) => !name.startsWith("_ferry_")) };
  return target.indexes.filter(({ columns, duplicates }) =>
    duplicates === undefined
      ? !lasting.indexes.some((index) => index.complete && sameNames(index.columns, columns))
      : !isUniqueOn(lasting, columns),
  );
}

/** The foreign keys that the table should end with. Someone else's table gets none that `parent:` merely implies. */
export function wantedForeignKeys(target: PlanTarget, table: Table): readonly PlanForeignKey[] {
  return target.foreignKeys.filter(
    ({ references, onDelete }) => table.createdByFerryc || onDelete || references.table !== target.parent,
  );
}

/** The table's constraint that ties the same columns as `wanted`, under any name. One with its delete rule comes first. */
export function equivalentKey(table: Table, wanted: PlanForeignKey, referenced: Table): ForeignKey | undefined {
  const keys = table.foreignKeys.filter(
    (key) =>
      key.referencedOid === referenced.oid &&
      sameNames(key.columns, wanted.columns) &&
      sameNames(key.references.columns, wanted.references.columns),
  );
  return keys.find(({ onDelete }) => onDelete === wanted.onDelete) ?? keys[0];
}

/** Says so, if the flow asks for another delete rule than the table's equivalent key has. */
export function otherDeleteRule(existing: ForeignKey, { onDelete }: PlanForeignKey): string | undefined {
  if (onDelete === undefined || onDelete === existing.onDelete) return undefined;
  const rule = existing.onDelete.replace("_", " ").toUpperCase();
  return `the foreign key \`${existing.name}\` is ON DELETE ${rule}, and the flow says \`on_delete: ${onDelete}\``;
}

/** Whether a table of ferryc's own still lacks the key that it was created without. */
export function awaitsKey(target: PlanTarget, table: Table): boolean {
  return table.createdByFerryc && target.key.length > 0 && !isUniqueOn(table, target.key);
}

/** The columns by which an upsert finds the stored children of a row, or the rows of a record. */
export function parentColumns(flow: PlanFlow, target: PlanTarget): readonly string[] | undefined {
  if (flow.mode !== "upsert") return undefined;
  return target.recordLink ?? target.foreignKeys.find(({ references }) => references.table === target.parent)?.columns;
}
