// Finds the subtotals among a CSV file's rows. A label alone may be a film's or a product's, so the sums must agree too.
import { COLON, SPACE } from "../../records/index.js";
import { type Ending, endingOf, isBare, LAST_ROWS, SAYS_TOTAL, summingOf, TOTAL } from "./csv-ending.js";
import { isAmount } from "./csv-formats.js";
import { type CsvRow, fieldText, trimmedFields } from "./csv-splitter.js";
import { ColumnSum } from "./csv-sum.js";

const LABEL = new RegExp(String.raw`^${TOTAL}\b|\b(?:(?:sub)?totals?|sum|summe) ?:?$`, "i");
const lettersAt = (bytes: Buffer, at: number): number =>
  (bytes[at]! << 16) | (bytes[at + 1]! << 8) | bytes[at + 2]! | 0x202020;
const lettersOf = (words: string): number[] => words.split(" ").map((word) => lettersAt(Buffer.from(word), 0));
/** A label has one of these at its start or its end, which spares making a string of nearly every other field. */
const [LABEL_STARTS, LABEL_ENDS] = [lettersOf("tot sub gra sum ges"), lettersOf("tal als sum mme")];
/** A label may follow the names of its groups. */
const MOST_GROUP_NAMES = 2;
/** How deep groups may be nested. */
const LEVELS = 3;
/** A file has no subtotals once so many more of its labelled rows are no sums than are. */
const PATIENCE = 20;

const DOUBTFUL =
  "looks like the file's subtotals, but the sums do not bear that out. Mend it or delete it; under `csv:` in the lock, `subtotals: false` loads all such rows";

/** By line, in order. */
export interface Subtotals {
  readonly sums: ReadonlySet<number>;
  /** Labelled like those, though they do not add up. */
  readonly doubtful: ReadonlySet<number>;
}

const NONE: Subtotals = { sums: new Set(), doubtful: new Set() };

/** The position of a label such as `Subtotal` or `North Total` that only numbers and their units follow, if the row has one. */
export function subtotalLabelAt(row: CsvRow): number | undefined {
  const { bytes, fields, first, width } = row;
  for (let position = 0, names = 0; position < width - 1 && names <= MOST_GROUP_NAMES; position += 1) {
    let start = fields[first + 3 * position]!;
    let end = fields[first + 3 * position + 1]!;
    if (start < end) names += 1;
    while (start < end && bytes[start] === SPACE) start += 1;
    while (start < end && (bytes[end - 1] === SPACE || bytes[end - 1] === COLON)) end -= 1;
    if (end - start < 3) continue;
    if (!LABEL_STARTS.includes(lettersAt(bytes, start)) && !LABEL_ENDS.includes(lettersAt(bytes, end - 3))) continue;
    if (!LABEL.test(fieldText(row, position)!.trim())) continue;
    const rest = trimmedFields(row).slice(position + 1);
    if (isBare(rest) && rest.some(isAmount)) return position;
  }
  return undefined;
}

/**
 * `groups` are all of a file's rows. A total of them all that ends the file is not one of the subtotals. Unless they
 * `areExpected`, it finds none where the sums could be chance.
 */
export async function findSubtotals(
  groups: AsyncIterable<readonly CsvRow[]>,
  width: number,
  areExpected: boolean,
): Promise<Subtotals> {
  const labels = new Labels();
  const readings = {
    plain: new Reading(width, ["plain"]),
    named: new Reading(width, ["plain", "named"]),
    any: new Reading(width, ["plain", "named", "other"]),
  };
  let stretch = newSums(width);
  let last: CsvRow[] = [];
  for await (const rows of groups) {
    for (const row of rows) {
      const label = row.fault ? undefined : labels.next(row, stretch);
      if (label) {
        for (const reading of Object.values(readings)) reading.add(stretch, label);
        stretch = newSums(width);
      } else if (!row.fault) addRow(stretch, row);
    }
    if (!areExpected && readings.any.isHopeless) return NONE;
    last = last.concat(rows).slice(-LAST_ROWS);
  }
  const ending = endingOf(last);
  return choose(
    readings.plain.verdict(ending),
    readings.named.verdict(ending),
    readings.any.verdict(ending),
    areExpected,
  );
}

/** The more labels a reading takes for those of subtotals, the more proof it needs. */
function choose(plain: Verdict, named: Verdict, any: Verdict, areExpected: boolean): Subtotals {
  if (any.isProved) return any;
  // `Colgate Total` may cost what `Colgate` does, and then it spoils the subtotal that counts them both.
  const found = plain.sums.size > 0 && plain.doubtful.size < named.doubtful.size ? plain : named;
  if (!areExpected) return found.mayBeChance || found.sums.size === 0 ? NONE : found;
  if (found.sums.size > 0) return found;
  // The lock says that there are subtotals, and these are the only rows that could be.
  if (!any.mayBeChance) return any;
  return { sums: NONE.sums, doubtful: new Set([...any.sums, ...any.doubtful].toSorted((a, b) => a - b)) };
}

interface Label {
  readonly row: CsvRow;
  readonly position: number;
  readonly text: string;
  /**
   * `plain` is a word such as `Subtotal`, in a row that says nothing else. `named` is such a word with its group's name.
   * `other` is one that a record may have: `Total Wine`, or `Subtotal` beside an invoice's number.
   */
  readonly kind: "plain" | "named" | "other";
}

/** Is given a file's rows in order, and tells which are labelled as a subtotal of the group above. */
class Labels {
  /** The fields of each group's first rows, since a group may be named only there. */
  readonly #groupNames = new Set<string>();
  #rowsInGroup = 0;
  #above: CsvRow | undefined;

