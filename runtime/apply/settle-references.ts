import type { Client } from "pg";
import type { Settling, Step } from "../plan/index.js";
import type { Tally } from "../results/index.js";

/** Up to this many turns cost less than indexing a table's references. */
const SHORT_CHAIN = 8;

/** Applies `on_missing` to rows that are written already. Gives what that did, for each of `settlings`. */
export async function settleReferences(
  client: Client,
  settlings: readonly Settling[],
  sqlOf: (step: Step) => string,
): Promise<Tally[][]> {
  const tallies = settlings.map((): Tally[] => []);
  const changesAny = async (kind: keyof Settling): Promise<boolean> => {
    let changed = false;
    for (const [nth, settling] of settlings.entries()) {
      for (const step of settling[kind] ?? []) {
        const rows = [await client.query<Tally>(sqlOf(step))].flat().flatMap((result) => result.rows);
        const found = rows.map((row) => ({ ...row, count: Number(row.count) })).filter(({ count }) => count > 0);
        tallies[nth]?.push(...found);
        changed ||= found.length > 0;
      }
    }
    return changed;
  };
  // Rows may refer to those that were dropped.
  for (let turn = 1; await changesAny("drop"); turn += 1) if (turn % SHORT_CHAIN === 0) await changesAny("dropChains");
  await changesAny("setNull");
  return tallies;
}
