import "./tune-engine.js";
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { CommanderError, InvalidArgumentError, Option, Command as Parser } from "commander";
import { suggest } from "../compiler/syntax/diagnostics/index.js";
import { ConfigError } from "../project/disk/index.js";
import { EXIT, type ExitCode, FerryError, forgetSecrets } from "../runtime/common/index.js";
import { Cli, type GlobalOptions } from "./cli.js";
import { type Command, repeated } from "./command.js";

/** Each is `commands/<name>.ts`, loaded only when it is asked for. */
const COMMANDS: Readonly<Record<string, string>> = {
  profile: "say what is in a source: its fields, references and faults",
  init: "write a working ferry/ for a database or a folder of exports",
  validate: "check the config and report every error, without connecting",
  discover: "record the sources' fields and types in sources.lock.yaml",
  compile: "write the SQL and plan.json to compiled/",
  plan: "explain what a run would do",
  test: "run the fixtures in ferry/tests/ on the embedded Postgres",
  diff: "classify what changed since a compiled directory or a git ref",
  lineage: "trace a column to its sources, or a field to its uses",
  run: "compile, and load the data",
  resume: "continue an unfinished run",
  retry: "continue a run, and try its failed partitions again",
  status: "show runs, their progress and their rejections",
  replay: "put dead-lettered records through today's flows",
  verify: "compare the targets with the source, row by row",
  follow: "load the data, and keep applying the source's changes",
  cutover: "prove a followed migration right, and finish it",
  clean: "drop ferryc's own tables, once the migration is finished",
  worker: "do the work of runs that Temporal schedules",
  query: "answer a question about metrics",
  prune: "delete quarantined rows that are past their retention",
  schema: "print the JSON Schemas of the config files, for editors",
};

function addImport(text: string, earlier?: ReadonlyMap<string, string>): ReadonlyMap<string, string> {
  const [, alias, file] = /^([^=]+)=(.+)$/s.exec(text) ?? [];
  if (alias === undefined || file === undefined) throw new InvalidArgumentError("Expected ALIAS=FILE.");
  if (earlier?.has(alias)) throw new InvalidArgumentError(`The alias ${alias} is given twice.`);
  return new Map(earlier).set(alias, file);
}

function globalOptions(formats: readonly string[] = []): readonly Option[] {
  return [
    new Option("-c, --config <dir>", "the config directory").env("FERRY_CONFIG").default("ferry"),
    new Option("--work-dir <dir>", "for reports and file state (default: .ferry beside the config)").env(
      "FERRY_WORK_DIR",
    ),
    new Option("--format <format>", "how to print").choices(["text", "json", ...formats]).default("text"),
    new Option("--color <when>", "when to use colour").choices(["auto", "always", "never"]).default("auto"),
    new Option("--connector <file>", "load a connector's module; may be repeated").argParser(repeated),
    new Option("--steps <dir>", "the registry of steps that models may use").env("FERRY_STEPS"),
    new Option("--import <alias=file>", "another project's export.json; may be repeated").argParser(addImport),
    new Option("-q, --quiet", "print only results and errors"),
    new Option("-v, --verbose", "print more of what is going on"),
  ];
}

function helpWithExamples(examples: Command["examples"]): string {
  const shown = Object.entries(examples).map(([line, effect]) => `  # ${effect}\n  ${line}`);
  return `\nExamples:\n${shown.join("\n\n")}`;
}

/** Under `--format json` a parser keeps its complaints to itself, and they are reported as a diagnostic. */
function newParser(name: string, argv: readonly string[]): Parser {
  return new Parser(name).exitOverride().configureOutput(asksForJson(argv) ? { writeErr: () => {} } : {});
}

// Commander stops at the first fault, which may come before `--format`.
function asksForJson(argv: readonly string[]): boolean {
  return (
    parseArgs({ args: [...argv], options: { format: { type: "string" } }, strict: false }).values.format === "json"
  );
}

function reportUsage({ code, message }: CommanderError): void {
  const [problem = "", suggestion] = message.replace(/^error: /, "").split("\n(Did you mean ");
  const help = suggestion === undefined ? "see `--help`" : `did you mean ${suggestion.slice(0, -1)}`;
  new Cli({ config: ".", format: "json", color: "never" }).report([
    { severity: "error", code: "F0002", message: code === "commander.help" ? "no command is given" : problem, help },
  ]);
}

