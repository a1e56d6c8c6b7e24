import { randomUUID } from "node:crypto";
import { closeSync, openSync, readSync, unlinkSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EXIT, FerryError, PRIVATE_MODE } from "../common/index.js";

/** The temporary file cannot be written, which is no fault of the entity that is being read. */
export class SpillError extends FerryError {}

/** A temporary file that is made when it is first written to. It has no name, so it goes however the process ends. */
export class SpillFile {
  #descriptor: number | undefined;
  #size = 0;

  /** Gives the offset at which the bytes begin. */
  append(bytes: Buffer): number {
    const offset = this.#size;
    try {
      this.#descriptor ??= openNameless();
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
    if (readSync(this.#descriptor!, into, 0, into.length, offset) < into.length) {
      throw new Error("a temporary file is shorter than what was written to it");
    }
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}

function openNameless(): number {
  const path = join(tmpdir(), `ferryc-profile-${randomUUID()}`);
  const descriptor = openSync(path, "wx+", PRIVATE_MODE);
  unlinkSync(path);
  return descriptor;
}
