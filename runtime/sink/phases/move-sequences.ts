import type { Client } from "pg";
import type { PlanTarget } from "../../plan/index.js";
import { advisoryKey } from "../../postgres/index.js";
import { lastId } from "../../store/index.js";
import { runAction } from "../alter/index.js";
import type { Table } from "../inspect/index.js";
import type { LoadedFlow, Sink } from "../session/index.js";

/**
 * Moves the sequence behind each mapped column past the loaded ids, the source's own and all that `id_of` has handed
 * out for it, and never backwards. Gives their names. One that has the source's position keeps it, if its column is a copy.
 */
export async function moveSequences(
  client: Client,
  sink: Sink,
  loaded: Pick<LoadedFlow, "sourceSequences">,
  target: PlanTarget,
  table: Table,
): Promise<string[]> {
  const moved: string[] = [];
  const sources = new Map(Object.entries(loaded.sourceSequences));
  for (const { name, copies, idTag, identity } of target.columns) {
    const sequence = table.columns.find((column) => column.name === name)?.sequence;
    if (!sequence || (copies !== undefined && (await isPositioned(client, sink, sequence)))) continue;
    // Tables are finalized side by side, and two may share a sequence.
    await client.query(`SELECT pg_advisory_xact_lock(${advisoryKey("sequence", sequence)})`);
    const copied = copies === undefined ? undefined : sources.get(copies);
    const sourceValue = idTag === undefined ? copied : await lastId(client, idTag);
    if (identity !== undefined && table.createdByFerryc)
      await client.query(sink.sqlOf(identity), [sourceValue ?? null]);
    else await runAction(client, { kind: "move sequence", table, column: name, sequence, sourceValue });
    moved.push(sequence);
  }
  return moved;
}

async function isPositioned(client: Client, { positioned }: Sink, sequence: string): Promise<boolean> {
  if (!positioned) return false;
  const { rows } = await client.query<{ identity: string }>(
    "SELECT identity FROM pg_identify_object('pg_class'::regclass, $1::regclass, 0)",
    [sequence],
  );
  return rows.some(({ identity }) => positioned.has(identity));
}
