import { type PlanScript, type ScriptStage, splitStatements } from "../../runtime/plan/index.js";
import { count } from "../syntax/diagnostics/index.js";

const WHEN: Readonly<Record<ScriptStage, string>> = {
  before: "ahead of the load",
  loaded: "once the rows are in",
  after: "once the checks have passed",
};

/** What `ferryc plan` says of the scripts. `files` has their texts. */
export function explainScripts(scripts: readonly PlanScript[], files: Readonly<Record<string, string>>): string {
  const lines = scripts.map(({ path, stage, sink }) => {
    const { statements } = splitStatements(files[path] ?? "");
    return `  ${path}: ${count(statements.length, "statement")} on ${sink}, ${WHEN[stage]}`;
  });
  return ["scripts, each of which runs once", ...lines].join("\n");
}
