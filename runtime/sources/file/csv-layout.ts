// Works out a CSV file's separator, header and field names from its first rows. Only discovery does so: a run reads the lock.
import { isUtf8 } from "node:buffer";
import type { CsvLayout } from "../../plan/index.js";
import { looksLikeValue, PLACEHOLDER } from "./csv-formats.js";
import { ENCODING_HELP } from "./csv-scan.js";
import { type CsvRow, splitRows, trimmedFields } from "./csv-splitter.js";
import { type ExportFile, refusal } from "./export-file.js";

/** What the connection says of its CSV files. */
export interface CsvOptions {
  readonly encoding?: string;
  readonly separator?: string;
  readonly headerLine?: number;
  readonly quotes?: boolean;
}

/** A file's first text, less any byte order mark. */
export interface Head {
  readonly bytes: Buffer;
  readonly offset: number;
  readonly isWhole: boolean;
}

/** Where two fit equally, the earlier is taken: commas are common inside fields, and the others rare. */
const SEPARATORS = ["\t", ";", ",", "|"];
const YEAR = /^(19|20)\d\d$/;
const SAMPLE_ROWS = 1000;
const MOST_TITLE_ROWS = 50;
const MOST_COLUMNS = 1600;
const SAY_HEADER_LINE =
  "give its line, or 0 if there is none, as the connection's `header_line:` or with `--header-line`. `separator:` and `--separator` name the separator";

/** The first rows as one separator splits them. */
interface Reading {
  readonly separator: string;
  readonly rows: readonly CsvRow[];
  /** The commonest number of fields. */
  readonly width: number;
  /** How many rows have that many, if it is more than one. */
  readonly fitting: number;
}

export interface GuessedLayout {
  /** A field without a header is `""`. */
  readonly layout: CsvLayout;
  /** The lines above the header that hold something. */
  readonly titleLines: readonly number[];
  /** Whether the header could be a row of data. */
  readonly isInDoubt: boolean;
}

export function guessLayout(file: ExportFile, head: Head, options: CsvOptions): GuessedLayout {
  const declared = /^"?sep=([^\r\n"\x80-\xff])"?[,;\t]*[\r\n]/i.exec(head.bytes.toString("latin1", 0, 2000))?.[1];
  const given = options.separator ?? declared;
  const firstLine = options.headerLine || (declared === undefined ? 1 : 2);
  const readings = (given === undefined ? SEPARATORS : [given])
    .map((separator) => readWith(head, separator, options.quotes ?? true, firstLine))
    .sort((a, b) => b.fitting - a.fitting);
  const usual = given ?? (/\.tsv(\.gz)?$/i.test(file.name) ? "\t" : ",");
  const best = readings[0]!.fitting > 0 ? readings[0]! : readings.find(({ separator }) => separator === usual)!;
  if (best.rows.length === 0) {
    const what = head.isWhole
      ? `has no row${firstLine > 1 ? ` from line ${firstLine} on` : "s"}`
      : "has no row that ends in its first MiB";
    throw refusal(`${file.name} ${what}`, "a CSV file begins with a line that names its columns");
  }
  const [first] = best.rows;
  if (hasNul(first!)) throw notText(file, first!);
  // A few ragged rows must not let a comma that is in every row's text pass for the separator.
  const close = readings.filter(({ fitting }) => fitting > 0 && fitting >= 0.6 * best.fitting);
  for (const reading of [best, ...close]) {
    const at = options.headerLine === undefined ? findHeader(reading) : options.headerLine === 0 ? "none" : 0;
    if (at === undefined) continue;
    const layout = layoutOf(file, reading, at);
    if (options.headerLine && layout.headerLine !== options.headerLine) {
      throw refusal(`${file.name} has no header at line ${options.headerLine}`, SAY_HEADER_LINE);
    }
    // Without a header, a `sep=` line still has to be passed over.
    const skipped = at === "none" && declared !== undefined;
    if (skipped) throw refusal(`${file.name} has a \`sep=\` line and no header`, "add a line that names its columns");
    if (at === "none") return { layout, titleLines: [], isInDoubt: false };
    const isInDoubt = options.headerLine === undefined && mayBeData(reading.rows.slice(at).map(trimmedFields));
    return { layout, titleLines: reading.rows.slice(0, at).map(({ line }) => line), isInDoubt };
  }
  throw refusal(`cannot tell which line of ${file.name} is its header`, SAY_HEADER_LINE);
}

