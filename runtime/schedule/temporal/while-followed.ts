import { isRunning } from "../../store/index.js";
import { setTimeout as sleep } from "node:timers/promises";
import { EXIT } from "../../common/index.js";
import { type Failure, StepError } from "../../work/index.js";
import type { OpenRun } from "./open-runs.js";
import { attemptName } from "./protocol.js";

const ASK_EVERY_MS = 3000;
// After an outage the command takes its lock again within 5 seconds, which may be later than a worker gets through.
const MOST_ASKS = 4;

/**
 * Runs `work` only while the command that began the workflow lives, since it is that command which holds the
 * migration's lock. It shows that it does by holding a lock of its attempt's name.
 */
export async function whileFollowed<T>(
  open: OpenRun,
  cancelled: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const database = await open.database();
  const isFollowed = (): Promise<boolean> => isRunning(database, attemptName(open.reference));
  for (let asked = 1; !(await isFollowed()); asked += 1) {
    if (asked === MOST_ASKS) throw abandoned("environment");
    await sleep(ASK_EVERY_MS, undefined, { signal: cancelled });
  }

  const orphaned = new AbortController();
  const ask = async (): Promise<void> => {
    // A state store that is out of reach says nothing about the command.
    if (!(await isFollowed().catch(() => true))) orphaned.abort();
  };
  const timer = setInterval(() => void ask(), ASK_EVERY_MS);
  try {
    return await work(AbortSignal.any([cancelled, orphaned.signal]));
  } catch (error) {
    throw orphaned.signal.aborted ? abandoned("passing") : error;
  } finally {
    clearInterval(timer);
  }
}

function abandoned(cause: Failure["cause"]): StepError {
  const problem = { code: "F0610", exit: EXIT.unfinished, message: "the command that began this workflow is gone" };
  return new StepError({ problem, cause, stops: "run" });
}
