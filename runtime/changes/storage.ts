import { type PlanFlow, sha256 } from "../plan/index.js";
import { LISTED, listTargets } from "../sink/index.js";
import { askSource, type RunContext } from "../work/index.js";
import { loggedInputs, onSink } from "./followed-plan.js";
import type { Logs } from "./logs.js";

const TARGET_FILES = `WITH ${LISTED}
  SELECT ARRAY(
    SELECT relfilenode FROM listed JOIN pg_class
    ON oid = ANY (relation || ARRAY(SELECT relid::oid FROM pg_partition_tree(relation))) ORDER BY 1)::text AS files`;

/** Changes when a target is emptied or made anew, or a source table is rewritten. A verification from before is then void. */
export async function storageOf(context: RunContext, logs: Logs, flow: PlanFlow): Promise<string> {
  const targets = listTargets(await context.connections.database(flow.sink), flow.targets);
  const files: unknown[] = (
    await onSink(context, (client) => client.query(TARGET_FILES, [targets]), { readOnly: true })
  ).rows;
  for (const [connection, log] of logs) {
    const inputs = loggedInputs(flow).flatMap(({ planned }) => (planned.connection === connection ? planned : []));
    if (inputs.length > 0) files.push(await askSource(context, connection, async () => log.storage?.(inputs)));
  }
  return sha256(JSON.stringify(files));
}
