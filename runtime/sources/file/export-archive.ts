import type { LeftBehind } from "../../plan/index.js";
import type { Definition } from "../../records/index.js";
import { type ArchivedCollection, indexArchive } from "./archive-index.js";
import { definitionIn, OPLOG, whyInternal, withoutDocuments } from "./dump-metadata.js";
import { BLOCK_BYTES, damagedFile, type ExportFile, type Exports } from "./export-file.js";
import { type HeldFile, holdUnpacked, readAt } from "./unpacked-file.js";

/** A dump of a whole server has these too. */
const SERVER_DATABASES = ["", "admin", "config", "local"];

/** The collections of a `mongodump --archive`, each of which is read as its own `.bson` file would be. */
export class ExportArchive implements Exports {
  readonly #entities = new Map<string, { readonly file: ExportFile; readonly from: ArchivedCollection }>();
  readonly #leftBehind: LeftBehind[] = [];

  static async open(archive: ExportFile): Promise<ExportArchive> {
    const unpacked = await holdUnpacked(archive);
    try {
      return new ExportArchive(archive, unpacked, await indexArchive(archive, unpacked));
    } catch (error) {
      await unpacked.release();
      throw error;
    }
  }

  private constructor(
    private readonly archive: ExportFile,
    private readonly unpacked: HeldFile,
    collections: readonly ArchivedCollection[],
  ) {
    const databases = new Set(collections.map(({ db }) => db).filter((db) => !SERVER_DATABASES.includes(db)));
    for (const from of collections) {
      const { db, collection, metadata = {}, segments } = from;
      const name = db === "" || (databases.size === 1 && databases.has(db)) ? collection : `${db}.${collection}`;
      const reason = db === "" ? OPLOG : whyInternal(collection);
      const left = reason === undefined ? withoutDocuments(name, metadata) : { kind: "collection", name, reason };
      const size = segments.reduce((sum, { start, end }) => sum + end - start, 0);
      const blocks = (offset: number): AsyncIterable<Buffer> => this.#blocks(from, offset);
      const file = { ...archive, name: `${name} in ${archive.name}`, gzipped: false, size, blocks };
      if (left) this.#leftBehind.push(left);
      else this.#entities.set(name, { file, from });
    }
  }

  async list(): ReturnType<Exports["list"]> {
    return { entities: [...this.#entities.keys()].sort(), leftBehind: this.#leftBehind };
  }

  async find(entity: string): Promise<ExportFile | undefined> {
    return this.#entities.get(entity)?.file;
  }

  definition(file: ExportFile): Promise<Definition> {
    const entity = [...this.#entities.values()].find((one) => one.file === file);
    return definitionIn(entity?.from.metadata, `the metadata of ${file.name}`);
  }

  close(): Promise<void> {
    return this.unpacked.release();
  }

  async *#blocks({ segments }: ArchivedCollection, offset: number): AsyncGenerator<Buffer> {
    let skipped = 0;
    for (const { start, end } of segments) {
      for (let at = start + Math.max(0, offset - skipped); at < end; ) {
        const block = await readAt(this.unpacked, at, Math.min(BLOCK_BYTES, end - at));
        if (block.length === 0) throw damagedFile(this.archive, at, "it is cut short");
        at += block.length;
        yield block;
      }
      skipped += end - start;
    }
  }
}
