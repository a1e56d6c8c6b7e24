import { isAmount, PLACEHOLDER } from "./csv-formats.js";

const POINTS = [".", ","];
/** Those of many values mostly cancel out. */
const MOST_ROUNDINGS = 10;

/** Adds up a column of a CSV file, whatever the format of its numbers, to tell a total from a row. */
export class ColumnSum {
  values = 0;
  /** Of its values as numbers with a point, and as numbers with a comma. NaN once one is no such number. */
  readonly #sums = [0, 0];

  /** With `mayBeRounded`, each decimal may have been rounded after a sheet had added it. */
  constructor(private readonly mayBeRounded = false) {}

  get isKnown(): boolean {
    return !Number.isNaN(this.#sums[0]) || !Number.isNaN(this.#sums[1]);
  }

  add(written: string | null): void {
    const text = this.isKnown && written?.trim();
    if (!text || PLACEHOLDER.test(text)) return;
    this.values += 1;
    for (let nth = 0; nth < POINTS.length; nth += 1) {
      if (!Number.isNaN(this.#sums[nth])) this.#sums[nth]! += amountOf(text, POINTS[nth]!);
    }
  }

  addAll(other: ColumnSum): void {
    this.values += other.values;
    for (const [nth, sum] of other.#sums.entries()) this.#sums[nth]! += sum;
  }

  /** To the text's last digit. */
  equals(text: string): boolean {
    return POINTS.some((point, nth) => {
      const sum = this.#sums[nth]!;
      const decimals = text.split(point)[1]?.replace(/\D/g, "").length ?? 0;
      const roundings = this.mayBeRounded && decimals > 1 ? Math.min(1 + this.values, MOST_ROUNDINGS) : 1;
      return Math.abs(amountOf(text, point) - sum) <= (0.5 * roundings) / 10 ** decimals + Math.abs(sum) * 1e-12;
    });
  }
}

/** Marks between groups of digits and a currency are passed over. */
function amountOf(text: string, point: string): number {
  const plain = point === "." || !text.includes(".") ? Number(text) : Number.NaN;
  if (!Number.isNaN(plain) || !isAmount(text)) return plain;
  const digits = Number(text.replace(point === "." ? /[^\d.]/g : /[^\d,]/g, "").replace(",", "."));
  return /[-−(]/.test(text) ? -digits : digits;
}
