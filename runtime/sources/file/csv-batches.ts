// Makes batches of a CSV file's rows. Every field is staged as the text that it is, and the flow's SQL converts it.
import { type CsvLayout, fieldPositions, type PlanInput } from "../../plan/index.js";
import type { Batch, KeyMatch, ReadOptions, RecordFormat, SourceKey } from "../../records/index.js";
import {
  type Cell,
  cellsOfKey,
  Misfit,
  plainInput,
  ROW_FORMAT,
  rowBatch,
  stagedFields,
  textWriter,
  UNREADABLE_ROW,
} from "../../records/rows/index.js";
import { faultReason } from "./csv-scan.js";
import { BARE, type CsvRow, ESCAPED, fieldText } from "./csv-splitter.js";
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
  let rows: CsvRow[] = [];
  let bytes = 0;
  for await (const group of groups) {
    signal.throwIfAborted();
    for (const row of group) {
      rows.push(row);
      // An empty field takes a byte in the file, and many more in memory.
      bytes += row.end - row.start + 8 * row.width;
      if (bytes < chunkBytes && rows.length < chunkRecords) continue;
      yield batchOf(csv, rows);
      [rows, bytes] = [[], 0];
    }
  }
  if (rows.length > 0) yield batchOf(csv, rows);
}

/** In a row with a fault, no field but the first is surely where it belongs. That one is of use only as a key. */
function cellAt(row: CsvRow, position: number, isKey: boolean): Cell {
  const text = fieldText(row, position);
  const isSure = !row.fault || (isKey && position === 0 && text && !text.includes("\ufffd"));
  return isSure ? text : new Misfit("its row cannot be read");
}

function batchOf({ input, file, layout }: CsvInput, rows: readonly CsvRow[]): Batch {
  const { withoutNul = [], locked, key } = plainInput(input);
  const [staged, all] = [stagedFields(input), fieldPositions(layout)];
  const positions = staged.map(({ name }) => all.get(name)!);
  const writers = staged.map(({ name, type }) => textWriter(type, withoutNul.includes(name)));
  const others = locked.fields.filter((field) => !staged.includes(field) && all.has(field.name));
  const batch = rowBatch(input, {
    size: rows.length,
    cells: (row) =>
      positions.map((position, column) => cellAt(rows[row]!, position, key.includes(staged[column]!.name))),
    otherColumns: async (chosen) =>
      chosen.map((row) => new Map(others.map((field) => [field, cellAt(rows[row]!, all.get(field.name)!, false)]))),
    write(from, to, out) {
      for (let row = from; row < to; row += 1) {
        const { bytes, fields, first } = rows[row]!;
        out.beginRow();
        for (let column = 0; column < positions.length; column += 1) {
          const at = first + 3 * positions[column]!;
          if (fields[at + 2] === ESCAPED) {
            const text = Buffer.from(fieldText(rows[row]!, positions[column]!)!);
            writers[column]!(out, text, 0, text.length);
          } else if (fields[at] === fields[at + 1] && fields[at + 2] === BARE) out.null();
          else writers[column]!(out, bytes, fields[at]!, fields[at + 1]!);
        }
        out.endRow();
      }
    },
  });
  const unreadable: { record: number; reason: string }[] = [];
  rows.forEach((row, record) => {
    if (row.fault) unreadable.push({ record, reason: faultReason(file, row) });
  });
  return {
    ...batch,
    unreadable,
    sourceIds: async () => (key.length > 0 ? batch.sourceIds() : rows.map(() => null)),
    describe: async (records) =>
      (await batch.describe(records)).map((copy, at) => {
        const row = rows[records[at]!]!;
        if (!row.fault) return copy;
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
  const all = fieldPositions(csv.layout);
  const positions = csv.input.key.map((name) => all.get(name)!);
  const ids = keys.map((key) => JSON.stringify(cellsOfKey(csv.input, key)?.map(String)));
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

/** A copy that does not keep its whole block in memory. */
function detached(row: CsvRow): CsvRow {
  const { bytes, offset, start, end, first, width } = row;
  const fields = row.fields
    .slice(first, first + 3 * width)
    .map((number, at) => (at % 3 === 2 ? number : number - start));
  const own = Buffer.from(bytes.subarray(start, end));
  return { ...row, bytes: own, offset: offset + start, start: 0, end: own.length, fields, first: 0 };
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
    return { ...(await ROW_FORMAT.restore(input, copies, options)), unreadable };
  },
};
