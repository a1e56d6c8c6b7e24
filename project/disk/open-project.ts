import { LOCK_FILE, type SourceLock } from "../../compiler/config/index.js";
import { loadConfig, type ProjectConfig } from "../../compiler/index.js";
import { type Listings, readLock } from "../../compiler/lock/index.js";
import { type Diagnostic, hasErrors } from "../../compiler/syntax/diagnostics/index.js";
import { hideSecret } from "../../runtime/common/index.js";
import type { CopiedSchema } from "../../runtime/plan/index.js";
import { connectors, type Environment, substitute, variablesIn } from "../../runtime/sources/index.js";
import { ConfigError } from "./config-error.js";
import { holdsConfig, readConfigFiles } from "./read-config-files.js";

/** A config directory that has loaded without error. */
export interface Project {
  /** Absolute. */
  readonly dir: string;
  /** The texts that spans point into. */
  readonly sources: ReadonlyMap<string, string>;
  readonly config: ProjectConfig;
  readonly lock: SourceLock;
  readonly listings: Listings;
  readonly copied: readonly CopiedSchema[];
  /** The environment, with the variables that stand for the config's literal secrets. */
  readonly env: Environment;
  readonly warnings: readonly Diagnostic[];
}

export interface OpenOptions {
  readonly env?: Environment;
  /** Makes an unset variable an error now, and not only when its connection is opened. */
  readonly requireVariables?: boolean;
  /** For a caller that writes the lock afresh, so that a damaged one does not stand in its way. */
  readonly ignoreLock?: boolean;
}

/** Loads a config directory, or throws a `ConfigError` with all that is wrong with it. */
export function openProject(dir: string, options: OpenOptions = {}): Project {
  const { env: given = process.env, requireVariables, ignoreLock } = options;
  const { files: sources, links, diagnostics: unread } = readConfigFiles(dir);
  const blocking = unread.filter(({ span }) => !ignoreLock || span?.file !== LOCK_FILE);
  if (hasErrors(blocking)) throw new ConfigError(blocking, sources);

  const loaded = loadConfig(sources, { connectors: connectors(), links, env: requireVariables ? given : undefined });
  const env = { ...given, ...secretValues(loaded.secrets, given) };
  const { lock, listings, copied, diagnostics: ofLock } = readLock(ignoreLock ? undefined : sources.get(LOCK_FILE));
  const diagnostics = [...loaded.diagnostics, ...ofLock];
  if (!loaded.config || hasErrors(diagnostics)) throw new ConfigError(diagnostics, sources);
  return { dir, sources, config: loaded.config, lock, listings, copied, env, warnings: diagnostics };
}

/** The variables that stand for a config's literal secrets, whatever else may be wrong with it. */
export function literalSecrets(dir: string): Readonly<Record<string, string>> {
  if (!holdsConfig(dir)) return {};
  const { files, links } = readConfigFiles(dir);
  return secretValues(loadConfig(files, { connectors: connectors(), links }).secrets, process.env);
}

function secretValues(secrets: ReadonlyMap<string, string>, env: Environment): Record<string, string> {
  for (const text of secrets.values()) hideSecret(text);
  const whole = [...secrets].filter(([, text]) => variablesIn(text).every((name) => env[name] !== undefined));
  return Object.fromEntries(whole.map(([variable, text]) => [variable, String(substitute(text, env))]));
}
