import { FORM, folded, KEPT_BYTES, textOf } from "./scalar.js";
import type { Counted, ValueLog } from "./value-log.js";

export interface Spelling {
  readonly stored: string;
  readonly count: number;
}

/** What a column of the log comes to. Values are as `Scalar.stored` gives them. */
export class Comparison {
  distinct = 0;
  /** Values that repeat an earlier one. */
  duplicates = 0;
  commonest: Spelling | undefined = undefined;
  /** Values that differ from a commoner one only in case or spacing. */
  variants = 0;
  /** The commonest such value, and the one that it differs from. */
  variant: readonly [Spelling, Spelling] | undefined = undefined;
  /** By a key's column, how many of the values that key has, and how many different ones. */
  readonly matches = new Map<number, { count: number; distinct: number }>();
  /** Values that any of those keys has, and one that none has. */
  matched = 0;
  unmatched: string | undefined = undefined;

  constructor(
    readonly isKey: boolean,
    /** The columns of the only keys that it may refer to. Without them, it may refer to any. */
    readonly candidates?: ReadonlySet<number>,
  ) {}
}

/** Fills in the comparisons, which are by column. A column that has none is passed over. */
export function compareValues(
  log: ValueLog,
  comparisons: readonly (Comparison | undefined)[],
  between: () => Promise<void>,
): Promise<void> {
  const NO_KEYS: KeysByColumn = new Map();
  return log.forEachGroup((group) => {
    const keys = group.length > 1 ? keysIn(group, comparisons) : NO_KEYS;
    for (const value of group) {
      const comparison = comparisons[value.column];
      if (comparison) count(comparison, value, keys);
    }
    if (group.length < 2 || group.every(({ stored }) => stored === group[0]!.stored)) return;
    for (const spellings of spellingsIn(group)) {
      const comparison = comparisons[spellings[0]!.column];
      if (comparison && spellings.length > 1) countVariants(comparison, spellings);
    }
  }, between);
}

type KeysByColumn = ReadonlyMap<number, readonly Counted[]>;

function keysIn(group: readonly Counted[], comparisons: readonly (Comparison | undefined)[]): KeysByColumn {
  const keys = new Map<number, Counted[]>();
  for (const value of group) {
    if (comparisons[value.column]?.isKey && !keys.get(value.column)?.push(value)) keys.set(value.column, [value]);
  }
  return keys;
}

function count(comparison: Comparison, value: Counted, keys: KeysByColumn): void {
  comparison.distinct += 1;
  comparison.duplicates += value.count - 1;
  if (value.count > (comparison.commonest?.count ?? 1)) comparison.commonest = kept(value);
  if (comparison.candidates?.size === 0) return;
  let isMatched = false;
  for (const column of comparison.candidates ?? keys.keys()) {
    const key = keys.get(column)?.find((each) => each !== value && each.stored === value.stored);
    if (!key) continue;
    const match = comparison.matches.get(key.column) ?? { count: 0, distinct: 0 };
    match.count += value.count;
    match.distinct += 1;
    comparison.matches.set(key.column, match);
    isMatched = true;
  }
  if (isMatched) comparison.matched += value.count;
  else comparison.unmatched ??= value.stored;
}

/** The texts of a group, together where they have one column and differ only in case or spacing. */
function spellingsIn(group: readonly Counted[]): Iterable<readonly Counted[]> {
  const spellings = new Map<string, Counted[]>();
  for (const value of group) {
    const { column, stored } = value;
    if (stored.charCodeAt(0) > FORM.id || stored.length > 1 + KEPT_BYTES) continue;
    const plain = `${column} ${folded(textOf(stored))}`;
    if (!spellings.get(plain)?.push(value)) spellings.set(plain, [value]);
  }
  return spellings.values();
}

function countVariants(comparison: Comparison, spellings: readonly Counted[]): void {
  const [usual, ...others] = spellings.toSorted((a, b) => b.count - a.count || (a.stored < b.stored ? 1 : -1));
  for (const other of others) comparison.variants += other.count;
  if (others[0]!.count > (comparison.variant?.[0].count ?? 0)) comparison.variant = [kept(others[0]!), kept(usual!)];
}

function kept({ stored, count }: Counted): Spelling {
  return { stored, count };
}
