// What each thing in a folder is: an entity's file, a part of a dump that describes one, or something that is not read.
import { readFile, readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import type { LeftBehind } from "../../plan/index.js";
import { MAX_DOCUMENT_BYTES } from "../../records/bson/index.js";
import type { Definition } from "../../records/index.js";
import { definitionIn, type Metadata, OPLOG, whyInternal, withoutDocuments } from "./dump-metadata.js";
import { type ExportFile, type Exports, accessError, refusal } from "./export-file.js";
import { stampOf } from "./stamp.js";

const EXPORT_NAME = /^([^.].*)\.(json|jsonl|ndjson|bson)(\.gz)?$/is;
const TABLE_NAME = /^([^.].*)\.[ct]sv(\.gz)?$/is;
const METADATA_SUFFIX = /\.metadata$/i;

/** A file that is named as an export is. */
interface Named {
  readonly name: string;
  readonly stem: string;
  readonly format: ExportFile["format"];
  readonly gzipped: boolean;
}

/** What a file stands for. Without `file`, no flow can read it. With `leftBehind`, it is not the database's own data. */
interface Item {
  readonly entity: string;
  readonly file?: Named;
  readonly leftBehind?: LeftBehind;
}

/** A folder's exports. With `only`, just the file of that name is data. */
export class ExportFolder implements Exports {
  constructor(
    private readonly directory: string,
    private readonly only?: string,
  ) {}

  async list(): ReturnType<Exports["list"]> {
    const folder = await Folder.read(this.directory);
    const entities = new Set<string>();
    const leftBehind: LeftBehind[] = [];
    const tableFiles: string[] = [];
    for (const name of this.only === undefined ? folder.names : [this.only]) {
      const [file, stats] = [named(name), await stat(join(this.directory, name)).catch(() => undefined)];
      if (stats?.isDirectory()) leftBehind.push({ kind: "folder", name, reason: "a source is one folder's own files" });
      else if (TABLE_NAME.test(name)) tableFiles.push(name);
      else if (!file) leftBehind.push({ kind: "file", name, reason: whyNotRead(name) });
      else {
        const item = await folder.itemOf(file);
        if (item?.leftBehind) leftBehind.push(item.leftBehind);
        else if (item) entities.add(item.entity);
      }
    }
    const isExportedToo = ({ kind, name }: LeftBehind): boolean => !/^(file|folder)$/.test(kind) && entities.has(name);
    const tables = new Set<string>();
    for (const name of tableFiles) {
      const stem = TABLE_NAME.exec(name)![1]!;
      if (entities.has(stem))
        leftBehind.push({ kind: "file", name, reason: `\`${stem}\` is the export of that name: rename this file` });
      else tables.add(stem);
    }
    return {
      entities: [...entities, ...tables],
      tables: [...tables],
      leftBehind: leftBehind.filter((left) => !isExportedToo(left)),
    };
  }

  /** It opens only the files whose names could stand for that entity. */
  async find(entity: string): Promise<ExportFile | undefined> {
    const folder = await Folder.read(this.directory);
    const candidates = folder.candidatesFor(entity).filter(({ name }) => name === (this.only ?? name));
    const items = (await Promise.all(candidates.map((file) => folder.itemOf(file)))).flatMap((item) => item ?? []);
    const own = items.flatMap((item) => (item.entity === entity && item.file) || []);
    // A flow may also name a dump's file as it is spelled.
    return this.#theOne(
      entity,
      own.length > 0 ? own : items.flatMap(({ file }) => (file?.stem === entity ? file : [])),
    );
  }

  async findTable(entity: string): Promise<ExportFile | undefined> {
    const names = this.only === undefined ? (await Folder.read(this.directory)).names : [this.only];
    const files = names.flatMap((name): Named[] => {
      const [, stem, gzip] = (name.startsWith(entity) && TABLE_NAME.exec(name)) || [];
      return stem === entity ? [{ name, stem, format: "csv", gzipped: gzip !== undefined }] : [];
    });
    return this.#theOne(entity, files);
  }

  async #theOne(entity: string, [file, ...others]: readonly Named[]): Promise<ExportFile | undefined> {
    if (!file) return undefined;
    if (others.length > 0) {
      const names = [file, ...others].map(({ name }) => name);
      throw refusal(`\`${entity}\` could be ${names.join(" or ")}`, "keep only one of them");
    }
    const path = join(this.directory, file.name);
    const stats = await stat(path).catch((error: unknown) => Promise.reject(accessError(path, error)));
    if (!stats.isFile())
      throw refusal(`${file.name} is not a regular file`, "a source is read more than once: save it");
    return { path, name: file.name, size: stats.size, format: file.format, gzipped: file.gzipped };
  }

  async definition({ name, format }: ExportFile): Promise<Definition | undefined> {
    const folder = await Folder.read(this.directory);
    const file = folder.find(`${named(name)?.stem}.metadata`, "json");
    const metadata = file && (await folder.metadataIn(file));
    return file && (metadata || format === "bson") ? definitionIn(metadata, file.name) : undefined;
  }
}

function whyNotRead(name: string): string {
  if (name.startsWith(".")) return "it is hidden";
  return "only .json, .jsonl, .ndjson, .bson, .csv and .tsv files are read, gzipped or not; a mongodump archive is a source by itself";
}

