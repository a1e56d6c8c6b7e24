import type { Client } from "pg";
import type { PlanFlow, Step } from "../plan/index.js";
import type { Tally } from "../results/index.js";

/** Once a flow has loaded, counts what nothing took of each `many` join. `totalOf` counts an entity that has no whole copy. */
export async function untakenTallies(
  client: Client,
  { joins }: PlanFlow,
  sqlOf: (step: Step) => string,
  totalOf?: (alias: string) => Promise<number | undefined>,
): Promise<Tally[]> {
  const tallies: Tally[] = [];
  for (const { alias, taken } of joins) {
    if (!taken) continue;
    const [row] = (await client.query<{ taken: string; total?: string }>(sqlOf(taken))).rows;
    const total = row?.total ?? (await totalOf?.(alias));
    // Records that share a key each take the same rows.
    const count = Math.max(0, Number(total) - Number(row?.taken));
    if (total !== undefined) tallies.push({ kind: "untaken", target: null, subject: alias, count });
  }
  return tallies;
}
