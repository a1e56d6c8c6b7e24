// Reads a CSV file's rows for `discover` and `init`: which lines are no rows, which column is a key, and each one's format.
import {
  type CsvLayout,
  type EntitySchema,
  fieldPositions,
  type LeftBehind,
  type ProposedConversion,
  snakeCase,
  type SurveyedTable,
} from "../../plan/index.js";
import { ColumnFormats, type Verdict } from "./csv-column.js";
import {
  type Ending,
  endingOf,
  FEWEST_VALUES,
  LAST_ROWS,
  looksLikeTotal,
  passingOver,
  rejectTotal,
  SAYS_TOTAL,
  summingOf,
} from "./csv-ending.js";
import { isUnit, looksLikeValue, PLACEHOLDER } from "./csv-formats.js";
import { DistinctIds } from "./csv-keys.js";
import type { GuessedLayout } from "./csv-layout.js";
import { CsvNotices } from "./csv-notices.js";
import { faultReason } from "./csv-scan.js";
import { type CsvRow, fieldText, trimmedFields } from "./csv-splitter.js";
import { subtotalLabelAt, type Subtotals } from "./csv-subtotals.js";
import { ColumnSum } from "./csv-sum.js";
import { type ExportFile, refusal } from "./export-file.js";

/** `discover` needs only to know which columns hold numbers or the like, which so many values show. */
const VALUES_FOR_DISCOVER = 1000;
const NAMES_A_TIME = /(^|_)(date|day|time|datum|at|on|due|born|since|until|[a-z]{4,}ed)(_|$)/;
const NAMES_A_CODE = /(^|_)(id|no|number)$|code|zip/;
/** From 1927 to 2091. */
const DAY_NUMBER = /^[1-6]\d{4}([.,]\d+)?$/;
const fromDayNumber = (days: string): string => `date_add(date '1899-12-30', round(${days} * 86400), 'second')`;

export interface CsvSurvey {
  readonly table: SurveyedTable;
  readonly remarks: readonly LeftBehind[];
}

/** Is given each row below the header, and then concludes. Without `withFormats`, every field is text. */
export class CsvSurveyor {
  rows = 0;
  /** Those that it was not given. */
  subtotals: Subtotals | undefined;
  readonly notices: CsvNotices;
  readonly #columns: readonly ColumnFormats[];
  readonly #sums: readonly ColumnSum[];
  /** The positions that have neither a header nor, so far, a value. */
  readonly #empty: Set<number>;
  /** By position, whether a record leaves that field empty. */
  readonly #hasGap: boolean[];
  readonly #ids = new DistinctIds();
  readonly #idAt: number | undefined;
  readonly #remarks: string[] = [];
  /** The words such as `Subtotal` that rows which are loaded have. */
  readonly #totalWords = new Set<string>();
  #faulty = 0;
  #firstFault: string | undefined;
  #subtotalLine: number | undefined;
  #nullLine: number | undefined;
  // These count only once the other rows have shown that they are neither units nor a total.
  #first: CsvRow | undefined;
  readonly #last: CsvRow[] = [];

  constructor(
    private readonly file: ExportFile,
    private readonly guessed: GuessedLayout,
    private readonly withFormats: boolean,
  ) {
    const { headers } = guessed.layout;
    this.#columns = headers.map(() => new ColumnFormats(withFormats ? Infinity : VALUES_FOR_DISCOVER));
    this.notices = new CsvNotices(guessed.layout);
    this.#hasGap = headers.map(() => false);
    this.#sums = headers.map(() => new ColumnSum());
    this.#empty = new Set(headers.flatMap((header, position) => (header === "" ? position : [])));
    this.#idAt = fieldPositions(guessed.layout).get("id");
  }

