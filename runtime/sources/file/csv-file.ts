import {
  type CsvLayout,
  type EntitySchema,
  type Field,
  fieldPositions,
  type LeftBehind,
  type PlanInput,
  type ProposedConversion,
  snakeCase,
  type SurveyedTable,
} from "../../plan/index.js";
import type { Batch, Partitioning, ReadOptions, Selection } from "../../records/index.js";
import { type Cell, Misfit, plainInput, refuseDrift } from "../../records/rows/index.js";
import { ByteReader, type ByteReaders } from "./byte-reader.js";
import { csvBatches, csvBatchesByKey } from "./csv-batches.js";
import { ColumnFormats, DistinctIds } from "./csv-column.js";
import { type CsvOptions, guessLayout, type Head } from "./csv-layout.js";
import { type CsvRange, dataRows, ENCODING_HELP, faultReason, isHeader, splitFile } from "./csv-scan.js";
import { type CsvRow, type Dialect, fieldText, trimmedFields } from "./csv-splitter.js";
import { BLOCK_BYTES, type ExportFile, refusal } from "./export-file.js";

/** By a file's first bytes in hex: what it is in place of CSV, and what to do. */
const NOT_CSV: readonly (readonly [RegExp, string, string])[] = [
  [/^(fffe|feff)|^(..00){4}|^(00..){4}/, "UTF-16 or UTF-32 text", ENCODING_HELP.replace("windows-1252", "utf-16le")],
  [/^(c3afc2bbc2bf|efbfbe)/, "not in the connection's `encoding`, by its byte order mark", "correct that option"],
  [/^1f8b08/, "gzipped", "add `.gz` to its name"],
  [/^(504b0304|d0cf11e0)/, "a workbook or a zip archive, and not CSV", "save the sheet as CSV, or unpack the archive"],
];

const TOTAL = /^((grand |sub)?totals?|sum|summe|gesamt\w*|totale|totaal|(closing|ending) balance)\b/i;
/** A total may have a few lines of notes below it. */
const LAST_ROWS = 4;

const NAMES_A_TIME = /(^|_)(date|day|time|datum|at|on)(_|$)/;
/** From 1927 to 2091. */
const DAY_NUMBER = /^[1-6]\d{4}([.,]\d+)?$/;
const fromDayNumber = (days: string): string => `date_add(date '1899-12-30', round(${days} * 86400), 'second')`;

export interface CsvSurvey {
  readonly table: SurveyedTable;
  readonly remarks: readonly LeftBehind[];
}

/** A CSV or TSV file, as an entity of plain rows. */
export class CsvFile {
  readonly #file: ExportFile;

  constructor(
    file: ExportFile,
    private readonly options: CsvOptions,
    private readonly readers: ByteReaders,
  ) {
    this.#file = { ...file, encoding: /^utf-?8$/i.test(options.encoding ?? "utf8") ? undefined : options.encoding };
  }

