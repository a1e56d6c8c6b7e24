import { type CsvLayout, type EntitySchema, type Field, fieldPositions, type PlanInput } from "../../plan/index.js";
import type { Batch, Partitioning, ReadOptions, Selection } from "../../records/index.js";
import { type Cell, Misfit, plainInput, refuseDrift } from "../../records/rows/index.js";
import { ByteReader, type ByteReaders } from "./byte-reader.js";
import { csvBatches, csvBatchesByKey, writersOf } from "./csv-batches.js";
import { type Ending, summingOf } from "./csv-ending.js";
import { isAmount } from "./csv-formats.js";
import { DistinctIds } from "./csv-keys.js";
import { type CsvOptions, guessLayout, type Head, isText } from "./csv-layout.js";
import { CsvNotices } from "./csv-notices.js";
import {
  type CsvRange,
  dataRows,
  ENCODING_HELP,
  faultReason,
  isHeader,
  type ScanOptions,
  splitFile,
} from "./csv-scan.js";
import { type CsvRow, type Dialect, fieldText, trimmedFields } from "./csv-splitter.js";
import { findSubtotals, type Subtotals, withoutSubtotals } from "./csv-subtotals.js";
import { ColumnSum } from "./csv-sum.js";
import { type CsvSurvey, CsvSurveyor } from "./csv-survey.js";
import { BLOCK_BYTES, type ExportFile, refusal } from "./export-file.js";
import { stampOf } from "./stamp.js";

/** By a file's first bytes in hex: what it is in place of CSV, and what to do. */
const NOT_CSV: readonly (readonly [RegExp, string, string])[] = [
  [/^(c3afc2bbc2bf|efbfbe)/, "not in the connection's `encoding`, by its byte order mark", "correct that option"],
  [/^1f8b08/, "gzipped", "add `.gz` to its name"],
  [/^(504b0304|d0cf11e0)/, "a workbook or a zip archive, and not CSV", "save the sheet as CSV, or unpack the archive"],
];

/** Those in which texts that `DistinctIds` tells apart stay apart. */
const KEY_TYPES = ["int", "uuid", "utf8"];

/** Partitions are usually a multiple of it. */
const INDEXED_ROWS = 5000;

/** Where a file's rows begin: the first, and about one in `every` after it. */
export interface RowIndex {
  readonly starts: readonly CsvRange[];
  readonly every: number;
  readonly records: number;
}

/** What one reading of a whole file finds before a run. */
export interface CsvInspection {
  readonly index: RowIndex;
  readonly notices: readonly string[];
  /** Only if it is certain that no two rows share a key. */
  readonly distinctKeys: boolean;
}

/** A CSV or TSV file, as an entity of plain rows. */
export class CsvFile {
  readonly #file: ExportFile;

  constructor(
    file: ExportFile,
    private readonly options: CsvOptions,
    private readonly readers: ByteReaders,
    /** What has been found in files as they are now, so that each partition need not read the whole of its own. */
    private readonly knownSubtotals: Map<string, Subtotals>,
  ) {
    this.#file = { ...file, encoding: /^utf-?8$/i.test(options.encoding ?? "utf8") ? undefined : options.encoding };
  }

