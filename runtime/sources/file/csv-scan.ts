import { isUtf8 } from "node:buffer";
import type { CsvLayout } from "../../plan/index.js";
import type { ByteReaders } from "./byte-reader.js";
import { LastColumn, signOfCut } from "./csv-cut.js";
import { type Ending, endingOf, LAST_ROWS, looksLikeTotal, rejectTotal } from "./csv-ending.js";
import {
  type CsvBlock,
  type CsvRow,
  type Dialect,
  fieldText,
  MAX_ROW_BYTES,
  type Split,
  splitRows,
  trimmedFields,
} from "./csv-splitter.js";
import { type ExportFile, refusal, unreadableFile } from "./export-file.js";

/** Small enough that a block's rows die young. */
const SCAN_BYTES = 256 * 1024;

export const ENCODING_HELP =
  "name the file's encoding, such as windows-1252 or utf-16le, as the connection's `encoding:` or with `--encoding`";

/** The rows that begin from one offset up to another, in the file's text as UTF-8. */
export type CsvRange = { readonly from: number; readonly to?: number; readonly line: number };

/** The rows of a range, some at a time, judged by their quotes alone. They are the same however the file is cut. */
export async function* splitFile(
  readers: ByteReaders,
  file: ExportFile,
  dialect: Dialect,
  { from, to = Number.POSITIVE_INFINITY, line: firstLine }: CsvRange,
): AsyncGenerator<Split> {
  const reader = await readers.take(file, from);
  let [rest, line, isDone] = [Buffer.alloc(0), firstLine, false];
  try {
    while (!isDone) {
      const offset = reader.position - rest.length;
      // A stray quote is known for one only by what follows it, which may be past the range's end.
      const goal = Math.min(reader.position + Math.max(rest.length, SCAN_BYTES), reader.position < to ? to : Infinity);
      const parts: Buffer[] = [rest];
      while (reader.position < goal && (parts.length === 1 || parts.at(-1)!.length > 0)) {
        parts.push(await reader.read(goal - reader.position));
      }
      const endsAt: CsvBlock["endsAt"] = reader.position < goal ? "file" : reader.position === to ? "row" : undefined;
      const bytes = Buffer.concat(parts);
      const split = splitRows({ bytes, offset, line, endsAt }, dialect);
      [rest, line] = [bytes.subarray(split.used), split.line];
      if (rest.length > MAX_ROW_BYTES + 1) {
        throw refusal(`${file.name}: the row at line ${line} is past the limit of 16 MiB`, "check that it is CSV");
      }
      const isLast = endsAt === "file" || offset + split.used >= to;
      yield offset + split.used > to
        ? { ...split, rows: split.rows.filter(({ start }) => offset + start < to) }
        : split;
      isDone = isLast;
    }
  } finally {
    await readers.giveBack(reader, isDone && Number.isFinite(to));
  }
}

/** Is told what a reading of a whole file passes over or doubts. */
export interface Observer {
  onUnits(row: CsvRow): void;
  onEnding(ending: Ending): void;
  /** A row that has all of its fields, and nothing in any. */
  onEmptyRow(line: number): void;
  /** The first of the blank lines that end a file of one column. */
  onBlankEnd(line: number): void;
  onShortValue(row: CsvRow, sign: string): void;
}

export interface ScanOptions {
  /** Whether a row with the total's label is the sum of the file's rows above it. */
  addsUp(ending: Ending): Promise<boolean>;
  readonly observer?: Observer;
}

/**
 * The rows below the header, less the units and the total or footer that the lock names. One that does not fit the layout
 * has a `fault`, and a file that is cut short throws.
 */
