import type { ValueKind } from "../plan/index.js";

/** The values of one kind in a field. */
export class KindTally {
  count = 0;
  example: string | undefined = undefined;
  /** Of the values themselves for numbers and dates, and otherwise of their lengths. NaN until there is one. */
  min = Number.NaN;
  max = Number.NaN;
  /** The least and greatest value, where a JavaScript number does not say all of it. */
  minText: string | undefined = undefined;
  maxText: string | undefined = undefined;

  constructor(readonly kind: ValueKind) {}

  measure(size: number, text?: string): void {
    if (Number.isNaN(size)) return;
    if (size === this.min ? isBefore(text, this.minText) : !(size > this.min)) {
      this.min = size;
      this.minText = text;
    }
    if (size === this.max ? isBefore(this.maxText, text) : !(size < this.max)) {
      this.max = size;
      this.maxText = text;
    }
  }
}

/** Orders two texts that round to one number. Having one magnitude, they differ only in their last digits. */
function isBefore(a: string | undefined, b: string | undefined): boolean {
  if (a === undefined || b === undefined || a === b) return false;
  return a.startsWith("-") ? a > b : a < b;
}
