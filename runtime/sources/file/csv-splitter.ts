// Finds the rows of a CSV file and their fields, in its bytes. A parser of the usual kind would not do: a load must tell
// `""` from an empty field, know each row's offset, and carry on at the next line after a stray quote.
import { NEWLINE as LF, QUOTE, RETURN as CR, SPACE } from "../../records/index.js";

/** The most that one row may take. */
export const MAX_ROW_BYTES = 16 * 2 ** 20;

const CTRL_Z = 0x1a;

/** How a field is written. An `ESCAPED` one is quoted, and has doubled quotes inside. */
export const BARE = 0;
export const QUOTED = 1;
export const ESCAPED = 2;

export interface Dialect {
  /** One ASCII character. */
  readonly separator: string;
  /** False where a quote is a character like any other. */
  readonly quotes: boolean;
  /** Spaces around a field without quotes are no part of it. */
  readonly padded?: boolean;
  /** A blank line with more below it is a row, since that is how a file of one column has a null. */
  readonly oneColumn?: boolean;
}

export interface CsvRow {
  readonly bytes: Buffer;
  /** Of `bytes` in the file. */
  readonly offset: number;
  readonly start: number;
  /** Before its line break. If that is the end of `bytes`, the file ends without one. */
  readonly end: number;
  readonly line: number;
  readonly lastLine: number;
  /** From `first` on, three numbers for each of its `width` fields: the start, the end, and how it is written. */
  readonly fields: Int32Array;
  readonly first: number;
  readonly width: number;
  /** Why it cannot be read, as what follows its line's number. */
  fault: string | undefined;
  /** A quote of its own is out of place. It is `open at end` if it reaches the file's last byte, which is no line break. */
  readonly badQuote: "within" | "open at end" | undefined;
}

export type RowFields = Pick<CsvRow, "bytes" | "fields" | "first" | "width" | "fault">;

const OPEN_QUOTE = "opens a quote that is never closed";
const STRAY_QUOTE =
  "has a stray quote: a quoted field must end with its quote, and double those inside it. If this file quotes nothing, give the connection `quotes: false`";

/** A stretch of a file that begins where a row does. */
export interface CsvBlock {
  readonly bytes: Buffer;
  readonly offset: number;
  readonly line: number;
  /** Whether it ends where the file does, where another row is known to begin, or anywhere. */
  readonly endsAt: "file" | "row" | undefined;
}

export interface Split {
  /** The block's whole rows, less blank ones. */
  readonly rows: CsvRow[];
  /** The byte and the line at which the rest begins. */
  readonly used: number;
  readonly line: number;
  /** The blank rows that have separators. */
  readonly empty: readonly Pick<CsvRow, "line" | "width">[];
  /** The first of the blank lines that end a file of one column. */
  readonly blankFrom?: number;
}