export async function* dataRows(
  readers: ByteReaders,
  file: ExportFile,
  layout: CsvLayout,
  dialect: Dialect,
  range: CsvRange,
  options: ScanOptions,
): AsyncGenerator<CsvRow[]> {
  const { headers, headerLine, units } = layout;
  const { observer } = options;
  const unused = headers.flatMap((header, position) => (header === null ? position : []));
  const probe = headerLine > 0 && headers.length > 1 ? headers.findLastIndex(Boolean) : -1;
  const probeBytes = Buffer.from(headers[probe] ?? "");

  function repeatsHeader(row: CsvRow): boolean {
    const [start, end] = [row.fields[row.first + 3 * probe]!, row.fields[row.first + 3 * probe + 1]!];
    return end - start === probeBytes.length && row.bytes[start] === probeBytes[0] && isHeader(row, headers);
  }
  function faultOf(row: CsvRow, isText: boolean): string | undefined {
    if (!isText && !isUtf8(row.bytes.subarray(row.start, row.end))) return `is not UTF-8: ${ENCODING_HELP}`;
    if (row.width !== headers.length) return `has ${fieldCount(row.width)} where the file has ${headers.length}`;
    for (const position of unused) {
      if (fieldText(row, position)) return `has a value in field ${position + 1}, which has no header`;
    }
    if (row.line === headerLine + 1 && probe >= 0 && trimmedFields(row).every((text) => /^-{2,}$/.test(text))) {
      return "only underlines the header";
    }
    return probe >= 0 && repeatsHeader(row) ? "repeats the header" : undefined;
  }

  function isAboveData(row: CsvRow): boolean {
    const isUnits = row.line === headerLine + 1 && units !== undefined && isHeader(row, units);
    if (isUnits) observer?.onUnits(row);
    return isUnits || row.line <= headerLine;
  }

  // The last rows are held back until it is known whether the file ends with them.
  let last: CsvRow[] = [];
  // Gzip marks the end of a file itself.
  const lastColumn = observer && !file.gzipped ? new LastColumn() : undefined;
  for await (const { rows: all, empty, blankFrom } of splitFile(readers, file, dialect, range)) {
    for (const { line, width } of empty) if (line > headerLine && width === headers.length) observer?.onEmptyRow(line);
    if (blankFrom !== undefined) observer?.onBlankEnd(blankFrom);
    const rows = all[0] && all[0].line <= headerLine + 1 ? all.filter((row) => !isAboveData(row)) : all;
    if (rows.length === 0) continue;
    const isText = isUtf8(rows[0]!.bytes.subarray(0, rows.at(-1)!.end));
    for (const row of rows) {
      if (row.badQuote === "open at end") throw cutShort(file, row, row.fault!);
      row.fault ??= faultOf(row, isText);
      lastColumn?.add(row);
    }
    const ready = last.concat(rows);
    last = ready.splice(-LAST_ROWS);
    if (ready.length > 0) yield ready;
  }
  if (last.length > 0) yield range.to === undefined ? await atEndOfFile(file, layout, last, lastColumn, options) : last;
}

async function atEndOfFile(
  file: ExportFile,
  layout: CsvLayout,
  last: CsvRow[],
  lastColumn: LastColumn | undefined,
  options: ScanOptions,
): Promise<CsvRow[]> {
  const ending = endingOf(last);
  if (ending && (ending.label === layout.footer || (ending.label === layout.total && (await options.addsUp(ending))))) {
    options.observer?.onEnding(ending);
    return last.filter((row) => !ending.rows.includes(row));
  }
  // A file that has a total was written to its end.
  const sign = ending?.saysTotal === "wholly" ? undefined : signOfCut(last, layout);
  if (sign) throw cutShort(file, last.at(-1)!, sign);
  const short = ending?.saysTotal || ending?.label === "" ? undefined : lastColumn?.shortValue;
  if (short?.isSure) throw cutShort(file, short.row, short.sign);
  if (short) options.observer?.onShortValue(short.row, short.sign);
  if (ending && looksLikeTotal(ending, layout)) rejectTotal(ending, layout);
  return last;
}

function cutShort({ name }: ExportFile, { line }: CsvRow, sign: string): Error {
  return unreadableFile(
    `${name} is cut short: line ${line} ${sign}, and the file ends within it`,
    "export or copy the file again. If it is whole, end it with a line break",
  );
}

/** Empty fields at its end do not count, since a header may lack a separator that ends each row, or have one. */
export function isHeader(row: CsvRow, headers: CsvLayout["headers"]): boolean {
  const found = trimmedFields(row);
  // Where files were joined, a byte order mark hides the first field's quote.
  if (fieldText(row, 0)?.startsWith('\ufeff"')) found[0] = found[0]!.slice(1, -1);
  const width = Math.max(found.length, headers.length);
  return Array.from({ length: width }).every((_, position) => (found[position] ?? "") === (headers[position] ?? ""));
}

/** Why a row with a `fault` is rejected. */
export function faultReason({ name }: ExportFile, { line, lastLine, fault }: CsvRow): string {
  return `${name} line ${line}${lastLine > line ? ` (to ${lastLine})` : ""} ${fault}`;
}

function fieldCount(count: number): string {
  return count === 1 ? "1 field" : `${count} fields`;
}
