import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { EXIT, FerryError } from "../../common/index.js";
import type { EntitySchema, LeftBehind, PlanInput } from "../../plan/index.js";
import {
  documentBatches,
  documentFormat,
  documentInput,
  inferSchema,
  type RawRecord,
  readByKey,
} from "../../records/documents/index.js";
import type {
  Batch,
  Definition,
  Inspection,
  ListedEntity,
  Partitioning,
  ReadOptions,
  Selection,
  Source,
} from "../../records/index.js";
import { ByteReaders } from "./byte-reader.js";
import { type ExportFile, type Exports, accessError, refusal, storedBlocks } from "./export-file.js";
import { type FileRange, wholeFile } from "./file-range.js";
import { openExports } from "./open-exports.js";
import { recordsIn, scanFile } from "./scan-file.js";
import { type Stamp, stampOf } from "./stamp.js";

/** Exports and dumps: a directory of them, one file, or an archive. */
export class FileSource implements Source {
  readonly format = documentFormat;
  readonly #readers = new ByteReaders();
  #opened: Promise<Exports> | undefined;

  constructor(
    private readonly name: string,
    private readonly path: string,
  ) {}

  async entities(): Promise<readonly ListedEntity[]> {
    return (await this.#list()).entities.map((name) => ({ name }));
  }

  async leftBehind(): Promise<readonly LeftBehind[]> {
    return (await this.#list()).leftBehind;
  }

  discover(entity: string, { sample }: { readonly sample?: number }): Promise<EntitySchema> {
    return inferSchema(this.#records(entity), sample);
  }

  documents(entity: string): AsyncIterable<readonly RawRecord[]> {
    return this.#records(entity);
  }

  async definition(entity: string): Promise<Definition | undefined> {
    return (await this.#exports()).definition(await this.#find(entity));
  }

  /** Its identity is its content, so that a copy on another machine is the same file and an edit never is. */
  async inspect({ entity }: PlanInput): Promise<Inspection> {
    const file = await this.#find(entity);
    await wholeFile(file);
    const hash = createHash("sha256");
    try {
      for await (const block of storedBlocks(file)) hash.update(block);
    } catch (error) {
      throw accessError(file.path, error);
    }
    return { identity: `${file.name} sha256:${hash.digest("hex")}`, distinctKeys: false };
  }

  async mark({ entity }: PlanInput): Promise<string | undefined> {
    const stamp = await this.#stamp(entity);
    // A write in the same tick as the last one would leave the stamp as it is, so no read begins within that tick.
    if (stamp && stamp.tickLeftMs > 0) await sleep(stamp.tickLeftMs);
    return stamp?.text;
  }

  async isUnchanged({ entity }: PlanInput, mark: string): Promise<boolean> {
    return (await this.#stamp(entity))?.text === mark;
  }

  async partition({ entity }: PlanInput, rows: number): Promise<Partitioning> {
    const file = await this.#find(entity);
    let open = await wholeFile(file);
    const ranges: FileRange[] = [];
    let records = 0;
    let previousEnd = 0;
    for await (const { offset, spans } of scanFile(this.#readers, file, open)) {
      for (const { start, end, line } of spans) {
        if (records > 0 && records % rows === 0) {
          ranges.push({ ...open, to: previousEnd });
          open = { ...open, from: offset + start, line };
        }
        records += 1;
        previousEnd = offset + end;
      }
    }
    return { ranges: [...ranges, open], estimatedRecords: records };
  }

  read(planned: PlanInput, selection: Selection, options: ReadOptions): AsyncIterable<Batch> {
    const input = documentInput(planned);
    if (selection.kind === "keys") return readByKey(input, selection.keys, () => this.#records(input.entity), options);
    const range = selection.kind === "range" ? (selection.range as FileRange) : undefined;
    return documentBatches(this.#records(input.entity, range), input, options);
  }

  isTransient(): boolean {
    return false;
  }

  async close(): Promise<void> {
    await this.#readers.close();
    const exports = await this.#opened?.catch(() => undefined);
    this.#opened = undefined;
    await exports?.close?.();
  }

  #exports(): Promise<Exports> {
    return (this.#opened ??= openExports(this.path));
  }

  async #list(): ReturnType<Exports["list"]> {
    return (await this.#exports()).list();
  }

  async #find(entity: string): Promise<ExportFile> {
    const file = await (await this.#exports()).find(entity);
    if (file) return file;
    const { entities, leftBehind } = await this.#list();
    const left = leftBehind.find(({ name }) => name === entity);
    if (left?.reason) throw refusal(`\`${this.name}.${entity}\` is a ${left.kind}, which cannot be read`, left.reason);
    throw new FerryError({
      code: "F0406",
      exit: EXIT.refused,
      message: `\`${this.name}.${entity}\` has no file in ${this.path}`,
      help: `it must be ${entity}.json, .jsonl, .ndjson or .bson, gzipped or not; mongodump's metadata is not data`,
      unknown: { name: entity, candidates: entities },
    });
  }

  #stamp(entity: string): Promise<Stamp | undefined> {
    return this.#find(entity)
      .then(({ path }) => stampOf(path))
      .catch(() => undefined);
  }

  async *#records(entity: string, range?: FileRange): AsyncGenerator<RawRecord[]> {
    const file = await this.#find(entity);
    if (range && range.size !== file.size) {
      throw refusal(`${file.name} has changed since this run began`, "put the file back, or run again with `--fresh`");
    }
    yield* recordsIn(this.#readers, file, range ?? (await wholeFile(file)));
  }
}
