import type { Field, PlanInput, RowInput } from "../../plan/index.js";
import { type Cell, Misfit } from "../cell.js";
import { membersOf } from "../json/index.js";
import type { RowWriter } from "../row-writer.js";
import type { Batch, RecordFormat, SourceKey, SourceRecord } from "../source.js";
import { cellJson, cellOfJson, isStandIn } from "./cell-json.js";
import { cellWriter } from "./cell-writer.js";

/** The member of a dead letter's `record` that holds a line which could not be split into a row's columns. */
export const UNREADABLE_ROW = "$unreadable";

/** Rows that a source has read, numbered from 0. */
export interface PlainRows {
  readonly size: number;
  /** A row's cell for each of the input's `columns`. */
  cells(row: number): readonly Cell[];
  /** A faster way to those of the input's `key`. */
  keyCells?(row: number): readonly Cell[];
  /** A faster way to write rows than by their cells. */
  write?(from: number, to: number, out: RowWriter): void;
  /** The columns that are not staged, for these rows' dead letters. A row that is gone has none. */
  otherColumns?(rows: readonly number[]): Promise<readonly (ReadonlyMap<Field, Cell> | undefined)[]>;
}

export function rowsOf(rows: readonly (readonly Cell[])[]): PlainRows {
  return { size: rows.length, cells: (row) => rows[row]! };
}

export function plainInput(input: PlanInput): RowInput & Required<Pick<RowInput, "locked">> {
  const locked = input.shape === "rows" ? input.locked : undefined;
  if (input.shape !== "rows" || !locked) throw new Error(`\`${input.entity}\` was not compiled for a source of rows`);
  return { ...input, locked };
}

/** The locked field of each of the input's `columns`. */
export function stagedFields(input: PlanInput): readonly Field[] {
  const { columns, locked } = plainInput(input);
  const fields = new Map(locked.fields.map((field) => [field.name, field]));
  return columns.map((name) => fields.get(name)!);
}

export function rowBatch(input: PlanInput, rows: PlainRows): Batch {
  const fields = stagedFields(input);
  const { withoutNul = [] } = plainInput(input);
  const writers = fields.map(({ name, type }) => cellWriter(type, withoutNul.includes(name)));
  const key = input.key.map((name) => fields.findIndex((field) => field.name === name));
  const keyFields = key.map((column) => fields[column]!);
  const keyOf = (cells: readonly Cell[]) => key.map((column) => cells[column] ?? null);
  return {
    size: rows.size,
    unreadable: [],
    write(from, to, out) {
      if (rows.write) return rows.write(from, to, out);
      for (let row = from; row < to; row += 1) {
        const cells = rows.cells(row);
        out.beginRow();
        for (let column = 0; column < writers.length; column += 1) writers[column]!(out, cells[column] ?? null);
        out.endRow();
      }
    },
    sourceIds: async () =>
      Array.from({ length: rows.size }, (_, row) => keyJson(keyFields, rows.keyCells?.(row) ?? keyOf(rows.cells(row)))),
    async describe(records) {
      const others = records.length > 0 ? await rows.otherColumns?.(records) : [];
      return records.map((row, at) => {
        const cells = rows.cells(row);
        const staged = fields.map((field, column) => [field, cells[column] ?? null] as const);
        const members = [...staged, ...(others?.[at] ?? [])].map(
          ([{ name, type }, cell]) => `${JSON.stringify(name)}: ${cellJson(cell, type)}`,
        );
        return { sourceId: keyJson(keyFields, keyOf(cells)), record: `{${members.join(", ")}}` };
      });
    },
  };
}

function keyJson(fields: readonly Field[], cells: readonly Cell[]): SourceRecord["sourceId"] {
  const parts = fields.map(({ type }, at) => cellJson(cells[at] ?? null, type));
  const isKey = parts.length > 0 && !parts.some((part) => part === "null" || isStandIn(part));
  return isKey ? `[${parts.join(", ")}]` : null;
}

/** The `sourceId` of a row whose key has these cells, as a batch spells it. */
export function sourceIdOf(input: PlanInput, key: readonly Cell[]): SourceRecord["sourceId"] {
  const { fields } = plainInput(input).locked;
  return keyJson(
    input.key.map((name) => fields.find((field) => field.name === name)!),
    key,
  );
}

/** The cell of each of the key's columns. Nothing if no row can have that key. */
export function cellsOfKey(input: PlanInput, key: SourceKey): readonly Exclude<Cell, Misfit | null>[] | undefined {
  const { fields } = plainInput(input).locked;
  const cells = membersOf(key).flatMap(({ value }, at) => {
    const field = fields.find(({ name }) => name === input.key[at]);
    const cell = field ? cellOfJson(value, field.type) : null;
    return cell === null || cell instanceof Misfit ? [] : [cell];
  });
  return cells.length === input.key.length ? cells : undefined;
}

/** Reads the cell of each of the input's `columns` from what a dead letter kept. */
export function cellsOfCopy(input: PlanInput): (copy: SourceRecord) => readonly Cell[] {
  const fields = stagedFields(input);
  return ({ record }) => {
    const stored = new Map(membersOf(record).map(({ name = '""', value }) => [JSON.parse(name) as string, value]));
    return fields.map(({ name, type }) => cellOfJson(stored.get(name) ?? "null", type));
  };
}

export const ROW_FORMAT: RecordFormat = {
  async restore(input, copies) {
    const rows = copies.map(cellsOfCopy(input));
    return {
      ...rowBatch(input, rowsOf(rows)),
      sourceIds: async () => copies.map(({ sourceId }) => sourceId),
      describe: async (records) =>
        records.map((row) => ({ sourceId: copies[row]!.sourceId, record: copies[row]!.record })),
    };
  },
};