  /** Reads every row, or `sample` of them. With `withFormats`, it also proposes how to read each column. */
  async survey(entity: string, sample = Number.POSITIVE_INFINITY, withFormats = false): Promise<CsvSurvey> {
    const head = await this.#head();
    const guessed = guessLayout(this.#file, head, this.options);
    const surveyor = new CsvSurveyor(this.#file, guessed, withFormats);
    const all = this.#withSubtotals(
      { ...guessed.layout, total: false },
      { from: head.offset, line: 1 },
      { observer: surveyor.notices },
    );
    const find = async (): Promise<Subtotals> => (surveyor.subtotals = await this.#subtotals(guessed.layout));
    for await (const rows of withoutSubtotals(all, find)) {
      if (surveyor.rows >= sample) return surveyor.conclude(entity, false);
      for (const row of rows) surveyor.add(row);
    }
    return surveyor.conclude(entity, true);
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
      for await (const { rows } of splitFile(this.readers, this.#file, this.#dialect(layout), whole)) {
        header = rows.find(({ line }) => line >= layout.headerLine);
        if (header) break;
      }
      const place = `line ${layout.headerLine} of ${this.#file.name}`;
      if (header?.line !== layout.headerLine) drift.push(`${place} was its header, and is now empty`);
      else if (!isHeader(header, layout.headers)) drift.push(`${place} ${headerChange(header, layout)}`);
    }
    refuseDrift(planned, drift);
    writersOf(input);
  }

  /** It refuses a file that is cut short, and a total or subtotals that would be loaded. */
  async inspect(input: PlanInput): Promise<CsvInspection> {
    const [layout, { name }] = [layoutOf(input), this.#file];
    const part = plainInput(input).locked.fields.find((field) => field.name === input.key[0]);
    const ids = part && KEY_TYPES.includes(part.type.kind) ? new DistinctIds() : undefined;
    const keyAt = fieldPositions(layout).get(input.key[0]!)!;
    const observer = new CsvNotices(layout);
    const index = await this.#index(layout, INDEXED_ROWS, { observer }, (rows) => {
      observer.add(rows);
      if (ids?.areDistinct) for (const row of rows) if (!row.fault) ids.add(row, keyAt);
    });
    const { strayTotal } = observer;
    if (strayTotal && (await this.#addsUp(layout, strayTotal))) {
      throw refusal(
        `${name} line ${strayTotal.rows[0].line} is the total of the rows above it, but more than notes follow it`,
        "delete that line from the file. To load it as a row, write `total: false` under `csv:` in the lock",
      );
    }
    const subtotals = layout.subtotals ? await this.#subtotals(layout) : undefined;
    const notices = observer.conclude(subtotals?.sums, input.key.length > 0).map((notice) => `${name} ${notice}`);
    return { index, notices, distinctKeys: ids?.areDistinct ?? false };
  }

  /** It reads the file again, since a partition has only its own rows. */
  async #addsUp(layout: CsvLayout, { rows: [total], label }: Ending): Promise<boolean> {
    const sums = trimmedFields(total).map((text) => (isAmount(text) ? new ColumnSum() : undefined));
    for await (const rows of this.#rows(layout, { ...(await this.#whole()), to: total.offset + total.start })) {
      for (const row of rows) if (!row.fault) for (const [at, sum] of sums.entries()) sum?.add(fieldText(row, at));
    }
    return summingOf(total, label, sums).addsUp;
  }

  /** An index that is `known` may spare reading the file. */
  async partition(input: PlanInput, rowsEach: number, known?: RowIndex): Promise<Partitioning> {
    const isKnown = known && (rowsEach % known.every === 0 || rowsEach >= known.records);
    // A total that does not add up is rejected, so either way it begins no range.
    const { starts, records } = isKnown
      ? known
      : await this.#index(layoutOf(input), rowsEach, { addsUp: async () => true });
    const cuts = isKnown ? starts.filter((_, nth) => (nth * known.every) % rowsEach === 0) : starts;
    const { size } = this.#file;
    const ranges = cuts.map((start, nth) => ({ ...start, ...(cuts[nth + 1] && { to: cuts[nth + 1]!.from }), size }));
    return { ranges, estimatedRecords: records };
  }

  async #index(
    layout: CsvLayout,
    every: number,
    options: Partial<ScanOptions>,
    onRows?: (rows: readonly CsvRow[]) => void,
  ): Promise<RowIndex> {
    const starts = [await this.#whole()];
    let records = 0;
    for await (const rows of this.#rows(layout, starts[0]!, options)) {
      onRows?.(rows);
      for (const { offset, start, line, fault } of rows) {
        // A rejected total is told by the end of the file, so it must be in the last range with its notes.
        if (records >= starts.length * every && !fault) starts.push({ from: offset + start, line });
        records += 1;
      }
    }
    return { starts, every, records };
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

  /** A reading of the whole file refuses subtotals of which the lock says nothing. */
  #rows(layout: CsvLayout, range: CsvRange, options?: Partial<ScanOptions>): AsyncGenerator<CsvRow[]> {
    const rows = this.#withSubtotals(layout, range, options);
    if (layout.subtotals) return withoutSubtotals(rows, () => this.#subtotals(layout));
    if (layout.subtotals === false || layout.total === false || range.line > 1 || range.to !== undefined) return rows;
    return withoutSubtotals(rows, async () => {
      const found = await this.#subtotals(layout);
      const [line] = found.sums;
      if (line === undefined) return found;
      throw refusal(
        `${this.#file.name} line ${line} is a subtotal of the rows above it`,
        "under `csv:` in the lock, `subtotals: true` passes over such rows, and `subtotals: false` loads them",
      );
    });
  }

  async #subtotals(layout: CsvLayout): Promise<Subtotals> {
    const { path } = this.#file;
    const [stamp, plain] = [await stampOf(path), { ...layout, total: false, footer: undefined } as const];
    const state = JSON.stringify([path, stamp.text, plain]);
    const whole = await this.#whole();
    const found =
      this.knownSubtotals.get(state) ??
      (await findSubtotals(this.#withSubtotals(plain, whole), layout.headers.length, layout.subtotals === true));
    if (stamp.tickLeftMs <= 0) this.knownSubtotals.set(state, found);
    return found;
  }

  #withSubtotals(layout: CsvLayout, range: CsvRange, options?: Partial<ScanOptions>): AsyncGenerator<CsvRow[]> {
    const addsUp = (ending: Ending): Promise<boolean> => this.#addsUp(layout, ending);
    return dataRows(this.readers, this.#file, layout, this.#dialect(layout), range, { addsUp, ...options });
  }

  #dialect({ separator, padded, headers }: CsvLayout): Dialect {
    return { separator, padded, oneColumn: headers.length === 1, quotes: this.options.quotes ?? true };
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
  if (!isText(row)) return `is not UTF-8: ${ENCODING_HELP}`;
  if (found.length === 1 && headers.length > 1)
    return `is no longer a header with ${JSON.stringify(separator)} between its names`;
  const at = headers.findIndex((header, position) => (header ?? "") !== (found[position] ?? ""));
  return at < 0 ? "has gained a column" : `no longer has ${JSON.stringify(headers[at] ?? "")} as field ${at + 1}`;
}
