import type { Located } from "../syntax/diagnostics/index.js";
import { entriesOf, itemsOf, type YamlNode, type YamlString } from "../syntax/yaml/index.js";
import type { Problems } from "./problems.js";

export type Environment = Readonly<Record<string, string | undefined>>;

export const VARIABLE = /\$\{([A-Za-z_]\w*)\}/g;

/** Checks the form of each `${NAME}`, and that it is set if there is an `env`. No message shows a value. */
export function checkVariables(value: YamlString, env: Environment | undefined, problems: Problems): void {
  if (value.value.replace(VARIABLE, "").includes("${")) {
    const help = "there are no defaults and no `${file:…}`: export the value before running ferryc";
    problems.explain("F0108", value, "`${` must start a variable, written `${NAME}`", help);
    return;
  }
  const unset = new Set(variablesOf(value.value).filter((name) => env && typeof env[name] !== "string"));
  if (unset.size === 0) return;
  const help = "export it before running ferryc; values are read only from the environment";
  problems.error("F0108", value, `environment variable not set: ${[...unset].join(", ")}`, help);
}

export function variablesOf(text: string): readonly string[] {
  return Array.from(text.matchAll(VARIABLE), (match) => match[1] ?? "");
}

/** Reports every `${` at or below a node, in keys too. `where` completes "`${` in …". */
export function forbidVariables(node: YamlNode | undefined, where: string, problems: Problems): void {
  if (node?.kind === "string") forbidIn(node, where, problems);
  for (const item of itemsOf(node)) forbidVariables(item, where, problems);
  for (const { key, value } of entriesOf(node)) {
    forbidIn(key, where, problems);
    forbidVariables(value, where, problems);
  }
}

function forbidIn(text: Located<string>, where: string, problems: Problems): void {
  if (!text.value.includes("${")) return;
  problems.explain(
    "F0108",
    text,
    `\`\${\` in ${where}: environment variables are substituted only in connections' options and runtime.state.path`,
    "write the value itself, so that it is part of the config hash",
  );
}
