import type { Client } from "pg";
import { withClient } from "../../postgres/index.js";
import type { Sink } from "./sink.js";

const LANES = 4;

/** Does a job for each item, a few at a time on connections of their own, and gives the results in order. */
export async function inParallel<Item, Result>(
  sink: Sink,
  items: readonly Item[],
  job: (client: Client, item: Item) => Promise<Result>,
  mostLanes: number = LANES,
): Promise<Result[]> {
  const results: Result[] = [];
  const waiting = [...items.entries()];
  const failures: unknown[] = [];
  const lane = async (client: Client): Promise<void> => {
    for (let next = waiting.shift(); next !== undefined && failures.length === 0; next = waiting.shift()) {
      const [place, item] = next;
      await job(client, item).then(
        (result) => (results[place] = result),
        (error: unknown) => failures.push(error),
      );
    }
  };
  const count = Math.min(items.length, sink.database.embedded ? 1 : mostLanes);
  // Every lane must end before a failure is passed on, or a retry would run beside it.
  const lanes = await Promise.allSettled(Array.from({ length: count }, () => withClient(sink.database, lane)));
  if (failures.length > 0) throw failures[0];
  // A lane that could not connect, as under a connection limit, has left its share to any that could.
  if (waiting.length > 0) throw lanes.find((each) => each.status === "rejected")?.reason;
  return results;
}
