// Tells a CSV file that is cut short from one that only lacks its last line break, as many do.
import { isUtf8 } from "node:buffer";
import type { CsvLayout } from "../../plan/index.js";
import { COMMA, NINE, POINT, ZERO } from "../../records/index.js";
import { LAST_ROWS } from "./csv-ending.js";
import { FORMATS } from "./csv-formats.js";
import { BARE, type CsvRow, fieldText } from "./csv-splitter.js";

/** Fewer values are often alike by chance. */
const ALIKE_TO_DOUBT = 3;
const ALIKE_TO_FAIL = 20;

/** Whether the file ends within the row's last field, with neither a line break nor a quote to close it. */
function endsOpen({ fault, bytes, fields, first, width, end }: CsvRow): boolean {
  return !fault && end === bytes.length && fields[first + 3 * width - 1] === BARE;
}

/** How the file's last row shows that the file ends too soon, as what follows the row's line number. */
export function signOfCut(last: readonly CsvRow[], { headers }: CsvLayout): string | undefined {
  const row = last.at(-1);
  if (!row || row.end < row.bytes.length) return undefined;
  if (row.width < headers.length && !row.badQuote) return row.fault;
  if (row.fault && endsWithinCharacter(last)) return "ends with a part of a character, unless it needs an `encoding:`";
  const above = last.map((each) => (each.fault ? "" : (fieldText(each, row.width - 1) ?? "")));
  const text = above.pop();
  if (!endsOpen(row) || !text || text === "-" || above.filter(Boolean).length < LAST_ROWS - 1) return undefined;
  const shared = FORMATS.filter(({ read, fits }) => read && above.every((value) => fits(value)));
  if (shared.some(({ fits }) => fits(text))) return undefined;
  const begun = shared.find(({ fits }) => above.some((value) => fits(text + value.slice(text.length))));
  return begun && `ends with only the start of ${begun.is}`;
}

/** A last `é` of Latin-1 looks the same, so the rows above must be UTF-8. */
function endsWithinCharacter(last: readonly CsvRow[]): boolean {
  const bytes = Buffer.concat(last.map((row) => row.bytes.subarray(row.start, row.end)));
  return !isUtf8(bytes) && !new TextDecoder().decode(bytes, { stream: true }).includes("\ufffd");
}

/** A last value that may have lost its end. */
export interface ShortValue {
  readonly row: CsvRow;
  /** What follows the row's line number. */
  readonly sign: string;
  /** So many values are alike that the file is taken to be cut short. */
  readonly isSure: boolean;
}

/** Sees the last field of each of a file's rows, to find out whether the very last lacks what all the others have. */
export class LastColumn {
  #values = 0;
  #shortest = Number.POSITIVE_INFINITY;
  #longest = 0;
  /** How many each value has. 0 once two differ. */
  #decimals: number | undefined;
  /** The one value that all rows have. Null once two differ. */
  #constant: Buffer | null | undefined;
  #open: CsvRow | undefined;

  add(row: CsvRow): void {
    if (endsOpen(row)) this.#open = row;
    else if (!row.fault) {
      const length = lastLength(row);
      this.#values += 1;
      this.#shortest = Math.min(this.#shortest, length);
      this.#longest = Math.max(this.#longest, length);
      if (this.#constant === undefined) this.#constant = Buffer.from(lastValue(row));
      if (this.#constant && !(length === this.#constant.length && isStartOf(this.#constant, row)))
        this.#constant = null;
      if (this.#decimals === 0 || length === 0) return;
      this.#decimals ??= lastDecimals(row);
      if (lastDecimals(row) !== this.#decimals) this.#decimals = 0;
    }
  }

  get shortValue(): ShortValue | undefined {
    const row = this.#open;
    const sign = row && this.#values >= ALIKE_TO_DOUBT && this.#signOf(row);
    if (!sign) return undefined;
    // `TRUE` below rows that all say `FALSE` is no part of their value.
    const isOther = this.#constant ? !isStartOf(this.#constant, row) : false;
    return { row, sign, isSure: this.#values >= ALIKE_TO_FAIL && !isOther };
  }

  #signOf(row: CsvRow): string | undefined {
    const length = lastLength(row);
    if (length === 0) {
      // A note below the table has more empty fields than its last.
      const isNote = row.width > 2 && fieldText(row, row.width - 2) === null;
      return this.#shortest > 0 && !isNote ? "is the only one whose last field is empty" : undefined;
    }
    if (length < this.#shortest && this.#shortest === this.#longest)
      return "has a shorter last value than every other row";
    const hasFewerDecimals = lastDecimals(row) < (this.#decimals ?? 0) && /\d/.test(fieldText(row, row.width - 1)!);
    return hasFewerDecimals ? "has fewer decimals in its last value than every other row" : undefined;
  }
}

function lastLength({ fields, first, width }: CsvRow): number {
  return fields[first + 3 * width - 2]! - fields[first + 3 * width - 3]!;
}

function lastValue({ bytes, fields, first, width }: CsvRow): Buffer {
  return bytes.subarray(fields[first + 3 * width - 3], fields[first + 3 * width - 2]);
}

/** Whether `value` begins with the row's last field. It is asked of every row, so it makes no buffer. */
function isStartOf(value: Buffer, { bytes, fields, first, width }: CsvRow): boolean {
  const [start, end] = [fields[first + 3 * width - 3]!, fields[first + 3 * width - 2]!];
  for (let at = start; at < end; at += 1) if (bytes[at] !== value[at - start]) return false;
  return true;
}

/** How many digits follow a point or a comma at the end of the row's last field. */
function lastDecimals({ bytes, fields, first, width }: CsvRow): number {
  const [start, end] = [fields[first + 3 * width - 3]!, fields[first + 3 * width - 2]!];
  let at = end - 1;
  while (at > start && bytes[at]! >= ZERO && bytes[at]! <= NINE) at -= 1;
  return at >= start && (bytes[at] === POINT || bytes[at] === COMMA) ? end - 1 - at : 0;
}