export function splitRows({ bytes: all, offset, line: firstLine, endsAt }: CsvBlock, dialect: Dialect): Split {
  // DOS ended a text file with Ctrl-Z, and `copy` still does.
  const bytes = endsAt === "file" ? withoutEndMark(all) : all;
  const [separator, quote, size] = [dialect.separator.charCodeAt(0), dialect.quotes ? QUOTE : -1, bytes.length];
  const padded = dialect.padded === true;
  const oneColumn = dialect.oneColumn === true;
  const blankEnd = oneColumn && endsAt !== "row" ? startOfBlankEnd(bytes) : size;
  const rows: CsvRow[] = [];
  const empty: Split["empty"][number][] = [];
  let fields = new Int32Array(16 + (size >> 2));
  let count = 0;
  let start = 0;
  let line = firstLine;
  let blankFrom: number | undefined;
  rows: while (start < size) {
    if (start >= blankEnd) {
      // Only what follows them tells whether blank lines are rows.
      if (endsAt === "file") blankFrom = line;
      break;
    }
    let first = count;
    let at = start;
    let lastLine = line;
    let isBlank = true;
    let fault: string | undefined;
    let badQuote: CsvRow["badQuote"];
    for (; ; at += 1) {
      if (count + 3 > fields.length) {
        // The rows so far keep the array that they have.
        const begun = fields.subarray(first, count);
        fields = new Int32Array(2 * begun.length + 16 + (size >> 2));
        fields.set(begun);
        [first, count] = [0, begun.length];
      }
      let from = at;
      while (at < size && bytes[at] === SPACE) at += 1;
      if (at < size && bytes[at] === quote) {
        isBlank = false;
        from = at + 1;
        let form = QUOTED;
        let breaks = 0;
        const limit = Math.min(size, start + MAX_ROW_BYTES);
        for (at = from; at < limit; at += 1) {
          const byte = bytes[at]!;
          if (byte > QUOTE) continue;
          const next = at + 1 < size ? bytes[at + 1] : 0;
          if (byte === QUOTE) {
            if (next !== QUOTE) break;
            form = ESCAPED;
            at += 1;
          } else if (byte === LF || (byte === CR && next !== LF)) breaks += 1;
        }
        const to = at;
        for (at += 1; at < size && bytes[at] === SPACE; ) at += 1;
        if (at >= size && endsAt !== "file" && to < start + MAX_ROW_BYTES) break rows;
        if (to >= limit) fault = OPEN_QUOTE;
        else if (at < size && bytes[at] !== separator && bytes[at] !== LF && bytes[at] !== CR) fault = STRAY_QUOTE;
        if (fault) {
          const isAtEnd =
            to >= size && size < start + MAX_ROW_BYTES && bytes[size - 1] !== LF && bytes[size - 1] !== CR;
          badQuote = isAtEnd ? "open at end" : "within";
          // The quote may be the mistake, so the lines after its own are not taken to be inside it.
          for (at = from; at < size && bytes[at] !== LF && bytes[at] !== CR; ) at += 1;
          break;
        }
        lastLine += breaks;
        fields[count] = from;
        fields[count + 1] = to;
        fields[count + 2] = form;
      } else {
        const text = at;
        for (; at < size; at += 1) {
          const byte = bytes[at]!;
          if (byte === separator || (byte <= CR && (byte === LF || byte === CR))) break;
        }
        if (at > text) isBlank = false;
        let to = at;
        if (padded) for (from = text; to > from && bytes[to - 1] === SPACE; ) to -= 1;
        fields[count] = from;
        fields[count + 1] = to;
        fields[count + 2] = BARE;
      }
      count += 3;
      if (at >= size || bytes[at] !== separator) break;
    }
    const mayGoOn =
      at >= size ? endsAt !== "file" : at >= size - 2 && bytes[at] === CR && bytes[size - 1] === CR && !endsAt;
    if (mayGoOn) break;
    const width = ((count - first) / 3) | 0;
    const isRow = !isBlank || (oneColumn && width === 1);
    if (isRow) rows.push({ bytes, offset, start, end: at, line, lastLine, fields, first, width, fault, badQuote });
    else if (width > 1) empty.push({ line, width });
    // Windows makes CR CR LF of a CR LF that is written as text, which is no blank line.
    if (oneColumn && bytes[at] === CR && bytes[at + 1] === CR && bytes[at + 2] === LF)
      [at, lastLine] = [at + 1, lastLine + 1];
    start = Math.min(size, at + (at + 1 < size && bytes[at] === CR && bytes[at + 1] === LF ? 2 : 1));
    line = lastLine + 1;
  }
  return { rows, used: start, line, empty, blankFrom };
}

/** Where the spaces and line breaks that end these bytes begin. */
function startOfBlankEnd(bytes: Buffer): number {
  let end = bytes.length;
  while (bytes[end - 1] === LF || bytes[end - 1] === CR || bytes[end - 1] === SPACE) end -= 1;
  return end;
}

function withoutEndMark(bytes: Buffer): Buffer {
  let end = bytes.length;
  while (bytes[end - 1] === CTRL_Z) end -= 1;
  return bytes.subarray(0, end);
}

/** A field's text. Null if it is empty and has no quotes, or the row has no such field. */
export function fieldText({ bytes, fields, first, width }: RowFields, position: number): string | null {
  if (position >= width) return null;
  const at = first + 3 * position;
  if (fields[at] === fields[at + 1] && fields[at + 2] === BARE) return null;
  const text = bytes.toString("utf8", fields[at], fields[at + 1]);
  return fields[at + 2] === ESCAPED ? text.replaceAll('""', '"') : text;
}

/** Each of its fields as a header would be read: without the spaces around it. */
export function trimmedFields(row: CsvRow): string[] {
  return Array.from({ length: row.width }, (_, position) => fieldText(row, position)?.trim() ?? "");
}
