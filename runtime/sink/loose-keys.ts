import type { Client } from "pg";
import type { PlanTarget } from "../plan/target.js";
import { quoteName } from "../postgres/quote.js";
import { type MappedColumn, mappedColumns } from "./check-columns.js";
import type { Table } from "./describe-tables.js";

// `char(n)` ignores trailing spaces, and a collation may ignore case. Two keys that differ as text are then one to the
// table, and an upsert would let the second record replace the first.

/** Whether the table may take two of an upsert's keys for one. */
export function hasLooseKey({ key, keyLedger }: PlanTarget, mapped: readonly MappedColumn[]): boolean {
  return keyLedger !== undefined && mapped.some((one) => key.includes(one.planned.name) && looseningOf(one) !== "");
}

/** Has the run's list of keys refuse one that the table would take for another's, which rejects its record. */
export async function guardLooseKey(client: Client, target: PlanTarget, table: Table): Promise<void> {
  if (target.keyLedger === undefined) return;
  const mapped = await mappedColumns(client, target, table);
  if (!hasLooseKey(target, mapped)) return;
  const parts = mapped
    .filter(({ planned }) => target.key.includes(planned.name))
    .map((one) => `(${quoteName(one.planned.name)}${looseningOf(one)})`);
  await client.query(`CREATE UNIQUE INDEX ON ${quoteName(target.keyLedger)} (${parts.join(", ")})`);
}

/** What follows a text value to compare it as its column does. */
function looseningOf({ value, column, existing }: MappedColumn): string {
  if (!["text", "varchar", "bpchar"].includes(value.name)) return "";
  const padding = column.name === "bpchar" && value.name !== "bpchar" ? `::bpchar${value.array ? "[]" : ""}` : "";
  return existing.looseCollation === null ? padding : `${padding} COLLATE ${existing.looseCollation}`;
}
