import { EXIT, FerryError, untilAborted } from "../../../common/index.js";
import { type EntitySchema, type Field, type PlanInput, sha256, type Survey } from "../../../plan/index.js";
import {
  type Batch,
  type ChangeKey,
  type ChangeLog,
  type Inspection,
  type ListedEntity,
  type LogScope,
  type Partitioning,
  pickRecords,
  type Range,
  type ReadOptions,
  type Selection,
  type Sequence,
  type Snapshot,
  type Source,
  type SourceKey,
  type SurveyOptions,
} from "../../../records/index.js";
import {
  type Cell,
  cellsOfChangeKey,
  cellsOfKey,
  changeKeyOf,
  copyStream,
  keyFieldsOf,
  plainInput,
  ROW_FORMAT,
  rowBatch,
  sourceIdOf,
} from "../../../records/rows/index.js";
import type { ConnectionOptions } from "../../connector/index.js";
import {
  Catalog,
  type Column,
  columnsNamed,
  discoverTable,
  refuseUnfitTable,
  surveyDatabase,
  type Table,
} from "../catalog/index.js";
import {
  errorNumber,
  isTransient,
  type Limits,
  openServer,
  RawRows,
  type Server,
  type Session,
  SharedSnapshot,
} from "../connect/index.js";
import { openBinlog } from "../log/index.js";
import { joinedFilter, type KeyCell, keyFilter, rangeFilter } from "./filters.js";
import { cutRanges } from "./key-ranges.js";
import { rawRowWriter } from "./write-rows.js";

const KEYS_PER_QUERY = 500;
const SINGLE_KEYS_PER_QUERY = 2000;
/** For rows that are passed on at once. Small batches stay in the processor's cache, and keep the sink at work. */
const PASSING: Limits = { chunkBytes: 2 ** 17, chunkRecords: 10_000 };
const TABLE_CHANGED = 1412;
const OUT_OF_SORT_MEMORY = 1038;
/** From the default of 256 KB, that many steps reach 1 GB. */
const MOST_SORT_STEPS = 6;
/** The mark of what cannot tell whether it has changed. */
const UNKNOWN = "unknown";

const FAILURES = {
  schema: { code: "F0502", exit: EXIT.cannotConnect },
  rows: { code: "F0602", exit: EXIT.unfinished },
} as const;

type Reading = Limits & Partial<Pick<ReadOptions, "snapshot" | "signal">>;

export function openMysqlSource(name: string, options: ConnectionOptions): Source {
  return new MysqlSource(openServer(name, options), new Catalog(name, options.holds_utf8));
}

class MysqlSource implements Source {
  readonly format = ROW_FORMAT;
  readonly #server: Server;
  readonly #catalog: Catalog;
  /** As last read, so that a partition does not ask again. */
  readonly #tables = new Map<string, Table>();

  constructor(server: Server, catalog: Catalog) {
    this.#server = server;
    this.#catalog = catalog;
  }

  async entities(): Promise<readonly ListedEntity[]> {
    const listed = await this.#lookUp(undefined, "schema", (session) => this.#catalog.list(session));
    return listed
      .filter(({ type }) => type !== "SEQUENCE")
      .map(({ name, type }) => ({ name, isView: type === "VIEW" }));
  }

  discover(entity: string, { sample }: { readonly sample?: number }): Promise<EntitySchema> {
    return this.#withTable(entity, "schema", (session, table) => discoverTable(session, table, sample));
  }

  survey(options: SurveyOptions): Promise<Survey> {
    return this.#lookUp(undefined, "schema", (session) => surveyDatabase(session, this.#catalog, options));
  }

  async *rows(
    entity: string,
    fields: readonly Field[],
    { limit }: { readonly limit?: number },
  ): AsyncGenerator<Cell[][]> {
    const table = await this.#table(entity);
    const names = fields.map(({ name }) => name);
    const query = `${selectOf(table, columnsNamed(table, names))}${limit === undefined ? "" : ` LIMIT ${limit}`}`;
    for await (const rows of this.#stream(entity, query, PASSING)) yield rows.starts.map((_, row) => rows.cells(row));
  }

  inspect(input: PlanInput): Promise<Inspection> {
    return this.#withTable(input.entity, "schema", async (session, table) => {
      await this.#catalog.checkOptions(session);
      await refuseUnfitTable(session, plainInput(input), table);
      // MariaDB has no id of its own, and most servers leave `server_id` at 1.
      const [[server] = []] = await session.query(
        `SELECT ${session.isMariadb ? "CONCAT_WS(':', @@server_id, @@hostname, @@port)" : "@@server_uuid"}`,
      );
      return {
        identity: `${sha256(`${server}/${this.#server.database}`).slice(-16)}/${table.name}`,
        distinctKeys: table.key.length > 0 && table.key.every(({ printsExactly }) => printsExactly),
      };
    });
  }

