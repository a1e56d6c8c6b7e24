// What a CSV file's last rows show: that they are a total and its notes, or that the file is cut short.
import { isUtf8 } from "node:buffer";
import type { CsvLayout } from "../../plan/index.js";
import { FORMATS, isAmount, isUnit, PLACEHOLDER } from "./csv-formats.js";
import { type CsvRow, fieldText, trimmedFields } from "./csv-splitter.js";
import type { ColumnSum } from "./csv-sum.js";

/** A total may have three lines of notes below it, and a last value is compared with the three above it. */
export const LAST_ROWS = 4;

export const TOTAL = String.raw`(?:(?:grand |sub-?)?totals?|sum|summe|gesamt(?:summe|betrag)?|totale|totaal|(?:closing|ending) balance)`;
const BEGINS_AS_TOTAL = new RegExp(String.raw`^${TOTAL}\b`, "i");
export const SAYS_TOTAL = new RegExp(`^${TOTAL} ?:?$`, "i");

/** The last row with a number in it, and the lines of notes below it. */
export interface Ending {
  readonly rows: readonly [CsvRow, ...CsvRow[]];
  /** That row's first text. It is empty if the row begins with an empty field, and holds only numbers. */
  readonly label: string;
  /** Whether the label is a word for a total and no more, or begins with one, as a film's title may. */
  readonly saysTotal: "wholly" | "partly" | undefined;
  /** Whether it has a value in every field, and a name or a day among them, as a record has. */
  readonly isFull: boolean;
}

/** Nothing if these last rows of a file cannot be a total. */
export function endingOf(last: readonly CsvRow[]): Ending | undefined {
  const texts = last.map(trimmedFields);
  const at = texts.findLastIndex((row) => row.filter(Boolean).length > 1 || row.some(isAmount));
  const filled = texts[at]?.filter(Boolean) ?? [];
  if (!filled.some(isAmount)) return undefined;
  const label = texts[at]![0] === "" && filled.every(isAmount) ? "" : filled[0]!;
  if (isAmount(label)) return undefined;
  const saysTotal = SAYS_TOTAL.test(label) ? "wholly" : BEGINS_AS_TOTAL.test(label) ? "partly" : undefined;
  // A stray quote hides the fields after it, so its row may be more than a note.
  const notes = last.slice(at + 1).filter(({ badQuote }) => !badQuote);
  const isFull = texts[at]!.every(Boolean) && !isBare(filled, label);
  return { rows: [last[at]!, ...notes], label, saysTotal, isFull };
}

/** Whether the fields hold nothing but that label, numbers and units. */
export function isBare(texts: readonly string[], label = ""): boolean {
  return texts.every((text) => !text || text === label || isAmount(text) || PLACEHOLDER.test(text) || isUnit(text));
}

/** What a row's numbers say of it, given the sums of the rows above. */
export interface Summing {
  /** The most values that one of them is the sum of. */
  readonly values: number;
  /** Most of them are sums, and it has no name or day beside its label, as a row whose number is a sum by chance would. */
  readonly addsUp: boolean;
  /** It has just one sum, of few digits, and leaves no field empty beside its label's. */
  readonly mayBeChance: boolean;
}

/** The fields before `from` do not count. */
export function summingOf(
  { rows: [row], label }: Pick<Ending, "rows" | "label">,
  sums: readonly (ColumnSum | undefined)[],
  from = 0,
): Summing {
  const texts = trimmedFields(row).fill("", 0, from);
  const amounts = texts.flatMap((text, at) => (isAmount(text) && sums[at]?.isKnown ? { text, sum: sums[at] } : []));
  // A zero below zeros shows nothing.
  const right = amounts.filter(({ text, sum }) => /[1-9]/.test(text) && sum.equals(text));
  const wrong = amounts.filter(({ text, sum }) => !sum.equals(text));
  const signs = right.length + texts.filter((text) => !text || text === label).length - 1;
  return {
    values: Math.max(0, ...right.map(({ sum }) => sum.values)),
    addsUp: isBare(texts, label) && right.length > wrong.length,
    mayBeChance: signs < 2 && !right.some(({ text }) => /[1-9]\d{2,}[1-9]/.test(text.replace(/\D/g, ""))),
  };
}

/** Whether a row that is not passed over is too like a total to be loaded. */
export function looksLikeTotal({ label, saysTotal, isFull }: Ending, { total, footer }: CsvLayout): boolean {
  // Such a label may hold a count or a day, and so differ from file to file.
  const beginsAlike = saysTotal && [total, footer].some((named) => named && BEGINS_AS_TOTAL.test(named));
  return total !== false && (label === total || (!isFull && (saysTotal === "wholly" || beginsAlike === true)));
}

export function rejectTotal({ rows: [row, ...notes], label }: Ending, { total }: CsvLayout): void {
  const what = label === total ? "has the total's label, but is not the sum of the rows above" : "looks like a total";
  row.fault = `${what}. ${passingOver(label)}, and \`total: false\` loads it`;
  for (const note of notes) note.fault = "follows what looks like a total";
}

export function passingOver(label: string, addsUp = false): string {
  return `Under \`csv:\` in the lock, \`${addsUp ? "total" : "footer"}: ${JSON.stringify(label)}\` passes over it`;
}

/** The last field of a file that has no last line break, and those above it. Nothing if it is quoted, and so whole. */
function openField(last: readonly CsvRow[]): { readonly text: string; readonly above: readonly string[] } | undefined {
  const row = last.at(-1);
  if (!row || row.fault || row.fields[row.first + 3 * row.width - 2] !== row.bytes.length) return undefined;
  const texts = last.map((each) => (each.fault ? "" : (fieldText(each, row.width - 1) ?? "")));
  const [text, above] = [texts.pop()!, texts];
  return above.length === LAST_ROWS - 1 && above.every(Boolean) ? { text, above } : undefined;
}

/** How the file's last row shows that the file ends too soon, as what follows the row's line number. */
export function signOfCut(last: readonly CsvRow[], { headers }: CsvLayout): string | undefined {
  const row = last.at(-1);
  if (!row || row.end < row.bytes.length) return undefined;
  if (row.width < headers.length && !row.badQuote) return row.fault;
  if (row.fault && endsWithinCharacter(last)) return "ends with a part of a character, unless it needs an `encoding:`";
  const { text, above } = openField(last) ?? {};
  if (!text || !above || text === "-") return undefined;
  const shared = FORMATS.filter(({ read, fits }) => read && above.every((value) => fits(value)));
  if (shared.some(({ fits }) => fits(text))) return undefined;
  const begun = shared.find(({ fits }) => above.some((value) => fits(text + value.slice(text.length))));
  return begun && `ends with only the start of ${begun.is}`;
}

/** A last `é` of Latin-1 looks the same, so the rows above must be UTF-8. */
function endsWithinCharacter(last: readonly CsvRow[]): boolean {
  const bytes = Buffer.concat(last.map((row) => row.bytes.subarray(row.start, row.end)));
  const whole = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes, { stream: true });
  return !isUtf8(bytes) && !whole.includes("\ufffd");
}

/** Whether the file has no last line break, and its last value lacks what those above it have. It may still be whole. */
export function mayBeCut(last: readonly CsvRow[]): boolean {
  const { text, above } = openField(last) ?? {};
  if (text === undefined || !above) return false;
  const isShorter = (measure: (value: string) => number): boolean =>
    new Set(above.map(measure)).size === 1 && measure(text) < measure(above[0]!);
  const decimals = (value: string): number => /[.,]\d+$/.exec(value)?.[0].length ?? 0;
  return text === "" || isShorter((value) => value.length) || isShorter(decimals);
}
