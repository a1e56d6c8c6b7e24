import { Option } from "commander";
import type { ErrorLimits } from "../../runtime/store/index.js";
import { type Command, positiveInteger } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { runAtTerminal, type RunCommandOptions } from "../running/run-at-terminal.js";
import { RUN_ON_TEMPORAL } from "../temporal-options.js";

export const command: Command<RunCommandOptions & ErrorLimits> = {
  arguments: { "[run]": "the run's id (default: the latest that is unfinished)" },
  options: [
    planOption,
    new Option("--on-error <what>", "for the rest of the run, in place of `on_error`").choices(["fail", "dead_letter"]),
    new Option("--max-errors <n>", "for the whole run, in place of `max_errors`").argParser(positiveInteger),
    ...RUN_ON_TEMPORAL,
  ],
  examples: {
    "ferryc retry": "after mending the records that failed the latest run; a mended file needs `run --fresh`",
    "ferryc retry --on-error dead_letter": "set those records aside, and finish the run",
    "ferryc retry --max-errors 5000": "go on past the limit that stopped it",
    "ferryc retry 20260501-080000-3fa9c1": "a run that `ferryc status` lists",
  },
  async run(cli, options, [run]) {
    const { onError, maxErrors } = options;
    return runAtTerminal(cli, await currentPlan(cli, options), { kind: "retry", run, onError, maxErrors }, options);
  },
};
