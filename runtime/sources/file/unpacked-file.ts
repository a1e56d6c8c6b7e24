// A file that is read at any offset. A gzipped one is unpacked into a temporary file, once for all of a run's threads.
import { read } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import { tmpdir } from "node:os";
import { promisify } from "node:util";
import { getEnvironmentData, setEnvironmentData } from "node:worker_threads";
import { EXIT, FerryError, namelessFile } from "../../common/index.js";
import { ByteReader } from "./byte-reader.js";
import { accessError, BLOCK_BYTES, type ExportFile } from "./export-file.js";
import { stampOf } from "./stamp.js";

export interface Unpacked {
  readonly descriptor: number;
  readonly size: number;
}

export interface HeldFile extends Unpacked {
  release(): Promise<void>;
}

const opened = new Map<string, { users: number; readonly file: Promise<FileHandle> }>();

/** A worker thread inherits what was held when it began. It ends before the source that holds that is closed. */
export async function holdUnpacked(stored: ExportFile): Promise<HeldFile> {
  const key = `ferryc unpacked ${(await stampOf(stored.path)).text}`;
  const inherited = opened.has(key) ? undefined : (getEnvironmentData(key) as Unpacked | undefined);
  if (inherited) return { ...inherited, release: async () => {} };

  const entry = opened.get(key) ?? { users: 0, file: unpack(stored) };
  opened.set(key, entry);
  entry.users += 1;
  const file = await entry.file.catch((error: unknown) => {
    opened.delete(key);
    throw error;
  });
  const unpacked = { descriptor: file.fd, size: (await file.stat()).size };
  setEnvironmentData(key, unpacked);
  async function release(): Promise<void> {
    entry.users -= 1;
    if (entry.users > 0) return;
    opened.delete(key);
    setEnvironmentData(key, undefined);
    await file.close();
  }
  return { ...unpacked, release };
}

/** As many bytes as there are, up to `most`. */
export async function readAt({ descriptor }: Unpacked, offset: number, most: number): Promise<Buffer> {
  const { buffer, bytesRead } = await promisify(read)(descriptor, Buffer.allocUnsafe(most), 0, most, offset);
  return buffer.subarray(0, bytesRead);
}

async function unpack(stored: ExportFile): Promise<FileHandle> {
  if (!stored.gzipped) return open(stored.path).catch((error) => Promise.reject(accessError(stored.path, error)));
  function noRoom(cause: NodeJS.ErrnoException): never {
    const message = `cannot unpack ${stored.name} in ${tmpdir()}: ${cause.code}`;
    const help = "set TMPDIR to a directory with room for it, or unpack it with gunzip";
    throw new FerryError({ code: "F0101", exit: EXIT.invalidConfig, message, help }, { cause });
  }
  const file = await namelessFile().catch(noRoom);
  const reader = new ByteReader(stored, 0);
  try {
    for (let block = await reader.read(BLOCK_BYTES); block.length > 0; block = await reader.read(BLOCK_BYTES)) {
      await file.appendFile(block).catch(noRoom);
    }
    return file;
  } catch (error) {
    await file.close();
    throw error;
  } finally {
    await reader.close();
  }
}