  add(row: CsvRow): void {
    this.rows += 1;
    if (row.start === row.end) this.#nullLine ??= row.line;
    const mayBeUnits = this.rows === 1 && row.line === this.guessed.layout.headerLine + 1 && row.line > 1 && !row.fault;
    if (mayBeUnits && !trimmedFields(row).some(looksLikeValue)) this.#first = row;
    else if (this.#last.push(row) > LAST_ROWS) this.#count(this.#last.shift()!);
  }

  #count(row: CsvRow): void {
    if (row.fault) {
      this.#faulty += 1;
      this.#firstFault ??= faultReason(this.file, row);
      return;
    }
    if (this.#idAt !== undefined) this.#ids.add(row, this.#idAt);
    for (const position of this.#empty) if (fieldText(row, position)) this.#empty.delete(position);
    for (let position = 0; position < this.#columns.length; position += 1) {
      const [column, sum] = [this.#columns[position]!, this.#sums[position]!];
      const at = row.first + 3 * position;
      if (row.fields[at] === row.fields[at + 1]) this.#hasGap[position] = true;
      if (!this.withFormats && column.isText && !sum.isKnown) continue;
      const text = fieldText(row, position);
      if (text !== null) column.add(text, row.line);
      sum.add(text);
    }
    const labelAt = subtotalLabelAt(row);
    if (labelAt === undefined) return;
    this.#subtotalLine ??= row.line;
    const label = fieldText(row, labelAt)!.trim();
    if (SAYS_TOTAL.test(label)) this.#totalWords.add(label);
  }

  /** `isWhole` is whether it was given the file's last row. */
  conclude(entity: string, isWhole: boolean): CsvSurvey {
    this.#remarkOnHeader();
    const total = this.#judgeLastRows(isWhole);
    const units = this.#judgeFirstRow();
    if (this.rows > 1 && this.#faulty === this.rows) {
      const help = "mend the file, or give the connection `separator:` or `header_line:`";
      throw refusal(`no row can be read: ${this.#firstFault}`, help);
    }
    if (this.#nullLine) {
      this.#remarks.push(
        `a blank line, such as line ${this.#nullLine}, is a row whose one value is null. A \`where:\` leaves those out`,
      );
    }
    const key = this.#idAt !== undefined && this.#ids.areDistinct ? ["id"] : [];
    const subtotals = this.subtotals?.sums;
    for (const notice of this.notices.conclude(subtotals, key.length > 0))
      this.#remarks.push(notice.startsWith("line") ? notice : `it ${notice}`);
    if (this.#subtotalLine) {
      this.#remarks.push(
        `line ${this.#subtotalLine} may be a subtotal, and is loaded as a row. A \`where:\` leaves it out`,
      );
    }
    if (this.#firstFault) {
      this.#remarks.push(`${this.#faulty} of its ${this.rows} rows will be rejected. ${this.#firstFault}`);
    }
    const { headers } = this.guessed.layout;
    const isUnused = (position: number): boolean => this.#empty.has(position) && this.#empty.size < headers.length;
    const layout: CsvLayout = {
      ...this.guessed.layout,
      headers: headers.map((header, position) => (isUnused(position) ? null : header)),
      ...(units && { units }),
      ...(subtotals?.size && { subtotals: true }),
      ...(total !== undefined && { total }),
    };
    const name = snakeCase(entity) || "rows";
    const remarks: LeftBehind[] = this.#remarks.map((reason) => ({ kind: "file", name: this.file.name, reason }));
    const columns = [...fieldPositions(layout)].map(([column, position]) => {
      const remark = (reason: string): unknown => remarks.push({ kind: "column", name: `${name}.${column}`, reason });
      const verdict = this.withFormats ? this.#columns[position]!.verdict() : undefined;
      const type = verdict?.conversion.gives ?? ({ kind: "utf8" } as const);
      const field = { name: column, type, nullable: true, ...(verdict?.format && { format: verdict.format }) };
      return { field, conversion: verdict && this.#conversion(verdict, column, position, remark) };
    });
    const schema: EntitySchema = {
      fields: columns.map(({ field }) => field),
      key,
      csv: layout,
    };
    const conversions = columns.flatMap(({ conversion }) => conversion ?? []);
    const none = { references: [], indexes: [], unique: [], identities: [], defaults: [] };
    return { table: { name, entity, schema, conversions, ...none }, remarks };
  }

  #remarkOnHeader(): void {
    const { layout, titleLines, isInDoubt } = this.guessed;
    const mayHaveSeparator = /[^\p{L}\p{N}_@.-]/u.test(layout.headers[0] || this.#last.flatMap(trimmedFields).join(""));
    const remarks = [
      titleLines.length > 0 && `its header is line ${layout.headerLine}, and what is above that is not read`,
      isInDoubt &&
        `line ${layout.headerLine} is taken for its header, though it is like the rows below. If it is one of them, give \`--header-line 0\``,
      layout.headerLine === 0 && "it is read as having no header. If line 1 is one, give `--header-line 1`",
      layout.headers.length === 1 && mayHaveSeparator && "it is read as one column. If it has more, give `--separator`",
    ];
    this.#remarks.push(...remarks.filter((remark) => remark !== false));
  }

  /** Counts those that are rows. It gives a total's label only if no record would look and add up like that. */
  #judgeLastRows(isWhole: boolean): CsvLayout["total"] {
    const last = this.#last;
    const ending = isWhole ? endingOf(last) : undefined;
    for (const row of last) if (!ending?.rows.includes(row)) this.#count(row);
    if (!ending) return undefined;
    const { rows, label, saysTotal, isFull } = ending;
    const [{ line }] = rows;
    const { values, addsUp, mayBeChance } = summingOf(rows[0], label, this.#sums);
    const isBlank = label === "" && !this.#hasGap[0];
    const hasLabel = saysTotal === "wholly" || ((saysTotal || isBlank) && values >= FEWEST_VALUES);
    if (addsUp && hasLabel && (!mayBeChance || this.#isUnlikeRecords(ending))) {
      this.#remarks.push(`line ${line} is the total of the rows above it, and nothing is read from there on`);
      return label;
    }
    // Records above have that word too, as the kinds of an invoice's lines do.
    if (this.#totalWords.has(label)) {
      for (const row of rows) this.#count(row);
      return false;
    }
    // A run rejects a full row only under the lock's label.
    const total = saysTotal === "wholly" && isFull && values >= FEWEST_VALUES ? label : undefined;
    const layout = { ...this.guessed.layout, total };
    if (looksLikeTotal(ending, layout)) rejectTotal(ending, layout, addsUp);
    else if ((saysTotal && !isFull) || values >= (saysTotal ? 1 : FEWEST_VALUES) || (isBlank && this.rows > 2)) {
      this.#remarks.push(`line ${line} may be a total, and is loaded as a row. ${passingOver(label, addsUp)}`);
    }
    const subtotalLine = this.#subtotalLine;
    for (const row of rows) this.#count(row);
    // It has been named as a total.
    if (saysTotal) this.#subtotalLine = subtotalLine;
    return total;
  }

  /** Whether it follows subtotals, leaves empty a field that every record fills, or has its label below numbers or the like. */
  #isUnlikeRecords({ rows: [row], label }: Ending): boolean {
    if (this.subtotals?.sums.size || row.fault) return true;
    const texts = trimmedFields(row);
    const labelAt = texts.indexOf(label);
    const hasNewGap = texts.some((text, at) => text === "" && at !== labelAt && !this.#hasGap[at]);
    return hasNewGap || (label !== "" && this.#columns[labelAt]!.sharesFormat);
  }

  /** Counts it if it is a row. It gives its texts if they are all units, and one is above numbers or the like. */
  #judgeFirstRow(): readonly string[] | undefined {
    const row = this.#first;
    if (!row) return undefined;
    const texts = trimmedFields(row);
    const words = texts.flatMap((text, at) => (text === "" || PLACEHOLDER.test(text) ? [] : { text, at }));
    const misfits = words.filter(({ at }) => this.#columns[at]!.sharesFormat);
    // A column of numbers that have no unit is given a dash.
    const hasDash = texts.some((text, at) => text === "-" && this.#columns[at]!.sharesFormat);
    // Above other words, `EUR` or `NA` is a value like them.
    const hasName = texts.some((text, at) => !/^(-?|\(.+\)|\[.+\])$/.test(text) && !this.#columns[at]!.hasValues);
    const isUnits = words.length > 0 ? misfits.length > 0 && words.every(({ text }) => isUnit(text)) : hasDash;
    if (isUnits && !hasName) {
      this.#remarks.push(`line ${row.line} gives its columns' units, and is not read`);
      return texts;
    }
    const isRejected = misfits.filter(({ at }) => this.#columns[at]!.verdict()?.isOpen === false).length > 1;
    if (misfits.length > 0) {
      const fate = isRejected ? "will be rejected" : "is loaded as a row";
      const passOver = "To pass over it, list its fields as `units:` under `csv:` in the lock";
      this.#remarks.push(`line ${row.line} has words above numbers or the like, as units do, and ${fate}. ${passOver}`);
    }
    if (!isRejected) this.#count(row);
    return undefined;
  }

  #conversion(
    { conversion, format, isOpen }: Verdict,
    column: string,
    position: number,
    remark: (reason: string) => unknown,
  ): ProposedConversion {
    const [path, sample] = [`"${column}"`, this.#last[0]];
    const note = conversion.note.replaceAll("…", path);
    const mayCountDays = NAMES_A_TIME.test(column)
      ? sample && DAY_NUMBER.test(fieldText(sample, position) ?? "")
      : !NAMES_A_CODE.test(column) && this.#columns[position]!.mayCountDays;
    if (isOpen) remark(note.replace("It", "it"));
    else if (this.guessed.layout.separator === "," && format?.endsWith(",5")) {
      remark(`it is read as numbers such as ${format}. If it holds lists or codes, make it \`utf8\` in the lock`);
    } else if (mayCountDays) {
      remark(
        `it is loaded as a number, and may be a spreadsheet's count of days. For a time, write \`${fromDayNumber(path)}\``,
      );
    }
    return { ...conversion, column, note };
  }
}
