import { posix, win32 } from "node:path";
import {
  type CopiedSchema,
  extensionsIn,
  type NewTablesRule,
  type Plan,
  type PlanConnection,
  type PlanRuntime,
  sha256,
} from "../runtime/plan/index.js";
import {
  type ConfigFiles,
  type ConnectionConfig,
  type EntityConfig,
  explainLostQuotes,
  type LoadOptions,
  LOCK_FILE,
  sortedBy,
  type SourceLock,
} from "./config/index.js";
import { compileFlows, sourcesToLock } from "./flows/index.js";
import { loadConfig, type ProjectConfig } from "./load-config.js";
import { listedName, type Listings, readLock } from "./lock/index.js";
import { bronzeTables, compileModels, type ModelInputs, modelSourcesToLock } from "./models/index.js";
import type { ModelProject } from "./models/lower/index.js";
import { emitModels, type EmittedModels } from "./models/plan/index.js";
import { planJson } from "./plan-json.js";
import { emitSchemaData } from "./schema-data/index.js";
import { type Diagnostic, hasErrors } from "./syntax/diagnostics/index.js";

export const PLAN_FILE = "plan.json";

export interface EmitOptions extends ModelInputs {
  /** False checks the models and leaves them out of the plan, for a caller that will not run them. */
  readonly planModels?: boolean;
  /** The path of `ferry/` from the directory that the plan is for. By default the two stand side by side. */
  readonly configFromPlan?: string;
}

export type CompileOptions = LoadOptions & EmitOptions;

export interface Compilation {
  readonly diagnostics: readonly Diagnostic[];
  /** Absent if there is an error. */
  readonly plan?: Plan;
  /** Absent if there is an error, or the project has none. */
  readonly models?: ModelProject;
  /** What `compiled/` holds, by path, `plan.json` included. Empty if there is an error. */
  readonly files: ReadonlyMap<string, string>;
}

/** From the texts of `ferry/` to those of `compiled/`. It touches no disk, network, clock or environment. */
export function compile(files: ConfigFiles, options: CompileOptions): Compilation {
  const { config, diagnostics: ofConfig } = loadConfig(files, options);
  const { lock, listings, copied, diagnostics: ofLock } = readLock(files.get(LOCK_FILE));
  const loading = [...ofConfig, ...ofLock];
  if (!config || hasErrors(loading)) return { diagnostics: loading, files: new Map() };
  const compilation = compileConfig(config, lock, { ...options, listings, copied });
  return { ...compilation, diagnostics: [...loading, ...compilation.diagnostics] };
}

/** What the lock must describe for this config to compile, by `<connection>.<entity>`. */
export function entitiesToLock(config: ProjectConfig): ReadonlyMap<string, EntityConfig> {
  const entities = [...modelSourcesToLock(config), ...sourcesToLock(config)];
  return new Map(entities.map((entity) => [`${entity.connection}.${entity.entity}`, entity]));
}

/** The config's `refuse_new_tables`, each with the tables that are not new. */
export function newTablesRules(config: ProjectConfig, lock: SourceLock, listings?: Listings): NewTablesRule[] {
  return config.newTables.map((rule) => {
    const read = tablesRead(config, lock, rule.connection);
    return { ...rule, known: [...new Set([...read, ...(listings?.get(rule.connection) ?? [])])].sort() };
  });
}

/** The lock's `copied_schema` for the tables that are read. Of one that has been given a flow since, nothing was copied. */
export function copiedSchemas(
  config: ProjectConfig,
  lock: SourceLock,
  copied: readonly CopiedSchema[],
): CopiedSchema[] {
  const names = config.connections.map(({ name }) => name);
  return copied.flatMap(({ connection: recordedAs, tables }) => {
    const recorded = new Map(tables.map(({ table, lines }) => [table, lines]));
    // A connection that has been renamed is known by its tables.
    const hasThem = (name: string): boolean => tablesRead(config, lock, name).some((table) => recorded.has(table));
    const connection = names.includes(recordedAs) ? recordedAs : (names.find(hasThem) ?? recordedAs);
    const read = [...new Set(tablesRead(config, lock, connection))].sort();
    return read.length > 0
      ? { connection, tables: read.map((table) => ({ table, lines: recorded.get(table) ?? [] })) }
      : [];
  });
}

function tablesRead(config: ProjectConfig, lock: SourceLock, source: string): string[] {
  return [...entitiesToLock(config)].flatMap(([key, { connection, entity }]) =>
    connection === source ? listedName(entity, lock.get(key)) : [],
  );
}

