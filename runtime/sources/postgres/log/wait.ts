import { setTimeout as sleep } from "node:timers/promises";

/** How long a wait lasts before the user is told of it. */
export const PATIENCE_MS = 3000;
const LONGEST_PAUSE_MS = 200;

/** Asks again and again, at first quickly. If that takes some seconds, it calls `explain` once. */
export async function waitUntil(
  isDone: () => Promise<boolean>,
  signal: AbortSignal | undefined,
  explain: () => unknown,
): Promise<void> {
  let explainAt = performance.now() + PATIENCE_MS;
  for (let pause = 1; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    signal?.throwIfAborted();
    if (await isDone()) return;
    if (performance.now() >= explainAt) {
      explainAt = Number.POSITIVE_INFINITY;
      await explain();
    }
    await sleep(pause);
  }
}
