import type { Table } from "./describe-tables.js";

/** Whether it names a column or an index that a table has only so that changes can find its rows. */
export function isOrigin(name: string): boolean {
  return name.startsWith("_ferry_origin_");
}

export function originParts({ columns, indexes }: Table): Record<"columns" | "indexes", readonly string[]> {
  return {
    columns: columns.map(({ name }) => name).filter(isOrigin),
    indexes: indexes.map(({ name }) => name).filter(isOrigin),
  };
}
