// Finds the subtotals among a CSV file's rows. A label alone may be a film's or a product's, so the sums must agree too.
import { endingOf, isBare, LAST_ROWS, SAYS_TOTAL, summingOf, TOTAL } from "./csv-ending.js";
import { isAmount } from "./csv-formats.js";
import { type CsvRow, fieldText, trimmedFields } from "./csv-splitter.js";
import { ColumnSum } from "./csv-sum.js";

const LABEL = new RegExp(String.raw`^${TOTAL}\b|\b(?:(?:sub)?totals?|sum|summe) ?:?$`, "i");
const lettersAt = (bytes: Buffer, at: number): number =>
  (bytes[at]! << 16) | (bytes[at + 1]! << 8) | bytes[at + 2]! | 0x202020;
const lettersOf = (words: string): number[] => words.split(" ").map((word) => lettersAt(Buffer.from(word), 0));
/** A label has one of these at its start or its end, which spares making a string of nearly every other field. */
const [LABEL_STARTS, LABEL_ENDS] = [lettersOf("tot sub gra sum ges"), lettersOf("tal als sum mme")];
const [SPACE, COLON] = [0x20, 0x3a];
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
 * `read` gives all of a file's rows. A total of them all that ends the file is not one of the subtotals. Unless they
 * `areExpected`, it finds none where the sums could be chance.
 */
export async function findSubtotals(
  read: () => AsyncIterable<readonly CsvRow[]>,
  width: number,
  areExpected: boolean,
): Promise<Subtotals> {
  const judge = (labels: Labels): Promise<Judged> => judgeRows(read(), width, labels, areExpected);
  const any = await judge("any");
  if (any.sums.size === 0 && !areExpected) return NONE;
  if (any.isProved) return any;
  const named = await judge("named");
  // `Colgate Total` may cost what `Colgate` does, and then it spoils the subtotal that counts them both.
  const plain = named.doubtful.size > 0 ? await judge("plain") : named;
  const found = plain.sums.size > 0 && plain.doubtful.size < named.doubtful.size ? plain : named;
  if (!areExpected) return found.mayBeChance || found.sums.size === 0 ? NONE : found;
  if (found.sums.size > 0) return found;
  // The lock says that there are subtotals, and these are the only rows that could be.
  if (!any.mayBeChance) return any;
  return { sums: NONE.sums, doubtful: new Set([...any.sums, ...any.doubtful].toSorted((a, b) => a - b)) };
}

/**
 * Which labels count. `plain` is a word such as `Subtotal`, in a row that says nothing else. `named` is also such a word
 * with its group's name. `any` is also those that a record may have: `Total Wine`, or `Subtotal` beside an invoice's number.
 */
type Labels = "plain" | "named" | "any";

interface Judged extends Subtotals {
  readonly mayBeChance: boolean;
  /** The file ends with a total that leaves these rows out, which shows that they are no records. */
  readonly isProved: boolean;
}

async function judgeRows(
  groups: AsyncIterable<readonly CsvRow[]>,
  width: number,
  labels: Labels,
  areExpected: boolean,
): Promise<Judged> {
  const newSums = (): ColumnSum[] => Array.from({ length: width }, () => new ColumnSum(true));
  const [sums, doubtful] = [new Set<number>(), new Set<number>()];
  /** Of the rows since the last labelled one. */
  let stretch = newSums();
  /** Of the rows since the last subtotal of each level, and lastly of all rows. */
  const levels = Array.from({ length: LEVELS + 1 }, newSums);
  /** The fields of each group's first rows, since a group may be named only there. */
  const groupNames = new Set<string>();
  /** Those of the doubtful lines that are below the last subtotal. */
  let open: number[] = [];
  let last: CsvRow[] = [];
  let above: CsvRow | undefined;
  let totalLine: number | undefined;
  let [labelled, mostValues, rowsInGroup, saysSubtotal] = [0, 0, 0, false];

  function counts(texts: readonly string[], labelAt: number, textsAbove: readonly string[]): boolean {
    if (labels === "any") return true;
    const [label, before] = [texts[labelAt]!, texts.slice(0, labelAt)];
    if (SAYS_TOTAL.test(label)) {
      const repeatsId = (text: string, at: number): boolean =>
        /\d$/.test(text) && !/[.,]/.test(text) && text === textsAbove[at] && !stretch[at]!.equals(text);
      return !before.some(Boolean) && !texts.some(repeatsId);
    }
    const name = label
      .replace(LABEL, "")
      .trim()
      .replace(/^for |:$/g, "");
    return labels === "named" && !before.includes(name) && (groupNames.has(name) || textsAbove.includes(name));
  }

  /** Whether the row is labelled as a subtotal of the group above it. */
  function judge(row: CsvRow, labelAt: number): boolean {
    const [texts, names] = [trimmedFields(row), above ? trimmedFields(above) : []];
    if (!counts(texts, labelAt, names)) return false;
    const label = texts[labelAt]!;
    const isOwnGroup = texts.slice(0, labelAt).every((text, at) => !text || !names[at] || text === names[at]);
    labelled += 1;
    if (!isOwnGroup) return false;
    for (const level of levels) for (const [at, sum] of level.entries()) sum.addAll(stretch[at]!);
    const summings = [stretch, ...levels].map((each) => summingOf({ rows: [row], label }, each, labelAt));
    const found = summings.findIndex(({ addsUp }) => addsUp);
    [stretch, rowsInGroup] = [newSums(), 0];
    if (found < 0) {
      doubtful.add(row.line);
      open.push(row.line);
      for (const level of levels) addRow(level, row);
      return true;
    }
    sums.add(row.line);
    if (summings.at(-1)!.addsUp) totalLine = row.line;
    // A subtotal that counts them shows that they are records.
    if (found === 1) for (const line of open) doubtful.delete(line);
    open = [];
    for (let level = 0; level < Math.min(Math.max(found, 1), LEVELS); level += 1) levels[level] = newSums();
    mostValues = Math.max(mostValues, summings[found]!.values);
    saysSubtotal ||= /^sub/i.test(label);
    return true;
  }

  for await (const rows of groups) {
    for (const row of rows) {
      if (row.fault) continue;
      const labelAt = subtotalLabelAt(row);
      if (labelAt !== undefined && judge(row, labelAt)) continue;
      addRow(stretch, row);
      if (labels === "named" && rowsInGroup < LEVELS)
        for (const text of trimmedFields(row).slice(0, LEVELS)) groupNames.add(text);
      rowsInGroup += 1;
      above = row;
    }
    if (!areExpected && labelled > 2 * sums.size + PATIENCE) return { ...NONE, mayBeChance: true, isProved: false };
    last = last.concat(rows).slice(-LAST_ROWS);
  }
  // One row may equal the one above it by chance, or be a sum under a company's or a product's name.
  const mayBeChance = mostValues < 2 || sums.size <= doubtful.size || (sums.size === 1 && !saysSubtotal);
  const ending = endingOf(last);
  const hasTotal = ending !== undefined && ending.rows[0].line === totalLine;
  if (hasTotal) sums.delete(totalLine!);
  const isProved = hasTotal && ending.saysTotal === "wholly" && doubtful.size === 0 && !mayBeChance;
  return { sums, doubtful, mayBeChance, isProved };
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

/** Says which lines are not read. */
export function subtotalsNote({ sums }: Subtotals): string {
  const lines = [...sums];
  const listed = lines.slice(0, 10).join(", ") + (lines.length > 10 ? ` and ${lines.length - 10} more` : "");
  return lines.length > 1
    ? `lines ${listed} are subtotals, and are not read`
    : `line ${listed} is a subtotal, and is not read`;
}
