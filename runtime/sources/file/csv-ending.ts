// Whether a CSV file's last rows are a total and its notes.
import type { CsvLayout } from "../../plan/index.js";
import { isAmount, isUnit, PLACEHOLDER } from "./csv-formats.js";
import { type CsvRow, trimmedFields } from "./csv-splitter.js";
import type { ColumnSum } from "./csv-sum.js";

/** A total may have three lines of notes below it, and a last value is compared with the three above it. */
export const LAST_ROWS = 4;

/** 1, 2 and 3 are more often ranks than a sum. */
export const FEWEST_VALUES = 3;
/** Significant ones. */
const FEWEST_DIGITS = 4;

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
  /** Its sums are of so few values, or have so few digits between them, that a record could well have them. */
  readonly mayBeChance: boolean;
}

/** The fields before `from` do not count. */
export function summingOf(row: CsvRow, label: string, sums: readonly (ColumnSum | undefined)[], from = 0): Summing {
  const texts = trimmedFields(row).fill("", 0, from);
  const amounts = texts.flatMap((text, at) => (isAmount(text) && sums[at]?.isKnown ? { text, sum: sums[at] } : []));
  // A zero below zeros shows nothing.
  const right = amounts.filter(({ text, sum }) => /[1-9]/.test(text) && sum.equals(text));
  const wrong = amounts.filter(({ text, sum }) => !sum.equals(text));
  const values = Math.max(0, ...right.map(({ sum }) => sum.values));
  const digits = new Set(right.map(({ text }) => text.replace(/\D/g, "").replace(/^0+|0+$/g, "")));
  return {
    values,
    addsUp: isBare(texts, label) && right.length > wrong.length,
    mayBeChance: values < FEWEST_VALUES || [...digits].join("").length < FEWEST_DIGITS,
  };
}

/** Whether a row that is not passed over is too like a total to be loaded. */
export function looksLikeTotal({ label, saysTotal, isFull }: Ending, { total, footer }: CsvLayout): boolean {
  // Such a label may hold a count or a day, and so differ from file to file.
  const beginsAlike = saysTotal && [total, footer].some((named) => named && BEGINS_AS_TOTAL.test(named));
  return total !== false && (label === total || (!isFull && (saysTotal === "wholly" || beginsAlike === true)));
}

export function rejectTotal({ rows: [row, ...notes], label }: Ending, { total }: CsvLayout, addsUp?: boolean): void {
  const what = label === total ? "has the total's label, but is not the sum of the rows above" : "looks like a total";
  row.fault = `${what}. ${passingOver(label, label === total ? false : addsUp)}, and \`total: false\` loads it`;
  for (const note of notes) note.fault = "follows what looks like a total";
}

/** What the lock can say of such a row, by whether it `addsUp`, if that is known. */
export function passingOver(label: string, addsUp?: boolean): string {
  // Any other label may be a record's value, such as a password.
  const shown = label === "" || SAYS_TOTAL.test(label) ? JSON.stringify(label) : "<its first text>";
  const [total, footer] = ["total", "footer"].map((key) => `\`${key}: ${shown}\``);
  const either = `${total} passes over it while it adds up, ${footer} always does`;
  return `Under \`csv:\` in the lock, ${addsUp === undefined ? either : `${addsUp ? total : footer} passes over it`}`;
}
