import { setMaxListeners } from "node:events";
import { untilAborted } from "../common/index.js";
import type { Source } from "../records/index.js";
import { sourceError } from "./failure.js";
import type { RunContext } from "./run-context.js";

/** Asks a source something that writes nothing. An error is marked as the source's, and a stop does not wait for it. */
export async function askSource<T>(
  { connections, signal }: RunContext,
  connection: string,
  ask: (source: Source) => Promise<T>,
): Promise<T> {
  const source = await connections.source(connection);
  signal.throwIfAborted();
  // A question for each of many tables may be waiting at once.
  setMaxListeners(0, signal);
  const answer = ask(source).catch((error: unknown) => {
    throw sourceError(source, connection, error);
  });
  return untilAborted(answer, signal);
}
