import { keyedBy, type PlanFlow, type PlanTarget, tagsOf } from "../plan/index.js";
import { hasTable, quoteName, transaction, withClient } from "../postgres/index.js";
import { quoteTarget, type Sink } from "../sink/index.js";
import { startNumbersPast } from "../store/index.js";

/** Before a flow numbers anything: has each of its tags go on from past the keys that its tables hold already. */
export async function startNumbers({ database, plan }: Sink, flow: PlanFlow): Promise<void> {
  const tags = tagsOf(flow);
  if (tags.length === 0) return;
  const targets = plan.flows.flatMap((each) => (each.sink === flow.sink ? each.targets : []));
  await withClient(database, async (client) => {
    const largestKey = async (target: PlanTarget): Promise<string> => {
      const name = quoteTarget(database, target);
      if (!(await hasTable(client, name))) return "0";
      const largest = `SELECT coalesce(max(${target.key.map(quoteName).join()}), 0)::bigint AS id FROM ${name}`;
      return (await client.query<{ id: string }>(largest)).rows[0]?.id ?? "0";
    };
    for (const tag of tags) {
      const keyed = targets.filter((target) => keyedBy(target) === tag);
      await transaction(client, database.schema, async () => {
        const keys = ["0"];
        for (const target of keyed) keys.push(await largestKey(target));
        for (const least of keys) await startNumbersPast(client, plan.name, tag, least);
      });
    }
  });
}
