import { type EntitySchema, type Field, type PlanInput, sha256, type Survey } from "../../../plan/index.js";
import type {
  Batch,
  ChangeKey,
  ChangeLog,
  Declared,
  DiscoveryOptions,
  Inspection,
  ListedEntity,
  LogScope,
  Partitioning,
  Range,
  ReadOptions,
  Selection,
  Sequence,
  Snapshot,
  Source,
  SurveyOptions,
} from "../../../records/index.js";
import { type Cell, copyStream, plainInput, ROW_FORMAT } from "../../../records/rows/index.js";
import type { ConnectionOptions } from "../../connector/index.js";
import {
  Catalog,
  columnsNamed,
  declarationsOf,
  discoverTable,
  readsOnlyInnodb,
  refuseUnfitTable,
  surveyDatabase,
} from "../catalog/index.js";
import { isTransient, openServer, type Server, SharedSnapshot } from "../connect/index.js";
import { openBinlog } from "../log/index.js";
import { BatchReader } from "./batch-reader.js";
import { cutRanges } from "./key-ranges.js";
import { Lookups } from "./lookups.js";
import { PASSING, selectOf, streamRows } from "./stream-rows.js";

/** The mark of what cannot tell whether it has changed. */
const UNKNOWN = "unknown";
const UNSTEADY_VIEW =
  "A view that calls the likes of RAND() or UUID() never reads the same twice. It is read only once if the user has SHOW VIEW on it " +
  "and SELECT on its tables, these are all InnoDB, and it calls no stored function. Grant those, or copy it into a table";

export function openMysqlSource(name: string, options: ConnectionOptions): Source {
  return new MysqlSource(openServer(name, options), new Catalog(name, options.holds_utf8));
}

class MysqlSource implements Source {
  readonly format = ROW_FORMAT;
  readonly #server: Server;
  readonly #catalog: Catalog;
  readonly #lookups: Lookups;
  readonly #reader: BatchReader;

  constructor(server: Server, catalog: Catalog) {
    this.#server = server;
    this.#catalog = catalog;
    this.#lookups = new Lookups(server, catalog);
    this.#reader = new BatchReader(this.#lookups);
  }

  async entities(): Promise<readonly ListedEntity[]> {
    const listed = await this.#lookups.ask(undefined, "schema", (session) => this.#catalog.list(session));
    return listed
      .filter(({ type }) => type !== "SEQUENCE")
      .map(({ name, type }) => ({ name, isView: type === "VIEW" }));
  }

  discover(entity: string, options: DiscoveryOptions): Promise<EntitySchema> {
    return this.#lookups.withTable(entity, "schema", (session, table) => discoverTable(session, table, options));
  }

  declarations(tables: readonly string[]): Promise<Declared> {
    return this.#lookups.ask(undefined, "schema", (session) => declarationsOf(session, this.#catalog, tables));
  }

  survey(options: SurveyOptions): Promise<Survey> {
    return this.#lookups.ask(undefined, "schema", (session) => surveyDatabase(session, this.#catalog, options));
  }

  async *rows(
    entity: string,
    fields: readonly Field[],
    { limit }: { readonly limit?: number },
  ): AsyncGenerator<Cell[][]> {
    const table = await this.#lookups.table(entity);
    const names = fields.map(({ name }) => name);
    const query = `${selectOf(table, columnsNamed(table, names))}${limit === undefined ? "" : ` LIMIT ${limit}`}`;
    for await (const rows of streamRows(this.#lookups, entity, query, PASSING))
      yield rows.starts.map((_, row) => rows.cells(row));
  }

  inspect(input: PlanInput): Promise<Inspection> {
    return this.#lookups.withTable(input.entity, "schema", async (session, table) => {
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
      throw this.#lookups.failure(undefined, "rows", error);
    });
  }

  /** Only InnoDB's tables are in a snapshot. A view may read others. */
  async mark({ entity }: PlanInput): Promise<string | undefined> {
    const { engine, type, sql } = await this.#lookups.table(entity);
    if (engine === "InnoDB") return undefined;
    return this.#lookups.ask(entity, "rows", async (session) => {
      if (type !== "VIEW") return (await session.query(`CHECKSUM TABLE ${sql}`))[0]?.[1] ?? UNKNOWN;
      return (await readsOnlyInnodb(session, this.#server.database, entity)) ? undefined : UNKNOWN;
    });
  }

  async isUnchanged(input: PlanInput, mark: string): Promise<boolean> {
    return mark !== UNKNOWN && mark === (await this.mark(input));
  }

  adviceOn(mark: string): string | undefined {
    return mark === UNKNOWN ? UNSTEADY_VIEW : undefined;
  }

  partition({ entity }: PlanInput, rows: number): Promise<Partitioning> {
    return this.#lookups.withTable(entity, "rows", (session, table) => cutRanges(session, table, rows));
  }

  read(input: PlanInput, selection: Selection, options: ReadOptions): AsyncGenerator<Batch> {
    return this.#reader.read(input, selection, options);
  }

  changeLog({ inputs }: LogScope): ChangeLog {
    return openBinlog({
      server: this.#server,
      inputs: [...new Map(inputs.map((input) => [input.entity, input])).values()],
      tables: (session, asked) => this.#lookups.existingTables(session, asked),
      keys: (input) => this.#reader.everyKey(input, PASSING),
      failure: (cause) => this.#lookups.failure(undefined, "rows", cause),
    });
  }

  async *changeKeys(input: PlanInput, { signal }: ReadOptions): AsyncGenerator<ChangeKey[]> {
    for await (const keys of this.#reader.everyKey(input, { ...PASSING, signal }))
      yield keys.filter((key) => key !== null);
  }

  copyOut(input: PlanInput, _: unknown, range: Range, options: ReadOptions): AsyncIterable<Uint8Array> {
    return copyStream(input, this.read(input, { kind: "range", range }, { ...options, ...PASSING }));
  }

  async count({ entity }: PlanInput, options: ReadOptions): Promise<number> {
    let count = 0;
    const query = `SELECT COUNT(*) FROM ${(await this.#lookups.table(entity)).sql}`;
    for await (const rows of streamRows(this.#lookups, entity, query, options))
      count = Number(String(rows.cells(0)[0]));
    return count;
  }

  async isIndexed({ entity }: PlanInput, field: string): Promise<boolean> {
    const { indexes } = await this.#lookups.table(entity);
    return indexes.some(({ method, parts }) => method === "BTREE" && parts[0]?.column?.name === field);
  }

  async sequence({ entity }: PlanInput, column: string): Promise<Sequence | undefined> {
    const { columns } = await this.#lookups.table(entity);
    if (!columns.some(({ name, extra }) => name === column && extra.includes("auto_increment"))) return undefined;
    const { counter = 1n } = await this.#lookups.withTable(entity, "rows", async (_, table) => table);
    return { name: `${entity}.${column}`, readable: true, lastValue: counter > 1n ? String(counter - 1n) : undefined };
  }

  isTransient(error: unknown): boolean {
    return isTransient(error);
  }

  async close(): Promise<void> {
    this.#server.close();
  }
}
