import type { Document } from "mongodb";
import type { DocumentInput, EntitySchema, PlanInput, PushedFilter } from "../../plan/index.js";
import { BINARY, fieldOf, kindOf, type Value } from "../../records/bson/index.js";
import {
  changeKeyOf,
  documentBatches,
  documentFormat,
  documentInput,
  inferSchema,
  type RawDocument,
  readByKey,
  type RecordBatches,
  refresh,
} from "../../records/documents/index.js";
import type {
  Batch,
  ChangeKey,
  ChangeLog,
  Definition,
  FilteredCounts,
  Inspection,
  ListedEntity,
  LogScope,
  Partitioning,
  Range,
  ReadOptions,
  Selection,
  Source,
} from "../../records/index.js";
import type { ConnectionOptions } from "../connector/index.js";
import { MongoChangeLog } from "./change-log.js";
import { changedDocuments } from "./changed-documents.js";
import { listNames, missingCollection, readDefinition, userCollections } from "./collections.js";
import { listedValue } from "./driver-value.js";
import { isTransient, isUnauthorized, readError } from "./errors.js";
import { cutById, rangeQueries } from "./id-ranges.js";
import { ELEMENT_OVERHEAD, MAX_LIST_BYTES, joinFilter } from "./join-filter.js";
import { isCollectionUnchanged, markCollection } from "./marks.js";
import { readingAfter } from "./position.js";
import { fieldsRead, projectionFor } from "./projection.js";
import { countRange, isWorthPushing, withoutFiltered } from "./pushed-filters.js";
import { type Query, firstDocuments, rawBatches } from "./raw-batches.js";
import { type Server, connect } from "./server.js";
import { closePromptly } from "./silence.js";
import { unthrottled } from "./throttling.js";

const BATCH_RECORDS = 50_000;
/** A scan keeps nothing, and small replies are freed before they pile up. */
const SCAN_BATCH_RECORDS = 4000;
const BATCH_KEYS = 10_000;
const KEY_ONLY = { _id: 1 };

export async function openMongoSource(name: string, options: ConnectionOptions): Promise<Source> {
  return new MongoSource(name, await connect(name, options));
}

interface Collection {
  /** Not a view or a time series, so it has an index on `_id`. */
  readonly indexed: boolean;
}

class MongoSource implements Source {
  readonly format = documentFormat;
  readonly #collections = new Map<string, Collection>();
  readonly #projections = new WeakMap<DocumentInput, Document | undefined>();
  readonly #worthPushing = new WeakMap<readonly PushedFilter[], boolean>();

  constructor(
    private readonly name: string,
    private readonly server: Server,
  ) {}

