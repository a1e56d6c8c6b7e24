import type { Client } from "pg";
import { settleReferences } from "../../apply/index.js";
import type { PlanFlow } from "../../plan/index.js";
import type { Tally } from "../../results/index.js";
import { onCopies, type Sink, targetsOf } from "../../sink/index.js";
import { withEarlierRows } from "./borrowed-rows.js";

const ANY_AGE = 2 ** 31 - 1;

/**
 * Does to the copies what `on_missing` does to the targets once a cycle has loaded. For a table without a copy, the keys
 * are looked up in the table itself. The tables `foundFull` held rows before the run. Gives what that did
 * to each of the flows, if they are all in the cycle.
 */
export async function settleCopies(
  client: Client,
  sink: Sink,
  flows: readonly PlanFlow[],
  foundFull: readonly string[] = [],
): Promise<Tally[][]> {
  const cycles = flows.flatMap(({ cycle }) => cycle ?? []);
  if (cycles.length === 0) return [];
  const lookedIn = foundFull.filter((table) => flows.some(({ looksIn }) => looksIn?.includes(table)));
  const targets = lookedIn.flatMap((name) => targetsOf(flows).find(({ table }) => table === name) ?? []);
  await client.query(`SET LOCAL ferry.written_within = ${ANY_AGE}`);
  return withEarlierRows(client, sink, targets, () => settleReferences(client, cycles, onCopies(sink).sqlOf));
}
