import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { cachedFolder } from "./servers/programs.js";

const VERSION = "12.11.1";

/** A `node_modules` that holds SQLite's driver. It is compiled once, outside the repository, so that `npm ci` need not. */
export async function sqliteModules(): Promise<string> {
  const folder = cachedFolder(`better-sqlite3-${VERSION}-abi${process.versions.modules}`);
  if (!existsSync(folder)) {
    const cwd = mkdtempSync(`${folder}-`);
    writeFileSync(join(cwd, "package.json"), "{}\n");
    // Unoptimised, it compiles in a quarter of the time.
    const env = { ...process.env, CFLAGS: "-O0", CXXFLAGS: "-O0", npm_config_build_from_source: "true" };
    const npm = (...args) => promisify(execFile)("npm", args, { cwd, env });
    try {
      await npm("install", "--ignore-scripts", "--no-audit", "--no-fund", `better-sqlite3@${VERSION}`);
      await npm("rebuild", "better-sqlite3");
      if (!existsSync(folder)) renameSync(cwd, folder);
    } finally {
      rmSync(cwd, { recursive: true, force: true });
    }
  }
  return join(folder, "node_modules");
}
