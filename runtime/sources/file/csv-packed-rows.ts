import type { CsvRow, RowFields } from "./csv-splitter.js";

/** A batch's rows with no object for each. Those would outlive the young generation, and fill the heap with garbage. */
export class PackedRows {
  size = 0;
  byteLength = 0;
  readonly faulty = new Map<number, CsvRow>();
  /** Rows that follow each other in one block. Each stands for those from its `row` on. */
  readonly #runs: (RowFields & { readonly row: number })[] = [];
  #next = 0;

  add(row: CsvRow): void {
    const { bytes, fields, first, width, fault } = row;
    if (fault) this.faulty.set(this.size, detached(row));
    else {
      const run = this.#runs.at(-1);
      const follows = run?.fields === fields && first === this.#next && !this.faulty.has(this.size - 1);
      if (!follows) this.#runs.push({ bytes, fields, first, width, fault, row: this.size });
      this.#next = first + 3 * width;
    }
    this.size += 1;
    // An empty field takes a byte in the file, and many more in memory.
    this.byteLength += row.end - row.start + 8 * width;
  }

  at(row: number): RowFields {
    const faulty = this.faulty.size > 0 ? this.faulty.get(row) : undefined;
    if (faulty) return faulty;
    let low = 0;
    for (let high = this.#runs.length - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if (this.#runs[middle]!.row <= row) low = middle;
      else high = middle - 1;
    }
    const { bytes, fields, first, width, row: from } = this.#runs[low]!;
    return { bytes, fields, first: first + 3 * width * (row - from), width, fault: undefined };
  }
}

/** A copy that does not keep its whole block in memory. */
export function detached(row: CsvRow): CsvRow {
  const { bytes, offset, start, end, first, width } = row;
  const fields = row.fields
    .slice(first, first + 3 * width)
    .map((number, at) => (at % 3 === 2 ? number : number - start));
  const own = Buffer.from(bytes.subarray(start, end));
  return { ...row, bytes: own, offset: offset + start, start: 0, end: own.length, fields, first: 0 };
}
