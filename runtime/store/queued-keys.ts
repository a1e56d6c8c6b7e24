import { quoteText } from "../postgres/index.js";
import type { QueuedInput } from "./change-queue.js";

/** A query for each `key` that is queued for an input. It is null where the whole entity is. */
export function queuedKeys(migration: string, { flow, input }: QueuedInput): string {
  return `SELECT listed.key FROM _ferry_dirty, json_array_elements_text(coalesce(keys, '[null]')::json) AS listed (key)
    WHERE (migration, flow, input) = (${[migration, flow, input].map(quoteText).join(", ")})`;
}
