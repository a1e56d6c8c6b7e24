import { setTimeout as sleep } from "node:timers/promises";
import type { LogPosition } from "../records/index.js";
import type { StoredPosition } from "../store/index.js";
import { askSource, type RunContext } from "../work/index.js";
import { currentPositions } from "./followed-plan.js";
import type { Logs } from "./logs.js";

const BETWEEN_LOOKS_MS = 50;
const NOTICEABLE_MS = 15_000;

/**
 * Waits until every write that has committed so far is queued, and gives the positions then. Some follower must be
 * capturing: `whileWaiting` is called now and then, and may throw if none is.
 */
export async function passBarrier(
  context: RunContext,
  logs: Logs,
  whileWaiting?: () => Promise<void>,
): Promise<StoredPosition[]> {
  const barriers = new Map<string, LogPosition>();
  for (const [name, log] of logs) barriers.set(name, await askSource(context, name, () => log.barrier()));

  for (let waited = 0; ; waited += BETWEEN_LOOKS_MS) {
    const positions = await currentPositions(context);
    const behind = [...barriers].find(([name, barrier]) => {
      const position = positions.find(({ source }) => source === name)?.position;
      return !position || !logs.get(name)?.hasReached(position, barrier);
    });
    if (!behind) return positions;
    if (waited === NOTICEABLE_MS) context.notify?.(`waiting for the follower to catch up with \`${behind[0]}\``);
    if (waited % 1000 === 0) await whileWaiting?.();
    await sleep(BETWEEN_LOOKS_MS, undefined, { signal: context.signal });
  }
}
