import type { Condition, DataType, EntitySchema, PathStep } from "../../../runtime/plan/index.js";
import type { ColumnConfig, FlowConfig, JoinConfig, Ordering, TargetConfig } from "../../config/index.js";
import type { Failure, Typed } from "../../core/typed/index.js";
import type { Sql, TableName } from "../../sql/index.js";
import type { Place } from "../../syntax/diagnostics/index.js";
import type { Staging } from "./staging.js";

/** A flow whose names are resolved and whose expressions are typed. */
export interface Flow {
  readonly config: FlowConfig;
  /** It is compiled under `runtime.follow`, so what it makes must be replaceable until cutover. */
  readonly follows: boolean;
  readonly driver: Input;
  /** The flow's own, and then those of each target. */
  readonly joins: readonly Join[];
  readonly where: readonly Predicate[];
  /** `where` as it is tried, between the joins. */
  readonly filters: readonly Predicate[];
  /** Parents first. */
  readonly targets: readonly Target[];
  readonly assertions: readonly Assertion[];
}

/** An entity that a flow reads. */
export interface Input {
  readonly connection: string;
  readonly entity: string;
  readonly alias: string;
  readonly schema: EntitySchema;
  /** If another flow writes it, that target's `table`. `schema` is then the target's and not the lock's. */
  readonly writtenAs?: string;
  /** The rows of tables that inherit from it are left out. */
  readonly only: boolean;
  /** Its changes are applied record by record. */
  readonly followed: boolean;
  readonly staging: Staging;
}

export interface Join {
  readonly config: JoinConfig;
  readonly input: Input;
  /** What its rows are called in SQL. */
  readonly alias: string;
  /** For a target's join, the rows for each of which it is made. Absent if it is made for each record. */
  readonly rows?: Rows;
  /** It compares the driver's whole key, so no two records match one row. */
  readonly isOnDriverKey: boolean;
  readonly strategy: "stage" | "co_partition";
  readonly reason: string;
  readonly rangeFields?: readonly string[];
  /** Equal when the rows match. `own` is over this join's alias. */
  readonly keys: readonly { readonly own: Typed; readonly other: Typed }[];
  /** For a `many` join, what puts the rows of one record in a fixed order. */
  readonly order: readonly Typed[];
}

export interface Predicate {
  readonly name: string;
  readonly place: Place;
  readonly expression: string;
  readonly value: Typed;
  readonly reads: readonly string[];
  /** How many of the flow's joins, from the first, must be made before it can be tried. */
  readonly joinsNeeded: number;
}

/** Where the rows of a target or a nest come from. */
export type RowOrigin =
  /** One for each row of the parent, or for each record. */
  | { readonly kind: "same" }
  /** An array that staging has already taken apart. */
  | { readonly kind: "staged"; readonly checks: readonly Failure[] }
  /** A list that is taken apart in SQL. */
  | { readonly kind: "computed"; readonly checks: readonly Failure[]; readonly list: Typed }
  | { readonly kind: "joined"; readonly join: Join };

/** The rows that a target or a nest maps, and what its names stand for. */
export interface Rows {
  readonly name: string;
  readonly place: Place;
  /** The target that they belong to. */
  readonly table: string;
  /** The rows that these hang from; absent where that is the record. */
  readonly above?: Rows;
  readonly origin: RowOrigin;
  readonly staging: Staging;
  /** For an `unnest:` of a path, the rows that hold the list and where it is in them. */
  readonly listAt?: { readonly staging: Staging; readonly path: readonly PathStep[] };
  /** Each array on the way down from the record. A row has an index for each. */
  readonly path: readonly string[];
  /** The source paths that decide which rows there are. */
  readonly reads: readonly string[];
}

/** What a column keeps apart: two rows that differ in this differ in the column. */
export type Identity =
  | { readonly kind: "field"; readonly name: string }
  | { readonly kind: "parent"; readonly column: string }
  | { readonly kind: "index" | "key" };

export interface Column {
  readonly name: string;
  readonly place: Place;
  readonly config?: ColumnConfig;
  readonly expression: string;
  readonly type: DataType;
  readonly postgresType: Sql;
  /** What is inserted, which for a copied column may be of a narrower type than `value`. */
  readonly stored: Typed;
  readonly value: Typed;
  readonly nullable: boolean;
  readonly reads: readonly string[];
  /** It is `json` only because nothing but null has been seen, and nothing says which type it has. */
  readonly untyped?: boolean;
  readonly identity?: Identity;
  /** It is the parent's column of this name, unchanged but for a safe conversion. */
  readonly inherits?: string;
  /** It is the Postgres driver's column of this name, unchanged or as a wider integer. */
  readonly copies?: string;
  readonly default?: Typed;
  readonly nest?: Nest;
  /** Present under `on_missing`. */
  readonly reference?: Reference;
  /** Null takes the table's default. */
  readonly takesDefault?: boolean;
}

export interface Reference {
  readonly table: string;
  readonly onMissing: "set_null" | "drop_row" | "reject";
  /** The key that is looked for. */
  readonly sought: Typed;
  /** That key as text if it is missing, and otherwise null. Absent if this can be told only after the load. */
  readonly missing?: Typed;
}

/** What a step works out for an expression: the number of `id_of`, a `many` join's rows as a list, or a missing key. */
export type WorkedOutKind = "id" | "list" | "missing";

/** Rows, filtered and mapped. */
export interface Mapping {
  readonly rows: Rows;
  readonly where: readonly Predicate[];
  readonly columns: readonly Column[];
}

export interface Nest extends Mapping {
  /** What the table of its arrays is called in SQL. */
  readonly alias: string;
  readonly orderBy: readonly Ordering<Typed>[];
}

export interface Target extends Mapping {
  readonly config: TargetConfig;
  readonly sqlName: TableName;
  readonly parent?: Target;
  /** Under `"*"`, the fields that a row may have, and those of them that are left out. */
  readonly star?: { readonly known: readonly string[]; readonly except: readonly string[] };
  /** What rejects a row apart from its columns. */
  readonly checks: readonly Failure[];
  readonly key: readonly Column[];
  /** The columns that hold the parent's whole key, in that key's order. A `distinct:` child has them in an upsert. */
  readonly parentKey?: readonly Column[];
  /** In an upsert, for an `unnest:` without `parent:` whose rows each belong to one record. */
  readonly recordLink?: RecordLink;
  /** The conditions under which two rows could share a key; absent if they always could. */
  readonly keyMayRepeatWhen?: readonly Condition[];
  /** For a lookup table, what decides between rows that `order_by` leaves tied. */
  readonly tieBreak: readonly Typed[];
}

/** The columns that say which record a row came from, and their values over the record alone. */
export interface RecordLink {
  readonly columns: readonly Column[];
  readonly values: readonly Typed[];
}

export interface Assertion {
  readonly name: string;
  readonly place: Place;
  readonly expression: string;
  readonly aggregates: readonly Aggregate[];
  /** Over the aggregates, each a column of `totals`. */
  readonly left: Typed;
  readonly right: Typed;
  readonly holds: Typed;
  readonly allowsEqual: boolean;
}

export interface Aggregate {
  readonly name: string;
  readonly fn: "count" | "count_distinct" | "sum" | "min" | "max";
  readonly type: DataType;
  /** Absent for a count of rows. */
  readonly of?: Typed;
  /** Absent on the source's side. */
  readonly table?: string;
}
