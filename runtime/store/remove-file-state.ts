import { rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import type { LoadedPlan } from "../plan/index.js";
import { substitute } from "../sources/index.js";
import { openState, type StateLocation } from "./open-state.js";

/** Deletes the migration's runs, if its state is in files. Nothing else in their directory is touched. */
export async function removeFileState(loaded: LoadedPlan, where: StateLocation): Promise<void> {
  const { name, runtime } = loaded.plan;
  if ("connection" in runtime.state) return;
  const { path, base = "." } = runtime.state;
  const root =
    path === undefined
      ? join(where.workDir, "state")
      : resolve(loaded.directory, base, String(substitute(path, where.env)));
  // Oldest first, so that a stop leaves no run that a later one had superseded.
  for (const { id } of await (await openState(loaded, where)).runs())
    await rm(join(root, encodeURIComponent(name), id), { recursive: true, force: true });
}
