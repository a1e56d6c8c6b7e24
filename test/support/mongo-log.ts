import { BSON } from "mongodb";
import { onTestFinished } from "vitest";
import { openMongoSource } from "../../runtime/sources/mongo/source.js";
import { inputOf } from "./documents.js";

export const signal = new AbortController().signal;

/** A source that lasts as long as the test, and the log of these collections. */
export async function followed(url, ...collections) {
  const source = await openMongoSource("docs", { url });
  onTestFinished(() => source.close());
  return { source, log: source.changeLog({ sink: "0".repeat(16), inputs: collections.map((name) => inputOf(name)) }) };
}

/** The key that a log gives for this `_id`. */
export function keyOf(_id) {
  const document = Buffer.from(BSON.serialize({ _id }));
  return `\\x${document.toString("hex", 4, 5)}${document.toString("hex", 9, document.length - 1)}`;
}

/** The log's parts, up to the first that has reached the barrier. */
export async function changesUntil(log, from, barrier) {
  const parts = [];
  for await (const part of log.read(from, signal)) {
    parts.push(part);
    if (log.hasReached(part.position, barrier)) break;
  }
  return parts;
}

export async function changesUntilNow(log, from) {
  return changesUntil(log, from, await log.barrier());
}

/** Each key of a collection in these parts, once, in order. */
export function keysOf(parts, collection = "boats") {
  return [...new Set(parts.flatMap(({ keys }) => [...(keys.get(collection) ?? [])]))];
}