async function runCommand(name: string, argv: readonly string[]): Promise<ExitCode> {
  const { command }: { command: Command } = await import(`./commands/${name}.js`);
  const parser = newParser(`ferryc ${name}`, argv).description(COMMANDS[name] ?? "");
  parser.showHelpAfterError(`(see \`ferryc ${name} --help\`)`).addHelpText("after", helpWithExamples(command.examples));
  for (const [usage, description] of Object.entries(command.arguments ?? {})) parser.argument(usage, description);
  for (const option of command.options ?? []) parser.addOption(option);
  for (const option of globalOptions(command.formats)) parser.addOption(option.helpGroup("Global options:"));
  parser.parse(argv, { from: "user" });

  const cli = new Cli(parser.opts<GlobalOptions>());
  process.on("uncaughtException", (cause) => process.exit(fail(cli, cause)));
  try {
    if (cli.connectorFiles.length > 0) await (await import("./add-connectors.js")).addConnectors(cli.connectorFiles);
    return await command.run(cli, parser.opts(), parser.args);
  } catch (cause) {
    return fail(cli, cause);
  }
}

function fail(cli: Cli, cause: unknown): ExitCode {
  if (cause instanceof ConfigError) {
    cli.report(cause.diagnostics, cause.sources);
    if (cli.format !== "json") process.stderr.write(`${cause.verdict}\n`);
    return cause.exit;
  }
  const { code, exit, message, help, unknown } = asFerryError(cause);
  cli.report([
    { severity: "error", code, message, help: (unknown && suggest(unknown.name, unknown.candidates)) ?? help },
  ]);
  return exit;
}

function asFerryError(cause: unknown): FerryError {
  if (cause instanceof FerryError) return cause;
  if (cause instanceof Error && "syscall" in cause && "path" in cause) {
    return new FerryError({ code: "F0101", exit: EXIT.invalidConfig, message: cause.message });
  }
  const message = cause instanceof Error ? (cause.stack ?? cause.message) : String(cause);
  return new FerryError({ code: "F0001", exit: EXIT.bug, message, help: "this is a bug in ferryc: please report it" });
}

/** Answers `--help` and `--version`, and otherwise finds the command, which global options may come before. */
function commandLine(argv: readonly string[]): { name: string; rest: readonly string[] } {
  const takesValue = globalOptions().flatMap((option) => (option.required ? [option.short, option.long] : []));
  const at = argv.findIndex((word, index) => !word.startsWith("-") && !takesValue.includes(argv[index - 1] ?? ""));
  const [name = "", next = ""] = at < 0 ? [] : argv.slice(at);
  if (Object.hasOwn(COMMANDS, name)) return { name, rest: argv.toSpliced(at, 1) };
  if (name === "help" && Object.hasOwn(COMMANDS, next)) return { name: next, rest: ["--help"] };

  const manifest = JSON.parse(readFileSync(new URL("../package.json", import.meta.url), "utf8"));
  const parser = newParser("ferryc", argv).description(manifest.description).version(manifest.version);
  for (const option of globalOptions()) parser.addOption(option);
  for (const [command, summary] of Object.entries(COMMANDS)) parser.command(command).description(summary);
  const examples = {
    "ferryc init --from ./exports": "start a project from a folder of exports",
    "ferryc run --help": "show a command's own options",
  };
  parser.addHelpText("after", helpWithExamples(examples)).parse(argv, { from: "user" });
  return parser.help({ error: true });
}

// A reader that has seen enough, such as `head`, must not stop a run or change its exit code.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (cause: NodeJS.ErrnoException) => {
    if (cause.code !== "EPIPE") throw cause;
  });
}

/** Carries out one command line, knowing nothing of any that this process carried out before. */
export async function main(argv: readonly string[]): Promise<ExitCode> {
  forgetSecrets();
  try {
    const { name, rest } = commandLine(argv);
    return await runCommand(name, rest);
  } catch (cause) {
    if (!(cause instanceof CommanderError)) throw cause;
    if (cause.exitCode !== 0 && asksForJson(argv)) reportUsage(cause);
    return cause.exitCode === 0 ? EXIT.done : EXIT.usage;
  }
}
