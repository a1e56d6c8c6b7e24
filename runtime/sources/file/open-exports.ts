import { stat } from "node:fs/promises";
import { basename, dirname } from "node:path";
import { ByteReader } from "./byte-reader.js";
import { accessError, type ExportFile, type Exports, refusal } from "./export-file.js";
import { ExportFolder } from "./export-folder.js";

const GZIP = "1f8b08";
const ARCHIVE = "6de29981";

/** What a connection's `path` names. An archive is known by its content, since mongodump takes any name for it. */
export async function openExports(path: string): Promise<Exports> {
  const stats = await stat(path).catch((error: unknown) => Promise.reject(accessError(path, error)));
  if (stats.isDirectory()) return new ExportFolder(path);
  const name = basename(path);
  if (!stats.isFile()) throw refusal(`${name} is not a regular file`, "a source is read more than once: save it");
  const plain: ExportFile = { path, name, format: "bson", gzipped: false, size: stats.size };
  const file = { ...plain, gzipped: await beginsWith(plain, GZIP) };
  // What only looks gzipped is for the reader of its format to judge.
  if (!(await beginsWith(file, ARCHIVE).catch(() => false))) return new ExportFolder(dirname(path), name);
  return (await import("./export-archive.js")).ExportArchive.open(file);
}

async function beginsWith(file: ExportFile, hex: string): Promise<boolean> {
  const reader = new ByteReader(file, 0);
  return (await reader.read(hex.length / 2).finally(() => reader.close())).toString("hex") === hex;
}
