import { randomUUID } from "node:crypto";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PRIVATE_MODE } from "./private-file.js";

/** A temporary file. Without a name, nobody else can open it, and it is gone even if the process is killed. */
export async function namelessFile(): Promise<FileHandle> {
  const path = join(tmpdir(), `ferryc-${randomUUID()}`);
  const file = await open(path, "wx+", PRIVATE_MODE);
  await unlink(path);
  return file;
}
