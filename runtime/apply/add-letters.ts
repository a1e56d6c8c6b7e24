import type { Chunk } from "../records/index.js";
import type { DeadLetter, DeadLetters } from "../store/index.js";
import type { Rejection } from "./rejections.js";
import type { Staging } from "./staging.js";

interface Rejected {
  readonly partition: number;
  readonly chunk: Chunk;
  readonly rejections: readonly Rejection[];
  /** One for each rejection. */
  readonly letters: readonly DeadLetter[];
  /** The flow is followed, so a letter must go when its record changes. */
  readonly follows: boolean;
}

/** Stores a chunk's dead letters, and for a followed driver, the origin of each. */
export async function addLetters(staging: Staging, stored: DeadLetters, rejected: Rejected): Promise<void> {
  const { partition, chunk, rejections, letters, follows } = rejected;
  const ids = await stored.add(partition, letters);
  const step = follows ? staging.flow.follow?.driver?.letters.add : undefined;
  if (!step || ids.length === 0) return;
  const keys = await chunk.changeKeys?.(rejections.map(({ position }) => position));
  await staging.sendWith(step, [JSON.stringify(keys), ids, rejections.map(({ isClash }) => isClash)]);
}
