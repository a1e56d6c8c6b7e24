import type { Client } from "pg";
import type { Settling, Step } from "../plan/index.js";
import type { Tally } from "../results/index.js";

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
      for (const step of settling[kind]) {
        const { rows } = await client.query<Tally>(sqlOf(step));
        const found = rows.map((row) => ({ ...row, count: Number(row.count) })).filter(({ count }) => count > 0);
        tallies[nth]?.push(...found);
        changed ||= found.length > 0;
      }
    }
    return changed;
  };
  // Rows may refer to those that were dropped.
  while (await changesAny("drop"));
  await changesAny("setNull");
  return tallies;
}
