import type { Client } from "pg";
import { sendAhead } from "../postgres/index.js";
import type { RunScope } from "./state-store.js";

/** A row of `_ferry_prepared`: a flow's targets as the run first found or made them. A resume is given the same. */
export interface PreparedFlow {
  readonly flow: string;
  /** `created` is true if this run created the table. */
  readonly targets: readonly { readonly table: string; readonly created: boolean; readonly rowsBefore: number }[];
}

/** The flows that this run has begun to prepare. Null stands for one that has got no further than `--fresh`. */
export async function preparedFlows(
  client: Client,
  scope: RunScope,
): Promise<ReadonlyMap<string, PreparedFlow["targets"] | null>> {
  const { rows } = await client.query<{ flow: string; targets: PreparedFlow["targets"] | null }>(
    "SELECT flow, targets FROM _ferry_prepared WHERE run = $1",
    [scope.run.id],
  );
  return new Map(rows.map(({ flow, targets }) => [flow, targets]));
}

export async function recordPrepared(
  client: Client,
  scope: RunScope,
  flow: string,
  targets: PreparedFlow["targets"],
): Promise<void> {
  await sendAhead(
    client,
    "INSERT INTO _ferry_prepared VALUES ($1, $2, $3) ON CONFLICT (run, flow) DO UPDATE SET targets = excluded.targets",
    [scope.run.id, flow, JSON.stringify(targets)],
  );
}
