import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import type { ValidateFunction } from "ajv";
import { EXIT, FerryError } from "../common/index.js";
import type { Plan } from "./plan.js";
import { isScriptPath } from "./scripts.js";
import type { Step } from "./step.js";
import { fromVersion1, type PlanVersion1 } from "./version-1.js";
import { sha256 } from "./sha256.js";

const PLAN_FILE = "plan.json";
const PLAN_VERSION = 2;
const STEP_LINE = /^-- step: (.*)\n/m;

/** A plan that is as it was compiled, at today's version. */
export interface LoadedPlan {
  readonly plan: Plan;
  /** Where the plan's relative paths start. */
  readonly directory: string;
  /** `plan.json` and every file that it lists, by path. `loadPlan` takes them back. */
  readonly files: Readonly<Record<string, string>>;
  readonly sqlOf: (step: Step) => string;
}

/** Loads a compiled directory. Throws F0112 if it is not exactly what `ferryc compile` wrote. */
export function readPlan(directory: string): LoadedPlan {
  return assemble(resolve(directory), (path) => {
    try {
      return new TextDecoder().decode(readFileSync(join(directory, path)));
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === "ENOENT" || code === "ENOTDIR") return undefined;
      throw refusal(`cannot read ${path}: ${message}`);
    }
  });
}

/** Loads compiled files from memory, as if they were in `directory`. */
export function loadPlan(files: ReadonlyMap<string, string> | LoadedPlan["files"], directory: string): LoadedPlan {
  const texts: ReadonlyMap<string, string> = files instanceof Map ? files : new Map(Object.entries(files));
  return assemble(resolve(directory), (path) => texts.get(path));
}

/** A stored plan with the connections of today's, whose relative paths suit the place where that one is. */
export function loadStoredPlan(files: LoadedPlan["files"], today: LoadedPlan): LoadedPlan {
  return amendPlan(loadPlan(files, today.directory), { connections: today.plan.connections });
}

/** The plan with some parts replaced, in memory only. Its `files` load as the amended plan, as in a worker thread. */
export function amendPlan(loaded: LoadedPlan, changes: Partial<Plan>): LoadedPlan {
  const text = JSON.stringify(hashed({ ...loaded.plan, ...changes }));
  return loadPlan({ ...loaded.files, [PLAN_FILE]: text }, loaded.directory);
}

/** A stored plan with today's scripts in place of its own. */
export function withScriptsOf(today: LoadedPlan, stored: LoadedPlan): LoadedPlan {
  const merged = (own: LoadedPlan["files"], others: LoadedPlan["files"]): LoadedPlan["files"] =>
    Object.fromEntries([
      ...Object.entries(own).filter(([path]) => !isScriptPath(path)),
      ...Object.entries(others).filter(([path]) => isScriptPath(path)),
    ]);
  const changes = { scripts: today.plan.scripts, files: merged(stored.plan.files, today.plan.files) };
  return amendPlan({ ...stored, files: merged(stored.files, today.files) }, changes);
}

function assemble(directory: string, read: (path: string) => string | undefined): LoadedPlan {
  const textOf = (path: string): string => {
    const text = read(path);
    if (text === undefined) throw refusal(`the plan in ${directory} has no ${path}`);
    // Git may check text out with CRLF. No compiled literal spans lines, so this changes no value.
    return text.replaceAll("\r\n", "\n");
  };
  const planText = textOf(PLAN_FILE);
  const stored = parseStored(planText);
  const texts = new Map(Object.keys(stored.files).map((path) => [path, textOf(path)]));
  const edited = [...texts].filter(([path, text]) => stored.files[path] !== sha256(text)).map(([path]) => path);
  if (edited.length > 0) throw changed(edited);

  const steps = new Map([...texts].flatMap(([path, text]) => (isScriptPath(path) ? [] : [[path, splitSteps(text)]])));
  const sqlOf = (step: Step): string => {
    const sql = steps.get(step.file)?.get(step.name);
    if (sql === undefined) throw refusal(`${PLAN_FILE} names the step \`${step.name}\`, which ${step.file} lacks`);
    return sql;
  };
  const files = { [PLAN_FILE]: planText, ...Object.fromEntries(texts) };
  if (isCurrent(stored)) return { plan: stored, directory, files, sqlOf };
  checkReferences(stored);
  forEachStep([stored.flows, stored.models], sqlOf);
  return { plan: hashed(fromVersion1(stored, sqlOf)), directory, files, sqlOf };
}

