import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { EXIT, FerryError } from "../../common/index.js";
import type { EntitySchema, Field, LeftBehind, PlanInput, Step, Survey } from "../../plan/index.js";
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
  Range,
  ReadOptions,
  RecordFormat,
  Selection,
  Source,
  SurveyOptions,
} from "../../records/index.js";
import { type Cell, copyStream, type Misfit, plainInput } from "../../records/rows/index.js";
import { ByteReaders } from "./byte-reader.js";
import { CSV_FORMAT } from "./csv-batches.js";
import { CsvFile, type RowIndex } from "./csv-file.js";
import type { CsvOptions } from "./csv-layout.js";
import type { Subtotals } from "./csv-subtotals.js";
import type { CsvSurvey } from "./csv-survey.js";
import { type ExportFile, type Exports, accessError, refusal, storedBlocks } from "./export-file.js";
import { type FileRange, wholeFile } from "./file-range.js";
import { openExports } from "./open-exports.js";
import { recordsIn, scanFile } from "./scan-file.js";
import { type Stamp, stampOf } from "./stamp.js";

/** A direct copy needs no large batches, and small ones are freed sooner. */
const STREAMED_BYTES = 256 * 1024;

const NO_ROWS = { index: undefined, distinctKeys: false, notices: [] };

/** Exports, dumps and CSV files: a directory of them, one file, or an archive. */
export class FileSource implements Source {
  readonly format: RecordFormat = {
    restore: (input, ...rest) => (input.shape === "rows" ? CSV_FORMAT : documentFormat).restore(input, ...rest),
  };
  /** What `surveyText` last found in a CSV file, whose `rows` a profile asks for next. */
  readonly #discovered = new Map<string, EntitySchema>();
  /** What `inspect` found of a CSV file's rows, by its `#csvState`. */
  readonly #indexes = new Map<string, RowIndex>();
  readonly #subtotals = new Map<string, Subtotals>();
  readonly #readers = new ByteReaders();
  #opened: Promise<Exports> | undefined;

  constructor(
    private readonly name: string,
    private readonly path: string,
    private readonly csvOptions: CsvOptions = {},
  ) {}

  async entities(): Promise<readonly ListedEntity[]> {
    const { entities, tables = [] } = await this.#list();
    return entities.map((name) => (tables.includes(name) ? { name, isTable: true } : { name }));
  }

