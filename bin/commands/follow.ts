import { Option } from "commander";
import { EXIT, type ExitCode, FerryError } from "../../runtime/common/index.js";
import { abandonPlan, followPlan } from "../../runtime/follow/index.js";
import { openCluster } from "../../runtime/schedule/temporal/index.js";
import type { Cli } from "../cli.js";
import { type Command, repeated } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { droppedFrom } from "../following/cutover-summary.js";
import { followAtTerminal } from "../following/follow-at-terminal.js";
import { type TemporalOptions, temporalOptions, temporalTarget } from "../temporal-options.js";

interface Options extends TemporalOptions {
  readonly plan?: string;
  readonly fresh?: boolean;
  readonly flow?: readonly string[];
  readonly yes?: boolean;
  readonly resync?: boolean;
  readonly abandon?: boolean;
}

export const command: Command<Options> = {
  options: [
    planOption,
    new Option("--fresh", "empty the targets, and load them again"),
    new Option("--flow <name>", "with --fresh: only this flow and its readers; may be repeated").argParser(repeated),
    new Option("--yes", "with --fresh: do not ask before emptying rows that this migration may not have loaded"),
    new Option("--resync", "read every record again, after a lost log or a replaced table").conflicts("fresh"),
    new Option("--abandon", "give the migration up: drop its slot, publication and follow tables").conflicts([
      "fresh",
      "resync",
      "temporal",
    ]),
    ...temporalOptions("have the workers of this Temporal server do the load"),
  ],
  examples: {
    "ferryc follow": "load, or continue after any stop, and apply changes until a cutover",
    "ferryc follow --fresh --flow orders": "after changing a flow, load it again while the rest go on",
    "ferryc follow --abandon": "back out, leaving nothing on the source",
  },
  async run(cli, options) {
    if (options.flow && !options.fresh) {
      const help = "every flow is followed; to load one again, add `--fresh`";
      throw new FerryError({ code: "F0002", exit: EXIT.usage, message: "`--flow` needs `--fresh`", help });
    }
    return options.abandon ? abandon(cli, options) : follow(cli, options);
  },
};

async function follow(cli: Cli, options: Options): Promise<ExitCode> {
  const loaded = await currentPlan(cli, { plan: options.plan, write: true });
  const target = temporalTarget(options);
  const cluster = target && (await openCluster(loaded.plan, target, process.env));
  const request = { fresh: options.fresh, flows: options.flow, resync: options.resync, yes: options.yes };
  try {
    await followAtTerminal(cli, loaded, options, (how) =>
      followPlan(loaded, request, { ...how, schedule: cluster?.schedule }).finally(() => cluster?.close()),
    );
  } catch (error) {
    // A signal is the usual way to stop a follower, so a person is not shown an error. A script gets its code.
    if (!(error instanceof FerryError) || error.exit !== EXIT.interrupted || cli.format === "json") throw error;
    cli.note("Stopped, with nothing half-written.");
    return EXIT.interrupted;
  }
  const { name } = loaded.plan;
  cli.result(`${cli.paint("green", "Done.")} A cutover has switched \`${name}\`.`, { name, switched: true });
  return EXIT.done;
}

async function abandon(cli: Cli, options: Options): Promise<ExitCode> {
  const loaded = await currentPlan(cli, { plan: options.plan });
  const result = await followAtTerminal(cli, loaded, options, (how) => abandonPlan(loaded, how));
  const { name } = loaded.plan;
  const lines = [
    ...(result.cleaned.length > 0 ? [droppedFrom(result.cleaned)] : []),
    result.abandoned
      ? `${cli.paint("yellow", "Abandoned.")} \`${name}\` is no longer followed. Its targets keep their rows, which nothing has proved right.`
      : `\`${name}\` is not being followed`,
  ];
  cli.result(lines.join("\n"), { name, ...result });
  return EXIT.done;
}
