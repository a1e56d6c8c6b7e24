import type { Check, Tally } from "../../results/index.js";

export interface FlowVerification {
  readonly name: string;
  readonly read: number;
  readonly filtered: number;
  readonly rejected: number;
  /** Records that the flow rejects, and that `_ferry_dlq` does not hold. */
  readonly unaccounted: Unaccounted;
  /** Records that have more dead letters than a fresh run would give them. Counted for a followed flow only. */
  readonly staleLetters?: Unaccounted;
  /** Beside a follower, they list only the rows of wrong records. */
  readonly tables: readonly TableVerification[];
  /** Present if the flow was verified beside a follower. */
  readonly live?: LiveCounts;
  /** For a followed flow: its assertions, and whatever else would fail the cutover. */
  readonly checks?: readonly Check[];
  /** For a followed flow, whose batches count nothing: those of a run of the source as it was read. */
  readonly tallies?: readonly Tally[];
}

/** In records. */
export interface LiveCounts {
  readonly equal: number;
  /** They differ from the source by a change that has yet to be applied, or that lost a key to another record. */
  readonly changing: number;
  /** They differ from the source, and no change is on its way. */
  readonly wrong: number;
  /** The flow reads an entity that is loaded again at cutover, and was not compared. */
  readonly waiting: boolean;
  /** So many more records may differ. They were not looked at, since enough were wrong. */
  readonly unexamined?: number;
}

export interface Unaccounted {
  readonly count: number;
  /** The first few. */
  readonly examples: readonly { readonly sourceId: string | null; readonly error: string }[];
}

export function flowMatches(verification: FlowVerification): boolean {
  const { staleLetters, live, checks = [] } = verification;
  const hasFault = Boolean(staleLetters?.count || live?.wrong) || checks.some(({ status }) => status === "failed");
  return rowsMatch(verification) && !hasFault;
}

/** Whether every record is in the targets or the dead letters, and the targets hold nothing else. */
export function rowsMatch({ tables, unaccounted }: FlowVerification): boolean {
  return unaccounted.count === 0 && tables.every(({ matches }) => matches);
}

export interface TableVerification {
  readonly table: string;
  readonly matches: boolean;
  /** The columns by which rows are paired. Without any, whole rows are, and none can be different. */
  readonly key: readonly string[];
  /** The columns that were compared, which name the cells of an example. */
  readonly columns: readonly string[];
  /** How many rows the source gives. */
  readonly expected: number;
  /** What is wrong with the table itself: it, or a column, does not exist. */
  readonly fault?: string;
  /** Rows that are absent because the table's own constraints refused their records, which are dead letters. */
  readonly refused: number;
  readonly missing: Differences;
  readonly extra: Differences;
  readonly different: Differences;
  /** How many of the different rows differ in each column. */
  readonly byColumn: readonly { readonly column: string; readonly count: number }[];
}

export interface Differences {
  readonly count: number;
  /** The first few. */
  readonly examples: readonly RowDifference[];
}

/** Values are Postgres's text for them, cut short if they are long. */
export interface RowDifference {
  /** The row's key; or the whole row, if the table has none. */
  readonly key: readonly (string | null)[];
  readonly columns: readonly {
    readonly column: string;
    readonly source: string | null;
    readonly target: string | null;
  }[];
}
