// Node takes about a millisecond to load a module, and a run needs some 700. So `dist/` holds a few large files, which
// the command, the library and the worker threads share.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join, relative, sep } from "node:path";
import { build } from "rolldown";
import { globSync } from "tinyglobby";

/** Packages of many small files. Drivers stay outside, so that they can be updated alone, but for mysql2, which is pinned. */
const INLINED = ["ajv", "commander", "handlebars", "knex", "mysql2", "p-limit", "yaml"];

const PACKAGE_NAME = /^(@[\w.-]+\/)?[\w-][\w.-]*(?=\/|$)/;
const PACKAGE_FOLDER = /^.*[\\/]node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/;
// knex names the drivers of every database that it supports, and loads one only when it is used.
const KNEX_DRIVERS = ["pg", "pg-query-stream"];
/** Parts of those packages that every start would compile, and ferryc never calls. */
const UNUSED = [
  /\/knex\/lib\/dialects\/(?!postgres\/)[\w-]+\//,
  // ferryc only logs in with mysql2, and reads an error's number and not its name.
  /\/mysql2\/(promise\.js|lib\/(promise\/|(base\/|create_)?pool|server\.js|constants\/(errors|ssl_profiles)\.js))/,
];
// yaml's build for Node reads an environment variable at every token, to decide whether to log it. This one does not.
const YAML_AS_MODULES = join(dirname(createRequire(import.meta.url).resolve("yaml/package.json")), "browser/index.js");

export async function bundle(root) {
  const commands = globSync(["*.ts", "!*.test.ts"], { cwd: join(root, "bin/commands") });
  const common = {
    cwd: root,
    platform: "node",
    external(id, importer) {
      const name = PACKAGE_NAME.exec(id)?.[0];
      if (name === undefined || importer === undefined) return false;
      return PACKAGE_FOLDER.test(importer) ? KNEX_DRIVERS.includes(name) : !INLINED.includes(name);
    },
    resolve: { alias: { yaml: YAML_AS_MODULES } },
    // V8 looks an imported constant up at each use, which the decoders' loops would do for every byte.
    optimization: { inlineConst: { mode: "all" } },
    plugins: [
      { name: "unused", load: (id) => (UNUSED.some((part) => part.test(id.replaceAll(sep, "/"))) ? "" : undefined) },
    ],
    // Less text is compiled sooner. Functions keep their names and statements their lines, for the stack trace of a bug.
    output: {
      dir: "dist",
      charset: "ascii",
      comments: false,
      minify: { compress: true, mangle: { toplevel: false }, codegen: { removeWhitespace: false } },
    },
  };
  const { output } = await build({
    ...common,
    output: { ...common.output, codeSplitting: { groups: groupsOfRun(root) } },
    input: {
      index: "./index.ts",
      main: "./bin/main.ts",
      worker: "./runtime/schedule/local/worker.ts",
      ...Object.fromEntries(commands.map((file) => [`commands/${basename(file, ".ts")}`, `./bin/commands/${file}`])),
    },
  });
  // By itself, since Temporal's sandbox must be given nothing else of ferryc's.
  await build({ ...common, input: { workflow: "./runtime/schedule/temporal/workflow.ts" } });
  writeFileSync(join(root, "dist/LICENSES.txt"), licencesOf(output.flatMap((chunk) => chunk.moduleIds ?? [])));
}

/** What every run loads goes in two files. Left to the bundler it is some 80, one for each set of commands that shares it. */
function groupsOfRun(root) {
  let loaded;
  function isLoaded(id, context) {
    if (!loaded) {
      loaded = new Set([join(root, "bin/commands/run.ts")]);
      for (const each of loaded) for (const next of context.getModuleInfo(each)?.importedIds ?? []) loaded.add(next);
    }
    return loaded.has(id);
  }
  const folderOf = (id) => relative(root, id).split(sep)[0];
  const group = (name, takes) => ({
    debugName: name,
    name: (id, context) => (takes(folderOf(id)) && isLoaded(id, context) ? name : null),
  });
  // Worker threads need only the first.
  return [group("runtime", (folder) => folder === "runtime"), group("compiler", (folder) => folder !== "bin")];
}

function licencesOf(modules) {
  const folders = new Set(modules.flatMap((id) => PACKAGE_FOLDER.exec(id)?.[0] ?? []));
  const texts = [...folders]
    .sort((a, b) => a.localeCompare(b))
    .map((folder) => {
      const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
      const files = readdirSync(folder).filter((file) => /^licen[cs]e/i.test(file));
      return [`${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), "utf8"))].join(
        "\n\n",
      );
    });
  return `The files of this folder include these packages.\n\n${texts.join("\n\n")}`;
}