/** Whether the row can be a header. */
export function isText(row: CsvRow): boolean {
  return isUtf8(row.bytes.subarray(row.start, row.end)) && !hasNul(row);
}

function hasNul({ bytes, start, end }: CsvRow): boolean {
  return bytes.subarray(start, end).includes(0);
}

function notText({ name }: ExportFile, { line }: CsvRow): Error {
  return refusal(`${name} line ${line} is not UTF-8 text`, ENCODING_HELP);
}

function readWith({ bytes, offset, isWhole }: Head, separator: string, quotes: boolean, firstLine: number): Reading {
  const block = { bytes, offset, line: 1, endsAt: isWhole ? "file" : undefined } as const;
  const rows = splitRows(block, { separator, quotes })
    .rows.filter(({ line }) => line >= firstLine)
    .slice(0, SAMPLE_ROWS);
  const firstSplit = rows.findIndex(({ width, fault }) => width > 1 && !fault);
  const counts = new Map<number, number>();
  const from = Math.max(firstSplit < MOST_TITLE_ROWS ? firstSplit : 0, afterPreamble(rows));
  for (const { width, fault } of rows.slice(from)) {
    if (!fault) counts.set(width, (counts.get(width) ?? 0) + 1);
  }
  const [width = 1, count = 0] = [...counts].sort((a, b) => b[1] - a[1] || b[0] - a[0])[0] ?? [];
  return { separator, rows, width, fitting: width > 1 ? count : Number(firstSplit === 0) };
}

/** Where a wider table begins below a blank line, or else 0. A short bank statement has fewer rows than its preamble. */
function afterPreamble(rows: readonly CsvRow[]): number {
  const width = rows.at(-1)?.width ?? 0;
  const at = rows.findIndex((row) => row.width >= width);
  if (at < 1 || at > MOST_TITLE_ROWS || at === rows.length - 1) return 0;
  const isSetApart = rows[at]!.line > rows[at - 1]!.lastLine + 1;
  return isSetApart && rows.slice(at).every((row) => row.width === width) ? at : 0;
}

/** The header's position among the rows. Nothing if it cannot be told. */
function findHeader({ rows, width }: Reading): number | "none" | undefined {
  const texts = rows.map(trimmedFields);
  const filled = texts.map((row) => row.filter(Boolean).length);
  const fullest = Math.max(...filled.filter((_, at) => rows[at]!.width === width));
  const isTitle = (at: number): boolean =>
    texts[at]![0]?.startsWith("#") && rows[at]!.width !== width
      ? true
      : filled[at]! < fullest &&
        (rows[at]!.width < width || filled[at]! <= fullest / 2 || texts[at]!.some(looksLikeValue));
  // Years may head columns, though not one of years.
  const isValue = (at: number, column: number): boolean =>
    looksLikeValue(texts[at]![column]!) &&
    (!YEAR.test(texts[at]![column]!) ||
      (at + 1 < texts.length && texts.slice(at + 1).every((row) => YEAR.test(row[column] ?? ""))));
  const hasValues = (at: number): boolean => texts[at]!.some((_, column) => isValue(at, column)) && !headsNumbers(at);
  const isData = (at: number): boolean => hasValues(at) && !namesValues(texts[at]!, texts.slice(at + 1));
  // So may days, above numbers.
  const headsNumbers = (at: number): boolean =>
    texts[at]!.some(
      (text, column) => /^\d+[-/.]\d+[-/.]\d+$/.test(text) && /^-?\d+([.,]\d+)?$/.test(texts[at + 1]?.[column] ?? ""),
    );

  const at = rows.findIndex((_, each) => !isTitle(each));
  if (at === 0) return isData(0) ? "none" : 0;
  const firstFits = rows[0]!.width === width;
  if (at < 0 || at > MOST_TITLE_ROWS || isData(at)) {
    // The first row is no title after all, but a header with blanks, or a row with them.
    if (!firstFits || rows.slice(1, Math.max(at, 1)).some((_, above) => !texts[above + 1]!.some(looksLikeValue))) {
      return undefined;
    }
    return isData(0) ? "none" : 0;
  }
  if (firstFits && texts[0]![0] === "" && filled[0] === fullest - 1) return 0;
  // Where all is text, a short header and a row below it look just like a title and a header.
  const isSetApart = rows[at]!.line > rows[at - 1]!.lastLine + 1 || texts[at - 1]![0]?.startsWith("#");
  const headsValues = namesValues(texts[at]!, texts.slice(at + 1));
  return isSetApart || headsValues || (filled[at - 1] === 1 && fullest > 2) ? at : undefined;
}

