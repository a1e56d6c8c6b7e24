import type { Client } from "pg";
import {
  addLetters,
  copyDirectly,
  copyJoin,
  groupOf,
  lettersOf,
  loadChunk,
  mergeGroups,
  type NewLetter,
  readAhead,
  Staging,
} from "../apply/index.js";
import { letterContent, shownKey } from "../letters/index.js";
import { advisoryKey, sendAhead } from "../postgres/index.js";
import type { Selection } from "../records/index.js";
import { addCounts, NO_COUNTS, type RejectionGroup } from "../results/index.js";
import { watchingTriggers } from "../sink/index.js";
import { BEGIN_WORK, type DeadLetter, DeadLetters, storedResult, type WorkResult } from "../store/index.js";
import {
  flowOf,
  type FlowTask,
  idKeeperOf,
  type PartitionWork,
  type Reading,
  readSource,
  sinkOf,
  type WorkContext,
  workName,
} from "../work/index.js";
import { type Culprit, ErrorBudget } from "./error-budget.js";
import { exactlyOnce } from "./exactly-once.js";
import { filterAtSource } from "./filter-at-source.js";
import { LetterReplay } from "./replay-letters.js";

type PartitionTask = FlowTask & PartitionWork;

/** Loads a range of a flow's driver: its rows, dead letters and counts commit together, once. */
export async function runPartition(context: WorkContext, task: PartitionTask): Promise<WorkResult> {
  const flow = flowOf(context, task.flow);
  const sink = await sinkOf(context, flow.sink, task.run);
  const budget = new ErrorBudget(context, task, flow);
  try {
    await budget.open();
    return await exactlyOnce(sink, { flow: flow.name, work: workName(task) }, (client) =>
      watchingTriggers(client, sink, flow, () => load(context, task, client, budget)),
    );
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
  await sendAhead(client, `SELECT pg_advisory_xact_lock${task.alone || task.oneLane ? "" : "_shared"}(${turn})`);

  const deadLetters = new DeadLetters(client, { migration: plan.name, flow: flow.name, run: task.run.id });
  const begun = await storedResult(client, task.run.id, flow.name, BEGIN_WORK);
  const earlier = replaying ? undefined : (begun?.earlierLetters ?? (await deadLetters.earlier()));
  const settlesLetters = earlier?.keyed || earlier?.keyless;
  const copied = begun?.created && !settlesLetters ? await copyDirectly(context, task, client) : undefined;
  if (copied) return { counts: copied };

  const ids = await idKeeperOf(context, flow);
  const staging = new Staging(client, { flow, conditions: task.conditions, sqlOf, ids });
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
  async function reject(letters: readonly NewLetter[], store: () => Promise<unknown>): Promise<void> {
    const shown = letters.map((letter) => ({ ...letter, sourceId: shownKey(flow, letter.sourceId) }));
    if (!shown[0]) return;
    latest = { sourceId: shown[0].sourceId, error: shown[0].error };
    budget.check(counts.rejected, latest);
    await store();
    rejections = mergeGroups([...rejections, ...shown.map(groupOf)]);
  }

  /** `copies` has, for each record that is read from a dead letter's copy, that letter. */
  async function loadRecords(what: Reading, copies: readonly (DeadLetter | undefined)[] = []): Promise<void> {
    const reading = { ...task, stagedColumnsOnly: letterContent(plan, flow) !== "record" };
    const first = counts.read;
    for await (const { chunk, ...ahead } of readAhead(context, reading, flow.driver, what)) {
      const offset = counts.read - first;
      const loaded = await loadChunk(staging, chunk, { ...ahead, mostRejections: budget.most - counts.rejected });
      counts = addCounts(counts, loaded.counts);
      if (settlesLetters) await deadLetters.forget(flow, chunk, earlier.keyless);
      const letters = await lettersOf({ plan, flow }, chunk, loaded.rejections, (at) => copies[offset + at]);
      const rejected = { ...loaded, partition: task.partition, chunk, letters, follows: task.after !== undefined };
      await reject(letters, () => addLetters(staging, deadLetters, rejected));
      context.onProgress?.({ read: counts.read, rejected: counts.rejected });
    }
  }

  async function replay(batch: readonly DeadLetter[]): Promise<void> {
    const letters = new LetterReplay(flow, batch, task.run.stored ? "load" : task.mayBeOtherSource ? "keep" : "close");
    await loadRecords((source, options) => letters.read(source, options), letters.copies);
    const { staying, gone } = letters;
    counts = addCounts(counts, { ...NO_COUNTS, read: staying.length, rejected: staying.length, gone });
    await reject(staying, () => deadLetters.add(task.partition, staying));
  }

  if (replaying) {
    const batches = deadLetters.read(task.range, { bytes: task.chunkBytes, records: task.chunkRecords, remove: true });
    for await (const batch of batches) await replay(batch);
  } else if (settlesLetters) {
    // An earlier letter is closed when its record is read, even if that is now filtered.
    await loadRecords({ kind: "range", range: task.range });
  } else {
    const atSource = await filterAtSource(context, task, flow, task.range);
    await loadRecords(atSource.selection);
    counts = addCounts(counts, atSource.countLeft(counts.read));
  }
  if (latest) await budget.reserve(client, counts.rejected, latest);
  return { counts, rejections };
}
