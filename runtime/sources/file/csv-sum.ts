import { isAmount, PLACEHOLDER } from "./csv-formats.js";

const POINTS = [".", ","];

/** Adds up a column of a CSV file, whatever the format of its numbers, to tell a total from a row. */
export class ColumnSum {
  values = 0;
  /** Of its values as numbers with a point, and as numbers with a comma. NaN once one is no such number. */
  readonly #sums = [0, 0];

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

  /** To the text's last digit. */
  equals(text: string): boolean {
    return POINTS.some((point, nth) => {
      const sum = this.#sums[nth]!;
      const decimals = text.split(point)[1]?.replace(/\D/g, "").length ?? 0;
      return Math.abs(amountOf(text, point) - sum) <= 0.5 / 10 ** decimals + Math.abs(sum) * 1e-12;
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
