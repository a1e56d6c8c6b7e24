import { type ColumnByMart, columnRead, resolveColumn } from "../../models/query/index.js";
import type { Gold, Mart } from "../../models/resolve/gold/index.js";

/** A name by which one request can group the measures of several marts. */
export interface SharedColumn {
  readonly name: string;
  /** The first of the marts in which the name has this meaning. */
  readonly first: Mart;
  /** A mart may have it under another name. */
  readonly columns: ColumnByMart;
}

export function sharedColumns(gold: Gold): SharedColumn[] {
  const owners = new Set(gold.owners.values());
  const marts = [...gold.marts.values()].filter((mart) => owners.has(mart));
  const shared: SharedColumn[] = [];
  for (const first of marts) {
    for (const [name, column] of first.columns) {
      if (shared.some((each) => each.name === name && each.columns.has(first))) continue;
      let columns: ColumnByMart = new Map([[first, columnRead(column, first, gold)]]);
      for (const other of marts.filter((mart) => mart !== first)) {
        columns = resolveColumn(name, [...columns.keys(), other], gold, () => {}) ?? columns;
      }
      if (columns.size > 1) shared.push({ name, first, columns });
    }
  }
  return shared;
}
