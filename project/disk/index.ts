// A project on disk: reading ferry/, completing its lock from the sources, and writing compiled/.
export { type BuildOptions, buildProject, type BuiltProject } from "./build-project.js";
export { compareCompiled, writeCompiled } from "./compiled-directory.js";
export { ConfigError } from "./config-error.js";
export type { Differences } from "./directory-differences.js";
export { discoverEntities } from "./discover-entities.js";
export { compareExported, writeExported } from "./exported-directory.js";
export { compareSchemas, listNewTables, listSources } from "./list-sources.js";
export { mapOntoSink, SINK_VARIABLE, surveySink } from "./map-onto-sink.js";
export { openProject } from "./open-project.js";
export { holdsConfig, wellKnownPath } from "./read-config-files.js";
export { type ModelInputPaths, readModelInputs } from "./read-model-inputs.js";
export { readUtf8 } from "./read-utf8.js";
export { refuseOversized, saveLock } from "./save-lock.js";
export { SOURCE_VARIABLE, type SourceConnection, readsCsv, sourceConnection, surveySource } from "./survey-source.js";
export { surveyTargets } from "./survey-targets.js";
