import type { ForeignKey, Index, Table, Trigger } from "../inspect/index.js";

/**
 * A change to a target, or to a type that it uses, which the plan's SQL cannot hold because it depends on what the sink
 * has. It is plain data: `explain` says what it does and why, and gives its SQL and how to undo it.
 */
export type Action = Suspension | Emptying | Completion | { readonly kind: "create schema"; readonly schema: string };

/** These last as long as the load. */
type Suspension = { readonly table: Table } & (
  | {
      readonly kind: "drop foreign key";
      readonly key: ForeignKey;
      /** For a key that the user left `NOT VALID`: how many rows broke it, and whether that is on record already. */
      readonly orphans?: { readonly count: number; readonly recorded: boolean };
    }
  | { readonly kind: "drop check"; readonly check: SuspendedCheck }
  | { readonly kind: "drop index"; readonly index: Index }
  /** `columns` are SQL. With `unique`, they are the flow's key. */
  | { readonly kind: "add lookup index"; readonly columns: readonly string[]; readonly unique: boolean }
  /** `index` is built after the load. This one has its rows whose `sizes`, which are SQL, are large; without them, all. */
  | { readonly kind: "add length index"; readonly index: LateIndex; readonly sizes?: readonly string[] }
  /** `exists`: another table or migration has added it, and this one shares it. */
  | { readonly kind: "add cast"; readonly from: string; readonly to: string; readonly exists: boolean }
  | { readonly kind: "pause autovacuum" }
  | { readonly kind: "disable trigger"; readonly trigger: Trigger; readonly follows?: boolean }
);

/** A check of a table or a domain. `holder` is its name as SQL. */
export interface SuspendedCheck {
  readonly isValid: boolean;
  readonly name: string;
  readonly definition: string;
  readonly comment: string | null;
  readonly holderKind: "TABLE" | "DOMAIN";
  readonly holder: string;
}

/** An index that the table had, or only the columns of one that the flow declares. */
export type LateIndex = Pick<Index, "reads"> & Partial<Pick<Index, "definition" | "partial">>;

/** What `--fresh` does. */
type Emptying =
  | { readonly kind: "add enum label"; readonly type: string; readonly label: string; readonly before?: string }
  | { readonly kind: "discard foreign key"; readonly table: Table; readonly key: ForeignKey }
  | { readonly kind: "drop table"; readonly table: Table }
  | { readonly kind: "truncate"; readonly tables: readonly Table[] };

/** What a loaded table still needs. */
type Completion = { readonly table: Table } /** `planned` is the plan's own statement for it. */ & (
  | { readonly kind: "add key"; readonly columns: readonly string[]; readonly planned?: string }
  | { readonly kind: "drop origins"; readonly columns: readonly string[]; readonly indexes: readonly string[] }
  | { readonly kind: "validate foreign key"; readonly name: string }
  /** `sequence` is quoted. `sourceValue` is the last value of the source's sequence. */
  | {
      readonly kind: "move sequence";
      readonly column: string;
      readonly sequence: string;
      readonly sourceValue?: string;
    }
);
