import { readdirSync, realpathSync, statSync } from "node:fs";
import { basename, dirname, posix, resolve } from "node:path";
import { compareText, includeMatcher, isYamlUnder, LOCK_FILE } from "../../compiler/config/index.js";
import { lockTooLarge } from "../../compiler/lock/index.js";
import { isScriptFile } from "../../compiler/scripts/index.js";
import type { Diagnostic } from "../../compiler/syntax/diagnostics/index.js";
import { child, MAX_FILE_BYTES, readYaml, stringsOf, tooLarge } from "../../compiler/syntax/yaml/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import { SCRIPTS_FOLDER } from "../../runtime/plan/index.js";
import { readUtf8 } from "./read-utf8.js";

export interface ConfigReading {
  readonly files: ReadonlyMap<string, string>;
  /** From each second path to a file to the first. */
  readonly links: ReadonlyMap<string, string>;
  /** Of the files that could not be read. */
  readonly diagnostics: readonly Diagnostic[];
}

const WELL_KNOWN = ["ferry", "connections", "runtime"].flatMap((stem) => [`${stem}.yaml`, `${stem}.yml`]);

/** Reads what the compiler may need of a config directory, and of the files that it includes. */
export function readConfigFiles(dir: string): ConfigReading {
  checkDirectory(dir);
  const [files, links, byRealPath] = [new Map<string, string>(), new Map<string, string>(), new Map<string, string>()];
  const diagnostics: Diagnostic[] = [];

  /** `stored` is how the directory spells the name. */
  function read(file: string, stored = file): void {
    try {
      const real = realpathSync(resolve(dir, stored));
      // One script may be linked into the folders of several sinks, and runs on each.
      const first = isScriptFile(file) ? undefined : byRealPath.get(real);
      if (first !== undefined && first !== file) links.set(file, first);
      if (first !== undefined) return;
      byRealPath.set(real, file);
      const stats = statSync(real);
      if (!stats.isFile()) diagnostics.push(unreadable(file, "it is not a file"));
      else if (stats.size > MAX_FILE_BYTES) diagnostics.push(file === LOCK_FILE ? lockTooLarge() : tooLarge(file));
      else {
        const text = readUtf8(real);
        if (text === undefined) diagnostics.push(unreadable(file, "it is not UTF-8 text; save it as that"));
        else files.set(file, text);
      }
    } catch (cause) {
      diagnostics.push(unreadable(file, (cause as Error).message));
    }
  }

  const present = readdirSync(dir).sort(compareText);
  for (const file of [...WELL_KNOWN, LOCK_FILE]) {
    const [stored, twin] = present.filter((name) => name.toLowerCase() === file);
    if (twin !== undefined) diagnostics.push(unreadable(twin, `${stored} is there too; merge them into one`));
    if (stored !== undefined) read(file, stored);
  }
  for (const folder of ["flows", "models"]) {
    for (const file of listFiles(dir, folder, Infinity)) if (isYamlUnder(folder, file)) read(file);
  }
  for (const file of listFiles(dir, SCRIPTS_FOLDER, Infinity)) if (isScriptFile(file)) read(file);
  const manifest = readYaml("", files.get("ferry.yaml") ?? files.get("ferry.yml") ?? "").root;
  for (const { value } of stringsOf(child(manifest, "include"))) {
    const segments = posix.normalize(value).split("/");
    const wild = segments.findIndex((segment) => segment.includes("*"));
    const depth = value.includes("**") ? Infinity : segments.length - wild;
    const candidates = wild < 0 ? [segments.join("/")] : listFiles(dir, segments.slice(0, wild).join("/"), depth);
    for (const file of candidates.filter(includeMatcher(value))) if (kindOf(resolve(dir, file)) === "file") read(file);
  }
  return { files, links, diagnostics };
}

export function holdsConfig(dir: string): boolean {
  return kindOf(dir) === "directory" && ["ferry.yaml", "ferry.yml"].some((name) => kindOf(wellKnownPath(dir, name)));
}

/** The path of a file such as `runtime.yaml`, in whatever case the directory spells it. */
export function wellKnownPath(dir: string, file: string): string {
  if (kindOf(resolve(dir, file))) return resolve(dir, file);
  return resolve(dir, readdirSync(dir).find((name) => name.toLowerCase() === file) ?? file);
}

function checkDirectory(dir: string): void {
  const refuse = (code: string, message: string, help: string): never => {
    throw new FerryError({ code, exit: EXIT.invalidConfig, message, help });
  };
  const kind = kindOf(dir);
  if (kind === "file") {
    refuse("F0103", `${basename(dir)} is a file, and a config is a directory`, `use \`--config ${dirname(dir)}\``);
  }
  if (holdsConfig(dir)) return;
  const near = [resolve(dir, "ferry"), dirname(dir)].find(holdsConfig);
  const help = near ? `use \`--config ${near}\`` : "name one with `--config`, or write one with `ferryc init`";
  if (kind === undefined) refuse("F0101", `there is no config directory ${dir}`, help);
  refuse("F0103", `${dir} has no ferry.yaml, which marks a config directory`, help);
}

function kindOf(path: string): "file" | "directory" | undefined {
  try {
    return statSync(path).isDirectory() ? "directory" : "file";
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "EACCES") throw cause;
    return undefined;
  }
}

/** The paths below `folder`, hidden directories apart. A link that leads nowhere is listed, so that it is reported. */
function listFiles(dir: string, folder: string, depth: number, above: readonly string[] = []): string[] {
  const absolute = resolve(dir, folder);
  if (depth < 1 || kindOf(absolute) !== "directory") return [];
  const real = realpathSync(absolute);
  if (above.includes(real)) return [];
  return readdirSync(absolute)
    .sort(compareText)
    .flatMap((name) => {
      const path = posix.join(folder, name);
      if (kindOf(resolve(dir, path)) !== "directory") return [path];
      return name.startsWith(".") ? [] : listFiles(dir, path, depth - 1, [...above, real]);
    });
}

function unreadable(file: string, why: string): Diagnostic {
  return {
    severity: "error",
    code: "F0101",
    span: { file, start: 0, end: 0 },
    message: `cannot read the file: ${why}`,
  };
}
