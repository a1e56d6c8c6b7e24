import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { type Diagnostic, hasErrors } from "../compiler/syntax/diagnostics/index.js";
import { ConfigError, type ModelInputPaths } from "../project/disk/index.js";
import { printable, redact, redactedJson } from "../runtime/common/index.js";
import { diagnosticJson, diagnosticText, SourceFile } from "./format-diagnostic.js";
import { type ColorChoice, type Paint, painter } from "./paint.js";

export interface GlobalOptions extends ModelInputPaths {
  readonly config: string;
  readonly workDir?: string;
  readonly format: string;
  readonly color: ColorChoice;
  readonly connector?: readonly string[];
  readonly quiet?: boolean;
  readonly verbose?: boolean;
}

/** What every command is given: the global options, and the terminal. All that it prints has its secrets hidden. */
export class Cli {
  /** Absolute, as is `workDir`. */
  readonly configDir: string;
  readonly workDir: string;
  /** `text`, `json`, or one of the command's own `formats`. */
  readonly format: string;
  readonly modelInputs: ModelInputPaths;
  readonly connectorFiles: readonly string[];
  readonly quiet: boolean;
  readonly verbose: boolean;
  /** For stdout. */
  readonly paint: Paint;
  readonly paintStderr: Paint;

  constructor(options: GlobalOptions) {
    this.configDir = resolve(options.config);
    this.workDir = resolve(options.workDir ?? join(dirname(this.configDir), ".ferry"));
    this.format = options.format;
    this.modelInputs = options;
    this.connectorFiles = options.connector ?? [];
    this.quiet = options.quiet ?? false;
    this.verbose = options.verbose ?? false;
    this.paint = painter(options.color, process.stdout);
    this.paintStderr = painter(options.color, process.stderr);
  }

  /** The command's one result, on stdout: `json` under `--format json`, and otherwise `text`. */
  result(text: string, json: object): void {
    // JSON leaves some control characters as they are, and reads the escapes that `printable` writes for them.
    const shown = this.format === "json" ? printable(redactedJson(json)) : redact(text).trimEnd();
    if (shown !== "") process.stdout.write(`${shown}\n`);
  }

  /** A result that is the user's own data or SQL, on stdout exactly as given. */
  data(text: string): void {
    process.stdout.write(text);
  }

  /** Progress, on stderr. `-q` silences it, as does `--format json`, where stderr holds only diagnostics. */
  note(text: string): void {
    if (!this.quiet && this.format !== "json") process.stderr.write(`${redact(text)}\n`);
  }

  /** A note that only `-v` shows. */
  detail(text: string): void {
    if (this.verbose) this.note(text);
  }

  /** Prints diagnostics. `files` holds the texts that their spans point into, by path from the config directory. */
  report(diagnostics: readonly Diagnostic[], files: ReadonlyMap<string, string> = new Map()): void {
    this.insist(
      diagnostics.filter(({ severity }) => severity === "error" || !this.quiet),
      files,
    );
  }

  /** As `report`, but `-q` does not silence its warnings. */
  insist(diagnostics: readonly Diagnostic[], files: ReadonlyMap<string, string> = new Map()): void {
    const opened = new Map<string, SourceFile>();
    const open = (file: string): SourceFile => {
      const source =
        opened.get(file) ?? new SourceFile(shownPath(resolve(this.configDir, file)), files.get(file) ?? "");
      opened.set(file, source);
      return source;
    };
    const shown = diagnostics.map((diagnostic) =>
      this.format === "json"
        ? redactedJson(diagnosticJson(diagnostic, open))
        : diagnosticText(diagnostic, open, this.paintStderr),
    );
    if (shown.length > 0) process.stderr.write(`${shown.join(this.format === "json" ? "\n" : "\n\n")}\n`);
  }

  /** Prints warnings. If there is an error among them, it ends the command instead, which prints them all. */
  check(diagnostics: readonly Diagnostic[], files: ReadonlyMap<string, string> = new Map()): void {
    if (hasErrors(diagnostics)) throw new ConfigError(diagnostics, files);
    this.report(diagnostics, files);
  }
}

/** An absolute path as a message shows it: from the current directory, if it is inside. */
export function shownPath(path: string): string {
  const inside = relative(process.cwd(), path);
  return inside.startsWith("..") || isAbsolute(inside) ? path : inside || ".";
}
