// Whether a CSV file's column tells its rows apart, found out in bounded memory.
import { ZERO } from "../../records/index.js";
import { type CsvRow, fieldText } from "./csv-splitter.js";

/** Numbers in no order are remembered as bits, up to this one. Those take 16 MiB. */
const MOST_BITS = 2 ** 27;
/** Other ids in no order are remembered whole, up to so many. */
const MOST_IDS = 200_000;
const SAFE_DIGITS = 15;

/** Tells whether a column can be a key: whether every row has a value in it, and no two the same. */
export class DistinctIds {
  #last = Number.NEGATIVE_INFINITY;
  #ascends = true;
  #bits: Uint8Array | undefined = new Uint8Array(1024);
  #others: Set<number | string> | undefined = new Set();

  add(row: CsvRow, position: number): void {
    const id = digitsAt(row, position) ?? idOf(fieldText(row, position));
    this.#ascends &&= typeof id === "number" && id > this.#last;
    if (typeof id === "number") this.#last = id;
    if (!this.#bits || !this.#others) return;
    if (typeof id === "number" && id >= 0 && id < MOST_BITS) {
      const [at, bit] = [id >> 3, 1 << (id & 7)];
      if (at >= this.#bits.length) this.#bits = grown(this.#bits, Math.min(4 * at, MOST_BITS / 8));
      if (this.#bits[at]! & bit) this.#forget();
      else this.#bits[at]! |= bit;
    } else if (id === undefined || this.#others.has(id) || this.#others.size === MOST_IDS) this.#forget();
    else this.#others.add(id);
  }

  /** False also where it cannot be told. */
  get areDistinct(): boolean {
    return this.#ascends || this.#others !== undefined;
  }

  #forget(): void {
    this.#bits = this.#others = undefined;
  }
}

function grown(bits: Uint8Array, length: number): Uint8Array {
  const more = new Uint8Array(length);
  more.set(bits);
  return more;
}

/** The usual id, without making a string of it. */
function digitsAt({ bytes, fields, first }: CsvRow, position: number): number | undefined {
  const [start, end] = [fields[first + 3 * position]!, fields[first + 3 * position + 1]!];
  if (start === end || end - start > SAFE_DIGITS || bytes[start] === ZERO) return undefined;
  let value = 0;
  for (let at = start; at < end; at += 1) {
    const digit = bytes[at]! - ZERO;
    if (digit < 0 || digit > 9) return undefined;
    value = value * 10 + digit;
  }
  return value;
}

/** Nothing for one that may have another spelling, such as a day, since the two would be one value in the target. */
function idOf(written: string | null): number | string | undefined {
  const text = written?.trim().toLowerCase() ?? "";
  if (/^-?\d{1,15}$/.test(text)) return Number(text) + 0;
  const isPlain = /^[\w-]{1,64}$/.test(text) && !/^\d+(e[-\d]|-\w+-\d+$)/.test(text.length < 30 ? text : "");
  return isPlain ? text : undefined;
}
