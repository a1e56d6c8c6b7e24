// Makes batches of a CSV file's rows. A field is staged as its locked type, and kept in a dead letter as the text that it is.
import { type CsvLayout, type Field, fieldPositions, type PlanInput } from "../../plan/index.js";
import {
  type Batch,
  ByteWriter,
  HUGE_BYTES,
  type KeyMatch,
  QUOTE,
  type ReadOptions,
  type RecordFormat,
  type SourceKey,
} from "../../records/index.js";
import {
  type Cell,
  cellsOfCopy,
  cellsOfKey,
  Misfit,
  plainInput,
  ROW_FORMAT,
  rowBatch,
  stagedFields,
  type TextWriter,
  UNREADABLE_ROW,
} from "../../records/rows/index.js";
import { detached, PackedRows } from "./csv-packed-rows.js";
import { faultReason } from "./csv-scan.js";
import { BARE, type CsvRow, ESCAPED, fieldText, type RowFields } from "./csv-splitter.js";
import { fieldWriter } from "./csv-values.js";
import type { ExportFile } from "./export-file.js";

const MOST_KEPT_BYTES = 65_536;

/** One entity's file, as the lock describes it to one input. */
export interface CsvInput {
  readonly input: PlanInput;
  readonly file: ExportFile;
  readonly layout: CsvLayout;
}

export async function* csvBatches(
  csv: CsvInput,
  groups: AsyncIterable<readonly CsvRow[]> | Iterable<readonly CsvRow[]>,
  { chunkBytes, chunkRecords, signal }: ReadOptions,
): AsyncGenerator<Batch> {
  let rows = new PackedRows();
  for await (const group of groups) {
    signal.throwIfAborted();
    for (const row of group) {
      rows.add(row);
      if (rows.byteLength < chunkBytes && rows.size < chunkRecords) continue;
      yield batchOf(csv, rows);
      rows = new PackedRows();
    }
  }
  if (rows.size > 0) yield batchOf(csv, rows);
}

/** In a row with a fault, no field but the first is surely where it belongs. That one is of use only as a key. */
function cellAt(row: RowFields, position: number, isKey: boolean): Cell {
  const text = fieldText(row, position);
  const isSure = !row.fault || (isKey && position === 0 && text && !text.includes("\ufffd"));
  return isSure ? text : new Misfit("its row cannot be read");
}

const unescaped = new ByteWriter();

/** Puts a field's text in `unescaped`, with one quote for each two. */
function unescape(bytes: Buffer, start: number, end: number): void {
  unescaped.length = 0;
  unescaped.claim(end - start);
  let length = 0;
  for (let at = start; at < end; at += bytes[at] === QUOTE ? 2 : 1) unescaped.bytes[length++] = bytes[at]!;
  unescaped.length = length;
}

/** The input as its dead letters have it. */
function asTexts(input: PlanInput): PlanInput {
  const rows = plainInput(input);
  const fields = rows.locked.fields.map((field): Field => ({ ...field, type: { kind: "utf8" } }));
  return { ...rows, locked: { ...rows.locked, fields } };
}

/** It refuses a `format` that is unknown. */
export function writersOf(input: PlanInput): readonly TextWriter[] {
  const { withoutNul = [] } = plainInput(input);
  return stagedFields(input).map((field) => fieldWriter(field, withoutNul.includes(field.name)));
}

