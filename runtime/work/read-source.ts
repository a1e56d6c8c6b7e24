import type { PlanInput } from "../plan/index.js";
import { type Batch, type Chunk, chunkMaker, type ReadOptions, type Selection, type Source } from "../records/index.js";
import { sourceError } from "./failure.js";
import { flowOf } from "./run-context.js";
import type { FlowTask, WorkContext } from "./work-task.js";

/** What to read: a selection, or a function that gets batches from the source in its own way. */
export type Reading = Selection | ((source: Source, options: ReadOptions) => AsyncIterable<Batch>);

export function readOptions(
  context: WorkContext,
  task: Pick<FlowTask, "flow" | "chunkBytes" | "chunkRecords" | "snapshots" | "after" | "stagedColumnsOnly">,
  input: PlanInput,
): ReadOptions {
  const { chunkBytes, chunkRecords, snapshots, after = {}, stagedColumnsOnly } = task;
  const snapshot = Object.hasOwn(snapshots, input.connection) ? snapshots[input.connection] : undefined;
  const sink = async () => (await context.connections.database(flowOf(context, task.flow).sink)).valueForms();
  return {
    chunkBytes,
    chunkRecords,
    snapshot,
    after: Object.hasOwn(after, input.connection) ? after[input.connection] : undefined,
    stagedColumnsOnly,
    sink,
    signal: context.signal,
    sqlOf: context.loaded.sqlOf,
  };
}

/** The records as chunks, throttled, with every error marked as the source's. */
export async function* readSource(
  context: WorkContext,
  task: FlowTask,
  input: PlanInput,
  reading: Reading,
): AsyncGenerator<Chunk> {
  const source = await context.connections.source(input.connection);
  const fail = (error: unknown): never => {
    throw sourceError(source, input.connection, error);
  };
  const options = readOptions(context, task, input);
  const chunkOf = chunkMaker(input);
  try {
    const batches = typeof reading === "function" ? reading(source, options) : source.read(input, reading, options);
    for await (const batch of batches) {
      await context.throttle?.(batch.size, context.signal);
      const chunk = chunkOf(batch);
      chunk.sourceIds = () => batch.sourceIds().catch(fail);
      chunk.describe = (records) => batch.describe(records).catch(fail);
      if (batch.changeKeys) chunk.changeKeys = (records) => batch.changeKeys!(records).catch(fail);
      yield chunk;
    }
  } catch (error) {
    fail(error);
  }
}