  /** `stretch` has the sums of the rows since the last label. */
  next(row: CsvRow, stretch: readonly ColumnSum[]): Label | undefined {
    const position = subtotalLabelAt(row);
    const label = position === undefined ? undefined : this.#labelOf(row, position, stretch);
    if (!label || label.kind === "other") {
      if (this.#rowsInGroup < LEVELS)
        for (const text of trimmedFields(row).slice(0, LEVELS)) this.#groupNames.add(text);
      this.#above = row;
    }
    this.#rowsInGroup = label ? 0 : this.#rowsInGroup + 1;
    return label;
  }

  #labelOf(row: CsvRow, position: number, stretch: readonly ColumnSum[]): Label | undefined {
    const [texts, above] = [trimmedFields(row), this.#above ? trimmedFields(this.#above) : []];
    const [text, before] = [texts[position]!, texts.slice(0, position)];
    if (before.some((name, at) => name && above[at] && name !== above[at])) return undefined;
    if (SAYS_TOTAL.test(text)) {
      const repeatsId = (field: string, at: number): boolean =>
        /\d$/.test(field) && !/[.,]/.test(field) && field === above[at] && !stretch[at]!.equals(field);
      return { row, position, text, kind: before.some(Boolean) || texts.some(repeatsId) ? "other" : "plain" };
    }
    const name = text
      .replace(LABEL, "")
      .trim()
      .replace(/^for |:$/g, "");
    const isNamed = !before.includes(name) && (this.#groupNames.has(name) || above.includes(name));
    return { row, position, text, kind: isNamed ? "named" : "other" };
  }
}

interface Verdict extends Subtotals {
  readonly mayBeChance: boolean;
  /** The file ends with a total that leaves these rows out, which shows that they are no records. */
  readonly isProved: boolean;
}

/** Sees which labelled rows add up, taking those with other `kinds` of label for records. */
class Reading {
  readonly sums = new Set<number>();
  readonly #doubtful = new Set<number>();
  /** Those of the doubtful lines that are below the last subtotal. */
  #unsettled: number[] = [];
  /** Of the rows since the last labelled one, then since the last subtotal of each level, and lastly of all rows. */
  readonly #levels: ColumnSum[][];
  /** The last line that adds up all rows. */
  #totalLine: number | undefined;
  #mostValues = 0;
  #saysSubtotal = false;

  constructor(
    private readonly width: number,
    private readonly kinds: readonly Label["kind"][],
  ) {
    this.#levels = Array.from({ length: LEVELS + 2 }, () => newSums(width));
  }

  get isHopeless(): boolean {
    return this.#doubtful.size > this.sums.size + PATIENCE;
  }

  /** `stretch` has the sums of the rows between the last label and this one. */
  add(stretch: readonly ColumnSum[], label: Label): void {
    for (const level of this.#levels) for (const [at, sum] of level.entries()) sum.addAll(stretch[at]!);
    const counts = this.kinds.includes(label.kind);
    if (!counts || !this.#judge(label)) for (const level of this.#levels) addRow(level, label.row);
    if (counts) this.#levels[0] = newSums(this.width);
  }

  /** Whether the row is a subtotal. */
  #judge({ row, position, text }: Label): boolean {
    const summings = this.#levels.map((level) => summingOf(row, text, level, position));
    const found = summings.findIndex(({ addsUp }) => addsUp);
    if (found < 0) {
      this.#doubtful.add(row.line);
      this.#unsettled.push(row.line);
      return false;
    }
    this.sums.add(row.line);
    if (summings.at(-1)!.addsUp) this.#totalLine = row.line;
    // A subtotal that counts them shows that they are records.
    if (found === 1) for (const line of this.#unsettled) this.#doubtful.delete(line);
    this.#unsettled = [];
    for (let level = Math.min(Math.max(found, 1), LEVELS); level > 0; level -= 1)
      this.#levels[level] = newSums(this.width);
    this.#mostValues = Math.max(this.#mostValues, summings[found]!.values);
    this.#saysSubtotal ||= /^sub/i.test(text);
    return true;
  }

  verdict(ending: Ending | undefined): Verdict {
    const [sums, doubtful] = [new Set(this.sums), this.#doubtful];
    // One row may equal the one above it by chance, or be a sum under a company's or a product's name.
    const mayBeChance = this.#mostValues < 2 || sums.size <= doubtful.size || (sums.size === 1 && !this.#saysSubtotal);
    const hasTotal = ending !== undefined && ending.rows[0].line === this.#totalLine;
    if (hasTotal) sums.delete(ending.rows[0].line);
    const isProved = hasTotal && ending.saysTotal === "wholly" && doubtful.size === 0 && !mayBeChance;
    return { sums, doubtful, mayBeChance, isProved };
  }
}

function newSums(width: number): ColumnSum[] {
  return Array.from({ length: width }, () => new ColumnSum(true));
}

function addRow(sums: readonly ColumnSum[], row: CsvRow): void {
  for (const [at, sum] of sums.entries()) if (sum.isKnown) sum.add(fieldText(row, at));
}

/** The rows less their file's subtotals, which are asked for only once a row is labelled like one. */
export async function* withoutSubtotals(
  groups: AsyncIterable<CsvRow[]>,
  find: () => Promise<Subtotals>,
): AsyncGenerator<CsvRow[]> {
  let found: Subtotals | undefined;
  for await (const rows of groups) {
    if (!found && rows.some((row) => subtotalLabelAt(row) !== undefined)) found = await find();
    const { sums, doubtful } = found ?? NONE;
    for (const row of doubtful.size > 0 ? rows : []) {
      if (doubtful.has(row.line)) row.fault ??= DOUBTFUL;
    }
    yield sums.size > 0 ? rows.filter(({ line }) => !sums.has(line)) : rows;
  }
}