/** The second half of `compile`, for a caller that completes the lock in between. */
export function compileConfig(
  config: ProjectConfig,
  lock: SourceLock,
  options: EmitOptions & { readonly listings?: Listings; readonly copied?: readonly CopiedSchema[] } = {},
): Compilation {
  const { diagnostics: ofFlows, flows, follow, files: flowFiles } = compileFlows(config, lock);
  if (hasErrors(ofFlows)) return { diagnostics: explainLostQuotes(ofFlows, config.suspectQuotes), files: new Map() };
  const { project, models, files: modelFiles, diagnostics: ofModels } = planModels(config, lock, flows, options);
  const [diagnostics, files] = [
    [...ofFlows, ...ofModels],
    [...flowFiles, ...modelFiles, ...config.scripts.map(({ path, text }) => [path, text] as const)],
  ];
  if (hasErrors(diagnostics)) return { diagnostics, files: new Map() };

  const base = options.configFromPlan ?? "../ferry";
  const { schemaData, files: dataFiles } = emitSchemaData(config.schemaData);
  const sorted = sortedBy([...files, ...dataFiles], ([path]) => path);
  const scripts = config.scripts.map(({ path, stage, sink }) => ({ path, stage, sink }));
  const heading = { plan_version: 2, name: config.name, config_hash: config.hash } as const;
  const body = {
    connections: config.connections.map((connection) => planConnection(withExtensions(connection, config), base)),
    runtime: { ...config.runtime, state: planState(config.runtime.state, base) },
    flows,
    follow,
    models,
    scripts: scripts.length > 0 ? scripts : undefined,
    schemaData,
    newTables: config.newTables.length > 0 ? newTablesRules(config, lock, options.listings) : undefined,
    copiedSchemas: options.copied?.length ? copiedSchemas(config, lock, options.copied) : undefined,
    files: Object.fromEntries(sorted.map(([path, text]) => [path, sha256(text)])),
  };
  const plan: Plan = { ...heading, plan_hash: sha256(JSON.stringify({ ...heading, ...body })), ...body };
  return { diagnostics, plan, models: project, files: new Map([...sorted, [PLAN_FILE, planJson(plan)]]) };
}

function planModels(
  config: ProjectConfig,
  lock: SourceLock,
  flows: Plan["flows"],
  options: EmitOptions,
): EmittedModels & { readonly project?: ModelProject } {
  const { bronze, diagnostics: unlocked } = bronzeTables(config, lock, flows);
  const { documents } = config.models;
  if (!documents || unlocked.length > 0) return { files: new Map(), diagnostics: unlocked };
  const { project, diagnostics } = compileModels(documents, config, bronze, options);
  if (!project || options.planModels === false) return { project, files: new Map(), diagnostics };
  const emitted = emitModels(project);
  return { ...emitted, project, diagnostics: [...diagnostics, ...emitted.diagnostics] };
}

/** The embedded Postgres must be told as it starts which extensions its scripts will create. */
function withExtensions(connection: ConnectionConfig, { scripts }: ProjectConfig): ConnectionConfig {
  const extensions = extensionsIn(scripts.filter(({ sink }) => sink === connection.name));
  if (!connection.connector.isEmbedded || extensions.length === 0) return connection;
  return { ...connection, options: { ...connection.options, extensions } };
}

function planConnection({ name, type, options, stated, connector }: ConnectionConfig, base: string): PlanConnection {
  const paths = Object.entries(options).flatMap(([key, value]) =>
    connector.options.properties[key]?.["x-ferry-path"] && typeof value === "string" ? [{ key, value }] : [],
  );
  if (paths.some(({ value }) => startsWithVariable(value))) return { name, type, options, stated, base };
  const rebased = paths.map(({ key, value }) => [key, rebase(value, base)]);
  return { name, type, options: { ...options, ...Object.fromEntries(rebased) }, stated };
}

function planState(state: PlanRuntime["state"], base: string): PlanRuntime["state"] {
  if ("connection" in state || state.path === undefined) return state;
  return startsWithVariable(state.path) ? { ...state, base } : { ...state, path: rebase(state.path, base) };
}

/** Only a run can tell whether such a path is relative, so it stays as written and the plan says where it starts. */
function startsWithVariable(path: string): boolean {
  return path.startsWith("${");
}

function rebase(path: string, base: string): string {
  return win32.isAbsolute(path) ? path : posix.join(base, path);
}