function batchOf({ input, file, layout }: CsvInput, rows: PackedRows): Batch {
  const texts = asTexts(input);
  const { locked, key } = plainInput(texts);
  const [staged, all] = [stagedFields(texts), fieldPositions(layout)];
  const positions = staged.map(({ name }) => all.get(name)!);
  const writers = writersOf(input);
  const others = locked.fields.filter((field) => !staged.includes(field) && all.has(field.name));
  const batch = rowBatch(texts, {
    size: rows.size,
    cells: (row) =>
      positions.map((position, column) => cellAt(rows.at(row), position, key.includes(staged[column]!.name))),
    otherColumns: async (chosen) =>
      chosen.map((row) => new Map(others.map((field) => [field, cellAt(rows.at(row), all.get(field.name)!, false)]))),
    write(from, to, out) {
      for (let row = from; row < to; row += 1) {
        const { bytes, fields, first } = rows.at(row);
        out.beginRow();
        for (let column = 0; column < positions.length; column += 1) {
          const at = first + 3 * positions[column]!;
          if (fields[at + 2] === ESCAPED) {
            unescape(bytes, fields[at]!, fields[at + 1]!);
            writers[column]!(out, unescaped.bytes, 0, unescaped.length);
            if (unescaped.length > HUGE_BYTES) unescaped.handOver();
          } else if (fields[at] === fields[at + 1] && fields[at + 2] === BARE) out.null();
          else writers[column]!(out, bytes, fields[at]!, fields[at + 1]!);
        }
        out.endRow();
      }
    },
  });
  const unreadable = Array.from(rows.faulty, ([record, row]) => ({ record, reason: faultReason(file, row) }));
  return {
    ...batch,
    unreadable,
    sourceIds: async () => (key.length > 0 ? batch.sourceIds() : Array<null>(rows.size).fill(null)),
    describe: async (records) =>
      (await batch.describe(records)).map((copy, at) => {
        const row = rows.faulty.get(records[at]!);
        if (!row) return copy;
        const text = row.bytes.toString("utf8", row.start, Math.min(row.end, row.start + MOST_KEPT_BYTES));
        const kept = JSON.stringify({ reason: faultReason(file, row), text: text.replaceAll("\0", "\ufffd") });
        return { ...copy, record: `${copy.record.slice(0, -1)}, "${UNREADABLE_ROW}": ${kept}}` };
      }),
  };
}

/** Answers a selection by keys, from all of the file's rows. */
export async function* csvBatchesByKey(
  csv: CsvInput,
  groups: AsyncIterable<readonly CsvRow[]>,
  keys: readonly SourceKey[],
  options: ReadOptions,
): AsyncGenerator<Batch> {
  const [all, texts] = [fieldPositions(csv.layout), asTexts(csv.input)];
  const positions = csv.input.key.map((name) => all.get(name)!);
  const ids = keys.map((key) => JSON.stringify(cellsOfKey(texts, key)?.map(String)));
  const found = new Map<string, { row: CsvRow; isShared: boolean } | undefined>(ids.map((id) => [id, undefined]));
  let keyless: CsvRow | undefined;
  for await (const group of groups) {
    options.signal.throwIfAborted();
    for (const row of group) {
      const cells = positions.map((position) => cellAt(row, position, true));
      // A stray quote may have swallowed other rows.
      if (cells.some((cell) => cell instanceof Misfit) || (row.fault && row.lastLine > row.line))
        keyless ??= detached(row);
      const id = JSON.stringify(cells);
      const earlier = found.get(id);
      if (earlier) earlier.isShared = true;
      else if (found.has(id)) found.set(id, { row: detached(row), isShared: false });
    }
  }
  const rows = keyless ? [keyless] : [];
  const matches: (KeyMatch | null)[] = keyless ? [null] : [];
  for (const [key, id] of ids.entries()) {
    const match = found.get(id);
    if (!match) continue;
    rows.push(match.row);
    matches.push({ key, isShared: match.isShared });
  }
  for await (const batch of csvBatches(csv, [rows], options))
    yield { ...batch, matches: matches.splice(0, batch.size) };
}

/** The copy of a row that could not be read is rejected again, for the same reason. */
export const CSV_FORMAT: RecordFormat = {
  async restore(input, copies, options) {
    const unreadable = copies.flatMap(({ record }, at) => {
      const members = record.includes(UNREADABLE_ROW)
        ? (JSON.parse(record) as Record<string, { reason?: string }>)
        : {};
      const reason = members[UNREADABLE_ROW]?.reason;
      return reason === undefined ? [] : { record: at, reason };
    });
    const texts = asTexts(input);
    const [rows, writers] = [copies.map(cellsOfCopy(texts)), writersOf(input)];
    const write: Batch["write"] = (from, to, out) => {
      for (const cells of rows.slice(from, to)) {
        out.beginRow();
        for (const [column, cell] of cells.entries()) {
          if (cell === null) out.null();
          else if (cell instanceof Misfit) out.unfit(cell.reason);
          else {
            const bytes = Buffer.isBuffer(cell) ? cell : Buffer.from(String(cell));
            writers[column]!(out, bytes, 0, bytes.length);
          }
        }
        out.endRow();
      }
    };
    return { ...(await ROW_FORMAT.restore(texts, copies, options)), write, unreadable };
  },
};
