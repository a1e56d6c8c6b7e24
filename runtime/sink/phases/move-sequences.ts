import type { Client } from "pg";
import type { PlanTarget } from "../../plan/index.js";
import { advisoryKey } from "../../postgres/index.js";
import type { Check } from "../../results/index.js";
import { lastId } from "../../store/index.js";
import { runAction } from "../alter/index.js";
import type { Table } from "../inspect/index.js";
import type { LoadedFlow, Sink } from "../session/index.js";

/**
 * Moves the sequence behind each mapped column past the loaded ids, the source's own and all that `id_of` has handed
 * out for it, and never backwards. Gives their names. One that has the source's position keeps it, if its column is a copy.
 * One that ends too early is moved to its end, and gives a failed check.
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
    // Tables are finalized side by side, and two may share a sequence.
    const { rows } = await client.query<{ last: string; hasEnd: boolean }>(
      `SELECT pg_advisory_xact_lock(${advisoryKey("sequence", sequence)}), seqmax::text AS last,
         seqincrement > 0 AND NOT seqcycle AS "hasEnd"
       FROM pg_sequence WHERE seqrelid = $1::regclass`,
      [sequence],
    );
    const { last, hasEnd } = rows[0]!;
    const copied = copies === undefined ? undefined : sources.get(copies);
    const used = idTag === undefined ? copied : await lastId(client, idTag);
    const isBeyond = used !== undefined && BigInt(used) > BigInt(last);
    if (isBeyond && hasEnd) {
      const message = `the ids of \`${target.table}.${name}\` have reached ${used}, and its sequence ends at ${last}, so it can number no new row: widen the column and its sequence, or give it none`;
      checks.push({
        kind: "sequence",
        flow: loaded.flow.name,
        name: `${target.table}.${name}`,
        status: "failed",
        message,
      });
    }
    const sourceValue = isBeyond ? last : used;
    if (identity !== undefined && table.createdByFerryc)
      await client.query(sink.sqlOf(identity), [sourceValue ?? null]);
    else await runAction(client, { kind: "move sequence", table, column: name, sequence, sourceValue });
    moved.push(sequence);
  }
  return { moved, checks };
}

async function isPositioned(client: Client, { positioned }: Sink, sequence: string): Promise<boolean> {
  if (!positioned) return false;
  const { rows } = await client.query<{ identity: string }>(
    "SELECT identity FROM pg_identify_object('pg_class'::regclass, $1::regclass, 0)",
    [sequence],
  );
  return rows.some(({ identity }) => positioned.has(identity));
}
