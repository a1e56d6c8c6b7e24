/** Where a flow's records went, in a chunk, a partition or a whole run. */
export interface Counts {
  readonly read: number;
  readonly written: number;
  /** By the flow's own `where:`. */
  readonly filtered: number;
  readonly rejected: number;
  /** Dead letters that a replay closed because the source has deleted their records. Absent if there are none. */
  readonly gone?: number;
  /** Rows that each target should have gained and lost. */
  readonly targets: readonly TargetCounts[];
  /** With a null `target` it counts records; otherwise that target's rows. */
  readonly filters: readonly FilterCount[];
  /** Absent if there are none. */
  readonly tallies?: readonly Tally[];
}

/** A count of something that befell the records that were not rejected. */
export interface Tally {
  /**
   * Of a join, whose alias is the `subject`: records or rows that were `matched` or `unmatched`, and of a `many` join,
   * the joined records that were `untaken` by any written record.
   * Of a column with `on_missing`: values that were `nulled`, and rows that were `dropped`.
   * `dropped below`: rows of `target` that went with a row that the column `subject`, as `<table>.<column>`, dropped.
   * `let go`: values that a `try` made null. The `subject` is a column or a condition, and then the call.
   */
  readonly kind: "matched" | "unmatched" | "untaken" | "nulled" | "dropped" | "dropped below" | "let go";
  /** Null for the flow's own joins and conditions. */
  readonly target: string | null;
  readonly subject: string;
  readonly count: number;
}

export interface TargetCounts {
  readonly target: string;
  readonly inserted: number;
  readonly updated: number;
  readonly deleted: number;
}

export interface FilterCount {
  readonly target: string | null;
  readonly predicate: string;
  readonly count: number;
}

export const NO_COUNTS: Counts = { read: 0, written: 0, filtered: 0, rejected: 0, targets: [], filters: [] };

export function addCounts(a: Counts, b: Counts): Counts {
  const gone = (a.gone ?? 0) + (b.gone ?? 0);
  const tallies = merge(
    [...(a.tallies ?? []), ...(b.tallies ?? [])],
    ({ kind, target, subject }) => JSON.stringify([kind, target, subject]),
    (x, y) => ({ ...x, count: x.count + y.count }),
  );
  return {
    read: a.read + b.read,
    written: a.written + b.written,
    filtered: a.filtered + b.filtered,
    rejected: a.rejected + b.rejected,
    ...(gone > 0 && { gone }),
    targets: merge(
      [...a.targets, ...b.targets],
      ({ target }) => target,
      (x, y) => ({
        target: x.target,
        inserted: x.inserted + y.inserted,
        updated: x.updated + y.updated,
        deleted: x.deleted + y.deleted,
      }),
    ),
    filters: merge(
      [...a.filters, ...b.filters],
      ({ target, predicate }) => JSON.stringify([target, predicate]),
      (x, y) => ({ ...x, count: x.count + y.count }),
    ),
    ...(tallies.length > 0 && { tallies }),
  };
}

function merge<T>(items: readonly T[], keyOf: (item: T) => string, add: (a: T, b: T) => T): T[] {
  const merged = new Map<string, T>();
  for (const item of items) {
    const earlier = merged.get(keyOf(item));
    merged.set(keyOf(item), earlier === undefined ? item : add(earlier, item));
  }
  return [...merged.values()];
}
