import type { Client } from "pg";
import { EXIT, FerryError } from "../../../common/index.js";
import type { EntitySchema, Field, PlanInput, PushedFilter, RowInput, Step } from "../../../plan/index.js";
import {
  classifyError,
  databaseIdentity,
  errorMessage,
  NeedsStaging,
  type Reach,
  readValueForms,
  sqlState,
  type ValueForms,
} from "../../../postgres/index.js";
import type {
  Batch,
  ChangeKey,
  ChangeLog,
  Declared,
  FilteredCounts,
  Inspection,
  KeyMatch,
  ListedEntity,
  LogScope,
  Partitioning,
  Range,
  ReadOptions,
  RecordFormat,
  Selection,
  Sequence,
  Snapshot,
  Source,
  SourceRecord,
} from "../../../records/index.js";
import type { ConnectionOptions, Notify } from "../../connector/index.js";
import {
  type CatalogRelation,
  declarationsOf,
  entitySchema,
  meaningsOf,
  readRelation,
  readSequence,
  refuseUnfitEntity,
  rowInput,
  unknownEntity,
  withoutChildren,
  listTables,
} from "../catalog/index.js";
import { openServer, type Server } from "../connect/index.js";
import { PostgresChangeLog } from "../log/index.js";
import { changeKeyOf, keyTextsQuery, printKeys, queryByChangeKey } from "./change-keys.js";
import type { Rows, RowValue } from "./copy-rows.js";
import { droppedBy, keyColumns, keyOrder, queryIn } from "./extract-query.js";
import { cutRanges, joinedFilter, rangeFilter } from "./key-ranges.js";
import { rowBatches, sentRows } from "./row-batches.js";
import {
  copyQueries,
  describeRows,
  identifyRows,
  queryByKey,
  readStagedEntity,
  type StagedEntity,
} from "./row-records.js";
import { SourceSession, StaleSnapshot } from "./source-session.js";
import { compareForms, dependsOnServer, reasonIn, screened, withStandIns } from "./unfit-values.js";

const LOST_SNAPSHOT = /^(ImportSnapshot|SetTransactionSnapshot)$/;
const KEYS_AT_A_TIME = { chunkRecords: 10_000, chunkBytes: 4 * 2 ** 20 };

export function openPostgresSource(name: string, options: ConnectionOptions, notify?: Notify): Source {
  // An idle connection counts against `source_max_connections` too. A run without that limit calls `reach`, which keeps more.
  return new PostgresSource(openServer(name, options, { mostIdle: 1, notify }), notify);
}

type Query = (client: Client) => Promise<{ readonly text: string; readonly matches?: KeyMatch[] }>;

export class PostgresSource implements Source {
  /** A copy holds each value as Postgres prints it, so it takes Postgres to read it back. */
  readonly format: RecordFormat = {
    restore: (input, copies, options) => this.#restore(rowInput(input), copies, options),
  };
  readonly #server: Server;
  readonly #session: SourceSession;
  /** What readers need of the catalog, by entity and by `extract`, so that a partition does not ask again. */
  readonly #relations = new Map<string, CatalogRelation>();
  readonly #staged = new Map<string, StagedEntity>();
  readonly #reading = new Map<string, Promise<CatalogRelation>>();
  #forms: ValueForms | undefined;

  readonly #notify: Notify | undefined;

  constructor(server: Server, notify: Notify | undefined) {
    this.#notify = notify;
    this.#server = server;
    this.#session = new SourceSession(server);
  }

  async entities(schemas?: readonly string[] | "*"): Promise<readonly ListedEntity[]> {
    const names = await this.#lookUpTogether("*", "schema", (client) =>
      listTables(client, this.#server.schema, schemas),
    );
    return names.map((name) => ({ name }));
  }