  async leftBehind(): Promise<readonly LeftBehind[]> {
    return (await this.#list()).leftBehind;
  }

  async discover(entity: string, { sample }: { readonly sample?: number }): Promise<EntitySchema> {
    const exports = await this.#exports();
    const file = (await exports.find(entity)) ? undefined : await exports.findTable?.(entity);
    if (!file) return inferSchema(this.#records(entity), sample);
    return (await this.#csv(file).survey(entity, sample)).table.schema;
  }

  async surveyText(entity: string, { sample }: SurveyOptions): Promise<CsvSurvey> {
    const found = await this.#csv(await this.#find(entity, "rows")).survey(entity, sample, true);
    this.#discovered.set(entity, found.table.schema);
    return found;
  }

  /** Of its CSV files. One that cannot be read does not stand in the way of the others. */
  async survey({ sample, onEntity }: SurveyOptions): Promise<Survey> {
    const found: CsvSurvey[] = [];
    const leftBehind: LeftBehind[] = [];
    const { entities, tables = [] } = await this.#list();
    for (const entity of tables) {
      onEntity?.(entity);
      try {
        found.push(await this.surveyText(entity, { sample }));
      } catch (error) {
        if (!(error instanceof FerryError) || entities.length === 1) throw error;
        leftBehind.push({ kind: "entity", name: entity, reason: `${error.message}; ${error.help}` });
      }
    }
    return {
      schema: "",
      tables: found.map(({ table }) => table),
      leftBehind,
      remarks: found.flatMap(({ remarks }) => remarks),
    };
  }

  async *rows(
    entity: string,
    fields: readonly Field[],
    { limit }: { readonly limit?: number },
  ): AsyncGenerator<(Cell[] | Misfit)[]> {
    const schema = this.#discovered.get(entity) ?? (await this.discover(entity, { sample: limit }));
    yield* this.#csv(await this.#find(entity, "rows")).cells(fields, schema, limit);
  }

  documents(entity: string): AsyncIterable<readonly RawRecord[]> {
    return this.#records(entity);
  }

  async definition(entity: string): Promise<Definition | undefined> {
    return (await this.#exports()).definition(await this.#find(entity));
  }

  /** Its identity is its content, so that a copy on another machine is the same file and an edit never is. */
  async inspect(input: PlanInput): Promise<Inspection> {
    const file = await this.#find(input.entity, input.shape);
    await (input.shape === "rows" ? this.#csv(file).check(input) : wholeFile(file));
    const state = input.shape === "rows" ? await this.#csvState(input) : undefined;
    const hash = createHash("sha256");
    try {
      for await (const block of storedBlocks(file)) hash.update(block);
    } catch (error) {
      throw accessError(file.path, error);
    }
    const { index, ...found } = input.shape === "rows" ? await this.#csv(file).inspect(input) : NO_ROWS;
    if (index && state) this.#indexes.set(state, index);
    const identity = `${file.name} sha256:${hash.digest("hex")}`;
    return { identity, path: this.path, ...found };
  }

  async mark(input: PlanInput): Promise<string | undefined> {
    const stamp = await this.#stamp(input);
    // A write in the same tick as the last one would leave the stamp as it is, so no read begins within that tick.
    if (stamp && stamp.tickLeftMs > 0) await sleep(stamp.tickLeftMs);
    return stamp?.text;
  }

  async isUnchanged(input: PlanInput, mark: string): Promise<boolean> {
    return (await this.#stamp(input))?.text === mark;
  }

  async partition(input: PlanInput, rows: number): Promise<Partitioning> {
    const file = await this.#find(input.entity, input.shape);
    if (input.shape === "rows") {
      return this.#csv(file).partition(input, rows, this.#indexes.get((await this.#csvState(input)) ?? ""));
    }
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
    if (planned.shape === "rows") return this.#readCsv(planned, selection, options);
    const input = documentInput(planned);
    if (selection.kind === "keys") return readByKey(input, selection.keys, () => this.#records(input.entity), options);
    const range = selection.kind === "range" ? (selection.range as FileRange) : undefined;
    return documentBatches(this.#records(input.entity, range), input, options);
  }

  copyOut(input: PlanInput, _extract: Step | undefined, range: Range, options: ReadOptions): AsyncIterable<Uint8Array> {
    const chunkBytes = Math.min(options.chunkBytes, STREAMED_BYTES);
    return copyStream(input, this.#readCsv(input, { kind: "range", range }, { ...options, chunkBytes }));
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

  /** The lock says whether an entity is a CSV file, so a file of the other kind that has its name does no harm. */
  async #find(entity: string, shape: PlanInput["shape"] = "documents"): Promise<ExportFile> {
    const exports = await this.#exports();
    const file = await (shape === "rows" ? exports.findTable?.(entity) : exports.find(entity));
    if (file) return file;
    const { entities, leftBehind } = await this.#list();
    if (entities.includes(entity)) {
      const message = `\`${this.name}.${entity}\` is ${shape === "rows" ? "no longer" : "now"} a CSV file`;
      throw refusal(message, "run `ferryc discover`, and compile again");
    }
    const left = leftBehind.find(({ name }) => name === entity);
    if (left?.reason) throw refusal(`\`${this.name}.${entity}\` is a ${left.kind}, which cannot be read`, left.reason);
    throw new FerryError({
      code: "F0406",
      exit: EXIT.refused,
      message: `\`${this.name}.${entity}\` has no file in ${this.path}`,
      help: `it must be ${entity}.json, .jsonl, .ndjson, .bson, .csv or .tsv, gzipped or not; mongodump's metadata is not data`,
      unknown: { name: entity, candidates: entities },
    });
  }

  #stamp({ entity, shape }: PlanInput): Promise<Stamp | undefined> {
    return this.#find(entity, shape)
      .then(({ path }) => stampOf(path))
      .catch(() => undefined);
  }

  /** Differs once the file, or the way it is read, has changed. Nothing while a write could go unseen. */
  async #csvState(input: PlanInput): Promise<string | undefined> {
    const stamp = await this.#stamp(input);
    return stamp && stamp.tickLeftMs <= 0 ? JSON.stringify([stamp.text, plainInput(input).locked.csv]) : undefined;
  }

  async *#records(entity: string, range?: FileRange): AsyncGenerator<RawRecord[]> {
    const file = await this.#find(entity);
    if (range) refuseChanged(file, range);
    yield* recordsIn(this.#readers, file, range ?? (await wholeFile(file)));
  }

  #csv(file: ExportFile): CsvFile {
    return new CsvFile(file, this.csvOptions, this.#readers, this.#subtotals);
  }

  async *#readCsv(input: PlanInput, selection: Selection, options: ReadOptions): AsyncGenerator<Batch> {
    const file = await this.#find(input.entity, "rows");
    if (selection.kind === "range") refuseChanged(file, selection.range);
    yield* this.#csv(file).read(input, selection, options);
  }
}

function refuseChanged(file: ExportFile, range: Range): void {
  if (range.size === file.size) return;
  throw refusal(`${file.name} has changed since this run began`, "put the file back, or run again with `--fresh`");
}
