import { type CsvLayout, type EntitySchema, type Field, fieldPositions, type PlanInput } from "../../plan/index.js";
import type { Batch, Partitioning, ReadOptions, Selection } from "../../records/index.js";
import { type Cell, Misfit, plainInput, refuseDrift } from "../../records/rows/index.js";
import { ByteReader, type ByteReaders } from "./byte-reader.js";
import { csvBatches, csvBatchesByKey, writersOf } from "./csv-batches.js";
import { type Ending, endingOf, summingOf } from "./csv-ending.js";
import { isAmount } from "./csv-formats.js";
import { DistinctIds } from "./csv-keys.js";
import { type CsvOptions, guessLayout, type Head } from "./csv-layout.js";
import {
  blankEndNote,
  type CsvRange,
  dataRows,
  ENCODING_HELP,
  faultReason,
  isHeader,
  type PassingOver,
  splitFile,
} from "./csv-scan.js";
import { type CsvRow, type Dialect, fieldText, trimmedFields } from "./csv-splitter.js";
import { findSubtotals, type Subtotals, subtotalsNote, withoutSubtotals } from "./csv-subtotals.js";
import { ColumnSum } from "./csv-sum.js";
import { type CsvSurvey, CsvSurveyor } from "./csv-survey.js";
import { BLOCK_BYTES, type ExportFile, refusal, storedBlocks } from "./export-file.js";
import { stampOf } from "./stamp.js";

