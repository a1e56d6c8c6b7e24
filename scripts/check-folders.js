// Holds the order of the source's folders, so that none imports another in a cycle. `npm run lint` runs it.
import { readFileSync } from "node:fs";
import { join, posix } from "node:path";
import { globSync } from "tinyglobby";

const within = (parent, names) => names.split(" ").map((name) => posix.join(parent, name));

/**
 * A folder imports only those before it. `.` is the parent itself, whose files put its subfolders together, and `*` is
 * any other subfolder: those may not import each other.
 */
const ORDER = [
  ...within("runtime", "common plan postgres results report pages"),
  ...within("runtime/records", ". bson json documents rows"),
  ...within(
    "runtime/sources",
    "connector postgres/connect postgres/catalog postgres/log postgres/read postgres/dump postgres mysql/connect mysql/catalog mysql/log mysql/read * .",
  ),
  ...within("runtime", "profile letters store"),
  ...within("runtime/sink", "session inspect alter preflight phases follow ."),
  ...within("runtime", "models scripts work schema-data apply/constraints apply changes"),
  ...within("runtime/verify", "compare live ."),
  ...within("runtime", "load run/start run/phases"),
  ...within("runtime/schedule", ". local temporal"),
  ...within("runtime", "execute dry-run clean follow"),

  ...within("compiler/syntax", "diagnostics yaml grammar"),
  "compiler/sql",
  ...within(
    "compiler/core",
    "graph types dialects typed fragments conversions coercions operators functions check lower .",
  ),
  ...within("compiler", "config/schemas config lock scripts schema-data"),
  ...within("compiler/flows", "ir resolve analyse lower push finish follow ."),
  ...within("compiler/models", "core read read/steps resolve/transforms resolve/expressions"),
  ...within("compiler/models", "resolve/silver resolve/gold resolve/imports check"),
  ...within("compiler/models", "lower lower/silver lower/gold outline plan query ."),
  ...within("compiler/export", "core sql dbt sqlmesh semantic ."),
  ...within("compiler/review", "core models ."),
  ...within("compiler", "init init/into init/models ."),

  ...within("project", "disk testing ."),
  ...within("bin", ". running following commands"),
];

function placeOf(folder) {
  return ORDER.indexOf(ORDER.includes(folder) ? folder : posix.join(folder, "../*"));
}

const root = join(import.meta.dirname, "..");
const faults = [];
for (const file of globSync(["{bin,project,compiler,runtime}/**/*.ts", "!**/*.test.ts"], { cwd: root }).sort()) {
  const folder = posix.dirname(file);
  if (placeOf(folder) < 0) {
    faults.push(`${file}: ${folder} has no place in scripts/check-folders.js`);
    continue;
  }
  for (const [, path] of readFileSync(join(root, file), "utf8").matchAll(/(?:from |import\()"(\.[^"]+)"/g)) {
    const imported = posix.dirname(posix.join(folder, path));
    if (imported !== folder && placeOf(imported) >= placeOf(folder))
      faults.push(`${file}: imports ${imported}, which does not come before it`);
  }
}
for (const fault of faults) console.error(fault);
process.exitCode = faults.length > 0 ? 1 : 0;
