import { explainPlan } from "../../compiler/flows/index.js";
import { explainModels } from "../../compiler/models/plan/index.js";
import { explainScripts } from "../../compiler/scripts/index.js";
import { EXIT, printable } from "../../runtime/common/index.js";
import { strategyOf } from "../../runtime/run/phases/index.js";
import type { Command } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { nameTriggers } from "../name-triggers.js";

export const command: Command<{ readonly plan?: string }> = {
  options: [planOption],
  examples: {
    "ferryc plan": "show the config hash, the order of flows, their strategies, columns and DDL",
    "ferryc plan --format json": "print the plan itself",
  },
  async run(cli, options) {
    const loaded = await currentPlan(cli, options);
    const { plan, sqlOf } = loaded;
    const text = [
      explainPlan(plan, sqlOf, strategyOf).trimEnd(),
      ...(plan.scripts ? [explainScripts(plan.scripts, loaded.files)] : []),
      ...(plan.models ? [explainModels(plan.models)] : []),
    ].join("\n\n");
    // A plan holds no secret, and hiding a word that merely equals one would garble it.
    cli.data(`${cli.format === "json" ? JSON.stringify(plan) : text}\n`);
    if (cli.format !== "json")
      cli.result((await nameTriggers(loaded)).map((line) => `\n${printable(line)}`).join(""), {});
    return EXIT.done;
  },
};
