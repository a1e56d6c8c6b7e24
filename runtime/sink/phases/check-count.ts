import type { Client } from "pg";
import type { PlanTarget } from "../../plan/index.js";
import type { Check } from "../../results/index.js";
import type { Table } from "../inspect/index.js";
import { countRows, type LoadedFlow, type Sink } from "../session/index.js";

/** Postgres notes a table's rows as a `real`, which holds every number below this. */
const EXACT_ROWS = 2 ** 24;

export interface CountedTarget {
  readonly flow: string;
  readonly target: PlanTarget;
  /** Its rows before the run. */
  readonly before: number;
  /** Its table, if the last thing done to that was to build its key. */
  readonly justKeyed?: Table;
}

/** A shared table has gained what all of the run's flows wrote to it. */
export async function checkCount(
  client: Client,
  sink: Sink,
  flows: readonly LoadedFlow[],
  { flow, target, before, justKeyed }: CountedTarget,
): Promise<Check> {
  const gains = flows.flatMap(({ written }) => written).filter((gain) => gain.target === target.table);
  const inserted = gains.reduce((total, gain) => total + gain.inserted, 0);
  const deleted = gains.reduce((total, gain) => total + gain.deleted, 0);
  const expected = before + inserted - deleted;
  const isCounted = justKeyed !== undefined && (await keyCounted(client, justKeyed, expected));
  const count = isCounted ? expected : await countRows(client, sink, target);
  const sum = `${before} before + ${inserted} inserted − ${deleted} deleted`;
  return {
    kind: "count",
    flow,
    name: target.table,
    status: count === expected ? "passed" : "failed",
    message:
      count === expected
        ? `its row count is ${count}: ${sum}`
        : `its row count is ${count} and should be ${expected} (${sum}); a trigger, a rule or another writer has ${count < expected ? "kept rows out" : "added rows"}`,
    left: String(count),
    right: String(expected),
  };
}

/** Postgres counts a table's live rows as it builds an index, which spares reading them all again. It may not note them. */
async function keyCounted(client: Client, { oid }: Table, rows: number): Promise<boolean> {
  const noted = "SELECT FROM pg_class WHERE oid = $1 AND reltuples = $2::float8 AND NOT relhassubclass";
  return rows < EXACT_ROWS && (await client.query(noted, [oid, rows])).rowCount === 1;
}
