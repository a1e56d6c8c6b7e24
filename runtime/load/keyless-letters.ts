// Finds the records of dead letters that have no key, by reading the whole source.
import type { Client } from "pg";
import { letterContent, letterCopier } from "../letters/index.js";
import type { PlanFlow } from "../plan/index.js";
import { isSampling } from "../postgres/index.js";
import { DeadLetters, NamedLetters } from "../store/index.js";
import { type FlowTask, readSource, type WorkContext } from "../work/index.js";

/**
 * After a run: marks each letter whose name several records have. Once its own record is deleted or renamed, nothing
 * else could tell a namesake from that record mended.
 */
export async function markSharedNames(
  client: Client,
  context: WorkContext,
  task: FlowTask,
  flow: PlanFlow,
): Promise<void> {
  if (!flow.driverFields.naming) return;
  // An earlier run's letter is still there only if this run has read no record with its name.
  const letters = new DeadLetters(client, { migration: context.loaded.plan.name, flow: flow.name, run: task.run.id });
  if (!(await letters.hasOwn()) || (await isSampling(client))) return;
  await (await withNamesakes(client, context, task, flow))?.markShared();
}

/** Before a replay: gives each letter a copy of its record as the source has it now, where that can be told. */
export async function refreshLetters(
  client: Client,
  context: WorkContext,
  task: FlowTask,
  flow: PlanFlow,
): Promise<void> {
  await (await withNamesakes(client, context, task, flow))?.refresh();
}

async function withNamesakes(
  client: Client,
  context: WorkContext,
  task: FlowTask,
  flow: PlanFlow,
): Promise<NamedLetters | undefined> {
  const { plan } = context.loaded;
  const letters = await NamedLetters.open(client, plan.name, flow);
  if (!letters) return undefined;
  const content = letterContent(plan, flow);
  const reading = { ...task, stagedColumnsOnly: content !== "record" };
  for await (const chunk of readSource(context, reading, flow.driver, { kind: "all" }))
    await letters.collect(await chunk.describe([...Array(chunk.size).keys()]), letterCopier(flow, content));
  return letters;
}
