import { InvalidArgumentError, Option } from "commander";
import { readsCsv, type SourceConnection } from "../project/disk/index.js";
import { EXIT, FerryError } from "../runtime/common/index.js";

export interface CsvFlags {
  readonly encoding?: string;
  readonly separator?: string;
  readonly headerLine?: number;
  readonly quotes?: boolean;
}

/** What `init` and `profile` can be told about CSV files. Each becomes an option of the connection. */
export const CSV_FLAGS = [
  new Option("--encoding <name>", "of CSV files that are not UTF-8, such as windows-1252"),
  new Option("--separator <character>", "between the fields of CSV files, or `tab`").argParser((text) => {
    const separator = /^(tab|\\t)$/.test(text) ? "\t" : text;
    if (/^[\t!#-~]$/.test(separator)) return separator;
    throw new InvalidArgumentError("Expected `tab`, or one ASCII character that is no space or quote.");
  }),
  new Option("--header-line <n>", "the line of CSV files that names the columns, or 0 for none").argParser((text) => {
    if (/^\d{1,9}$/.test(text)) return Number(text);
    throw new InvalidArgumentError("Expected a line's number, or 0.");
  }),
  new Option("--no-quotes", "in CSV files, a quote is a character like any other"),
];

export function csvOptions({
  encoding,
  separator,
  headerLine,
  quotes,
}: CsvFlags): Record<string, string | number | boolean> {
  return {
    ...(encoding !== undefined && { encoding }),
    ...(separator !== undefined && { separator }),
    ...(headerLine !== undefined && { header_line: headerLine }),
    ...(quotes === false && { quotes }),
  };
}

export function withCsvFlags(source: SourceConnection, flags: CsvFlags): SourceConnection {
  const options = csvOptions(flags);
  if (readsCsv(source) || Object.keys(options).length === 0) return { ...source, ...options };
  const message = "`--encoding`, `--separator`, `--header-line` and `--no-quotes` are for CSV files";
  throw new FerryError({ code: "F0105", exit: EXIT.usage, message, help: "leave them out" });
}
