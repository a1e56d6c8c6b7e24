import type { Field, PlanInput } from "../../../plan/index.js";
import {
  type Batch,
  type ChangeKey,
  pickRecords,
  type ReadOptions,
  type Selection,
  type SourceKey,
} from "../../../records/index.js";
import {
  type Cell,
  cellsOfChangeKey,
  cellsOfKey,
  changeKeyOf,
  keyFieldsOf,
  plainInput,
  rowBatch,
  sourceIdOf,
} from "../../../records/rows/index.js";
import { type Column, columnsNamed, type Table } from "../catalog/index.js";
import type { RawRows, Session } from "../connect/index.js";
import { joinedFilter, type KeyCell, keyFilter, rangeFilter } from "./filters.js";
import type { Lookups } from "./lookups.js";
import { orderedRows, rangeRows, type Reading, selectOf, streamRows } from "./stream-rows.js";
import { rawRowWriter } from "./write-rows.js";

const KEYS_PER_QUERY = 500;
const SINGLE_KEYS_PER_QUERY = 2000;

/** Finds the rows of a selection, and makes batches of them. */
export class BatchReader {
  readonly #lookups: Lookups;

  constructor(lookups: Lookups) {
    this.#lookups = lookups;
  }

  async *read(input: PlanInput, selection: Selection, options: ReadOptions): AsyncGenerator<Batch> {
    const table = await this.#lookups.table(input.entity);
    switch (selection.kind) {
      case "all":
        return yield* this.#batches(input, "TRUE", options, { select: rangeRows });
      case "range":
        return yield* this.#batches(input, rangeFilter(table.key, selection.range), options, { select: rangeRows });
      case "joined": {
        const { key } = await this.#lookups.table(selection.driver.entity);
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

  /** The rows that meet a condition, in the order of their key. With `only`, those of them that have exactly these keys. */
  async *#batches(
    input: PlanInput,
    filter: string,
    options: ReadOptions,
    {
      select = orderedRows,
      only,
    }: { readonly select?: typeof rangeRows; readonly only?: ReadonlySet<ChangeKey | null> } = {},
  ): AsyncGenerator<Batch> {
    const table = await this.#lookups.table(input.entity);
    const staged = columnsNamed(table, plainInput(input).columns);
    const others = options.stagedColumnsOnly
      ? []
      : table.columns.filter((each) => each.readable && !staged.includes(each));
    const write = rawRowWriter(input);
    const keyFields = keyFieldsOf(input);
    const keyAt = input.key.map((name) => staged.findIndex((column) => column.name === name));
    const primaryKeyAt = table.key.map((column) => staged.indexOf(column));
    const changeKey = (rows: RawRows, row: number) => changeKeyOf(keyFields, rows.cellsOf(row, keyAt));
    for await (const found of select(this.#lookups, table, staged, filter, options)) {
      const rows = only ? found.only((row) => only.has(changeKey(found, row))) : found;
      if (rows.size === 0) continue;
      const keyOf = (row: number) => rows.cellsOf(row, primaryKeyAt).map((cell) => cell!);
      const batch = rowBatch(input, {
        size: rows.size,
        cells: (row) => rows.cells(row),
        keyCells: (row) => rows.cellsOf(row, keyAt),
        write: (from, to, out) => write(rows, from, to, out),
        otherColumns: async (picked) => (others.length > 0 ? this.#otherColumns(table, others, picked.map(keyOf)) : []),
      });
      yield { ...batch, changeKeys: async (records) => records.map((row) => changeKey(rows, row)) };
    }
  }

  /** The log names both spellings of a key that changes its case, so each row is read only for its own. */
  async *#readChanged(input: PlanInput, keys: readonly ChangeKey[], options: ReadOptions): AsyncGenerator<Batch> {
    const [table, fields] = [await this.#lookups.table(input.entity), keyFieldsOf(input)];
    const cells = keys.map((key) => cellsOfChangeKey(fields, key));
    const asked = [...new Map(cells.map((key) => [changeKeyOf(fields, key), key]))].filter(([key]) => key !== null);
    const step = fields.length === 1 ? SINGLE_KEYS_PER_QUERY : KEYS_PER_QUERY;
    for (let from = 0; from < asked.length; from += step) {
      const some = new Map(asked.slice(from, from + step));
      yield* this.#batches(input, keyFilter(columnsNamed(table, input.key), [...some.values()]), options, {
        only: new Set(some.keys()),
      });
    }
  }

  /** With null for one that Postgres cannot hold. */
  async *everyKey(input: PlanInput, reading: Reading): AsyncGenerator<(ChangeKey | null)[]> {
    const [table, fields] = [await this.#lookups.table(input.entity), keyFieldsOf(input)];
    for await (const rows of streamRows(
      this.#lookups,
      input.entity,
      selectOf(table, columnsNamed(table, input.key)),
      reading,
    ))
      yield rows.starts.map((_, row) => changeKeyOf(fields, rows.cells(row)));
  }

  /** These columns of the rows that have these keys now. The snapshot's connections may all be in the middle of a read. */
  async #otherColumns(table: Table, others: readonly Column[], keys: readonly (readonly Buffer[])[]) {
    const nameOf = (key: readonly (Buffer | null)[]): string => key.map((cell) => cell?.toString("hex")).join();
    const found = new Map<string, ReadonlyMap<Field, Cell>>();
    for (let from = 0; from < keys.length; from += KEYS_PER_QUERY) {
      const filter = keyFilter(table.key, keys.slice(from, from + KEYS_PER_QUERY));
      const query = `${selectOf(table, [...others, ...table.key])} WHERE ${filter}`;
      for (const row of await this.#lookups.ask(table.name, "rows", (session) => selectBesideRead(session, query))) {
        found.set(nameOf(row.slice(others.length)), new Map(others.map(({ field }, at) => [field, row[at] ?? null])));
      }
    }
    return keys.map((key) => found.get(nameOf(key)));
  }

  /** A collation may find a row by another spelling of its key. Such a row is another record, and is left out. */
  async *#readByKey(input: PlanInput, keys: readonly SourceKey[], options: ReadOptions): AsyncGenerator<Batch> {
    const table = await this.#lookups.table(input.entity);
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
