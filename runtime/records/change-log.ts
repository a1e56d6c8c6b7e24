import type { PlanInput, PlanPublication, Step } from "../plan/index.js";

/**
 * A record's key while it is followed, as Postgres prints values. For a row it is the text of its one key column, or
 * a JSON array of the texts of several. For a document it is a `bytea` in hex (`\x07…`): the BSON type of its `_id`, and
 * then that value's bytes.
 */
export type ChangeKey = string;

/** A place in a source's log. Only its connector reads it, and it holds no secret. */
export type LogPosition = string;

/** What one migration follows of a source, for one sink. */
export interface LogScope {
  /** Tells this sink from any other that the migration is followed into: 16 hex digits. */
  readonly sink: string;
  /** The entities that are followed. One that several flows read is here once for each. */
  readonly inputs: readonly PlanInput[];
  /** For a source of rows. */
  readonly publication?: PlanPublication;
  readonly sqlOf: (step: Step) => string;
}

/** What a source's log says of a stretch of time. It names records, and holds none of their values. */
export interface Changes {
  /** By entity: the old and the new key of each record that was written. All those writes can be read by now. */
  readonly keys: ReadonlyMap<string, ReadonlySet<ChangeKey>>;
  /** Entities of which any record may be gone, as after `TRUNCATE`. */
  readonly emptied: ReadonlySet<string>;
  /** Entities that were dropped, renamed or written over, each with a phrase such as "was dropped". */
  readonly replaced: ReadonlyMap<string, string>;
  /** Where to go on from. Absent for a part of a transaction that is too large to be given whole. */
  readonly position?: LogPosition;
  /** With a position: how many milliseconds ago the source was there. It is 0 once the end of the log is reached. */
  readonly behindMs?: number;
}

/** The log of a source's writes. Failures that are the user's to mend are thrown as `FerryError`. */
export interface ChangeLog {
  /** Refuses a server or an entity that cannot be followed, or not without harm. It writes nothing, and gives warnings. */
  check(): Promise<readonly string[]>;
  /**
   * Has the source keep its log from now on, in place of whatever it kept for this scope before. Every write is then
   * either after the position that it gives, or seen by reads that have that position as `after`.
   */
  start(signal: AbortSignal): Promise<LogPosition>;
  /**
   * The same promise for entities that have joined the scope since `start`, without giving up the log. It gives the
   * position for reads. It may be repeated.
   */
  extend(signal: AbortSignal): Promise<LogPosition>;
  /**
   * The changes after a position, in bounded parts, until the signal fires or the connection is lost; either throws.
   * Asking for the next part says that the last is stored, so that the source may forget it. On an idle source a part
   * without changes comes about every second. If any of the log after `from` is lost, it throws `F0630`.
   */
  read(from: LogPosition, signal: AbortSignal): AsyncIterable<Changes>;
  /** A position after every write that has committed so far. `read` reaches it promptly, even on an idle source. */
  barrier(): Promise<LogPosition>;
  hasReached(position: LogPosition, barrier: LogPosition): boolean;
  /**
   * For each of these inputs, a text that changes if its records may have changed without a word in the log. There is
   * none for an entity that does not exist.
   */
  fingerprints(inputs: readonly PlanInput[]): Promise<readonly (string | undefined)[]>;
  /** Whether the log has missed nothing between two fingerprints that differ, as when an empty partition is added. */
  isContinuous?(earlier: string, later: string): Promise<boolean>;
  /** A text that changes whenever one of these entities is written anew, which can hide changes from the log unseen. */
  storage?(inputs: readonly PlanInput[]): Promise<string>;
  /**
   * For a source whose writers can bypass the log, so that no earlier verification can be relied on. It gives a function
   * that names the entities which have been written since, logged or not.
   */
  watchWrites?(): Promise<() => Promise<readonly string[]>>;
  /** A phrase for each open or prepared transaction that may have written to a followed entity. */
  openWriters(): Promise<readonly string[]>;
  /** What the source keeps for this scope. */
  retention(): Promise<Retention>;
  /** Removes all that `start` left on the source. It may be repeated, and gives what the role had no right to remove. */
  remove(): Promise<readonly string[]>;
}

export interface Retention {
  /** The log that a slot holds back. */
  readonly bytes?: number;
  /** How far back a log of fixed size reaches. */
  readonly seconds?: number;
}