/** Reads `plan.json` alone, for a caller that will not run it. */
export function parsePlan(text: string): Plan {
  const stored = parseStored(text);
  return isCurrent(stored) ? stored : hashed(fromVersion1(stored, () => ""));
}

/** Today's plan is what was compiled if its hash holds. One of version 1 has none, so its shape is checked. */
function parseStored(text: string): Plan | PlanVersion1 {
  let value: { readonly plan_version?: unknown; readonly plan_hash?: unknown } | null;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw refusal(`${PLAN_FILE} is not JSON: ${(error as Error).message}`);
  }
  const version = value?.plan_version;
  if (version === 1) {
    // It is large, and few runs need it.
    const validate: ValidateFunction<PlanVersion1> = createRequire(import.meta.url)("#generated/plan-version-1.cjs");
    if (validate(value)) return value;
    const [first] = validate.errors ?? [];
    throw refusal(`${PLAN_FILE} is damaged: ${first?.instancePath || "its top level"} ${first?.message}`);
  }
  if (version === PLAN_VERSION) {
    if (value?.plan_hash !== hashed(value as Plan).plan_hash) throw changed([PLAN_FILE]);
    return value as Plan;
  }
  const found = version === undefined ? "no plan_version" : `plan_version ${JSON.stringify(version)}`;
  throw refusal(
    `${PLAN_FILE} has ${found}, and this ferryc runs versions up to ${PLAN_VERSION}`,
    "run it with the ferryc that compiled it, or run `ferryc compile` again",
  );
}

function checkReferences(plan: PlanVersion1): void {
  const connections = new Set(plan.connections.map(({ name }) => name));
  const warehouse = plan.models?.connection;
  if (warehouse !== undefined && !connections.has(warehouse)) {
    throw refusal(`${PLAN_FILE} is damaged: the models need \`${warehouse}\`, which is no connection`);
  }
  const earlier = new Set<string>();
  for (const flow of plan.flows) {
    const used = [flow.sink, flow.driver.connection, ...flow.joins.map(({ input }) => input.connection)];
    const unknown = used.find((name) => !connections.has(name)) ?? flow.after.find((a) => !earlier.has(a.flow))?.flow;
    if (unknown !== undefined) {
      throw refusal(`${PLAN_FILE} is damaged: flow \`${flow.name}\` needs \`${unknown}\`, which does not precede it`);
    }
    earlier.add(flow.name);
  }
}

function splitSteps(text: string): ReadonlyMap<string, string> {
  const parts = text.split(STEP_LINE);
  const steps = new Map<string, string>();
  for (let at = 1; at < parts.length; at += 2) steps.set(parts[at] ?? "", parts[at + 1]?.trim() ?? "");
  return steps;
}

function forEachStep(value: unknown, visit: (step: Step) => void): void {
  if (typeof value !== "object" || value === null) return;
  if ("file" in value && "name" in value) visit(value as Step);
  else for (const child of Object.values(value)) forEachStep(child, visit);
}

function isCurrent(stored: Plan | PlanVersion1): stored is Plan {
  return stored.plan_version === PLAN_VERSION;
}

function hashed(plan: Omit<Plan, "plan_hash">): Plan {
  return { ...plan, plan_hash: sha256(JSON.stringify({ ...plan, plan_hash: undefined })) };
}

function changed(paths: readonly string[]): FerryError {
  return refusal(`changed since the plan was compiled: ${paths.join(", ")}`);
}

function refusal(message: string, help = "compiled files are not edited by hand: run `ferryc compile`"): FerryError {
  return new FerryError({ code: "F0112", exit: EXIT.refused, message, help });
}
