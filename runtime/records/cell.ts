/**
 * A value as a source holds it. A `Buffer` is text in UTF-8, but in a `binary` column it is the bytes themselves. As text, a
 * bool is `0` or `1`, a time is as in `2026-03-01 10:00:00.25`, an interval is as in `-838:59:59`, bits are as in `0101`,
 * and a list is its elements with commas between.
 */
export type Cell = null | number | bigint | string | Buffer | Misfit;

/** A value that the source knows its column cannot take. It rejects its record. */
export class Misfit {
  readonly reason: string;
  /** For the dead letter to show. */
  readonly value: Exclude<Cell, Misfit>;

  constructor(reason: string, value: Exclude<Cell, Misfit> = null) {
    this.reason = reason;
    this.value = value;
  }
}
