// `mongodump --archive` writes its collections' documents in turns. After four magic bytes it is a row of blocks, each
// a header, some documents and a terminator. The first block describes the collections. Every other holds documents of
// the collection that its header names, or says that this collection is complete.
import { deserialize, type Document } from "bson";
import { MAX_DOCUMENT_BYTES } from "../../records/bson/index.js";
import type { Metadata } from "./dump-metadata.js";
import { BLOCK_BYTES, damagedFile, type ExportFile } from "./export-file.js";
import { readAt, type Unpacked } from "./unpacked-file.js";

const MAGIC_BYTES = 4;
const TERMINATOR = -1;

export interface ArchivedCollection {
  readonly db: string;
  readonly collection: string;
  metadata?: Metadata;
  /** Where its documents lie in the archive, once that is unpacked. */
  readonly segments: { readonly start: number; readonly end: number }[];
  isComplete: boolean;
}

/** The collections of an archive, whose unpacked bytes `unpacked` holds. */
export async function indexArchive(archive: ExportFile, unpacked: Unpacked): Promise<ArchivedCollection[]> {
  const cursor = new Cursor(archive, unpacked);
  const found = new Map<string, ArchivedCollection>();
  function namedBy({ db, collection }: Document): ArchivedCollection {
    if (typeof db !== "string" || typeof collection !== "string") throw cursor.damaged("a block names no collection");
    const key = `${db}.${collection}`;
    if (!found.has(key)) found.set(key, { db, collection, segments: [], isComplete: false });
    return found.get(key)!;
  }

  await cursor.document();
  for (let described = await cursor.document(); described; described = await cursor.document()) {
    namedBy(described).metadata = parsed(described.metadata);
  }
  while (!cursor.isAtEnd) {
    const header = (await cursor.document()) ?? {};
    const collection = namedBy(header);
    collection.segments.push(await cursor.skipBlock());
    collection.isComplete = header.EOF === true;
  }
  const unfinished = [...found.values()].find(
    ({ isComplete, metadata }) => !isComplete && !metadata?.options?.viewOn && !metadata?.options?.timeseries,
  );
  if (unfinished) throw cursor.damaged(`it is cut short before the end of \`${unfinished.collection}\``);
  return [...found.values()];
}

function parsed(metadata: unknown): Metadata | undefined {
  try {
    return JSON.parse(String(metadata)) ?? undefined;
  } catch {
    return undefined;
  }
}

class Cursor {
  #at = MAGIC_BYTES;
  #held: Buffer = Buffer.alloc(0);
  #heldFrom = 0;

  constructor(
    private readonly archive: ExportFile,
    private readonly file: Unpacked,
  ) {}

  get isAtEnd(): boolean {
    return this.#at === this.file.size;
  }

  damaged(what: string): Error {
    return damagedFile(this.archive, Math.min(this.#at, this.file.size), what);
  }

  /** The next document; none at a terminator. */
  async document(): Promise<Document | undefined> {
    await this.#hold(4);
    const length = this.#length();
    if (length === TERMINATOR) return void (this.#at += 4);
    await this.#hold(length);
    const start = this.#at - this.#heldFrom;
    try {
      return deserialize(this.#held.subarray(start, start + length));
    } catch {
      throw this.damaged("a header is not BSON");
    } finally {
      this.#at += length;
    }
  }

  /** Passes the rest of a block, and gives where its documents lie. */
  async skipBlock(): Promise<ArchivedCollection["segments"][number]> {
    const start = this.#at;
    for (;;) {
      if (!this.#holds(4)) await this.#hold(4);
      const length = this.#length();
      this.#at += length === TERMINATOR ? 4 : length;
      if (length === TERMINATOR) return { start, end: this.#at - 4 };
    }
  }

  #length(): number {
    const length = this.#held.readInt32LE(this.#at - this.#heldFrom);
    if (length === TERMINATOR || (length >= 5 && length <= MAX_DOCUMENT_BYTES)) return length;
    throw this.damaged(`a document's length is ${length}, not from 5 bytes to 16 MiB`);
  }

  #holds(count: number): boolean {
    return this.#at + count <= this.#heldFrom + this.#held.length;
  }

  async #hold(count: number): Promise<void> {
    if (this.#holds(count)) return;
    [this.#held, this.#heldFrom] = [await readAt(this.file, this.#at, Math.max(count, BLOCK_BYTES)), this.#at];
    if (!this.#holds(count)) throw this.damaged("it is cut short");
  }
}