  declarations(tables: readonly string[]): Promise<Declared> {
    return this.#lookUpTogether("*", "schema", async (client) => ({
      tables: await declarationsOf(client, this.#server.schema, tables),
    }));
  }

  discover(entity: string): Promise<EntitySchema> {
    const { name, schema } = this.#server;
    return this.#lookUpTogether(entity, "schema", async (client) => {
      const relation = await readRelation(client, meaningsOf(entity, schema));
      if (!relation) throw await unknownEntity(client, name, entity);
      return entitySchema(relation, schema);
    });
  }

  async inspect(input: PlanInput, { sink }: Pick<ReadOptions, "sink"> = {}): Promise<Inspection> {
    const inspection = await this.#lookUpTogether(input.entity, "schema", async (client) => {
      const relation = await this.#readRelation(client, input);
      await refuseUnfitEntity(client, rowInput(input), relation);
      return {
        identity: `${await databaseIdentity(client)}/${relation.schema}.${relation.name}`,
        distinctKeys: hasKey(relation, input) && relation.children.length === 0,
      };
    });
    await this.#screensIntervals(rowInput(input), sink);
    return inspection;
  }

  snapshot(): Promise<Snapshot> {
    return this.#session.snapshot().catch((error: unknown) => {
      throw this.#failure(undefined, "rows", error);
    });
  }

  partition(input: PlanInput, rows: number, options: { readonly snapshot?: string }): Promise<Partitioning> {
    const cut = async (client: Client, byText: boolean) => {
      const relation = await this.#readRelation(client, input);
      // There, a bound might be bytes that no JSON string can hold.
      const textIsSafe = byText && this.#session.encoding !== "SQL_ASCII";
      const cuttable = relation.key.every((column) => column.ordered && (textIsSafe || !column.collation));
      const ranges = await cutRanges(client, relation, hasKey(relation, input) && cuttable ? relation.key : [], rows);
      return { ...ranges, estimatedBytes: relation.bytes ?? undefined };
    };
    const attempt = (byText: boolean) =>
      this.#lookUpTogether(input.entity, "rows", (client) => cut(client, byText), options.snapshot);
    // In other encodings, too, a few bytes are no character.
    return attempt(true).catch((error: unknown) => (isUntranslatable(error) ? attempt(false) : Promise.reject(error)));
  }

  async *read(input: PlanInput, selection: Selection, options: ReadOptions): AsyncGenerator<Batch> {
    const rows = rowInput(input);
    const extract = this.#extract(rows, options);
    const fields = await this.#fields(rows);
    const intervals = await this.#screensIntervals(rows, options.sink);
    const query = await this.#query(rows, extract, selection, options);
    let matches: KeyMatch[] | undefined;
    const stream = this.#session.copy(async (client, encoding) => {
      const selected = await query(client);
      matches = selected.matches;
      return screened(client, { text: selected.text, fields }, { encoding, intervals });
    }, options);
    try {
      for await (const copied of rowBatches(stream, options, fields.length)) {
        yield { ...this.#batch(rows, copied, options), matches: matches?.splice(0, copied.size) };
      }
    } catch (error) {
      options.signal.throwIfAborted();
      throw this.#failure(input.entity, "rows", error);
    }
  }

  async *copyOut(
    input: PlanInput,
    extract: Step | undefined,
    range: Range,
    options: ReadOptions,
  ): AsyncGenerator<Uint8Array> {
    const rows = rowInput(input);
    if (!extract || (await this.#screensIntervals(rows, options.sink))) throw new NeedsStaging();
    const query = queryIn(this.#server.schema, rows, options.sqlOf(extract)) + rangeFilter(range, keyColumns(input));
    try {
      yield* this.#session.copy(async () => query, options);
    } catch (error) {
      options.signal.throwIfAborted();
      throw isUntranslatable(error) ? new NeedsStaging() : this.#failure(input.entity, "rows", error);
    }
  }

  count(input: PlanInput, { snapshot }: ReadOptions): Promise<number> {
    const count = async (client: Client): Promise<number> => {
      const relation = await this.#readRelation(client, input);
      const { rows } = await client.query<{ count: string }>(`SELECT count(*) FROM ${relation.rows}`);
      return Number(rows[0]?.count);
    };
    return this.#lookUp(input.entity, "rows", count, snapshot);
  }

  async countFiltered(
    input: PlanInput,
    range: Range,
    filters: readonly PushedFilter[],
    options: ReadOptions,
  ): Promise<FilteredCounts | undefined> {
    // In another encoding than UTF8, or with such intervals, any value may make a row unreadable, and such a row is rejected before it is filtered.
    if (await this.#screensIntervals(rowInput(input), options.sink)) return undefined;
    const { rows } = await this.#relation(input);
    const counts = filters.map((filter) => `count(*) FILTER (WHERE ${droppedBy(filter, options.sqlOf)})`);
    const text = `SELECT ${counts.join(", ")} FROM ${rows} AS source${rangeFilter(range, keyColumns(input))}`;
    const count = async (client: Client): Promise<FilteredCounts | undefined> => {
      if (this.#session.encoding !== "UTF8") return undefined;
      const [dropped] = (await client.query<string[]>({ text, rowMode: "array" })).rows;
      return dropped && { dropped: dropped.map(Number) };
    };
    return this.#lookUp(input.entity, "rows", count, options.snapshot);
  }

  isIndexed(input: PlanInput, field: string): Promise<boolean> {
    const query = `SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
      WHERE indrelid = $1 AND attname = $2 AND indisvalid AND indpred IS NULL`;
    return this.#lookUp(input.entity, "rows", async (client) => {
      const { oid } = await this.#readRelation(client, input);
      return Boolean((await client.query(query, [oid, field])).rowCount);
    });
  }

  sequence(input: PlanInput, column: string): Promise<Sequence | undefined> {
    return this.#lookUpTogether(input.entity, "rows", async (client) =>
      readSequence(
        client,
        this.#relations.get(relationKey(input)) ?? (await this.#readRelation(client, input)),
        column,
      ),
    );
  }

  query<T>(work: (client: Client) => Promise<T>, snapshot?: string): Promise<T> {
    return this.#session.lookUp(work, snapshot);
  }

  async reach(): Promise<Reach | undefined> {
    return this.#server.reach?.();
  }

  changeLog(scope: LogScope): ChangeLog {
    return new PostgresChangeLog(this.#server, scope, this.#notify);
  }

  async *changeKeys(input: PlanInput, options: ReadOptions): AsyncGenerator<readonly ChangeKey[]> {
    const rows = rowInput(input);
    const entity = await this.#stagedEntity(rows, this.#extract(rows, options));
    const fields = entity.key.map(({ field }): Field => ({ ...field, type: { kind: "utf8" } }));
    const query = { text: keyTextsQuery(entity), fields };
    const stream = this.#session.copy(
      (client, encoding) => screened(client, query, { encoding, intervals: false }),
      options,
    );
    try {
      for await (const batch of rowBatches(stream, KEYS_AT_A_TIME, fields.length)) {
        const keys = Array.from({ length: batch.size }, (_, row) => changeKeyOf(batch.values(row)));
        yield keys.filter((key) => key !== null);
      }
    } catch (error) {
      options.signal.throwIfAborted();
      throw this.#failure(input.entity, "rows", error);
    }
  }

  isTransient(error: unknown): boolean {
    // The code for a snapshot whose holder has gone differs by version, and its message by language.
    const cause = causeOf(error);
    const routine = sqlState(cause) && cause instanceof Error && "routine" in cause ? String(cause.routine) : "";
    return classifyError(error) === "transient" || LOST_SNAPSHOT.test(routine) || cause instanceof StaleSnapshot;
  }

  close(): Promise<void> {
    return this.#session.close();
  }

  #extract(input: RowInput, { sqlOf }: ReadOptions): string {
    if (!input.extract) throw new Error(`\`${input.entity}\` was not compiled for a Postgres source`);
    return queryIn(this.#server.schema, input, sqlOf(input.extract));
  }

  /** What gives a selection's query, inside the transaction that will run it. */
  async #query(input: RowInput, extract: string, selection: Selection, options: ReadOptions): Promise<Query> {
    const filtered =
      (filter: string): Query =>
      async () => ({ text: extract + filter + keyOrder(input) });
    switch (selection.kind) {
      case "all":
        return filtered("");
      case "range": {
        const kept = (selection.without ?? []).map((filter) => `${droppedBy(filter, options.sqlOf)} IS NOT TRUE`);
        return filtered(rangeFilter(selection.range, keyColumns(input), [], kept));
      }
      case "joined": {
        const [joined, driver] = [await this.#relation(input), await this.#relation(selection.driver)];
        const columns = selection.fields.flatMap((name) => joined.columns.filter(({ field }) => field.name === name));
        return filtered(joinedFilter(selection.range, columns, driver.key));
      }
      case "keys": {
        const entity = await this.#stagedEntity(input, extract);
        return (client) => queryByKey(client, entity, selection.keys);
      }
      case "changed": {
        this.#server.keepClients();
        const entity = await this.#stagedEntity(input, extract);
        return async (client) => ({ text: await queryByChangeKey(client, entity, selection.keys) });
      }
    }
  }

  /** It is a lookup and no `COPY`, so that beside an open read it needs no connection but the snapshot's. */
  async #restore(input: RowInput, copies: readonly SourceRecord[], options: ReadOptions): Promise<Batch> {
    const entity = await this.#stagedEntity(input, this.#extract(input, options));
    const fields = await this.#fields(input);
    // Text that a letter holds has been through UTF-8 already.
    const screens = { encoding: "UTF8", intervals: await this.#screensIntervals(input, options.sink) };
    const records: Buffer[] = [];
    const send = async (client: Client): Promise<void> => {
      for (const text of copyQueries(entity, copies)) {
        const query = await screened(client, { text, fields, isNoted: true }, screens);
        const sent = `SELECT record_send(ROW(stored.*)) AS bytes FROM (${query}) AS stored`;
        records.push(...(await client.query<{ bytes: Buffer }>(sent)).rows.map(({ bytes }) => bytes));
      }
    };
    await this.#lookUp(input.entity, "rows", send, options.snapshot);
    return this.#batch(input, sentRows(records, fields.length), options);
  }

  #batch(input: RowInput, batch: Rows, options: ReadOptions): Batch {
    const extract = this.#extract(input, options);
    const valuesOf = (record: number) => withStandIns(batch.values(record), batch.note(record));
    const ask = async <T>(work: (client: Client, entity: StagedEntity) => Promise<T>): Promise<T> => {
      const entity = await this.#stagedEntity(input, extract);
      return this.#lookUp(input.entity, "rows", (client) => work(client, entity), options.snapshot);
    };
    // A row whose other columns no JSON can hold, for their size or their bytes, is described by the staged ones.
    const describe = async (rows: readonly (readonly RowValue[])[], whole: boolean): Promise<SourceRecord[]> => {
      try {
        return rows.length === 0 ? [] : await ask((client, entity) => describeRows(client, entity, rows, whole));
      } catch (error) {
        if (!whole || classifyError(causeOf(error)) !== "data") throw error;
        if (rows.length === 1) return describe(rows, false);
        const middle = rows.length >>> 1;
        return [...(await describe(rows.slice(0, middle), true)), ...(await describe(rows.slice(middle), true))];
      }
    };
    const unreadable: { record: number; reason: string }[] = [];
    for (let record = 0; record < batch.size; record += 1) {
      const note = batch.note(record);
      if (note !== undefined) unreadable.push({ record, reason: reasonIn(note) });
    }
    return {
      size: batch.size,
      unreadable,
      isSpooled: batch.isSpooled,
      write: (from, to, out) => batch.write(from, to, out),
      sourceIds: async () => {
        const rows = Array.from({ length: batch.size }, (_, record) => valuesOf(record));
        return ask((client, entity) => identifyRows(client, entity, rows));
      },
      changeKeys: async (records) =>
        records.length === 0 ? [] : ask((client, entity) => printKeys(client, entity, records.map(valuesOf))),
      describe: async (records) => describe(records.map(valuesOf), !options.stagedColumnsOnly),
    };
  }

  /** The staged columns, in order. `extract` casts them to their locked types. */
  async #fields(input: RowInput): Promise<readonly Field[]> {
    const all = input.locked?.fields ?? (await this.#relation(input)).columns.map(({ field }) => field);
    const byName = new Map(all.map((field) => [field.name, field]));
    return input.columns.map((name) => byName.get(name) ?? { name, type: { kind: "null" }, nullable: true });
  }

  /** Whether some intervals would change on their way to the sink. Refuses money that would. */
  async #screensIntervals(input: RowInput, sink: ReadOptions["sink"]): Promise<boolean> {
    const fields = await this.#fields(input);
    if (!sink || !fields.some(dependsOnServer)) return false;
    this.#forms ??= await this.#lookUpTogether(input.entity, "rows", readValueForms);
    return compareForms(`${input.connection}.${input.entity}`, fields, this.#forms, await sink());
  }

  /** Lookups that share a transaction may ask for one relation, as one for each of its columns does. */
  #readRelation(client: Client, input: PlanInput): Promise<CatalogRelation> {
    const key = relationKey(input);
    const reading = this.#reading.get(key) ?? this.#askCatalog(client, input).finally(() => this.#reading.delete(key));
    this.#reading.set(key, reading);
    return reading;
  }

  async #askCatalog(client: Client, input: PlanInput): Promise<CatalogRelation> {
    const { schema = this.#server.schema, name } = rowInput(input).relation;
    const found = await readRelation(client, [{ schema, name }]);
    if (!found) throw await unknownEntity(client, this.#server.name, input.entity);
    const relation = rowInput(input).only ? await withoutChildren(client, found) : found;
    this.#relations.set(relationKey(input), relation);
    return relation;
  }

  async #relation(input: PlanInput): Promise<CatalogRelation> {
    const known = this.#relations.get(relationKey(input));
    return known ?? this.#lookUpTogether(input.entity, "rows", (client) => this.#readRelation(client, input));
  }

  async #stagedEntity(input: RowInput, extract: string): Promise<StagedEntity> {
    const relation = await this.#relation(input);
    const entity =
      this.#staged.get(extract) ??
      (await this.#lookUp(input.entity, "rows", (client) => readStagedEntity(client, input, relation, extract)));
    this.#staged.set(extract, entity);
    return entity;
  }

  #lookUp<T>(entity: string, what: Read, work: (client: Client) => Promise<T>, snapshot?: string): Promise<T> {
    return this.#session.lookUp(work, snapshot).catch((error: unknown) => {
      throw this.#failure(entity, what, error);
    });
  }

  #lookUpTogether<T>(entity: string, what: Read, work: (client: Client) => Promise<T>, snapshot?: string): Promise<T> {
    return this.#session.lookUpTogether(work, snapshot).catch((error: unknown) => {
      throw this.#failure(entity, what, error);
    });
  }

  /** Wrapped, so that nobody takes the source's own data error, as from a view, for a record's fault on the sink. */
  #failure(entity: string | undefined, what: Read, cause: unknown): FerryError {
    if (cause instanceof FerryError) return cause;
    const name = entity === undefined ? this.#server.name : `${this.#server.name}.${entity}`;
    return new FerryError({ ...FAILURES[what], message: `cannot read \`${name}\`: ${errorMessage(cause)}` }, { cause });
  }
}

const FAILURES = {
  schema: { code: "F0502", exit: EXIT.cannotConnect },
  rows: { code: "F0602", exit: EXIT.unfinished },
} as const;

type Read = keyof typeof FAILURES;

function relationKey(input: PlanInput): string {
  return JSON.stringify([input.entity, rowInput(input).only ?? false]);
}

function causeOf(error: unknown): unknown {
  return error instanceof FerryError ? error.cause : error;
}

function isUntranslatable(error: unknown): boolean {
  return sqlState(causeOf(error)) === "22P05";
}

/** Whether the source enforces the key that the plan takes it to have. */
function hasKey({ key }: CatalogRelation, input: PlanInput): boolean {
  return key.length > 0 && key.length === input.key.length && key.every(({ field }, i) => field.name === input.key[i]);
}
