import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { EXIT, FerryError } from "../../ferry-error.js";

/** The file that holds an entity. */
export interface ExportFile {
  readonly path: string;
  readonly name: string;
  readonly format: "bson" | "json";
  readonly gzipped: boolean;
  readonly size: number;
}

const FILE_NAME = /^(.+)\.(json|jsonl|bson)(\.gz)?$/is;
/** What mongodump writes beside the data. */
const DUMP_METADATA = /(?:\.metadata|^prelude)\.json(?:\.gz)?$/i;

export function refusal(message: string, help: string): FerryError {
  return new FerryError({ code: "F0112", exit: EXIT.refused, message, help });
}

function unreadableFile(message: string, help: string, cause?: unknown): FerryError {
  return new FerryError({ code: "F0503", exit: EXIT.cannotConnect, message, help }, { cause });
}

export function damagedFile(file: ExportFile, offset: number, what: string): FerryError {
  const where = `offset ${offset}${file.gzipped ? " of its uncompressed data" : ""}`;
  return unreadableFile(`${file.name} is damaged at ${where}: ${what}`, "export or copy the file again");
}

/** Words an error of the file system for the user; any other is a bug, and stays as it is. */
export function accessError(path: string, error: unknown): unknown {
  if (!(error instanceof Error && "syscall" in error)) return error;
  const help = "check the connection's `path`, which starts at `ferry/`, and that you may read what is there";
  return unreadableFile(`cannot read ${path}: ${error.message.split(",")[0]}`, help, error);
}

/** The names of a directory's exports, by entity. */
export async function exportsIn(directory: string): Promise<Map<string, string[]>> {
  const names = await readdir(directory).catch((error: unknown) => Promise.reject(accessError(directory, error)));
  const files = new Map<string, string[]>();
  for (const name of names.sort()) {
    const entity = FILE_NAME.exec(name)?.[1];
    if (entity === undefined || name.startsWith(".") || DUMP_METADATA.test(name)) continue;
    files.set(entity, [...(files.get(entity) ?? []), name]);
  }
  return files;
}

export async function findExport(connection: string, directory: string, entity: string): Promise<ExportFile> {
  const files = await exportsIn(directory);
  const [name, ...others] = files.get(entity) ?? [];
  if (name === undefined) {
    throw new FerryError({
      code: "F0112",
      exit: EXIT.refused,
      message: `\`${connection}.${entity}\` has no file in ${directory}`,
      help: `it must be ${entity}.json, .jsonl or .bson, gzipped or not; mongodump's metadata is not data`,
      unknown: { name: entity, candidates: [...files.keys()] },
    });
  }
  if (others.length > 0) {
    throw refusal(`\`${connection}.${entity}\` could be ${[name, ...others].join(" or ")}`, "keep only one of them");
  }
  const path = join(directory, name);
  const { size } = await stat(path).catch((error: unknown) => Promise.reject(accessError(path, error)));
  const [, , extension, gzip] = FILE_NAME.exec(name.toLowerCase()) ?? [];
  return { path, name, size, format: extension === "bson" ? "bson" : "json", gzipped: gzip !== undefined };
}
