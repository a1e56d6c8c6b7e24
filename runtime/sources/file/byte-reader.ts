import { pipeline } from "node:stream";
import { type Gunzip, createGunzip } from "node:zlib";
import { type ExportFile, accessError, BLOCK_BYTES, damagedFile, storedBlocks } from "./export-file.js";

const NOTHING = Buffer.alloc(0);

/** A file's uncompressed bytes, read forwards. */
export class ByteReader {
  /** The offset of the next byte that `read` gives. */
  position: number;
  readonly #blocks: AsyncIterator<Buffer>;
  readonly #gunzip: Gunzip | undefined;
  #held: Buffer = NOTHING;

  /** A plain file opens at `offset`; a gzipped one can only start at its beginning. */
  constructor(
    readonly file: ExportFile,
    offset: number,
  ) {
    this.position = file.gzipped ? 0 : offset;
    const stored = storedBlocks(file, this.position);
    this.#gunzip = file.gzipped ? createGunzip({ chunkSize: BLOCK_BYTES }) : undefined;
    // An error in either stream surfaces in `read`.
    const stream = this.#gunzip ? pipeline(stored, this.#gunzip, () => {}) : stored;
    this.#blocks = stream[Symbol.asyncIterator]();
  }

  /** From one byte up to `most`, and none only at the end of the file. */
  async read(most: number): Promise<Buffer> {
    if (this.#held.length === 0) this.#held = await this.#nextBlock();
    const bytes = this.#held.subarray(0, most);
    this.#held = this.#held.subarray(bytes.length);
    this.position += bytes.length;
    return bytes;
  }

  async #nextBlock(): Promise<Buffer> {
    const damaged = (what: string): Error =>
      damagedFile({ ...this.file, gzipped: false }, this.#gunzip?.bytesWritten ?? 0, what);
    const block = await this.#blocks.next().catch((error: Error) => {
      throw "syscall" in error ? accessError(this.file.path, error) : damaged(`gzip: ${error.message}`);
    });
    if (!block.done) return block.value;
    // zlib takes a zero byte after a member for padding, and ignores whatever follows it.
    if (this.#gunzip && this.#gunzip.bytesWritten < this.file.size) throw damaged("more follows the gzip data's end");
    return NOTHING;
  }

  async skipTo(offset: number): Promise<void> {
    while (this.position < offset && (await this.read(offset - this.position)).length > 0);
  }

  async close(): Promise<void> {
    await this.#blocks.return?.();
  }
}

/** Lends readers. That of a gzipped file is kept for a later part, so that the file is not unpacked for each. */
export class ByteReaders {
  readonly #idle = new Map<string, ByteReader>();

  async take(file: ExportFile, offset: number): Promise<ByteReader> {
    const idle = this.#idle.get(file.path);
    this.#idle.delete(file.path);
    const reusable = idle !== undefined && idle.position <= offset;
    if (!reusable) await idle?.close();
    const reader = reusable ? idle : new ByteReader(file, offset);
    await reader.skipTo(offset);
    return reader;
  }

  /** `more` is whether a later part of the file may be asked for, and the reader is fit to give it. */
  async giveBack(reader: ByteReader, more: boolean): Promise<void> {
    if (more && reader.file.gzipped && !this.#idle.has(reader.file.path)) this.#idle.set(reader.file.path, reader);
    else await reader.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#idle.values()].map((reader) => reader.close()));
    this.#idle.clear();
  }
}
