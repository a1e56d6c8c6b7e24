import { type Plan, scriptName } from "../../runtime/plan/index.js";
import type { Change } from "./core/index.js";

const IS_REFUSED = "which a sink where it has run refuses";

/** A script is known by its sink, stage and name, so one that only moves into its sink's folder has not changed. */
export function diffScripts(old: Plan | undefined, current: Plan): Change[] {
  const [before, now] = [scriptsIn(old), scriptsIn(current)];
  const changes: Change[] = [];
  for (const [id, { path: subject, sink, hash }] of now) {
    if (!before.has(id)) changes.push({ class: "ADDITIVE", subject, detail: `script added, to run once on ${sink}` });
    else if (before.get(id)?.hash !== hash)
      changes.push({ class: "BREAKING", subject, detail: `script edited, ${IS_REFUSED}` });
  }
  for (const [id, { path: subject }] of before) {
    if (!now.has(id)) changes.push({ class: "BREAKING", subject, detail: `script removed, ${IS_REFUSED}` });
  }
  return changes;
}

function scriptsIn(plan: Plan | undefined): Map<string, { path: string; sink: string; hash?: string }> {
  return new Map(
    plan?.scripts?.map(({ path, sink }) => [`${sink}/${scriptName(path)}`, { path, sink, hash: plan.files[path] }]),
  );
}
