/** Where scripts are, in `ferry/` and in `compiled/` alike. */
export const SCRIPTS_FOLDER = "sql";

/** The folders of scripts, in the order in which they run. */
export const SCRIPT_STAGES = ["before", "loaded", "after"] as const;

export type ScriptStage = (typeof SCRIPT_STAGES)[number];

/** A file of the user's own SQL, which runs once on its sink. */
export interface PlanScript {
  /** `sql/<stage>/<name>.sql`, or `sql/<stage>/<sink>/<name>.sql`. */
  readonly path: string;
  readonly stage: ScriptStage;
  readonly sink: string;
}

export interface Script extends PlanScript {
  readonly text: string;
}

/** A plan's scripts with their texts, in the order in which they run. */
export function scriptsOf(loaded: {
  readonly plan: { readonly scripts?: readonly PlanScript[] };
  readonly files: Readonly<Record<string, string>>;
}): Script[] {
  return (loaded.plan.scripts ?? []).map((script) => ({ ...script, text: loaded.files[script.path] ?? "" }));
}

export function isScriptPath(path: string): boolean {
  return path.startsWith(`${SCRIPTS_FOLDER}/`);
}

/** What tells a script from the others of its sink. It stays the same when the file moves into the sink's folder. */
export function scriptName(path: string): string {
  const segments = path.split("/");
  return `${segments[1]}/${segments.at(-1)}`;
}

const CREATES_EXTENSION = /\bcreate\s+extension\s+(?:if\s+not\s+exists\s+)?"?([\w-]+)/gi;

/** The extensions that these scripts create. */
export function extensionsIn(scripts: readonly Script[]): string[] {
  const found = scripts.flatMap(({ text }) => [...text.matchAll(CREATES_EXTENSION)]);
  return [...new Set(found.map(([, name = ""]) => name.toLowerCase()))];
}
