import { Option } from "commander";
import { type Cleaned, cleanPlan } from "../../runtime/clean/index.js";
import { counted, EXIT, printable } from "../../runtime/common/index.js";
import type { RunEvent } from "../../runtime/results/index.js";
import type { Command } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { askYesOrNo, canAsk } from "../running/ask-yes-or-no.js";
import { attend } from "../running/attend.js";
import { noticeLine } from "../running/progress.js";
import { paragraphs } from "../running/summary.js";

export const command: Command<{ readonly plan?: string; readonly yes?: boolean }> = {
  options: [planOption, new Option("--yes", "do not ask before deleting dead letters and ids")],
  examples: { "ferryc clean": "leave only the application's tables on the sink" },
  async run(cli, options) {
    const loaded = await currentPlan(cli, { plan: options.plan });
    const notify = (message: string): void => cli.note(noticeLine(message, cli));
    const onEvent = (event: RunEvent): void => (event.kind === "notice" ? notify(event.message) : undefined);
    const confirm = canAsk(cli) ? askYesOrNo : undefined;
    const cleaned = await attend(cli, { options, notify, afterLeaving: "`ferryc clean` does what is left" }, (signal) =>
      cleanPlan(loaded, { yes: options.yes }, { workDir: cli.workDir, signal, onEvent, confirm }),
    );
    cli.result(summary(loaded.plan.name, cleaned), cleaned);
    return EXIT.done;
  },
};

function summary(name: string, { schemas, runs, deadLetters, ids, scripts }: Cleaned): string {
  if (schemas.length === 0 && runs === 0) return `ferryc keeps nothing of \`${name}\``;
  const done = schemas.map(({ connection, keptFor }) =>
    keptFor.length === 0
      ? `${connection}: dropped ferryc's tables`
      : `${connection}: deleted the rows of \`${name}\` from ferryc's tables, which stay for ${printable(keptFor.join(", "))}`,
  );
  const lost = [
    `\`status\` and \`resume\` have forgotten ${counted(runs, "run")}, and \`run --fresh\` takes the tables for the application's, so it asks first.`,
    deadLetters > 0
      ? `${counted(deadLetters, "dead letter")} went: \`replay\` cannot load those records, and \`verify\` no longer knows that they were rejected.`
      : "`replay` and `verify` have no record of rejections to go by.",
    ids > 0 &&
      `${counted(ids, "id")} went: \`id_of\` would give other numbers, so \`verify\` cannot compare those tables, and only a \`run --fresh\` of every flow loads them right.`,
    scripts > 0 && `The record of ${counted(scripts, "script")} went: another run would run them again.`,
  ];
  return paragraphs([done, lost.filter((line) => line !== false)]);
}
