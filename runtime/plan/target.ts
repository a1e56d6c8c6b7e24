import type { DataType } from "./data-type.js";
import type { Condition, Step } from "./step.js";

export interface PlanTarget {
  /** What the plan, reports and temporary copies call it. With a `relation`, that is `<schema>.<name>`. */
  readonly table: string;
  /** Present if it is in another schema than the connection's. */
  readonly relation?: { readonly schema: string; readonly name: string };
  /** The rows of tables that inherit from it are not its own. The plan's SQL says `ONLY`. */
  readonly only?: boolean;
  /** If several flows write it: all of them, in the plan's order. Each waits for those before it. */
  readonly sharedBy?: readonly string[];
  readonly parent?: string;
  /** Without a parent: the columns by which an upsert finds a record's rows, to delete those of lost elements. */
  readonly recordLink?: readonly string[];
  /** As written in the flow. */
  readonly unnest?: string;
  /** The source paths that `unnest` reads. */
  readonly unnestReads?: readonly string[];
  readonly where: readonly PlanPredicate[];
  /** For a lookup table, which row of a key is kept; with no `orderBy`, they must all be equal. */
  readonly distinct?: { readonly orderBy?: readonly string[] };
  readonly columns: readonly PlanColumn[];
  readonly key: readonly string[];
  /** `CREATE TABLE`, run if the table does not exist. */
  readonly create: Step;
  /**
   * Present where the compiler has proved the key distinct, so that `create` leaves it out. On a table that ferryc
   * created, `step` adds it: after the load, or before if one of `earlyWhen` holds.
   */
  readonly lateKey?: { readonly step: Step; readonly earlyWhen: readonly Condition[] };
  /** The work tables in which an upsert or a lookup tells this run's keys apart, in columns named as the key's. */
  readonly keyTables?: readonly string[];
  readonly indexes: readonly PlanIndex[];
  readonly foreignKeys: readonly PlanForeignKey[];
  /** Gives one row with the table's `count`. */
  readonly count: Step;
}

export interface PlanPredicate {
  /** Its expression, if it was given no name. */
  readonly name: string;
  readonly expression: string;
  readonly reads: readonly string[];
}

export interface PlanColumn {
  readonly name: string;
  readonly type: DataType;
  /** `type` as it is written in YAML. */
  readonly typeName: string;
  /** As it stands in `CREATE TABLE`. */
  readonly postgresType: string;
  /** For a timestamp known to have fewer digits of a second than its type, as a BSON date has. */
  readonly secondDigits?: number;
  readonly nullable: boolean;
  /** As written in the flow; for a nest, a rendering of all that it says. */
  readonly expression: string;
  /** The source paths that its value comes from, as `<connection>.<entity>.<path>`. */
  readonly reads: readonly string[];
  /** The SQL of its `DEFAULT`. */
  readonly default?: string;
  /** The column of a Postgres driver whose values it copies, and whose sequence its own must pass. */
  readonly copies?: string;
  /** Where the flow gives null, the table's own default is written. In a temporary copy without one, it stays null. */
  readonly ifNull?: "default";
  /** Its values are the numbers that `id_of` gives for this tag. */
  readonly idTag?: string;
  /** What happens where the table under its `references:` has no such key, unless that fails the run's checks. */
  readonly onMissing?: "set_null" | "drop_row" | "reject";
  /** With `onMissing`: the `table` in which it looks for the key. */
  readonly looksIn?: string;
  /** What is converted under `exact: true`: the column, by its name, or members of its nest, as `<column>.<member>`. */
  readonly exact?: readonly string[];
  /** For `identity: true`: moves the sequence past the loaded ids and `$1`, the source's last value or null. */
  readonly identity?: Step;
}

export interface PlanIndex {
  readonly name: string;
  readonly columns: readonly string[];
  readonly create: Step;
  /** For a unique index: gives a `value` and a `count` for some of the values that repeat. */
  readonly duplicates?: Step;
}

export interface PlanForeignKey {
  readonly name: string;
  readonly columns: readonly string[];
  /** `table` is as in that target. */
  readonly references: { readonly table: string; readonly columns: readonly string[] };
  readonly onDelete?: "cascade" | "set_null" | "restrict";
  /** Adds it `NOT VALID`. */
  readonly add: Step;
  readonly validate: Step;
  /** Gives a `value` and a `count` for some of the values that have no match. */
  readonly orphans: Step;
}
