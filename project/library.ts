import { resolve } from "node:path";
import { type Compilation, compile as compileFiles, type CompileOptions } from "../compiler/index.js";
import { editorSchemas } from "../compiler/init/index.js";
import type { ModelInputs } from "../compiler/models/index.js";
import type { Diagnostic } from "../compiler/syntax/diagnostics/index.js";
import type { Cleaned, CleanRequest } from "../runtime/clean/index.js";
import type { DryRunRequest } from "../runtime/dry-run/index.js";
import {
  type MigrationStatus,
  prunePlan as pruneRejects,
  type RunOptions as PlanRunOptions,
  runPlan,
  type RunRequest,
  runStatus,
} from "../runtime/execute/index.js";
import type {
  Abandoned,
  CutoverRequest,
  FollowOptions as PlanFollowOptions,
  FollowRequest,
} from "../runtime/follow/index.js";
import type { Pruned } from "../runtime/models/index.js";
import { type LoadedPlan, loadPlan } from "../runtime/plan/index.js";
import type { DryRunReport } from "../runtime/report/index.js";
import type { CutoverReport, RunReport } from "../runtime/results/index.js";
import { connectors, type Environment } from "../runtime/sources/index.js";
import { type Verification, type VerifyOptions, verifyPlan } from "../runtime/verify/index.js";
import { buildProject, openProject, writeCompiled } from "./disk/index.js";

export interface CompileDirectoryOptions extends ModelInputs {
  /** The directory that the plan is for: `compiled` beside the config by default. */
  readonly out?: string;
  /** Saves the plan there, and what was discovered in the lock. */
  readonly write?: boolean;
  readonly env?: Environment;
}

export type RunOptions = Partial<Pick<PlanRunOptions, "workDir" | "env" | "signal" | "onEvent">>;

export type FollowOptions = Partial<Pick<PlanFollowOptions, "workDir" | "env" | "signal" | "onEvent">>;

// Beside the plan and not in it, so that logging a plan shows no secret.
const environments = new WeakMap<LoadedPlan, Environment>();

/** Compiles the texts of a config directory, by path. It reads nothing else, and reports errors as diagnostics. */
export function compile(
  files: ReadonlyMap<string, string> | Readonly<Record<string, string>>,
  options: Partial<CompileOptions> = {},
): Compilation {
  const texts = files instanceof Map ? files : new Map(Object.entries(files));
  return compileFiles(texts, { connectors: connectors(), ...options });
}

/** Compiles a config directory, connecting only for what its lock lacks. It throws a `ConfigError` if it cannot. */
export async function compileDirectory(
  dir: string,
  { out, write, env, steps, imports }: CompileDirectoryOptions = {},
): Promise<LoadedPlan & { readonly warnings: readonly Diagnostic[] }> {
  const options = {
    steps,
    imports,
    discover: true,
    saveLock: write,
    outDir: out === undefined ? undefined : resolve(out),
  };
  const built = await buildProject(openProject(resolve(dir), { env }), options);
  if (write) writeCompiled(built.outDir, built.files);
  const loaded = { ...loadPlan(built.files, built.outDir), warnings: built.warnings };
  environments.set(loaded, built.env);
  return loaded;
}

/** Runs a plan. It throws a `FerryError` for what is refused before any write; any other end is in the report. */
export function run(
  plan: LoadedPlan,
  request: RunRequest = { kind: "run" },
  options: RunOptions = {},
): Promise<RunReport> {
  return runPlan(plan, request, withDefaults(plan, options));
}

/** Does all that a run would, and keeps nothing. The report's `exit` is 0 only if the run would succeed. */
export async function dryRun(
  plan: LoadedPlan,
  request: DryRunRequest = {},
  options: RunOptions = {},
): Promise<DryRunReport> {
  const { dryRunPlan } = await import("../runtime/dry-run/index.js");
  return dryRunPlan(plan, request, withDefaults(plan, options));
}

/** Drops what ferryc keeps of a finished migration. Dead letters and ids go only with `yes`. */
export async function clean(plan: LoadedPlan, request: CleanRequest = {}, options: RunOptions = {}): Promise<Cleaned> {
  const { cleanPlan } = await import("../runtime/clean/index.js");
  return cleanPlan(plan, request, withDefaults(plan, options));
}

/** The runs of a plan's migration, and one of them in full: by default the latest. */
export function status(plan: LoadedPlan, id?: string, options: RunOptions = {}): Promise<MigrationStatus> {
  return runStatus(plan, id, withDefaults(plan, options));
}

/** Reads the source again, and lists the target rows that are missing, extra or different. */
export function verify(plan: LoadedPlan, options: VerifyOptions = {}): Promise<Verification> {
  return verifyPlan(plan, { ...options, env: withDefaults(plan, { env: options.env }).env });
}

/**
 * Loads a plan, or continues where it stopped, and applies the sources' changes. It resolves once a cutover has
 * switched. Any other end is a `FerryError`, whose `exit` is 130 if the signal stopped it.
 */
export async function follow(
  plan: LoadedPlan,
  request: FollowRequest = {},
  options: FollowOptions = {},
): Promise<void> {
  const { followPlan } = await import("../runtime/follow/index.js");
  return followPlan(plan, request, withDefaults(plan, options));
}

/**
 * Proves a followed migration right, and finishes it. A failed check is in the report. It throws a `FerryError` for a
 * refusal, a lost log, or a source that is still written.
 */
export async function cutover(
  plan: LoadedPlan,
  request: CutoverRequest = {},
  options: FollowOptions = {},
): Promise<CutoverReport> {
  const { cutOverPlan } = await import("../runtime/follow/index.js");
  return cutOverPlan(plan, request, withDefaults(plan, options));
}

/** Gives up following: drops the slot, the publication and the follow tables. The targets keep their rows. */
export async function abandon(plan: LoadedPlan, options: FollowOptions = {}): Promise<Abandoned> {
  const { abandonPlan } = await import("../runtime/follow/index.js");
  return abandonPlan(plan, withDefaults(plan, options));
}

/** Deletes the quarantined rows of a plan's models that are past their retention. */
export function prunePlan(plan: LoadedPlan, options: Pick<RunOptions, "env" | "signal"> = {}): Promise<Pruned[]> {
  return pruneRejects(plan, withDefaults(plan, options));
}

/** What `ferryc schema` prints, with the options of every registered connector. */
export function schemas(): Readonly<Record<string, object>> {
  return Object.fromEntries(editorSchemas(connectors()));
}

function withDefaults<Options extends Pick<RunOptions, "workDir" | "env">>(
  plan: LoadedPlan,
  options: Options,
): Options & Pick<PlanRunOptions, "workDir"> {
  const known = environments.get(plan);
  const env = known ? { ...known, ...options.env } : options.env;
  return { ...options, env, workDir: options.workDir ?? resolve(plan.directory, "../.ferry") };
}
