import { pipeline } from "node:stream";
import { TextDecoder } from "node:util";
import { type Gunzip, createGunzip } from "node:zlib";
import { type ExportFile, accessError, BLOCK_BYTES, damagedFile, refusal, storedBlocks } from "./export-file.js";

const NOTHING = Buffer.alloc(0);

/** A file's uncompressed bytes, read forwards. Those of a file with an `encoding` are its text in UTF-8. */
export class ByteReader {
  /** The offset of the next byte that `read` gives. */
  position: number;
  readonly #blocks: AsyncIterator<Buffer>;
  readonly #gunzip: Gunzip | undefined;
  readonly #decoder: TextDecoder | undefined;
  #held: Buffer = NOTHING;

  /** A plain file opens at `offset`; any other can only start at its beginning. */
  constructor(
    readonly file: ExportFile,
    offset: number,
  ) {
    this.#decoder = decoderFor(file);
    this.position = isPlain(file) ? offset : 0;
    const stored = storedBlocks(file, this.position);
    this.#gunzip = file.gzipped ? createGunzip({ chunkSize: BLOCK_BYTES }) : undefined;
    // An error in either stream surfaces in `read`.
    const stream = this.#gunzip ? pipeline(stored, this.#gunzip, () => {}) : stored;
    this.#blocks = stream[Symbol.asyncIterator]();
  }

  /** From one byte up to `most`, and none only at the end of the file. */
  async read(most: number): Promise<Buffer> {
    if (this.#held.length === 0) this.#held = await (this.#decoder ? this.#nextText(this.#decoder) : this.#nextBlock());
    const bytes = this.#held.subarray(0, most);
    this.#held = this.#held.subarray(bytes.length);
    this.position += bytes.length;
    return bytes;
  }

  async #nextText(decoder: TextDecoder): Promise<Buffer> {
    for (;;) {
      const block = await this.#nextBlock();
      try {
        // Only with `stream` does Node 20 tell windows-1252 from Latin-1, and so keep `€`.
        const text = block.length > 0 ? decoder.decode(block, { stream: true }) : decoder.decode();
        if (text !== "" || block.length === 0) return Buffer.from(text);
      } catch {
        const where = block.length > 0 ? "has bytes that are no text" : "is cut short: it ends within a character";
        throw refusal(`${this.file.name} ${where} in ${decoder.encoding}`, "check the connection's `encoding`");
      }
    }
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

function isPlain({ gzipped, encoding }: ExportFile): boolean {
  return !gzipped && encoding === undefined;
}

function decoderFor({ encoding }: ExportFile): TextDecoder | undefined {
  try {
    return encoding === undefined ? undefined : new TextDecoder(encoding, { fatal: true });
  } catch {
    throw refusal(`\`encoding: ${encoding}\` is unknown`, "use a name such as windows-1252, utf-16le or shift_jis");
  }
}

/** Lends readers. That of a gzipped or decoded file is kept for a later part, so that the file is not unpacked for each. */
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
    if (more && !isPlain(reader.file) && !this.#idle.has(reader.file.path)) this.#idle.set(reader.file.path, reader);
    else await reader.close();
  }

  async close(): Promise<void> {
    await Promise.all([...this.#idle.values()].map((reader) => reader.close()));
    this.#idle.clear();
  }
}
