// Builds `generated/` (what would otherwise be compiled at every start) and then `dist/`.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bundle } from "./bundle.js";

const root = join(import.meta.dirname, "..");
for (const folder of ["generated", "dist"]) rmSync(join(root, folder), { recursive: true, force: true });
mkdirSync(join(root, "generated"));

// Each generator exports `generate(root)`, which returns a map from file name to text.
for (const name of readdirSync(join(root, "scripts/generators"))) {
  const { generate } = await import(`./generators/${name}`);
  for (const [file, text] of Object.entries(await generate(root))) writeFileSync(join(root, "generated", file), text);
}

const tsc = spawnSync(process.execPath, [join(root, "node_modules/typescript/bin/tsc")], {
  cwd: root,
  stdio: "inherit",
});
await bundle(root);
process.exitCode = tsc.status ?? 1;