  /** Reads every row, or `sample` of them. With `withFormats`, it also proposes how to read each column. */
  async survey(entity: string, sample = Number.POSITIVE_INFINITY, withFormats = false): Promise<CsvSurvey> {
    const { name: fileName } = this.#file;
    const head = await this.#head();
    const { layout: guessed, titleLines, isInDoubt } = guessLayout(this.#file, head, this.options);
    const formats = withFormats ? guessed.headers.map(() => new ColumnFormats()) : [];
    const empty = new Set(guessed.headers.flatMap((header, position) => (header === "" ? position : [])));
    const [ids, idAt] = [new DistinctIds(), fieldPositions(guessed).get("id")];
    let [rows, faulty] = [0, 0];
    let firstFault: string | undefined;
    const lastRows: CsvRow[] = [];
    let unlabelled = 0;
    for await (const group of this.#rows(guessed, { from: head.offset, line: 1 })) {
      for (const row of group) {
        rows += 1;
        if (row.fault) {
          faulty += 1;
          firstFault ??= faultReason(this.#file, row);
          continue;
        }
        if (lastRows.push(row) > LAST_ROWS) lastRows.shift();
        if (row.fields[row.first] === row.fields[row.first + 1]) unlabelled += 1;
        if (idAt !== undefined) ids.add(fieldText(row, idAt));
        for (const position of empty) if (fieldText(row, position)) empty.delete(position);
        for (let position = 0; position < formats.length; position += 1) {
          const text = fieldText(row, position);
          if (text !== null) formats[position]!.add(text, row.line);
        }
      }
      if (rows >= sample) break;
    }
    if (rows > 1 && faulty === rows) {
      throw refusal(
        `no row can be read: ${firstFault}`,
        "mend the file, or give the connection `separator:` or `header_line:`",
      );
    }
    const isUnused = (position: number): boolean => empty.has(position) && empty.size < guessed.headers.length;
    const layout = { ...guessed, headers: guessed.headers.map((header, at) => (isUnused(at) ? null : header)) };
    const positions = [...fieldPositions(layout)];
    const schema: EntitySchema = {
      fields: positions.map(([name]) => ({ name, type: { kind: "utf8" }, nullable: true })),
      key: idAt !== undefined && ids.areDistinct ? ["id"] : [],
      csv: layout,
    };

    const name = snakeCase(entity) || "rows";
    const remarks: LeftBehind[] = [];
    const remark = (reason: string): unknown => remarks.push({ kind: "file", name: fileName, reason });
    if (titleLines.length > 0) remark(`its header is line ${layout.headerLine}, and what is above that is not read`);
    if (isInDoubt) {
      remark(
        `line ${layout.headerLine} is taken for its header, though it is like the rows below. If it is one of them, give \`--header-line 0\``,
      );
    }
    if (layout.headerLine === 0) remark("it is read as having no header. If line 1 is one, give `--header-line 1`");
    if (layout.headers.length === 1) remark("it is read as one column. If it has more, give `--separator`");
    const last = lastRows.at(-1);
    const total =
      lastRows.find((row) => TOTAL.test(trimmedFields(row).find(Boolean) ?? "")) ??
      (last && rows > 2 && unlabelled === 1 && !fieldText(last, 0) ? last : undefined);
    if (total) {
      remark(
        `line ${total.line} looks like a total, and is loaded as a row unless you delete it or filter it with \`where:\``,
      );
    }
    if (firstFault) remark(`${faulty} of its ${rows} rows will be rejected. ${firstFault}`);
    const conversions = positions.flatMap(([column, position]): ProposedConversion[] => {
      const { conversion, isOpen } = formats[position]?.verdict() ?? {};
      if (!conversion) return [];
      const note = conversion.note.replaceAll("…", `"${column}"`);
      if (isOpen) remarks.push({ kind: "column", name: `${name}.${column}`, reason: note.replace("It", "it") });
      if (!isOpen && last && NAMES_A_TIME.test(column) && DAY_NUMBER.test(fieldText(last, position) ?? "")) {
        const days = conversion.exact ? `int(${conversion.expr!(`"${column}"`)})` : conversion.expr!(`"${column}"`);
        const reason = `it is loaded as a number, and may be a spreadsheet's count of days. For a time, write \`${fromDayNumber(days)}\``;
        remarks.push({ kind: "column", name: `${name}.${column}`, reason });
      }
      return [{ ...conversion, column, note }];
    });
    const none = { references: [], indexes: [], unique: [], identities: [], defaults: [] };
    return { table: { name, entity, schema, conversions, ...none }, remarks };
  }

  /** For a profile. */
  async *cells(fields: readonly Field[], { csv }: EntitySchema, limit = Infinity): AsyncGenerator<(Cell[] | Misfit)[]> {
    const all = fieldPositions(csv!);
    const positions = fields.map(({ name }) => all.get(name)!);
    let count = 0;
    for await (const group of this.#rows(csv!, await this.#whole())) {
      yield group.map((row) =>
        row.fault ? new Misfit(faultReason(this.#file, row)) : positions.map((at) => fieldText(row, at)),
      );
      count += group.length;
      if (count >= limit) return;
    }
  }

  /** Refuses a file that is no longer laid out as the lock says. */
  async check(input: PlanInput): Promise<void> {
    const [layout, planned] = [layoutOf(input), plainInput(input)];
    const { separator = layout.separator, headerLine = layout.headerLine } = this.options;
    const positions = fieldPositions(layout);
    const drift = planned.columns.flatMap((name) =>
      positions.has(name) ? [] : `no header gives the field \`${name}\``,
    );
    if (separator !== layout.separator || headerLine !== layout.headerLine) {
      drift.push("the connection now has another `separator` or `header_line`");
    }
    const whole = await this.#whole();
    if (layout.headerLine > 0) {
      let header: CsvRow | undefined;
      for await (const rows of splitFile(this.readers, this.#file, this.#dialect(layout), whole)) {
        header = rows.find(({ line }) => line >= layout.headerLine);
        if (header) break;
      }
      const place = `line ${layout.headerLine} of ${this.#file.name}`;
      if (header?.line !== layout.headerLine) drift.push(`${place} was its header, and is now empty`);
      else if (!isHeader(header, layout)) drift.push(`${place} ${headerChange(header, layout)}`);
    }
    refuseDrift(planned, drift);
  }

  async partition(input: PlanInput, rowsEach: number): Promise<Partitioning> {
    const { size } = this.#file;
    let open = await this.#whole();
    const ranges = [];
    let records = 0;
    for await (const rows of this.#rows(layoutOf(input), open)) {
      for (const { offset, start, line } of rows) {
        if (records > 0 && records % rowsEach === 0) {
          ranges.push({ ...open, to: offset + start, size });
          open = { from: offset + start, line };
        }
        records += 1;
      }
    }
    return { ranges: [...ranges, { ...open, size }], estimatedRecords: records };
  }

  async *read(input: PlanInput, selection: Selection, options: ReadOptions): AsyncGenerator<Batch> {
    const csv = { input, file: this.#file, layout: layoutOf(input) };
    // A range's file has the size that it had when it was cut, but any other may have been replaced since `check`.
    if (selection.kind !== "range") await this.check(input);
    const rows = this.#rows(
      csv.layout,
      selection.kind === "range" ? (selection.range as CsvRange) : await this.#whole(),
    );
    yield* selection.kind === "keys"
      ? csvBatchesByKey(csv, rows, selection.keys, options)
      : csvBatches(csv, rows, options);
  }

  #rows(layout: CsvLayout, range: CsvRange): AsyncGenerator<CsvRow[]> {
    return dataRows(this.readers, this.#file, layout, this.#dialect(layout), range);
  }

  #dialect({ separator, padded }: CsvLayout): Dialect {
    return { separator, padded, quotes: this.options.quotes ?? true };
  }

  async #whole(): Promise<CsvRange> {
    return { from: (await this.#head(16)).offset, line: 1 };
  }

  async #head(most = BLOCK_BYTES): Promise<Head> {
    const reader = new ByteReader(this.#file, 0);
    const parts: Buffer[] = [];
    try {
      while (reader.position < most && parts.at(-1)?.length !== 0)
        parts.push(await reader.read(most - reader.position));
    } finally {
      await reader.close();
    }
    const bytes = Buffer.concat(parts);
    const begins = bytes.toString("hex", 0, 16);
    const [, what, help = ""] = NOT_CSV.find(([pattern]) => pattern.test(begins)) ?? [];
    if (what) throw refusal(`${this.#file.name} is ${what}`, help);
    const offset = begins.startsWith("efbbbf") ? 3 : 0;
    return { bytes: bytes.subarray(offset), offset, isWhole: bytes.length < most };
  }
}

function layoutOf(input: PlanInput): CsvLayout {
  return plainInput(input).locked.csv!;
}

/** It quotes only the lock, since the line may now be a row of data. */
function headerChange(row: CsvRow, { headers, separator }: CsvLayout): string {
  const found = trimmedFields(row);
  if (found.some((text) => text.includes("\ufffd"))) return `is not UTF-8: ${ENCODING_HELP}`;
  if (found.length === 1 && headers.length > 1)
    return `is no longer a header with ${JSON.stringify(separator)} between its names`;
  const at = headers.findIndex((header, position) => (header ?? "") !== (found[position] ?? ""));
  return at < 0 ? "has gained a column" : `no longer has ${JSON.stringify(headers[at] ?? "")} as field ${at + 1}`;
}
