import { createReadStream } from "node:fs";
import { EXIT, FerryError } from "../../common/index.js";
import type { LeftBehind } from "../../plan/index.js";
import type { Definition } from "../../records/index.js";

export const BLOCK_BYTES = 1024 * 1024;

/** What a connection's `path` names: a folder, one file, or an archive. */
export interface Exports {
  /** The entities, and everything else that is there but a dump's metadata. */
  list(): Promise<{
    readonly entities: readonly string[];
    /** Those of the entities that are CSV files. */
    readonly tables?: readonly string[];
    readonly leftBehind: readonly LeftBehind[];
  }>;
  /** The one file that holds an entity's documents, if there is any. */
  find(entity: string): Promise<ExportFile | undefined>;
  /** Likewise, the CSV file of that name. */
  findTable?(entity: string): Promise<ExportFile | undefined>;
  /** The indexes and validator that mongodump wrote for it, if it did. */
  definition(file: ExportFile): Promise<Definition | undefined>;
  close?(): Promise<void>;
}

/** The file that holds an entity, or its share of an archive. */
export interface ExportFile {
  readonly path: string;
  readonly name: string;
  readonly format: "bson" | "json" | "csv";
  readonly gzipped: boolean;
  /** Of text that is not UTF-8. It is read as UTF-8, and offsets count those bytes. */
  readonly encoding?: string;
  readonly size: number;
  /** For a share of an archive: its bytes from an offset on. */
  readonly blocks?: (from: number) => AsyncIterable<Buffer>;
}

/** Its bytes as they are stored, from an offset on. */
export function storedBlocks({ path, blocks }: ExportFile, from = 0): AsyncIterable<Buffer> {
  return blocks?.(from) ?? createReadStream(path, { start: from, highWaterMark: BLOCK_BYTES });
}

export function refusal(message: string, help: string): FerryError {
  return new FerryError({ code: "F0405", exit: EXIT.refused, message, help });
}

export function unreadableFile(message: string, help: string, cause?: unknown): FerryError {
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
