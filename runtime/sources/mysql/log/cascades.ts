// InnoDB carries out `CASCADE` and `SET NULL` below the binlog, which shows only the write that set them off. So a table
// that has such a foreign key is read again after any write that may have reached it.
import type { Table } from "../catalog/index.js";
import type { Session } from "../connect/index.js";
import type { Followed } from "./followed.js";

/** A change to a column of a table, or without `column`, the deletion of one of its rows. */
export interface Cause {
  readonly table: string;
  /** In lower case. */
  readonly column?: string;
}

export interface Cascades {
  /** The logged writes that can change a table's rows, through any number of foreign keys. */
  readonly causes: readonly Cause[];
  /** A table on the way whose own foreign keys cannot be seen, or whose writes are not watched. */
  readonly unseen?: string;
}

/** Gives a function for the cascades into a table. It asks for each other table once. */
export function cascadeFinder(
  { tables }: Followed,
  session: Session,
  settings: ReadonlyMap<string, string>,
): (table: Table) => Promise<Cascades> {
  // From version 9.6, MySQL carries them out where its log sees them.
  if (settings.get("innodb_native_foreign_keys") === "OFF") return async () => ({ causes: [] });
  const known = new Map<string, Table | undefined>();
  return async (own) => {
    const causes = new Map<string, Cause>();
    /** Notes what can delete rows of a table, or change those of its columns that matter. */
    const visit = ({ foreignKeys }: Table, matters: (column: string | undefined) => boolean): string | undefined => {
      for (const { database, table, columns, toColumns, onDelete, onUpdate } of foreignKeys) {
        const isChanged = columns.some((column) => matters(column.toLowerCase()));
        const found: Cause[] = [
          ...(onDelete && (onDelete === "cascade" ? matters(undefined) : isChanged) ? [{ table }] : []),
          ...(onUpdate && isChanged ? toColumns.map((column) => ({ table, column: column.toLowerCase() })) : []),
        ];
        if (found.length > 0 && database !== undefined) return `${database}.${table}`;
        for (const cause of found) causes.set(JSON.stringify(cause), cause);
      }
      return undefined;
    };
    let unseen = visit(own, () => true);
    // A map visits what is added as it goes.
    for (const { table, column } of causes.values()) {
      if (!known.has(table)) known.set(table, (await tables(session, [{ entity: table }])).get(table));
      const parent = known.get(table);
      unseen ??= parent ? visit(parent, (each) => each === column) : table;
    }
    return { causes: [...causes.values()], unseen };
  };
}