/** By a file's first bytes in hex: what it is in place of CSV, and what to do. */
const NOT_CSV: readonly (readonly [RegExp, string, string])[] = [
  [/^(fffe|feff)|^(..00){4}|^(00..){4}/, "UTF-16 or UTF-32 text", ENCODING_HELP.replace("windows-1252", "utf-16le")],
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
      { onBlankEnd: (line) => (surveyor.blankFrom = line) },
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
      for await (const rows of splitFile(this.readers, this.#file, this.#dialect(layout), whole)) {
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

  /** Names the lines that are not read, since no count has them, and a last one that may not be whole. */
  async notices(input: PlanInput): Promise<string[]> {
    const [layout, { name }] = [layoutOf(input), this.#file];
    const notices = await this.#unreadLines(layout);
    const subtotals = layout.subtotals ? await this.#subtotals(layout) : undefined;
    if (subtotals?.sums.size) notices.push(`${name} ${subtotalsNote(subtotals)}`);
    if (layout.total === undefined && layout.footer === undefined && (await this.#endsInField()))
      notices.push(`${name} ends without a line break, so check that its last value is whole`);
    return notices;
  }

  /** Whether nothing marks the end of its last field. Gzip marks the end of a file itself. */
  async #endsInField(): Promise<boolean> {
    if (this.#file.gzipped) return false;
    let tail = "";
    for await (const block of storedBlocks(this.#file, Math.max(0, this.#file.size - 4)))
      tail += block.toString("latin1");
    // In UTF-16 and UTF-32, each of these marks has zeros beside it.
    const last = tail.replaceAll("\0", "").at(-1) ?? "";
    return !'\n\r"\x1a'.includes(last);
  }

  /** It refuses a total that would be loaded. */
  async #unreadLines(layout: CsvLayout): Promise<string[]> {
    const { name } = this.#file;
    const { units, total, footer } = layout;
    const hasEnding = typeof total === "string" || footer !== undefined;
    const readsToEnd = hasEnding || layout.headers.length === 1;
    if (!units && !readsToEnd) return [];
    const notices: string[] = [];
    let [isPassedOver, labelled]: [boolean, Ending?] = [false];
    const scan = this.#rows({ ...layout, subtotals: layout.subtotals ?? false }, await this.#whole(), {
      onBlankEnd: (line) => notices.push(`${name} ${blankEndNote(line)}`),
      onUnits: ({ line }) => notices.push(`${name} line ${line} gives its columns' units, and is not read`),
      onEnding({ label, rows: [{ line }, ...notes] }) {
        isPassedOver = true;
        notices.push(`${name} line ${line} is its ${label === footer ? "footer" : "total"}, and is not read`);
        for (const note of notes)
          notices.push(`${name} line ${note.line} is taken for a note below that, and is not read`);
      },
    });
    const spacing = new Spacing();
    for await (const rows of scan) {
      if (!readsToEnd) return notices;
      if (layout.headers.length === 1) spacing.add(rows);
      for (const row of hasEnding ? rows : []) {
        const first = fieldText(row, 0)?.trim() ?? "";
        const ending = first === "" || first === total ? endingOf([row]) : undefined;
        if (ending && ending.label === total) labelled = ending;
      }
    }
    if (spacing.isDouble) {
      notices.push(
        `${name} is blank on every other line, and each is read as a null. If it is only double-spaced, a \`where:\` leaves them out`,
      );
    }
    if (!hasEnding || isPassedOver || labelled?.rows[0].fault) return notices;
    if (labelled && (await this.#addsUp(layout, labelled))) {
      throw refusal(
        `${name} line ${labelled.rows[0].line} is the total of the rows above it, but more than notes follow it`,
        "delete that line from the file. To load it as a row, write `total: false` under `csv:` in the lock",
      );
    }
    return [
      ...notices,
      `${name} does not end with the ${footer === undefined ? "total" : "footer"} that the lock names: check that it is whole`,
    ];
  }

  /** It reads the file again, since a partition has only its own rows. */
  async #addsUp(layout: CsvLayout, ending: Ending): Promise<boolean> {
    const [total] = ending.rows;
    const sums = trimmedFields(total).map((text) => (isAmount(text) ? new ColumnSum() : undefined));
    for await (const rows of this.#rows(layout, { ...(await this.#whole()), to: total.offset + total.start })) {
      for (const row of rows) if (!row.fault) for (const [at, sum] of sums.entries()) sum?.add(fieldText(row, at));
    }
    return summingOf(ending, sums).addsUp;
  }

  /** Only if it is certain that no two rows share a key. Finding that out gives the rest. */
  async indexIfDistinct(input: PlanInput): Promise<RowIndex | undefined> {
    const part = plainInput(input).locked.fields.find(({ name }) => name === input.key[0]);
    if (!part || !KEY_TYPES.includes(part.type.kind)) return undefined;
    const [ids, position] = [new DistinctIds(), fieldPositions(layoutOf(input)).get(part.name)!];
    return this.#index(input, INDEXED_ROWS, (rows) => {
      for (const row of rows) if (!row.fault) ids.add(row, position);
      return ids.areDistinct;
    });
  }

  /** An index that is `known` may spare reading the file. */
  async partition(input: PlanInput, rowsEach: number, known?: RowIndex): Promise<Partitioning> {
    const isKnown = known && rowsEach % known.every === 0;
    const { starts, records } = isKnown ? known : (await this.#index(input, rowsEach))!;
    const cuts = isKnown ? starts.filter((_, nth) => (nth * known.every) % rowsEach === 0) : starts;
    const { size } = this.#file;
    const ranges = cuts.map((start, nth) => ({ ...start, ...(cuts[nth + 1] && { to: cuts[nth + 1]!.from }), size }));
    return { ranges, estimatedRecords: records };
  }

  /** It gives up, with nothing, once `goesOn` says so. */
  async #index(
    input: PlanInput,
    every: number,
    goesOn?: (rows: readonly CsvRow[]) => boolean,
  ): Promise<RowIndex | undefined> {
    const starts = [await this.#whole()];
    let records = 0;
    // A total that does not add up is rejected, so either way it has no key and begins no range.
    for await (const rows of this.#rows(layoutOf(input), starts[0]!, { addsUp: async () => true })) {
      if (goesOn?.(rows) === false) return undefined;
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
  #rows(layout: CsvLayout, range: CsvRange, passing?: Partial<PassingOver>): AsyncGenerator<CsvRow[]> {
    const rows = this.#withSubtotals(layout, range, passing);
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
      (await findSubtotals(() => this.#withSubtotals(plain, whole), layout.headers.length, layout.subtotals === true));
    if (stamp.tickLeftMs <= 0) this.knownSubtotals.set(state, found);
    return found;
  }

  #withSubtotals(layout: CsvLayout, range: CsvRange, passing?: Partial<PassingOver>): AsyncGenerator<CsvRow[]> {
    const addsUp = (ending: Ending): Promise<boolean> => this.#addsUp(layout, ending);
    return dataRows(this.readers, this.#file, layout, this.#dialect(layout), range, { addsUp, ...passing });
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

/** Sees whether blank lines and values take turns in a file of one column. Nulls may too, so they are still read. */
class Spacing {
  #turns = 0;
  #wasBlank: boolean | undefined;

  get isDouble(): boolean {
    return this.#turns >= 5;
  }

  add(rows: readonly CsvRow[]): void {
    for (const { start, end } of rows) {
      const isBlank = start === end;
      this.#turns = isBlank === this.#wasBlank ? -Infinity : this.#turns + 1;
      this.#wasBlank = isBlank;
    }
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
