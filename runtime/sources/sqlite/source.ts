import { randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { EXIT, FerryError } from "../../common/index.js";
import type { EntitySchema, Field, PlanInput, Survey } from "../../plan/index.js";
import type {
  Batch,
  DiscoveryOptions,
  Inspection,
  KeyMatch,
  ListedEntity,
  Partitioning,
  Range,
  ReadOptions,
  Selection,
  Sequence,
  Snapshot,
  Source,
  SourceKey,
  SurveyOptions,
} from "../../records/index.js";
import {
  type Cell,
  cellsOfKey,
  copyStream,
  driftOf,
  plainInput,
  ROW_FORMAT,
  refuseDrift,
  rowBatch,
  rowsOf,
  sourceIdOf,
  stagedFields,
} from "../../records/rows/index.js";
import { cellReader } from "./cells.js";
import { schemaOf } from "./column-types.js";
import { countValues } from "./count-values.js";
import { DatabaseFile, stampOf } from "./database-file.js";
import { failure, isLocked, type Sought } from "./errors.js";
import { keyStatement, storedForms } from "./keys.js";
import { cutRanges, rangeClauses } from "./ranges.js";
import { surveyFile } from "./survey.js";
import { findNamed, lastId, listTables, readTable, type Table } from "./tables.js";

type Limits = Pick<ReadOptions, "chunkBytes" | "chunkRecords">;
type Reading = Limits & Partial<Pick<ReadOptions, "snapshot" | "signal">>;

/** For rows that are passed on at once. */
const PASSING: Limits = { chunkBytes: 2 ** 18, chunkRecords: 2000 };
const NUMBER_KINDS = new Set(["int", "float", "decimal"]);

/** Each snapshot is a connection in a read transaction. Another source of this thread may read in it. */
const snapshots = new Map<string, DatabaseFile>();

export class SqliteSource implements Source {
  readonly format = ROW_FORMAT;
  readonly #name: string;
  readonly #path: string;
  #file: DatabaseFile | undefined;
  /** As last read, so that a partition does not ask again. */
  readonly #tables = new Map<string, Table>();

  constructor(name: string, path: string) {
    this.#name = name;
    this.#path = path;
  }

  async entities(): Promise<readonly ListedEntity[]> {
    return this.#ask(undefined, "schema", listTables).map(({ name, type }) => ({
      name,
      isView: type !== "table",
      ...(type === "virtual" && { kind: "virtual table" }),
    }));
  }

  async discover(entity: string, { sample, locked }: DiscoveryOptions): Promise<EntitySchema> {
    return this.#ask(entity, "schema", (file) => {
      const table = this.#readTable(file, entity);
      return schemaOf(table, countValues(file, table, sample), locked);
    });
  }

  async survey(options: SurveyOptions): Promise<Survey> {
    return this.#ask(undefined, "schema", (file) => surveyFile(file, options));
  }

  async *rows(entity: string, fields: readonly Field[], { limit = Infinity }: { readonly limit?: number }) {
    let count = 0;
    for await (const rows of this.#stream(entity, fields, {}, PASSING)) {
      yield rows.slice(0, limit - count);
      count += rows.length;
      if (count >= limit) return;
    }
  }

  /** `VACUUM` may renumber rowids, so any write makes it another file, in which a run's ranges mean nothing. */
  async inspect(input: PlanInput): Promise<Inspection> {
    return this.#ask(input.entity, "schema", (file) => {
      const table = this.#readTable(file, input.entity);
      const columnOf = ({ name }: Field) => findNamed(table.columns, name)!;
      const holdsText = (field: Field): boolean => columnOf(field).affinity === "text";
      // Each value is checked as it is read. A new declaration matters only if no value could fit any more.
      const drift = driftOf(plainInput(input), schemaOf(table, countValues(file, table, 0)), {
        typeName: (now) => columnOf(now).declared,
        isSafe: (now, locked) => !(holdsText(now) && NUMBER_KINDS.has(locked.type.kind)),
      });
      refuseDrift(plainInput(input), drift);
      // In other columns, two values such as 1 and '1' may be staged alike.
      const staysDistinct = (field: Field): boolean =>
        field.type.kind === "int" || (field.type.kind === "utf8" && holdsText(field));
      const key = plainInput(input).locked.fields.filter(({ name }) => input.key.includes(name));
      return {
        identity: `${table.name} ${stampOf(this.#path)}`,
        place: realpathSync(this.#path),
        distinctKeys: key.length > 0 && key.every(staysDistinct),
      };
    });
  }

  async snapshot(): Promise<Snapshot> {
    const id = randomUUID();
    const release = async (): Promise<void> => {
      snapshots.get(id)?.close();
      snapshots.delete(id);
    };
    try {
      snapshots.set(id, new DatabaseFile(this.#path));
      snapshots.get(id)!.freeze();
    } catch (error) {
      await release();
      throw failure(this.#name, this.#path, "rows", error);
    }
    return { id, alive: () => snapshots.has(id), release };
  }

  async partition(
    { entity }: PlanInput,
    rows: number,
    { snapshot }: { readonly snapshot?: string },
  ): Promise<Partitioning> {
    return this.#ask(entity, "rows", (file) => cutRanges(file, this.#table(file, entity), rows), snapshot);
  }

  async *read(input: PlanInput, selection: Selection, options: ReadOptions): AsyncGenerator<Batch> {
    if (selection.kind === "keys") return yield* this.#readByKey(input, selection.keys, options);
    if (selection.kind === "changed") throw new Error("a SQLite source is not followed");
    const range = selection.kind === "range" ? selection.range : {};
    for await (const rows of this.#stream(input.entity, stagedFields(input), range, options)) {
      yield this.#batch(input, rows, options);
    }
  }

  copyOut(input: PlanInput, _: unknown, range: Range, options: ReadOptions): AsyncIterable<Uint8Array> {
    return copyStream(input, this.read(input, { kind: "range", range }, { ...options, ...PASSING }));
  }

  async count({ entity }: PlanInput, { snapshot }: ReadOptions): Promise<number> {
    const count = (file: DatabaseFile) =>
      file.value(`SELECT count(*) FROM ${this.#table(file, entity).sql} NOT INDEXED`);
    return Number(this.#ask(entity, "rows", count, snapshot));
  }

  async sequence({ entity }: PlanInput, column: string): Promise<Sequence | undefined> {
    return this.#ask(entity, "rows", (file) => {
      const table = this.#table(file, entity);
      if (table.counter?.name !== column) return undefined;
      const last = lastId(file, table, table.counter);
      return { name: `${entity}.${column}`, readable: true, lastValue: last > 0n ? String(last) : undefined };
    });
  }

  isTransient(error: unknown): boolean {
    return isLocked(error);
  }

  async close(): Promise<void> {
    this.#file?.close();
    this.#file = undefined;
  }

  /** These fields of a range's rows, in the order in which they are stored. */
  async *#stream(entity: string, fields: readonly Field[], range: Range, options: Reading): AsyncGenerator<Cell[][]> {
    try {
      const file = this.#open(options.snapshot);
      const table = this.#table(file, entity);
      const { select, cellsOf } = cellReader(table, fields, file.encoding);
      const { clauses, values } = rangeClauses(table, range);
      let rows: Cell[][] = [];
      let bytes = 0;
      for (const row of file.each(`${select} ${clauses}`, values)) {
        rows.push(cellsOf(row));
        for (const value of row) bytes += Buffer.isBuffer(value) || typeof value === "string" ? value.length + 8 : 8;
        if (rows.length < options.chunkRecords && bytes < options.chunkBytes) continue;
        yield rows;
        [rows, bytes] = [[], 0];
        // The driver never waits, so nothing else would get its turn.
        await setImmediate();
        options.signal?.throwIfAborted();
      }
      if (rows.length > 0) yield rows;
    } catch (error) {
      options.signal?.throwIfAborted();
      throw failure(`${this.#name}.${entity}`, this.#path, "rows", error);
    }
  }

  async *#readByKey(input: PlanInput, keys: readonly SourceKey[], options: ReadOptions): AsyncGenerator<Batch> {
    const step = Math.min(PASSING.chunkRecords, options.chunkRecords);
    for (let from = 0; from < keys.length; from += step) {
      options.signal.throwIfAborted();
      const found = this.#find(input, stagedFields(input), keys.slice(from, from + step), options.snapshot);
      const matches = found.flatMap((rows, at): KeyMatch[] =>
        rows[0] ? [{ key: from + at, isShared: rows.length > 1 }] : [],
      );
      const rows = found.flatMap((each) => each.slice(0, 1));
      if (rows.length > 0) yield { ...this.#batch(input, rows, options), matches };
    }
  }

  #batch(input: PlanInput, rows: readonly Cell[][], { snapshot, stagedColumnsOnly }: ReadOptions): Batch {
    const { columns, locked, key, entity } = plainInput(input);
    const otherColumns = async (picked: readonly number[]) => {
      const present = this.#tables.get(entity)?.columns ?? [];
      const others = locked.fields.filter(
        ({ name }) => !columns.includes(name) && present.some((each) => each.name === name),
      );
      if (others.length === 0 || stagedColumnsOnly) return [];
      const ids = picked.map((row) =>
        sourceIdOf(
          input,
          key.map((name) => rows[row]![columns.indexOf(name)] ?? null),
        ),
      );
      const held = snapshot !== undefined && snapshots.has(snapshot) ? snapshot : undefined;
      return this.#find(input, others, ids, held).map(([cells, twin]) =>
        cells && !twin ? new Map(others.map((field, at) => [field, cells[at] ?? null])) : undefined,
      );
    };
    return rowBatch(input, { ...rowsOf(rows), otherColumns });
  }

  /** For each key, these fields of the rows that have it. A row that only its collation or affinity matches is another record. */
  #find(
    input: PlanInput,
    fields: readonly Field[],
    keys: readonly (SourceKey | null)[],
    snapshot?: string,
  ): Cell[][][] {
    const keyFields = input.key.map((name) => plainInput(input).locked.fields.find((field) => field.name === name)!);
    const find = (file: DatabaseFile): Cell[][][] => {
      const table = this.#table(file, input.entity);
      const { select, cellsOf } = cellReader(table, [...keyFields, ...fields], file.encoding);
      const statement = keyStatement(file, table, select);
      return keys.map((key) => {
        const cells = key === null ? undefined : cellsOfKey(input, key);
        if (!cells) return [];
        const id = sourceIdOf(input, cells);
        return statement
          .all(...cells.flatMap(storedForms))
          .map(cellsOf)
          .filter((row) => id !== null && sourceIdOf(input, row.slice(0, cells.length)) === id)
          .map((row) => row.slice(cells.length));
      });
    };
    return keyFields.length === 0 ? keys.map(() => []) : this.#ask(input.entity, "rows", find, snapshot);
  }

  #table(file: DatabaseFile, entity: string): Table {
    return this.#tables.get(entity) ?? this.#readTable(file, entity);
  }

  #readTable(file: DatabaseFile, entity: string): Table {
    const tables = listTables(file);
    const listed = findNamed(tables, entity);
    if (!listed) {
      throw new FerryError({
        code: "F0406",
        exit: EXIT.refused,
        message: `\`${this.#name}\` has no table or view \`${entity}\``,
        help: `check that ${this.#path} is the right file`,
        unknown: { name: entity, candidates: tables.map(({ name }) => name) },
      });
    }
    const table = readTable(file, listed);
    this.#tables.set(entity, table);
    return table;
  }

  #open(snapshot?: string): DatabaseFile {
    const file = snapshot === undefined ? (this.#file ??= new DatabaseFile(this.#path)) : snapshots.get(snapshot);
    if (!file) throw new Error("its snapshot has ended");
    return file;
  }

  #ask<T>(entity: string | undefined, sought: Sought, work: (file: DatabaseFile) => T, snapshot?: string): T {
    try {
      return work(this.#open(snapshot));
    } catch (error) {
      throw failure(entity === undefined ? this.#name : `${this.#name}.${entity}`, this.#path, sought, error);
    }
  }
}
