import type { Dialect } from "../../core/dialects/index.js";
import { UTF8 } from "../../core/types/index.js";
import { type Column, RESERVED_MEMBERS } from "../../models/core/index.js";
import type { Relation } from "../../models/lower/index.js";
import { join, oneLine, type Sql, sql } from "../../sql/index.js";

/** The name under which a statement reads the rows to write. */
export const FRESH: Sql = sql`_fresh`;

/** The columns whose change opens a new version of a type 2 row. A new `_load_id` is no change. */
export function versionedColumns({ columns }: Relation): Column[] {
  return columns.filter(({ name }) => !RESERVED_MEMBERS.includes(name));
}

/** A key as one text that is never null. Each part of several has its length before it, so that no two keys give one text. */
export function wholeKey(key: readonly string[], dialect: Dialect): Sql {
  const parts = key.map((name) => comparableKey(name, dialect));
  const counted = (part: Sql): Sql => sql`${oneLine(dialect.cast(sql`length(${part})`, UTF8))} || ${part}`;
  return join(parts.length > 1 ? parts.map(counted) : parts, " || ");
}

/** A key column as text that is never null, for a tool that matches keys with `=`. */
export function comparableKey(name: string, dialect: Dialect): Sql {
  return sql`COALESCE('=' || ${oneLine(dialect.cast(dialect.ident(name), UTF8))}, 'null')`;
}
