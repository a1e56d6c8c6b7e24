import type { Client } from "pg";
import { classifyError, copyIn, NeedsStaging, sendAhead } from "../postgres/index.js";
import type { Range } from "../records/index.js";
import { type Counts, NO_COUNTS } from "../results/index.js";
import { flowOf, type FlowTask, readOptions, sourceError, type WorkContext } from "../work/index.js";

/** Pipes a range of a plain copy into a new target. Gives nothing, having written nothing, if it must be staged. */
export async function copyDirectly(
  context: WorkContext,
  task: FlowTask & { readonly range: Range },
  client: Client,
): Promise<Counts | undefined> {
  const { directCopy, driver, targets } = flowOf(context, task.flow);
  const [target] = targets;
  // A throttle counts records, and nothing here looks inside the stream.
  if (!directCopy || !target || task.run.kind === "replay" || context.throttle) return undefined;
  if (target.lateKey?.earlyWhen.some((condition) => task.conditions.includes(condition))) return undefined;
  const source = await context.connections.source(driver.connection);
  const stream = source.copyOut?.(driver, directCopy.extract, task.range, readOptions(context, task, driver));
  if (!stream) return undefined;

  async function* bytes(parts: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    try {
      yield* parts;
    } catch (error) {
      throw error instanceof NeedsStaging ? error : sourceError(source, driver.connection, error);
    }
  }

  await sendAhead(client, "SAVEPOINT direct");
  try {
    const rows = await copyIn(client, context.loaded.sqlOf(directCopy.into), bytes(stream));
    const gained = { target: target.table, inserted: rows, updated: 0, deleted: 0 };
    return { ...NO_COUNTS, read: rows, written: rows, targets: [gained] };
  } catch (error) {
    if (classifyError(error) !== "data" && !(error instanceof NeedsStaging)) throw error;
    await client.query("ROLLBACK TO SAVEPOINT direct; RELEASE direct");
    return undefined;
  }
}
