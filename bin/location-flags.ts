import { dirname, join, resolve } from "node:path";
import { type Cli, shownPath } from "./cli.js";
import type { TemporalOptions } from "./temporal-options.js";

type Flag = readonly [name: string, value: string | undefined];

/** The options of a command that say where its plan and its workers are. */
export type LocationOptions = Partial<TemporalOptions> & { readonly plan?: string };

const SCHEDULED = /^`ferryc (run|resume|retry|replay|follow(?! --abandon))/;
const PLANNED = /^`ferryc (follow|cutover|status|verify|plan|prune|clean|worker)/;

/** Adds to each `ferryc …` in a message those of the location flags that its command takes. */
export function withLocationFlags(text: string, cli: Cli, options: LocationOptions): string {
  return text.replace(/`ferryc [^`]*/g, (command) => {
    const taken = SCHEDULED.test(command) ? options : PLANNED.test(command) ? { plan: options.plan } : {};
    return command + locationFlags(cli, taken);
  });
}

/** The options without which a suggested command would not find this project and its runs, each after a space. */
export function locationFlags(
  { configDir, workDir, modelInputs, connectorFiles }: Cli,
  { plan, temporal, namespace, taskQueue }: LocationOptions = {},
): string {
  const flags: readonly Flag[] = [
    ["--plan", plan],
    ["--temporal", temporal],
    ["--namespace", temporal && namespace],
    ["--task-queue", temporal && taskQueue],
    ["--config", configDir === resolve("ferry") ? undefined : shownPath(configDir)],
    ["--work-dir", workDir === join(dirname(configDir), ".ferry") ? undefined : shownPath(workDir)],
    ["--steps", modelInputs.steps],
    ...Array.from(modelInputs.import ?? [], ([alias, file]): Flag => ["--import", `${alias}=${file}`]),
    ...connectorFiles.map((file): Flag => ["--connector", file]),
  ];
  return flags.map(([name, value]) => (value === undefined ? "" : ` ${name} ${shellWord(value)}`)).join("");
}

function shellWord(text: string): string {
  return /^[\w.:/=-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
