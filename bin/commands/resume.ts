import type { Command } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { runAtTerminal, type RunCommandOptions } from "../running/run-at-terminal.js";
import { RUN_ON_TEMPORAL } from "../temporal-options.js";

export const command: Command<RunCommandOptions> = {
  arguments: { "[run]": "the run's id (default: the latest that is unfinished)" },
  options: [planOption, ...RUN_ON_TEMPORAL],
  examples: {
    "ferryc resume": "continue the latest run where it stopped",
    "ferryc resume --plan compiled": "do so without ferry/",
  },
  run: async (cli, options, [run]) =>
    runAtTerminal(cli, await currentPlan(cli, options), { kind: "resume", run }, options),
};
