// From the texts of ferry/ to those of compiled/, as a pure function. compile.ts is the whole pipeline.
export {
  type Compilation,
  compile,
  compileConfig,
  type CompileOptions,
  type EmitOptions,
  copiedSchemas,
  entitiesToLock,
  newTablesRules,
  PLAN_FILE,
} from "./compile.js";
export { loadConfig, type ProjectConfig } from "./load-config.js";
