import { readSync, writeSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { tmpdir } from "node:os";
import { EXIT, FerryError, namelessFile } from "../common/index.js";

/** The temporary file cannot be written, which is no fault of the entity that is being read. */
export class SpillError extends FerryError {}

/** A temporary file that is written and read without waiting. */
export class SpillFile {
  #size = 0;

  private constructor(private readonly file: FileHandle | Error) {}

  /** A small source spills nothing, so a failure is thrown only by `append`. */
  static async open(): Promise<SpillFile> {
    return new SpillFile(await namelessFile().catch((error: Error) => error));
  }

  get #descriptor(): number {
    if (this.file instanceof Error) throw this.file;
    return this.file.fd;
  }

  /** Gives the offset at which the bytes begin. */
  append(bytes: Buffer): number {
    const offset = this.#size;
    try {
      for (let done = 0; done < bytes.length; ) {
        done += writeSync(this.#descriptor, bytes, done, bytes.length - done, offset + done);
      }
    } catch (cause) {
      const message = `cannot write a temporary file in ${tmpdir()}: ${(cause as NodeJS.ErrnoException).code}`;
      const help = "set TMPDIR to a directory with about as much room as the source's data takes";
      throw new SpillError({ code: "F0101", exit: EXIT.invalidConfig, message, help }, { cause });
    }
    this.#size += bytes.length;
    return offset;
  }

  /** Fills a buffer with what was appended at this offset. */
  read(into: Buffer, offset: number): void {
    if (readSync(this.#descriptor, into, 0, into.length, offset) < into.length) {
      throw new Error("a temporary file is shorter than what was written to it");
    }
  }

  async close(): Promise<void> {
    if (!(this.file instanceof Error)) await this.file.close();
  }
}