  entities(): Promise<readonly ListedEntity[]> {
    return this.#reading("*", async () => {
      return (await userCollections(this.server)).map(({ name, type }) => ({ name, isView: type === "view" }));
    });
  }

  discover(entity: string, { sample }: { readonly sample?: number }): Promise<EntitySchema> {
    return this.#reading(entity, async () => {
      await this.#collection(entity);
      return inferSchema(rawBatches(this.server, entity, sample ? { limit: sample } : {}, BATCH_RECORDS));
    });
  }

  async *documents(entity: string, { limit }: { readonly limit?: number }): AsyncGenerator<RawDocument[]> {
    try {
      await this.#collection(entity);
      yield* rawBatches(this.server, entity, limit ? { limit } : {}, SCAN_BATCH_RECORDS);
    } catch (error) {
      throw readError(`${this.name}.${entity}`, error);
    }
  }

  definition(entity: string): Promise<Definition> {
    return this.#reading(entity, async () => {
      await this.#collection(entity);
      return readDefinition(this.server, entity);
    });
  }

  inspect({ entity }: PlanInput): Promise<Inspection> {
    const { db, routed } = this.server;
    return this.#reading(entity, async () => {
      const { indexed } = await this.#collection(entity);
      const endId = async (order: 1 | -1): Promise<Value | undefined> => {
        const query = { projection: KEY_ONLY, ...(indexed && { sort: { _id: order } }) };
        const [document] = await firstDocuments(this.server, entity, query);
        return document && fieldOf(document.bytes, document.start, "_id");
      };
      const [least, greatest] = [await endId(1), await endId(-1)];
      const { srvHost, hosts } = db.client.options;
      const uuid = await this.#uuid(entity);
      return {
        identity: `${db.databaseName}.${entity} ${uuid}`.trim(),
        isVague: uuid === "",
        place: `${srvHost ?? hosts.map(String).sort().join()}/${db.databaseName}`,
        distinctKeys: indexed && !routed && staysDistinct(least, greatest),
      };
    });
  }

  mark({ entity }: PlanInput): Promise<string | undefined> {
    return markCollection(this.server, entity, () => this.#uuid(entity));
  }

  isUnchanged({ entity }: PlanInput, mark: string): Promise<boolean> {
    return isCollectionUnchanged(this.server, entity, () => this.#uuid(entity), mark);
  }

  partition({ entity }: PlanInput, rows: number): Promise<Partitioning> {
    return this.#reading(entity, async () =>
      (await this.#collection(entity)).indexed ? cutById(this.server, entity, rows) : { ranges: [{}] },
    );
  }

  async *read(planned: PlanInput, selection: Selection, options: ReadOptions): AsyncGenerator<Batch> {
    const input = documentInput(planned);
    const { entity, key } = input;
    const server = this.#serverFor(options);
    const findAgain = (records: readonly RawDocument[]): RecordBatches => this.#findAgain(server, entity, records);
    try {
      if (selection.kind === "keys") return yield* readByKey(input, selection.keys, findAgain, options);
      const projection = await this.#projection(server, input);
      const size = Math.min(options.chunkRecords, BATCH_RECORDS);
      const find = (queries: readonly Query[]) => batchesOf(server, entity, queries, projection, size);
      yield* documentBatches(
        selection.kind === "changed"
          ? changedDocuments(selection.keys, (filter) => find([{ filter }]))
          : find(await this.#queries(server, input, selection)),
        input,
        options,
        projection && ((records) => this.#reading(entity, () => refresh(records, key, findAgain))),
      );
      // A query finds nothing in a collection that is gone, which a follower would take for deletions.
      if (selection.kind === "changed" || options.after !== undefined) await this.#lookUp(server, entity);
    } catch (error) {
      throw readError(`${this.name}.${entity}`, error);
    }
  }

  changeLog(scope: LogScope): ChangeLog {
    return new MongoChangeLog(this.name, this.server, scope);
  }

  async *changeKeys({ entity }: PlanInput, options: ReadOptions): AsyncGenerator<readonly ChangeKey[]> {
    const server = this.#serverFor(options);
    try {
      for await (const documents of rawBatches(server, entity, { projection: KEY_ONLY }, BATCH_KEYS)) {
        options.signal.throwIfAborted();
        if (documents.length > 0) yield documents.flatMap((document) => changeKeyOf(document) ?? []);
      }
      await this.#lookUp(server, entity);
    } catch (error) {
      throw readError(`${this.name}.${entity}`, error);
    }
  }

  count({ entity }: PlanInput, options: ReadOptions): Promise<number> {
    return this.#reading(entity, () => this.#serverFor(options).db.collection(entity).countDocuments());
  }

  countFiltered(
    { entity }: PlanInput,
    range: Range,
    filters: readonly PushedFilter[],
    options: ReadOptions,
  ): Promise<FilteredCounts | undefined> {
    const server = this.#serverFor(options);
    return this.#reading(entity, async () => {
      const isWorthIt = this.#worthPushing.get(filters) ?? (await isWorthPushing(server, entity, filters));
      this.#worthPushing.set(filters, isWorthIt);
      return isWorthIt ? countRange(server, entity, rangeQueries(range), filters, options.signal) : undefined;
    });
  }

  isIndexed({ entity }: PlanInput, field: string): Promise<boolean> {
    return this.#reading(entity, async () => {
      // A view has no indexes to list, and a user with few rights may not list them.
      const indexes = await this.server.db
        .collection(entity)
        .indexes()
        .catch(() => []);
      return indexes.some(
        ({ key, partialFilterExpression }) => Object.keys(key)[0] === field && !partialFilterExpression,
      );
    });
  }

  isTransient(error: unknown): boolean {
    return isTransient(error);
  }

  close(): Promise<void> {
    return closePromptly(this.server.db.client);
  }

  async #reading<T>(entity: string, work: () => Promise<T>): Promise<T> {
    try {
      return await unthrottled(work);
    } catch (error) {
      throw readError(`${this.name}.${entity}`, error);
    }
  }

  #serverFor({ after }: ReadOptions): Server {
    return after === undefined ? this.server : readingAfter(this.server, after);
  }

  /** It outlasts a restart and a failover, but not a drop or a restore. A user with few rights may not see it. */
  async #uuid(entity: string): Promise<string> {
    try {
      // Amazon DocumentDB refuses a filter on `type`.
      const [listed] = await this.server.db.listCollections({ name: entity }, { nameOnly: false }).toArray();
      return (listed?.type === "collection" && listed.info?.uuid?.toString("hex")) || "";
    } catch (error) {
      if (isUnauthorized(error)) return "";
      throw error;
    }
  }

  async #collection(entity: string, server = this.server): Promise<Collection> {
    const collection = this.#collections.get(entity) ?? (await this.#lookUp(server, entity));
    this.#collections.set(entity, collection);
    return collection;
  }

  async #lookUp(server: Server, entity: string): Promise<Collection> {
    const [listed] = await listNames(server, { name: entity });
    if (!listed) throw await missingCollection(this.name, server, entity);
    return { indexed: listed.type === "collection" };
  }

  async #queries(
    server: Server,
    input: PlanInput,
    selection: Exclude<Selection, { kind: "keys" | "changed" }>,
  ): Promise<Query[]> {
    if (selection.kind !== "joined") {
      const { indexed } = await this.#collection(input.entity, server);
      if (!indexed) return [{}];
      if (selection.kind === "all") return rangeQueries({});
      return rangeQueries(selection.range).map((query) => withoutFiltered(query, selection.without));
    }
    const { driver, range, fields } = selection;
    if (!range.min && !range.max) return [{}];
    const keys = batchesOf(server, driver.entity, rangeQueries(range), KEY_ONLY, BATCH_RECORDS);
    return [{ filter: await joinFilter(keys, documentInput(input), fields[0], !range.min) }];
  }

  /** Only where a dead letter can fetch the whole document again, by an `_id` that no other has. */
  async #projection(server: Server, input: DocumentInput): Promise<Document | undefined> {
    const fields = fieldsRead(input);
    const { indexed } = await this.#collection(input.entity, server);
    if (!fields || !indexed || this.server.routed || input.key.join() !== "_id") return undefined;
    if (!this.#projections.has(input)) {
      this.#projections.set(input, projectionFor(fields, await firstDocuments(server, input.entity, { limit: 3 })));
    }
    return this.#projections.get(input);
  }

  async *#findAgain(server: Server, entity: string, records: readonly RawDocument[]): AsyncGenerator<RawDocument[]> {
    await this.#collection(entity, server);
    const ids = records.flatMap(({ bytes, start }) => fieldOf(bytes, start, "_id") ?? []);
    const values = ids.map(listedValue);
    const size = ids.reduce((sum, id) => sum + id.end - id.at + ELEMENT_OVERHEAD, 0);
    const listable = size <= MAX_LIST_BYTES && !values.includes(undefined);
    yield* rawBatches(server, entity, listable ? { filter: { _id: { $in: values } } } : {}, BATCH_RECORDS);
  }
}

async function* batchesOf(
  server: Server,
  entity: string,
  queries: readonly Query[],
  projection: Document | undefined,
  size: number,
): AsyncGenerator<RawDocument[]> {
  for (const query of queries) yield* rawBatches(server, entity, { ...query, ...(projection && { projection }) }, size);
}

/**
 * The index sorts by type first, so if its two ends are of one kind then all keys are. That rules out an ObjectId
 * beside its hex string. Binaries lose their subtype in staging, and documents the order of their fields.
 */
function staysDistinct(least: Value | undefined, greatest: Value | undefined): boolean {
  if (!least || !greatest) return false;
  if (least.type === BINARY && greatest.type === BINARY) {
    // They sort by length and then by subtype, which are the first five bytes.
    return least.bytes.compare(greatest.bytes, greatest.at, greatest.at + 5, least.at, least.at + 5) === 0;
  }
  const kind = kindOf(least.type);
  return kind === kindOf(greatest.type) && kind !== "object";
}
