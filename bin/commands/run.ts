import { Option } from "commander";
import type { Command } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { flowOption } from "../flow-option.js";
import { runAtTerminal, type RunCommandOptions } from "../running/run-at-terminal.js";
import { RUN_ON_TEMPORAL } from "../temporal-options.js";

interface Options extends RunCommandOptions {
  readonly flow?: readonly string[];
  readonly models?: boolean;
  readonly fresh?: boolean;
  readonly append?: boolean;
  readonly yes?: boolean;
}

export const command: Command<Options> = {
  options: [
    planOption,
    flowOption,
    new Option("--models", "build the models alone").conflicts(["flow", "fresh", "append"]),
    new Option("--fresh", "empty the targets first").conflicts("append"),
    new Option("--yes", "with --fresh: do not ask before emptying rows that this migration may not have loaded"),
    new Option("--append", "add to targets that hold rows, rejecting records whose keys are taken"),
    ...RUN_ON_TEMPORAL,
  ],
  examples: {
    "ferryc run": "compile ferry/ and load every flow",
    "ferryc run --plan compiled": "run exactly the SQL that was reviewed",
    "ferryc run --flow orders --fresh": "load one flow again from nothing",
  },
  async run(cli, options) {
    const plan = await currentPlan(cli, { plan: options.plan, write: true });
    const existingRows = options.fresh ? "fresh" : options.append ? "append" : "refuse";
    return runAtTerminal(
      cli,
      plan,
      { kind: "run", flows: options.flow, modelsOnly: options.models, existingRows, yes: options.yes },
      options,
    );
  },
};