/** Whether a row has a word above a column of numbers or the like, as only a header does. */
function namesValues(row: readonly string[], below: readonly (readonly string[])[]): boolean {
  const isWord = (text: string): boolean => text !== "" && !looksLikeValue(text) && !PLACEHOLDER.test(text);
  return row.some((text, column) => isWord(text) && holdsValues(below, column));
}

/** Whether a row that was taken for the header could as well be the first of the data. */
function mayBeData([header = [], ...below]: readonly (readonly string[])[]): boolean {
  return (
    below.length > 0 && (header.some((text) => looksLikeValue(text) && !YEAR.test(text)) || !namesValues(header, below))
  );
}

function holdsValues(rows: readonly (readonly string[])[], column: number): boolean {
  const texts = rows.flatMap((row) => row[column] || []);
  return texts.filter(looksLikeValue).length > texts.length / 2;
}

function layoutOf(file: ExportFile, { separator, rows, width }: Reading, at: number | "none"): CsvLayout {
  const header = at === "none" ? undefined : rows[at]!;
  if (header && !isText(header)) throw notText(file, header);
  if (header?.fault) throw refusal(`the header of ${file.name}, at line ${header.line}, ${header.fault}`, "mend it");
  const below = rows.slice(at === "none" ? 0 : at + 1).filter(({ fault }) => !fault);
  const names = header ? trimmedFields(header) : Array<string>(width).fill("");
  // Some programs end each row with a separator, but not the header, or the other way round.
  const [first] = below;
  const isAlike = first && below.every((row) => row.width === first.width);
  const spare = isAlike ? (first.width > names.length ? below.map(trimmedFields) : [names]) : [];
  const shorter = Math.min(names.length, first?.width ?? 0);
  const endsEmpty = isAlike && below.length > 1 && spare.every((row) => !row.slice(shorter).some(Boolean));
  const headers = Array.from(
    { length: endsEmpty ? first.width : names.length },
    (_, position) => names[position] ?? "",
  );
  if (headers.length > MOST_COLUMNS && headers.filter(Boolean).length > MOST_COLUMNS) {
    throw refusal(
      `${file.name} has ${headers.length} columns`,
      `a Postgres table has at most ${MOST_COLUMNS}: split the file`,
    );
  }
  const isPadded = (row: CsvRow): boolean => {
    const text = row.bytes.toString("latin1", row.start, row.end);
    return text
      .split(separator)
      .slice(1)
      .every((field) => field === "" || field.startsWith(" "));
  };
  const padded = headers.length > 1 && isPadded(header ?? rows[0]!) && names.slice(1).some(Boolean);
  return { separator, headerLine: header?.line ?? 0, ...(padded && { padded }), headers };
}
