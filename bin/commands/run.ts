import { Option } from "commander";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import { type Command, positiveInteger } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { flowOption } from "../flow-option.js";
import { dryRunAtTerminal, runAtTerminal, type RunCommandOptions } from "../running/run-at-terminal.js";
import { RUN_ON_TEMPORAL } from "../temporal-options.js";

interface Options extends RunCommandOptions {
  readonly flow?: readonly string[];
  readonly models?: boolean;
  readonly fresh?: boolean;
  readonly append?: boolean;
  readonly yes?: boolean;
  readonly dryRun?: boolean;
  readonly sample?: number;
}

export const command: Command<Options> = {
  options: [
    planOption,
    flowOption,
    new Option("--models", "build the models alone").conflicts(["flow", "fresh", "append"]),
    new Option("--fresh", "empty the targets first").conflicts("append"),
    new Option("--yes", "with --fresh: do not ask before emptying rows that this migration may not have loaded"),
    new Option("--append", "add to targets that hold rows, rejecting records whose keys are taken"),
    new Option("--dry-run", "do all that the run would, and keep nothing").conflicts("temporal"),
    new Option("--sample <n>", "with --dry-run: only this many records of each flow").argParser(positiveInteger),
    ...RUN_ON_TEMPORAL,
  ],
  examples: {
    "ferryc run": "compile ferry/ and load every flow",
    "ferryc run --plan compiled": "run exactly the SQL that was reviewed",
    "ferryc run --flow orders --fresh": "load one flow again from nothing",
    "ferryc run --dry-run --sample 1000": "try 1,000 records of each flow against the real tables, and keep nothing",
  },
  async run(cli, options) {
    const { sample } = options;
    if (sample !== undefined && !options.dryRun) {
      const message = "--sample needs --dry-run, since a run loads every record";
      throw new FerryError({ code: "F0002", exit: EXIT.usage, message, help: "add --dry-run" });
    }
    const plan = await currentPlan(cli, { plan: options.plan, write: true });
    const existingRows = options.fresh ? "fresh" : options.append ? "append" : "refuse";
    const request = { flows: options.flow, modelsOnly: options.models, existingRows, yes: options.yes } as const;
    return options.dryRun
      ? dryRunAtTerminal(cli, plan, { ...request, sample }, options)
      : runAtTerminal(cli, plan, { ...request, kind: "run" }, options);
  },
};
