import { type Code, type From, type Insert, insert, literal, type Query, select } from "../../sql/index.js";
import type { Column, StagedColumn, Target } from "../ir/index.js";
import { namesOf } from "./expressions.js";
import { WRITTEN } from "./shared-steps.js";

/** Inserts every column of a target. If it `replaces`, a row takes the place of the stored one that has its key. */
export function insertIntoTarget(
  { sqlName, columns, key }: Target,
  rows: Query,
  replaces: boolean,
  origin: readonly StagedColumn[] = [],
): Insert {
  const updated = columns.filter((column) => !key.includes(column) || mayBeSpeltOtherwise(column));
  return insert({
    table: sqlName,
    columns: namesOf([...columns, ...origin]),
    overriding: true,
    rows,
    onConflict: replaces ? { key: namesOf(key), update: namesOf(updated) } : undefined,
  });
}

// An existing table may take 'B' and 'b' for one key, so a text key is written again, as the source spells it.
function mayBeSpeltOtherwise({ type }: Column): boolean {
  return type.kind === "utf8" || (type.kind === "native" && /citext/.test(type.name));
}

/** Notes how many rows a target should gain or lose. The counts are aggregates over `rows`. */
export function countWritten(
  { config }: Target,
  counts: { readonly inserted?: Code; readonly updated?: Code; readonly deleted?: Code },
  rows: From,
): Insert {
  return insert({
    table: WRITTEN,
    columns: ["target", ...Object.keys(counts)],
    rows: select({ columns: [literal(config.table), ...Object.values(counts)], ...rows }),
  });
}
