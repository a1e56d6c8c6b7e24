import { join, resolve } from "node:path";
import { Option } from "commander";
import { DIALECTS } from "../../compiler/core/dialects/index.js";
import { compileTarget, TARGETS } from "../../compiler/export/index.js";
import { count } from "../../compiler/syntax/diagnostics/index.js";
import {
  type BuiltProject,
  compareCompiled,
  compareExported,
  type Differences,
  writeCompiled,
  writeExported,
} from "../../project/disk/index.js";
import { EXIT, FerryError } from "../../runtime/common/index.js";
import { type Cli, shownPath } from "../cli.js";
import { type Command, repeated } from "../command.js";
import { compileProject } from "../compile-project.js";

interface CompileOptions {
  readonly out?: string;
  readonly check?: boolean;
  readonly target?: string;
  readonly dialect?: string;
  readonly withoutMetric?: readonly string[];
}

/** The files for a directory, and how it differed from them. Unless this is only a check, they have been written. */
interface Outcome extends Pick<BuiltProject, "plan" | "files" | "outDir"> {
  readonly differences: Differences;
}

const TARGETS_WITH_METRICS = [...TARGETS].filter(([, { hasMetrics }]) => hasMetrics).map(([name]) => name);

export const command: Command<CompileOptions> = {
  options: [
    new Option("--out <dir>", "where to write (default: compiled beside the config)"),
    new Option("--check", "write nothing, and exit 4 if a file is stale, missing or left over"),
    new Option("--target <tool>", `write the models for another tool instead: ${[...TARGETS.keys()].join(", ")}`),
    new Option(
      "--dialect <sql>",
      `the SQL of that tool's engine: ${DIALECTS.map(({ name }) => name).join(", ")} (default: postgres)`,
    ),
    new Option(
      "--without-metric <name>",
      "leave a metric, and those computed from it, out of the export (repeatable)",
    ).argParser(repeated),
  ],
  examples: {
    "ferryc compile": "write compiled/, to be committed and reviewed",
    "ferryc compile --check": "in CI, fail if compiled/ is not what the config gives",
    "ferryc compile --target cube --out cube": "describe the marts and metrics to Cube",
  },
  async run(cli, options) {
    const { check, target, withoutMetric } = options;
    if (withoutMetric && !TARGETS_WITH_METRICS.includes(target ?? "")) {
      const help = `only ${TARGETS_WITH_METRICS.map((name) => `\`--target ${name}\``).join(" and ")} define metrics`;
      throw misuse("`--without-metric` has nothing to leave out here", help);
    }
    const { plan, files, outDir, differences } = await (target === undefined
      ? compilePlan(cli, options)
      : exportModels(cli, target, options));
    const { stale, missing, leftover, foreign } = differences;
    const shown = (path: string): string => shownPath(join(outDir, path));
    const listed = (word: string, paths: readonly string[]): string[] => paths.map((path) => `${word} ${shown(path)}`);
    const directory = shownPath(outDir);
    const facts = { directory, config_hash: plan.config_hash, files: [...files.keys()] };
    const help = "ferryc did not write it, so it does not remove it: delete it or move it";
    cli.report(
      foreign.map((path) => ({
        severity: "warning",
        code: "W0401",
        message: `${shown(path)} is no part of the plan`,
        help,
      })),
    );

    if (!check) {
      const written = [...missing, ...stale];
      for (const line of [...listed("wrote", written), ...listed("removed", leftover)]) cli.detail(line);
      const effect = `${written.length} written${leftover.length > 0 ? `, ${leftover.length} removed` : ""}`;
      const text = `compiled \`${plan.name}\` to ${directory}: ${count(files.size, "file")}, ${effect}`;
      cli.result(text, { ...facts, written, removed: leftover });
      return EXIT.done;
    }
    const extra = [...leftover, ...foreign];
    const faults = [...listed("stale   ", stale), ...listed("missing ", missing), ...listed("leftover", extra)];
    const verdict = { ...facts, up_to_date: faults.length === 0, stale, missing, leftover: extra };
    cli.result(faults.join("\n") || `${directory} is up to date: ${count(files.size, "file")}`, verdict);
    if (faults.length === 0) return EXIT.done;
    throw new FerryError({
      code: "F0401",
      exit: EXIT.refused,
      message: `${directory} differs in ${count(faults.length, "file")} from what the config compiles to`,
      help: `run ${target === undefined ? "`ferryc compile`" : "it without `--check`"}, and commit the result`,
    });
  },
};

async function compilePlan(cli: Cli, { out, check, dialect = "postgres" }: CompileOptions): Promise<Outcome> {
  if (dialect !== "postgres") throw misuse("`--dialect` needs `--target`", "ferryc's own plan is always for Postgres");
  const built = await compileProject(cli, {
    discover: true,
    saveLock: !check,
    outDir: out === undefined ? undefined : resolve(out),
  });
  return { ...built, differences: (check ? compareCompiled : writeCompiled)(built.outDir, built.files) };
}

async function exportModels(cli: Cli, target: string, options: CompileOptions): Promise<Outcome> {
  const { out, check, dialect, withoutMetric } = options;
  if (out === undefined) throw misuse("`--target` needs `--out`", "name the directory of that tool's project");
  if (resolve(out) === cli.configDir) {
    throw misuse(
      "an export cannot go into the config directory",
      `choose a directory of its own, such as \`${target}\``,
    );
  }
  const { plan, models, sources } = await compileProject(cli, { discover: true, saveLock: !check, planModels: false });
  if (!models) {
    const help = "a target is written from the files under ferry/models/";
    throw new FerryError({ code: "EmitError", exit: EXIT.refused, message: "the project has no models", help });
  }
  const { files, diagnostics } = compileTarget(models, target, dialect, { withoutMetrics: withoutMetric });
  cli.check(diagnostics, sources);
  const [outDir, patterns] = [resolve(out), TARGETS.get(target)?.writes ?? []];
  return { plan, files, outDir, differences: (check ? compareExported : writeExported)(outDir, files, patterns) };
}

function misuse(message: string, help: string): FerryError {
  return new FerryError({ code: "F0105", exit: EXIT.usage, message, help });
}
