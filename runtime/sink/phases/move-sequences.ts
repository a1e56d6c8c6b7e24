import type { Client } from "pg";
import type { PlanTarget } from "../../plan/index.js";
import { advisoryKey, quoteName } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import { lastId } from "../../store/index.js";
import { runAction } from "../alter/index.js";
import { quoteTable, type Table } from "../inspect/index.js";
import type { LoadedFlow, Sink } from "../session/index.js";

/**
 * Moves the sequence behind each mapped column past the loaded ids, the source's own and all that `id_of` has handed
 * out for it, and never backwards. Gives their names. One that has the source's position keeps it, if its column is a copy.
 * One that ends too early gives a failed check. It is not moved to its end, where it would stay once the source is mended.
 */
export async function moveSequences(
  client: Client,
  sink: Sink,
  loaded: Pick<LoadedFlow, "flow" | "sourceSequences">,
  target: PlanTarget,
  table: Table,
): Promise<{ readonly moved: readonly string[]; readonly checks: readonly Check[] }> {
  const [moved, checks]: [string[], Check[]] = [[], []];
  const sources = new Map(Object.entries(loaded.sourceSequences));
  for (const { name, copies, idTag, identity } of target.columns) {
    const sequence = table.columns.find((column) => column.name === name)?.sequence;
    if (!sequence || (copies !== undefined && (await isPositioned(client, sink, sequence)))) continue;
    const copied = copies === undefined ? undefined : sources.get(copies);
    const used = idTag === undefined ? copied : await lastId(client, idTag);
    const overrun = await lockAndCompare(client, table, name, sequence, used);
    if (overrun) {
      const column = `${target.table}.${name}`;
      const message = `the ids of \`${column}\` have reached ${overrun.reached}, and its sequence ends at ${overrun.last}, so it cannot continue from them: widen the column and its sequence, or give it none, and then run again`;
      checks.push({ kind: "sequence", flow: loaded.flow.name, name: column, status: "failed", message });
      if (overrun.isLoaded) continue;
    }
    const sourceValue = overrun ? undefined : used;
    if (identity !== undefined && table.createdByFerryc)
      await client.query(sink.sqlOf(identity), [sourceValue ?? null]);
    else await runAction(client, { kind: "move sequence", table, column: name, sequence, sourceValue });
    moved.push(sequence);
  }
  return { moved, checks };
}

interface Overrun {
  readonly last: string;
  readonly reached: string;
  /** Whether an id in the table is beyond `last`, and not only the source's counter. */
  readonly isLoaded: boolean;
}

/** Locks the sequence, since two tables that are finalized side by side may share it. Nothing if it has room for every id. */
async function lockAndCompare(
  client: Client,
  table: Table,
  column: string,
  sequence: string,
  used: string | undefined,
): Promise<Overrun | undefined> {
  const { rows } = await client.query<Overrun & { isOverrun: boolean | null }>(
    `SELECT pg_advisory_xact_lock(${advisoryKey("sequence", sequence)}), seqmax::text AS last, reached::text,
       highest > seqmax AS "isLoaded", seqincrement > 0 AND NOT seqcycle AND reached > seqmax AS "isOverrun"
     FROM pg_sequence, (SELECT max(${quoteName(column)})::numeric AS highest FROM ${quoteTable(table)}) AS loaded,
       greatest(highest, $2::numeric) AS reached
     WHERE seqrelid = $1::regclass`,
    [sequence, used ?? null],
  );
  return rows.find(({ isOverrun }) => isOverrun);
}

async function isPositioned(client: Client, { positioned }: Sink, sequence: string): Promise<boolean> {
  if (!positioned) return false;
  const { rows } = await client.query<{ identity: string }>(
    "SELECT identity FROM pg_identify_object('pg_class'::regclass, $1::regclass, 0)",
    [sequence],
  );
  return rows.some(({ identity }) => positioned.has(identity));
}
