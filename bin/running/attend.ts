import { EXIT, FerryError } from "../../runtime/common/index.js";
import { plainProblem } from "../../runtime/work/index.js";
import type { Cli } from "../cli.js";
import { type LocationOptions, withLocationFlags } from "../location-flags.js";

const STOP_SIGNALS = ["SIGINT", "SIGTERM"] as const;
const LEAVE_AFTER_MS = 500;
/** Behind a pooler, a frozen server can hold up a stop for ever. */
const LONGEST_STOP_MS = 45_000;

interface Attendance {
  readonly options: LocationOptions;
  readonly notify: (message: string) => void;
  /** What to do after the process has left in the middle of the work. */
  readonly afterLeaving: string;
}

/** Does long work that SIGINT or SIGTERM stops. The commands that its error suggests get the location flags. */
export async function attend<T>(
  cli: Cli,
  { options, notify, afterLeaving }: Attendance,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  const onSignal = (): void => {
    // Leaving at once is as safe as being killed; only dropped foreign keys stay out until the next attempt.
    if (stop.signal.aborted) process.exit(EXIT.interrupted);
    notify("stopping; press Ctrl-C again to leave at once");
    stop.abort();
    setTimeout(() => {
      notify(`leaving, since a server does not answer; ${afterLeaving}`);
      process.exit(EXIT.interrupted);
    }, LONGEST_STOP_MS).unref();
  };
  for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  try {
    return await work(stop.signal);
  } catch (error) {
    throw withLocatedHelp(error, cli, options);
  } finally {
    for (const signal of STOP_SIGNALS) process.off(signal, onSignal);
    // A source may still be scanning a large file for an answer that nobody wants any more.
    if (stop.signal.aborted) setTimeout(() => process.exit(), LEAVE_AFTER_MS).unref();
  }
}

/** The error, with the location flags in the commands that its help suggests. */
export function withLocatedHelp(error: unknown, cli: Cli, options: LocationOptions): unknown {
  if (!(error instanceof FerryError) || !error.help?.includes("`ferryc ")) return error;
  return new FerryError({ ...plainProblem(error), help: withLocationFlags(error.help, cli, options) });
}
