import type { Client } from "pg";
import { letterContent, letterCopier } from "../letters/index.js";
import type { PlanFlow } from "../plan/index.js";
import { NamedLetters } from "../store/index.js";
import { type FlowTask, readSource, type WorkContext } from "../work/index.js";

/** Before a replay: gives each letter without a key a copy of its record as the source has it now, where that can be told. */
export async function refreshLetters(
  client: Client,
  context: WorkContext,
  task: FlowTask,
  flow: PlanFlow,
): Promise<void> {
  const { plan } = context.loaded;
  const letters = await NamedLetters.open(client, plan.name, flow);
  if (!letters) return;
  const content = letterContent(plan, flow);
  const reading = { ...task, stagedColumnsOnly: content !== "record" };
  for await (const chunk of readSource(context, reading, flow.driver, { kind: "all" }))
    await letters.collect(await chunk.describe([...Array(chunk.size).keys()]), letterCopier(flow, content));
  await letters.refresh();
}
