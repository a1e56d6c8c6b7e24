// What a run says of a CSV file: which of its lines are not read, since no count has them, and that it may not be whole.
import type { CsvLayout } from "../../plan/index.js";
import { type Ending, endingOf } from "./csv-ending.js";
import type { Observer } from "./csv-scan.js";
import { type CsvRow, fieldText } from "./csv-splitter.js";

const MOST_LISTED_LINES = 10;
/** So many blank lines and values in turn suggest a double-spaced list. */
const TURNS_OF_DOUBLE_SPACING = 5;

/** Observes one reading of a whole file, and is given its rows. Each notice is what follows the file's name. */
export class CsvNotices implements Observer {
  readonly #notices: string[] = [];
  readonly #emptyLines: number[] = [];
  #emptyRows = 0;
  #hasEnding = false;
  /** The last row that was read although it has the total's label. */
  #labelled: Ending | undefined;
  #turns = 0;
  #wasBlank: boolean | undefined;

  constructor(private readonly layout: CsvLayout) {}

  /** A row that has the total's label and would be loaded, in a file that does not end with its total. */
  get strayTotal(): Ending | undefined {
    return this.#hasEnding || this.#labelled?.rows[0].fault ? undefined : this.#labelled;
  }

  onUnits({ line }: CsvRow): void {
    this.#notices.push(`line ${line} gives its columns' units, and is not read`);
  }

  onEnding({ label, rows: [{ line }, ...notes] }: Ending): void {
    this.#hasEnding = true;
    this.#notices.push(
      `line ${line} is its ${label === this.layout.footer ? "footer" : "total"}, and is not read`,
      ...notes.map((note) => `line ${note.line} is taken for a note below that, and is not read`),
    );
  }

  onEmptyRow(line: number): void {
    this.#emptyRows += 1;
    if (this.#emptyRows <= MOST_LISTED_LINES) this.#emptyLines.push(line);
  }

  onBlankEnd(line: number): void {
    this.#notices.push(
      `is blank from line ${line} on, which is not read. If those lines are nulls, export it with a second column`,
    );
  }

  onShortValue({ line }: CsvRow, sign: string): void {
    this.#notices.push(`may be cut short: line ${line} ${sign}, and no line break follows`);
  }

  add(rows: readonly CsvRow[]): void {
    const { total, headers } = this.layout;
    for (const row of typeof total === "string" ? rows : []) {
      const first = fieldText(row, 0)?.trim() ?? "";
      const ending = first === "" || first === total ? endingOf([row]) : undefined;
      if (ending && ending.label === total) this.#labelled = ending;
    }
    for (const { start, end } of headers.length === 1 ? rows : []) {
      const isBlank = start === end;
      this.#turns = isBlank === this.#wasBlank ? Number.NEGATIVE_INFINITY : this.#turns + 1;
      this.#wasBlank = isBlank;
    }
  }

  /** `subtotals` are the lines that were passed over as such. Where each record `hasKey`, an empty row cannot be one. */
  conclude(subtotals: ReadonlySet<number> | undefined, hasKey: boolean): string[] {
    const { total, footer } = this.layout;
    const notices = [...this.#notices];
    if (this.#turns >= TURNS_OF_DOUBLE_SPACING) {
      notices.push(
        "is blank on every other line, and each is read as a null. If it is only double-spaced, a `where:` leaves them out",
      );
    }
    if (!this.#hasEnding && (typeof total === "string" || footer !== undefined) && !this.#labelled?.rows[0].fault) {
      const named = footer === undefined ? "total" : "footer";
      notices.push(`does not end with the ${named} that the lock names: check that it is whole`);
    }
    if (this.#emptyRows > 0 && !hasKey) {
      notices.push(
        `has only separators on ${listLines(this.#emptyLines, this.#emptyRows)}, and such a row is not read. If it is a record whose values are all null, export it with a column that is never empty`,
      );
    }
    if (subtotals?.size) {
      const are = subtotals.size > 1 ? "are subtotals, and are" : "is a subtotal, and is";
      notices.push(`${listLines([...subtotals], subtotals.size)} ${are} not read`);
    }
    return notices;
  }
}

function listLines(lines: readonly number[], count: number): string {
  const more = count > MOST_LISTED_LINES ? ` and ${count - MOST_LISTED_LINES} more` : "";
  return `${count > 1 ? "lines" : "line"} ${lines.slice(0, MOST_LISTED_LINES).join(", ")}${more}`;
}
