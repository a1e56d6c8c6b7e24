import { mkdir } from "node:fs/promises";
import { dirname } from "node:path";
import { InvalidArgumentError, Option } from "commander";
import { printable, writePrivateFile } from "../runtime/common/index.js";
import type { Cli } from "./cli.js";

/** The file is replaced, so a slip must not name a flow or an export. */
export function pageOption(description: string): Option {
  return new Option("--out <file.html>", description).argParser((path) => {
    if (!/\.html?$/i.test(path)) throw new InvalidArgumentError("Expected a name that ends in .html.");
    return path;
  });
}

export async function savePage(cli: Cli, path: string, html: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await writePrivateFile(path, html);
  cli.note(`wrote ${printable(path)}`);
}