  snapshot({ readers = 1 }: { readonly readers?: number } = {}): Promise<Snapshot> {
    return SharedSnapshot.take(this.#server, readers).catch((error: unknown) => {
      throw this.#failure(undefined, "rows", error);
    });
  }

  /** Only InnoDB's tables are in a snapshot. A view may read any of the others. */
  async mark({ entity }: PlanInput): Promise<string | undefined> {
    const { engine, type, sql } = await this.#table(entity);
    if (engine === "InnoDB") return undefined;
    return this.#lookUp(entity, "rows", async (session) => {
      if (type !== "VIEW") return (await session.query(`CHECKSUM TABLE ${sql}`))[0]?.[1] ?? UNKNOWN;
      const tables = await this.#catalog.list(session);
      return tables.every((table) => table.type === "VIEW" || table.engine === "InnoDB") ? undefined : UNKNOWN;
    });
  }

  async isUnchanged(input: PlanInput, mark: string): Promise<boolean> {
    return mark !== UNKNOWN && mark === (await this.mark(input));
  }

  partition({ entity }: PlanInput, rows: number): Promise<Partitioning> {
    return this.#withTable(entity, "rows", (session, table) => cutRanges(session, table, rows));
  }

  async *read(input: PlanInput, selection: Selection, options: ReadOptions): AsyncGenerator<Batch> {
    const table = await this.#table(input.entity);
    switch (selection.kind) {
      case "all":
        return yield* this.#batches(input, "TRUE", options);
      case "range":
        return yield* this.#batches(input, rangeFilter(table.key, selection.range), options);
      case "joined": {
        const { key } = await this.#table(selection.driver.entity);
        return yield* this.#batches(
          input,
          joinedFilter(columnsNamed(table, selection.fields), key, selection.range),
          options,
        );
      }
      case "keys":
        return yield* this.#readByKey(input, selection.keys, options);
      case "changed":
        return yield* this.#readChanged(input, selection.keys, options);
    }
  }

  changeLog({ inputs }: LogScope): ChangeLog {
    return openBinlog({
      server: this.#server,
      inputs: [...new Map(inputs.map((input) => [input.entity, input])).values()],
      tables: (session, asked) => this.#existingTables(session, asked),
      keys: (input) => this.#everyKey(input, PASSING),
      failure: (cause) => this.#failure(undefined, "rows", cause),
    });
  }

  async *changeKeys(input: PlanInput, { signal }: ReadOptions): AsyncGenerator<ChangeKey[]> {
    for await (const keys of this.#everyKey(input, { ...PASSING, signal })) yield keys.filter((key) => key !== null);
  }

  copyOut(input: PlanInput, _: unknown, range: Range, options: ReadOptions): AsyncIterable<Uint8Array> {
    return copyStream(input, this.read(input, { kind: "range", range }, { ...options, ...PASSING }));
  }

  async count({ entity }: PlanInput, options: ReadOptions): Promise<number> {
    let count = 0;
    const query = `SELECT COUNT(*) FROM ${(await this.#table(entity)).sql}`;
    for await (const rows of this.#stream(entity, query, options)) count = Number(String(rows.cells(0)[0]));
    return count;
  }

  async isIndexed({ entity }: PlanInput, field: string): Promise<boolean> {
    const { indexes } = await this.#table(entity);
    return indexes.some(({ method, parts }) => method === "BTREE" && parts[0]?.column?.name === field);
  }

  async sequence({ entity }: PlanInput, column: string): Promise<Sequence | undefined> {
    const { columns } = await this.#table(entity);
    if (!columns.some(({ name, extra }) => name === column && extra.includes("auto_increment"))) return undefined;
    const { counter = 1n } = await this.#withTable(entity, "rows", async (_, table) => table);
    return { name: `${entity}.${column}`, readable: true, lastValue: counter > 1n ? String(counter - 1n) : undefined };
  }

  isTransient(error: unknown): boolean {
    return isTransient(error);
  }

  async close(): Promise<void> {
    this.#server.close();
  }

  /** The rows that meet a condition, in the order of their key. With `only`, those of them that have exactly these keys. */
  async *#batches(
    input: PlanInput,
    filter: string,
    options: ReadOptions,
    only?: ReadonlySet<ChangeKey | null>,
  ): AsyncGenerator<Batch> {
    const table = await this.#table(input.entity);
    const staged = columnsNamed(table, plainInput(input).columns);
    const order = table.key.length > 0 ? ` ORDER BY ${table.key.map(({ sql }) => sql).join(", ")}` : "";
    const others = options.stagedColumnsOnly
      ? []
      : table.columns.filter((each) => each.readable && !staged.includes(each));
    const write = rawRowWriter(input);
    const [keyFields, keyAt] = [
      keyFieldsOf(input),
      input.key.map((name) => staged.findIndex((column) => column.name === name)),
    ];
    const changeKey = (cells: readonly Cell[]) =>
      changeKeyOf(
        keyFields,
        keyAt.map((at) => cells[at] ?? null),
      );
    for await (const found of this.#stream(
      input.entity,
      `${selectOf(table, staged)} WHERE ${filter}${order}`,
      options,
    )) {
      const kept = only && found.starts.filter((_, row) => only.has(changeKey(found.cells(row))));
      const rows = kept ? new RawRows(found.bytes, kept, found.columns) : found;
      if (rows.size === 0) continue;
      const keyOf = (row: number) => table.key.map((column) => rows.cells(row)[staged.indexOf(column)]!);
      const batch = rowBatch(input, {
        size: rows.size,
        cells: (row) => rows.cells(row),
        write: (from, to, out) => write(rows, from, to, out),
        otherColumns: async (picked) => (others.length > 0 ? this.#otherColumns(table, others, picked.map(keyOf)) : []),
      });
      yield { ...batch, changeKeys: async (records) => records.map((row) => changeKey(rows.cells(row))) };
    }
  }

  /** The log names both spellings of a key that changes its case, so each row is read only for its own. */
  async *#readChanged(input: PlanInput, keys: readonly ChangeKey[], options: ReadOptions): AsyncGenerator<Batch> {
    const [table, fields] = [await this.#table(input.entity), keyFieldsOf(input)];
    const cells = keys.map((key) => cellsOfChangeKey(fields, key));
    const asked = [...new Map(cells.map((key) => [changeKeyOf(fields, key), key]))].filter(([key]) => key !== null);
    const step = fields.length === 1 ? SINGLE_KEYS_PER_QUERY : KEYS_PER_QUERY;
    for (let from = 0; from < asked.length; from += step) {
      const some = new Map(asked.slice(from, from + step));
      yield* this.#batches(
        input,
        keyFilter(columnsNamed(table, input.key), [...some.values()]),
        options,
        new Set(some.keys()),
      );
    }
  }

  async *#everyKey(input: PlanInput, reading: Reading): AsyncGenerator<(ChangeKey | null)[]> {
    const [table, fields] = [await this.#table(input.entity), keyFieldsOf(input)];
    for await (const rows of this.#stream(input.entity, selectOf(table, columnsNamed(table, input.key)), reading))
      yield rows.starts.map((_, row) => changeKeyOf(fields, rows.cells(row)));
  }

  async #existingTables(session: Session, inputs: readonly Pick<PlanInput, "entity">[]): Promise<Map<string, Table>> {
    const tables = new Map<string, Table>();
    for (const entity of new Set(inputs.map((input) => input.entity))) {
      try {
        tables.set(entity, await this.#catalog.table(session, entity));
        this.#tables.set(entity, tables.get(entity)!);
      } catch (error) {
        if (!(error instanceof FerryError && error.code === "F0406")) throw error;
      }
    }
    return tables;
  }

  /** These columns of the rows that have these keys now. The snapshot's connections may all be in the middle of a read. */
  async #otherColumns(table: Table, others: readonly Column[], keys: readonly (readonly Buffer[])[]) {
    const nameOf = (key: readonly (Buffer | null)[]): string => key.map((cell) => cell?.toString("hex")).join();
    const found = new Map<string, ReadonlyMap<Field, Cell>>();
    for (let from = 0; from < keys.length; from += KEYS_PER_QUERY) {
      const filter = keyFilter(table.key, keys.slice(from, from + KEYS_PER_QUERY));
      const query = `${selectOf(table, [...others, ...table.key])} WHERE ${filter}`;
      for (const row of await this.#lookUp(table.name, "rows", (session) => selectBesideRead(session, query))) {
        found.set(nameOf(row.slice(others.length)), new Map(others.map(({ field }, at) => [field, row[at] ?? null])));
      }
    }
    return keys.map((key) => found.get(nameOf(key)));
  }

  /** A collation may find a row by another spelling of its key. Such a row is another record, and is left out. */
  async *#readByKey(input: PlanInput, keys: readonly SourceKey[], options: ReadOptions): AsyncGenerator<Batch> {
    const table = await this.#table(input.entity);
    const step = Math.min(KEYS_PER_QUERY, options.chunkRecords);
    for (let from = 0; from < keys.length; from += step) {
      const asked = keys.slice(from, from + step).map((key) => cellsOfKey(input, key));
      const filter = keyFilter(
        table.key,
        asked.filter((cells): cells is readonly KeyCell[] => cells !== undefined),
      );
      const found = new Map<string | null, { readonly batch: Batch; readonly record: number }>();
      for await (const batch of this.#batches(input, filter, options)) {
        for (const [record, id] of (await batch.sourceIds()).entries())
          if (id !== null) found.set(id, { batch, record });
      }
      const picks = asked.flatMap((cells, at) => {
        const pick = cells && found.get(sourceIdOf(input, cells));
        return pick ? [{ ...pick, key: from + at }] : [];
      });
      if (picks.length > 0)
        yield { ...pickRecords(picks), matches: picks.map(({ key }) => ({ key, isShared: false })) };
    }
  }

  async *#stream(entity: string, query: string, { snapshot, signal, ...limits }: Reading): AsyncGenerator<RawRows> {
    let loan: ReturnType<SharedSnapshot["borrow"]> | undefined;
    try {
      loan =
        snapshot === undefined
          ? this.#server.connect().then((session) => ({ session, giveBack: () => this.#server.release(session) }))
          : SharedSnapshot.find(snapshot).borrow();
      const { session } = await (signal ? untilAborted(loan, signal) : loan);
      yield* withRoomToSort(session, query, limits, signal);
    } catch (error) {
      signal?.throwIfAborted();
      throw this.#failure(entity, "rows", error);
    } finally {
      loan?.then(({ giveBack }) => giveBack()).catch(() => {});
    }
  }

  async #table(entity: string): Promise<Table> {
    return this.#tables.get(entity) ?? this.#withTable(entity, "rows", async (_, table) => table);
  }

  /** Runs a lookup with the table as the catalog has it now. */
  #withTable<T>(
    entity: string,
    what: keyof typeof FAILURES,
    work: (session: Session, table: Table) => Promise<T>,
  ): Promise<T> {
    return this.#lookUp(entity, what, async (session) => {
      const table = await this.#catalog.table(session, entity);
      this.#tables.set(entity, table);
      return work(session, table);
    });
  }

  #lookUp<T>(
    entity: string | undefined,
    what: keyof typeof FAILURES,
    work: (session: Session) => Promise<T>,
  ): Promise<T> {
    return this.#server.lookUp(work).catch((error: unknown) => {
      throw this.#failure(entity, what, error);
    });
  }

  #failure(entity: string | undefined, what: keyof typeof FAILURES, cause: unknown): FerryError {
    if (cause instanceof FerryError) return cause;
    const name = entity === undefined ? this.#server.name : `${this.#server.name}.${entity}`;
    const hasChanged = errorNumber(cause) === TABLE_CHANGED;
    const reason = hasChanged
      ? "it was truncated, rebuilt or made anew after the snapshot was taken"
      : (cause as Error).message;
    const help = hasChanged ? "once it is left alone, start again with `ferryc run --fresh`" : undefined;
    return new FerryError({ ...FAILURES[what], message: `cannot read \`${name}\`: ${reason}`, help }, { cause });
  }
}

