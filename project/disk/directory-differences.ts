import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { globSync } from "tinyglobby";
import { withoutBom } from "../../compiler/syntax/yaml/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";

/** How a directory differs from what it should hold. */
export interface Differences {
  readonly stale: readonly string[];
  readonly missing: readonly string[];
  /** Written by an earlier compile, and no longer wanted. */
  readonly leftover: readonly string[];
  /** Where a reviewer would take them for ferryc's, although they are not. They are never removed. */
  readonly foreign: readonly string[];
}

/** `extra` are the files that match `patterns` and are not wanted, whoever wrote them. */
export function compareFiles(
  dir: string,
  files: ReadonlyMap<string, string>,
  patterns: readonly string[],
): Record<"stale" | "missing" | "extra", readonly string[]> {
  const listed = new Set(globSync(patterns, { cwd: dir, followSymbolicLinks: false }));
  const [stale, missing]: [string[], string[]] = [[], []];
  for (const [path, text] of files) {
    const found = listed.has(path) ? readText(`${dir}/${path}`) : textAt(dir, path);
    if (found !== text) (found === undefined ? missing : stale).push(path);
  }
  const extra = [...listed].filter((path) => !files.has(path)).sort();
  return { stale, missing, extra };
}

/** Removes what is left over, and writes those of `files` that are missing or stale. */
export function applyDifferences(dir: string, files: ReadonlyMap<string, string>, differences: Differences): void {
  for (const path of differences.leftover) {
    rmSync(join(dir, path), { force: true });
    removeIfEmpty(dir, dirname(path));
  }
  const changed = new Set([...differences.missing, ...differences.stale]);
  for (const folder of new Set([...changed].map(dirname))) mkdirSync(join(dir, folder), { recursive: true });
  for (const [path, text] of files) if (changed.has(path)) writeFileSync(join(dir, path), text);
}

function removeIfEmpty(dir: string, folder: string): void {
  if (folder === "." || readdirSync(join(dir, folder)).length > 0) return;
  rmdirSync(join(dir, folder));
  removeIfEmpty(dir, dirname(folder));
}

export function notOverwriting(dir: string, path: string): FerryError {
  const message = `${join(dir, path)} was not written by ferryc, and would be overwritten`;
  return new FerryError({ code: "F0402", exit: EXIT.refused, message, help: "move it, or choose another `--out`" });
}

export function textAt(dir: string, path: string): string | undefined {
  const file = join(dir, path);
  return existsSync(file) ? readText(file) : undefined;
}

function readText(file: string): string {
  // Git may check text out with CRLF, and an editor may add a byte order mark. Neither is a difference.
  return withoutBom(readFileSync(file, "utf8")).replaceAll("\r\n", "\n");
}
