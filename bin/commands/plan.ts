import { explainPlan } from "../../compiler/flows/index.js";
import { explainModels } from "../../compiler/models/plan/index.js";
import { explainSchemaData } from "../../compiler/schema-data/index.js";
import { explainScripts } from "../../compiler/scripts/index.js";
import { EXIT, printable } from "../../runtime/common/index.js";
import { planAsMermaid, planPage } from "../../runtime/pages/index.js";
import { strategyOf } from "../../runtime/run/phases/index.js";
import type { Command } from "../command.js";
import { currentPlan, planOption } from "../current-plan.js";
import { nameTriggers } from "../name-triggers.js";
import { pageOption, savePage } from "../page-option.js";

export const command: Command<{ readonly plan?: string; readonly out?: string }> = {
  options: [planOption, pageOption("write a page that draws the tables beside their sources, in place of the text")],
  formats: ["mermaid"],
  examples: {
    "ferryc plan": "show the config hash, the order of flows, their strategies, columns and DDL",
    "ferryc plan --out plan.html": "draw the tables, with their keys, references and sources",
    "ferryc plan --format mermaid": "print that diagram for a pull request",
    "ferryc plan --format json": "print the plan itself",
  },
  async run(cli, options) {
    const loaded = await currentPlan(cli, options);
    if (options.out !== undefined) {
      await savePage(cli, options.out, await planPage(loaded));
      if (cli.format === "text") return EXIT.done;
    }
    if (cli.format === "mermaid") {
      cli.data(`${planAsMermaid(loaded)}\n`);
      return EXIT.done;
    }
    const { plan, sqlOf } = loaded;
    const text = [
      explainPlan(plan, sqlOf, strategyOf).trimEnd(),
      ...(plan.scripts ? [explainScripts(plan.scripts, loaded.files)] : []),
      ...(plan.schemaData ? [explainSchemaData(plan.schemaData)] : []),
      ...(plan.models ? [explainModels(plan.models)] : []),
    ].join("\n\n");
    // A plan holds no secret, and hiding a word that merely equals one would garble it.
    cli.data(`${cli.format === "json" ? JSON.stringify(plan) : text}\n`);
    if (cli.format !== "json")
      cli.result((await nameTriggers(loaded)).map((line) => `\n${printable(line)}`).join(""), {});
    return EXIT.done;
  },
};
