import { Option } from "commander";
import type { Command } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { flowOption } from "../flow-option.js";
import { runAtTerminal, type RunCommandOptions } from "../running/run-at-terminal.js";
import { RUN_ON_TEMPORAL } from "../temporal-options.js";

export const command: Command<RunCommandOptions & { readonly flow?: readonly string[]; readonly stored?: boolean }> = {
  options: [
    planOption,
    flowOption,
    new Option("--stored", "load the stored copies of records that the source has deleted"),
    ...RUN_ON_TEMPORAL,
  ],
  examples: {
    "ferryc replay": "after mending records or flows, load what was rejected",
    "ferryc replay --flow orders": "only one flow's dead letters",
  },
  async run(cli, options) {
    return runAtTerminal(
      cli,
      await currentPlan(cli, { ...options, write: true }),
      { kind: "replay", flows: options.flow, stored: options.stored },
      options,
    );
  },
};
