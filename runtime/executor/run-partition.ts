import type { Client } from "pg";
import type { Chunk, Selection } from "../connectors/source.js";
import type { WorkResult } from "../state/state-store.js";
import { advisoryKey } from "./advisory-key.js";
import { copyDirectly } from "./copy-directly.js";
import { copyJoin } from "./copy-join.js";
import { addCounts, NO_COUNTS } from "./counts.js";
import { type DeadLetter, DeadLetters } from "./dead-letters.js";
import { BEGIN_WORK, once, storedResult } from "./done-records.js";
import { type Culprit, ErrorBudget } from "./error-budget.js";
import { loadChunk } from "./load-chunk.js";
import { readAhead } from "./read-ahead.js";
import { readSource } from "./read-source.js";
import { groupOf, mergeGroups, type Rejection } from "./rejections.js";
import { flowOf, sinkOf } from "./run-context.js";
import type { RejectionGroup } from "./run-report.js";
import { Staging } from "./staging.js";
import { type FlowTask, type PartitionWork, type WorkContext, workName } from "./work-task.js";

type PartitionTask = FlowTask & PartitionWork;

/** Loads a range of a flow's driver: its rows, dead letters and counts commit together, once. */
export async function runPartition(context: WorkContext, task: PartitionTask): Promise<WorkResult> {
  const flow = flowOf(context, task.flow);
  const sink = await sinkOf(context, flow.sink, task.run);
  const budget = new ErrorBudget(context, task, flow);
  try {
    await budget.open();
    return await once(sink, { flow: flow.name, work: workName(task) }, (client) => load(context, task, client, budget));
  } finally {
    await budget.release();
  }
}

async function load(
  context: WorkContext,
  task: PartitionTask,
  client: Client,
  budget: ErrorBudget,
): Promise<WorkResult> {
  const flow = flowOf(context, task.flow);
  const { plan, sqlOf } = context.loaded;
  const replaying = task.run.kind === "replay";
  const turn = advisoryKey("partitions", task.run.id, flow.name);
  await client.query(`SELECT pg_advisory_xact_lock${task.alone ? "" : "_shared"}(${turn})`);

  const deadLetters = new DeadLetters(client, { migration: plan.name, flow: flow.name, run: task.run.id });
  const begun = await storedResult(client, task.run.id, flow.name, BEGIN_WORK);
  const earlier = replaying ? undefined : (begun?.earlierLetters ?? (await deadLetters.earlier()));
  const settlesLetters = earlier?.keyed || earlier?.keyless;
  const copied = begun?.created && !settlesLetters ? await copyDirectly(context, task, client) : undefined;
  if (copied) return { counts: copied };

  const staging = new Staging(client, { flow, conditions: task.conditions, sqlOf });
  await staging.open();
  for (const join of flow.joins.filter(({ strategy }) => strategy === "co_partition")) {
    // Dead letters lie in no range of the driver.
    const selection: Selection = replaying
      ? { kind: "all" }
      : { kind: "joined", driver: flow.driver, range: task.range, fields: join.rangeFields ?? [] };
    await copyJoin(staging, join, readSource(context, task, join.input, selection));
  }

  let counts = NO_COUNTS;
  let rejections: readonly RejectionGroup[] = [];
  let latest: Culprit | undefined;
  for await (const selection of selections(task, deadLetters)) {
    for await (const { chunk, ...ahead } of readAhead(context, task, flow.driver, selection)) {
      const loaded = await loadChunk(staging, chunk, { ...ahead, mostRejections: budget.most - counts.rejected });
      counts = addCounts(counts, loaded.counts);
      if (settlesLetters) await deadLetters.forget(chunk, earlier.keyless);
      const letters = await lettersOf(chunk, loaded.rejections);
      if (letters[0]) {
        latest = { sourceId: letters[0].sourceId, error: letters[0].error };
        budget.check(counts.rejected, latest);
        await deadLetters.add(task.partition, letters);
        rejections = mergeGroups([...rejections, ...letters.map(groupOf)]);
      }
      context.onProgress?.({ read: counts.read, rejected: counts.rejected });
    }
  }
  if (latest) await budget.reserve(client, counts.rejected, latest);
  return { counts, rejections };
}

async function* selections(task: PartitionTask, deadLetters: DeadLetters): AsyncGenerator<Selection> {
  if (task.run.kind === "run") return yield { kind: "range", range: task.range };
  for await (const records of deadLetters.take(task.range, task.chunkBytes, task.chunkRecords)) {
    yield { kind: "letters", records };
  }
}

async function lettersOf(chunk: Chunk, rejections: readonly Rejection[]): Promise<DeadLetter[]> {
  if (rejections.length === 0) return [];
  const records = await chunk.describe(rejections.map(({ position }) => position));
  return rejections.map((rejection, at) => {
    const record = records[at];
    if (!record) throw new Error("the source described fewer records than were rejected");
    return { ...rejection, ...record };
  });
}
