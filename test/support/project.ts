import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { canRunWarm, runWarm } from "./warm-commands.js";

export const repository = join(import.meta.dirname, "../..");
const ferrycPath = join(repository, "bin/ferryc.js");

/** Commits what is staged, in a shell, whatever git is configured with. Its message follows. */
export const COMMIT =
  "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -q --allow-empty -m";

const wordsOf = (args) => (Array.isArray(args) ? args : args.split(" "));

/** Starts a program. `finished` gives its `exit` code, `stdout`, `stderr`, and both together as `output`. */
export function launch(program, args, options) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "pipe"], ...options });
  const printed = { stdout: "", stderr: "", output: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      printed[stream] += text;
      printed.output += text;
    });
  }
  return { child, finished: once(child, "close").then(([exit, signal]) => ({ exit, signal, ...printed })) };
}

/**
 * A temporary folder holding `files` (path to text), in which the built CLI runs with `env`. It gets a
 * `ferry/ferry.yaml` if it has other files under `ferry/`. It is removed when the test ends; outside a test, pass
 * `{ keep: true }` and call `remove`.
 */
export function createProject(files = {}, env = {}, { keep = false } = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "ferryc-test-")));
  const options = (extra) => ({ cwd: dir, env: { ...process.env, ...env, ...extra } });
  const project = {
    dir,
    path: (path) => join(dir, path),
    read: (path) => readFileSync(join(dir, path), "utf8"),
    exists: (path) => existsSync(join(dir, path)),
    write(more) {
      for (const [path, content] of Object.entries(more)) {
        mkdirSync(dirname(join(dir, path)), { recursive: true });
        writeFileSync(join(dir, path), content);
      }
    },
    /** `args` is a list, or a line that is split at its spaces. */
    start: (args, extraEnv = {}) => launch(process.execPath, [ferrycPath, ...wordsOf(args)], options(extraEnv)),
    ferryc: (args, extraEnv = {}) =>
      canRunWarm(wordsOf(args), options(extraEnv).env)
        ? runWarm(wordsOf(args), options(extraEnv))
        : project.start(args, extraEnv).finished,
    /** Runs a bash script, in which `ferryc` is the built CLI. */
    shell: (script, extraEnv = {}) =>
      launch("bash", ["-c", `ferryc() { "${process.execPath}" "${ferrycPath}" "$@"; }\n${script}`], options(extraEnv))
        .finished,
    remove: () => rmSync(dir, { recursive: true, force: true }),
  };
  if (Object.keys(files).some((path) => path.startsWith("ferry/"))) {
    project.write({ "ferry/ferry.yaml": "version: 1\nname: example\n" });
  }
  project.write(files);
  if (!keep) onTestFinished(project.remove);
  return project;
}