function named(name: string): Named | undefined {
  const [, stem, extension = "", gzip] = EXPORT_NAME.exec(name) ?? [];
  const format = extension.toLowerCase() === "bson" ? "bson" : "json";
  return stem === undefined ? undefined : { name, stem, format, gzipped: gzip !== undefined };
}

/** mongodump percent-encodes a name, with `+` for a space, and cuts a long one short before `%24` and a hash. */
function mayEscape(stem: string, entity: string): boolean {
  return stem.includes("%24") || readingsOf(stem).includes(entity);
}

function readingsOf(stem: string): string[] {
  return [stem, stem.replaceAll("+", " ")].map(percentDecoded);
}

function addTo(files: Map<string, Named[]>, name: string, file: Named): void {
  if (!files.get(name)?.push(file)) files.set(name, [file]);
}

function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

class Folder {
  /** A folder is asked for once for each of its entities, and has seldom changed. */
  static #last: { readonly stamp: string; readonly folder: Folder } | undefined;
  readonly #byStem = new Map<string, Named[]>();
  /** By each name that mongodump might have spelled so. */
  readonly #escaped = new Map<string, Named[]>();
  /** Those whose names it cut short. */
  readonly #shortened: Named[] = [];

  static async read(directory: string): Promise<Folder> {
    const refuse = (error: unknown): Promise<never> => Promise.reject(accessError(directory, error));
    const { text, tickLeftMs } = await stampOf(directory).catch(refuse);
    const stamp = `${directory}\0${text}`;
    if (Folder.#last?.stamp === stamp) return Folder.#last.folder;
    const folder = new Folder(directory, (await readdir(directory).catch(refuse)).sort());
    // A file that is added within the tick would leave the stamp as it is.
    Folder.#last = tickLeftMs > 0 ? undefined : { stamp, folder };
    return folder;
  }

  constructor(
    private readonly directory: string,
    readonly names: readonly string[],
  ) {
    for (const file of names.flatMap((name) => named(name) ?? [])) {
      addTo(this.#byStem, file.stem, file);
      if (file.stem.includes("%24")) this.#shortened.push(file);
      else for (const reading of readingsOf(file.stem)) addTo(this.#escaped, reading, file);
    }
  }

  /** The files whose names could stand for an entity. */
  candidatesFor(entity: string): Named[] {
    return [...new Set([this.#byStem.get(entity) ?? [], this.#escaped.get(entity) ?? [], this.#shortened].flat())];
  }

  find(stem: string, format: Named["format"]): Named | undefined {
    return this.#byStem.get(stem)?.find((file) => file.format === format);
  }

  /** Nothing for a file that only describes a dump, or data that is beside it. */
  async itemOf(file: Named): Promise<Item | undefined> {
    if (file.format === "bson") return this.#dumped(file);
    if (/^prelude$/i.test(file.stem) && (await this.#keylessObject(file))?.ToolVersion !== undefined) return undefined;
    const metadata = await this.metadataIn(file);
    if (!metadata) return { entity: file.stem, file };
    const stem = file.stem.replace(METADATA_SUFFIX, "");
    const entity = collectionName(stem, metadata);
    if (!metadata.options?.timeseries && this.find(stem, "bson")) return undefined;
    const reason = "the dump has its metadata, and no .bson file for it";
    return { entity, leftBehind: withoutDocuments(entity, metadata) ?? { kind: "collection", name: entity, reason } };
  }

  async #dumped(file: Named): Promise<Item | undefined> {
    const described = this.find(`${file.stem}.metadata`, "json");
    const metadata = described && (await this.metadataIn(described));
    // Its metadata lists it.
    if (metadata?.options?.timeseries) return undefined;
    const entity = collectionName(file.stem, metadata);
    const reason = entity === "oplog" && !metadata ? OPLOG : whyInternal(entity);
    return { entity, file, leftBehind: reason === undefined ? undefined : { kind: "file", name: file.name, reason } };
  }

  /** Compass names the export of a collection `metadata` as mongodump does its metadata, so the content decides. */
  async metadataIn(file: Named): Promise<Metadata | undefined> {
    if (!METADATA_SUFFIX.test(file.stem)) return undefined;
    const object = await this.#keylessObject(file);
    const describesDump = Array.isArray(object?.indexes) || this.find(file.stem.replace(METADATA_SUFFIX, ""), "bson");
    return describesDump ? object : undefined;
  }

  /** What a file holds, if that is one JSON object with no `_id`. Any other is data, whose reader reports its faults. */
  async #keylessObject({ name, gzipped }: Named): Promise<Record<string, unknown> | undefined> {
    const path = join(this.directory, name);
    try {
      const stats = await stat(path);
      if (!stats.isFile() || stats.size > MAX_DOCUMENT_BYTES) return undefined;
      const stored = await readFile(path);
      const bytes = gzipped ? gunzipSync(stored, { maxOutputLength: MAX_DOCUMENT_BYTES }) : stored;
      const text = new TextDecoder().decode(bytes);
      const object = /^\s*\{/.test(text) ? JSON.parse(text) : undefined;
      return object?._id === undefined ? object : undefined;
    } catch {
      return undefined;
    }
  }
}

/** A name that needed no escape is the file's own, so that a user may rename a file. */
function collectionName(stem: string, metadata: Metadata | undefined): string {
  const name = metadata?.collectionName;
  return typeof name === "string" && name !== stem && mayEscape(stem, name) ? name : percentDecoded(stem);
}
