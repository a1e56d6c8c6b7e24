import type { Script } from "../runtime/plan/index.js";
import { type ConfigFiles, type ConfigReading, hashConfig, type LoadOptions, readConfig } from "./config/index.js";
import { type ConfigWithModels, readDocuments } from "./models/read/index.js";
import { readScripts } from "./scripts/index.js";
import { hasErrors } from "./syntax/diagnostics/index.js";

/** All of a `ferry/` directory but its source lock. */
export interface ProjectConfig extends ConfigWithModels {
  readonly hash: string;
  /** In the order in which they run. */
  readonly scripts: readonly Script[];
}

export interface LoadedConfig extends ConfigReading {
  /** Absent if there is an error. */
  readonly config?: ProjectConfig;
}

/** Reads a config and its models. It checks everything that needs no source lock, and reports every error at once. */
export function loadConfig(files: ConfigFiles, options: LoadOptions): LoadedConfig {
  const { config, diagnostics: ofConfig, secrets } = readConfig(files, options);
  const { documents, diagnostics: ofModels = [] } = config?.models.files.size ? readDocuments(config.models.files) : {};
  const diagnostics = [...ofConfig, ...ofModels];
  if (!config || hasErrors(diagnostics)) return { diagnostics, secrets };
  // Only a config without errors is sure to name all its sinks.
  const sinks = [...new Set(config.flows.map(({ sink }) => sink.value))].sort();
  const { scripts, diagnostics: ofScripts } = readScripts(files, sinks);
  if (hasErrors(ofScripts)) return { diagnostics: [...diagnostics, ...ofScripts], secrets };
  const models = { ...config.models, documents };
  return { config: { ...config, models, scripts, hash: hashConfig(config, documents) }, diagnostics, secrets };
}
