import type { LoadedPlan } from "../runtime/plan/index.js";
import { triggerNotices } from "../runtime/sink/index.js";
import { Connections, variablesIn } from "../runtime/sources/index.js";
import { failureOf } from "../runtime/work/index.js";

/** What a run would say of the triggers on its sinks, or why a sink could not be asked. It only reads their catalogs. */
export async function nameTriggers({ plan, directory }: LoadedPlan): Promise<string[]> {
  const connections = new Connections(plan.connections, { directory, env: process.env });
  const lines: string[] = [];
  for (const { name, options } of plan.connections) {
    // Opening the embedded Postgres would create it.
    if (!plan.flows.some(({ sink }) => sink === name) || connections.connector(name).isEmbedded) continue;
    const unknown = `the triggers on \`${name}\` are not known`;
    const unset = variablesIn(options).find((variable) => process.env[variable] === undefined);
    try {
      if (unset === undefined) lines.push(...(await triggerNotices(await connections.database(name), plan.flows)));
      else lines.push(`${unknown}, since ${unset} is not set`);
    } catch (error) {
      lines.push(`${unknown}: ${failureOf(error).problem.message}`);
    }
  }
  await connections.close();
  return lines;
}
