import { EXIT, FerryError } from "../common/index.js";
import { plainProblem, RETRY_LIMITS, type RunContext, StepError, withRetries } from "../work/index.js";

/** A step of a command that can leave nothing unfinished: either a server is out of reach, or it refuses. */
export async function beforeAnyWrite<T>(
  context: Pick<RunContext, "signal" | "notify">,
  step: () => Promise<T>,
): Promise<T> {
  try {
    return await withRetries(context, step, { limit: RETRY_LIMITS.short });
  } catch (error) {
    const { aborted, reason } = context.signal;
    if (aborted && reason instanceof FerryError) throw reason;
    if (aborted) {
      const message = "interrupted, with nothing half-written";
      throw new FerryError({ code: "F0600", exit: EXIT.interrupted, message, help: "give the same command again" });
    }
    if (!(error instanceof StepError) || error.exit !== EXIT.unfinished) throw error;
    const exit = error.failure.cause === "passing" ? EXIT.cannotConnect : EXIT.refused;
    throw new FerryError({ ...plainProblem(error), exit });
  }
}