/** MySQL sorts rows with their JSON and geometry, and fails before it sends any if one is larger than its buffer. */
async function* withRoomToSort(
  session: Session,
  query: string,
  limits: Limits,
  signal?: AbortSignal,
): AsyncGenerator<RawRows> {
  let hasSent = false;
  for (let step = 0; ; step += 1) {
    try {
      for await (const rows of session.batches(query, limits, signal)) {
        hasSent = true;
        yield rows;
      }
      return;
    } catch (error) {
      if (errorNumber(error) !== OUT_OF_SORT_MEMORY || hasSent || step === MOST_SORT_STEPS) throw error;
      await session.query("SET sort_buffer_size = @@sort_buffer_size * 4");
    }
  }
}

/**
 * Selects from a table that another session is in the middle of. Whoever waits to lock the table waits for that read, so
 * to queue behind them would stop all three for good. This goes before a writer of MyISAM, and soon gives up behind DDL.
 */
async function selectBesideRead(session: Session, query: string): ReturnType<Session["cells"]> {
  await session.query("SET lock_wait_timeout = 1");
  try {
    return await session.cells(query.replace("SELECT", "SELECT HIGH_PRIORITY"));
  } finally {
    await session.query("SET lock_wait_timeout = DEFAULT");
  }
}

function selectOf(table: Table, columns: readonly Column[]): string {
  return `SELECT ${columns.map(({ selected }) => selected).join(", ")} FROM ${table.sql}`;
}
