import type { EntityProfile, SourceIndex } from "../plan/index.js";
import type { KindTally } from "./kind-tally.js";
import type { Tally } from "./tally.js";

/** An entity that has been read, before its values are compared with each other and with those of the rest. */
export interface ScannedEntity extends Omit<EntityProfile, "fields" | "indexes"> {
  /** Without its connection's name. */
  readonly ownName: string;
  /** Its records' own tally. */
  readonly root: Tally;
  /** Its rows are Postgres's own, so Postgres can hold every value. */
  readonly isPostgres?: boolean;
  /** Why the first unreadable record is so. */
  readonly firstUnreadable?: string;
  /** For each column of text that is loaded as another kind: its values as that kind. */
  readonly converted?: ReadonlyMap<Tally, KindTally>;
  /** What `init` says of how it is read. */
  readonly remarks?: readonly { readonly field?: string; readonly message: string }[];
  readonly indexes: readonly ScannedIndex[];
  readonly foreignKeys: readonly ForeignKey[];
}

export interface ScannedIndex {
  readonly index: SourceIndex;
  /** The column of the log that has the key of every record that a unique index covers. */
  readonly column?: number;
}

export interface ForeignKey {
  readonly field: Tally;
  readonly entity: string;
  readonly key: string;
  /** The source has checked it against every row. */
  readonly validated: boolean;
}
