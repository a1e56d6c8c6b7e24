import { dirname, join, relative, sep } from "node:path";
import { LOCK_FILE } from "../../compiler/config/index.js";
import { compileConfig, type EmitOptions, entitiesToLock } from "../../compiler/index.js";
import { extendLock } from "../../compiler/lock/index.js";
import type { ModelProject } from "../../compiler/models/lower/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import type { Plan } from "../../runtime/plan/index.js";
import { ConfigError } from "./config-error.js";
import { discoverEntities, type DiscoverOptions } from "./discover-entities.js";
import { listSources } from "./list-sources.js";
import type { Project } from "./open-project.js";
import { saveLock } from "./save-lock.js";

/** A project with what it compiles to. */
export interface BuiltProject extends Project {
  readonly plan: Plan;
  readonly models?: ModelProject;
  /** What `outDir` should hold, by path. */
  readonly files: ReadonlyMap<string, string>;
  readonly outDir: string;
}

export interface BuildOptions extends Pick<DiscoverOptions, "onEntity">, Omit<EmitOptions, "configFromPlan"> {
  /** Whether to connect for the entities that the lock lacks. Without it, they are errors. */
  readonly discover: boolean;
  /** Adds what was discovered to the lock's file. */
  readonly saveLock?: boolean;
  /** The absolute directory that the plan is for; `compiled` beside the config by default. Nothing is written there. */
  readonly outDir?: string;
}

/** Compiles a project, or throws a `ConfigError`. */
export async function buildProject(project: Project, options: BuildOptions): Promise<BuiltProject> {
  const { dir, config, sources, listings, copied } = project;
  const lacking = new Map([...entitiesToLock(config)].filter(([name]) => !project.lock.has(name)));
  let { lock } = project;
  if (options.discover && lacking.size > 0) {
    lock = new Map([...lock, ...(await discoverEntities(project, lacking, options))]);
    if (options.saveLock) {
      const text = sources.get(LOCK_FILE);
      saveLock(dir, extendLock(text ?? "", lock, text === undefined ? await listSources(project) : listings, copied));
    }
  }
  const outDir = options.outDir ?? join(dirname(dir), "compiled");
  if (relative(outDir, dir) === "") {
    const help = "choose a directory of its own, such as `compiled`";
    throw new FerryError({
      code: "F0103",
      exit: EXIT.usage,
      message: "the plan cannot go into the config directory",
      help,
    });
  }
  const configFromPlan = relative(outDir, dir).replaceAll(sep, "/");
  const { plan, models, files, diagnostics } = compileConfig(config, lock, {
    ...options,
    configFromPlan,
    listings,
    copied,
  });
  const all = [...project.warnings, ...diagnostics];
  if (!plan) throw new ConfigError(all, sources);
  return { ...project, lock, warnings: all, plan, models, files, outDir };
}
