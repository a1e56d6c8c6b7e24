import type { Dialect } from "../../core/dialects/index.js";
import { WALL_CLOCK } from "../../core/types/index.js";
import type { Code, Query, Relation as Source, Sql } from "../../sql/index.js";
import type { Place } from "../../syntax/diagnostics/index.js";
import type { Column, Materialization, Partition, RelationName } from "../core/index.js";

/** What differs between the places where a query may run: ferryc's own plan, dbt and SQLMesh, in each dialect. */
export interface QueryContext {
  readonly dialect: Dialect;
  /** How a query names another relation. Calling it is what makes that relation a dependency. */
  ref(relation: RelationName): Sql;
  /** How a query reads rows that others read too. */
  shared(rows: SharedRows, alias: string): Source;
  /** The table of the rows that a build carries over for an entity, where it has any from outside bronze. */
  carried?(entity: string): Sql | undefined;
  /** Of type `string`. */
  readonly runId: Sql;
  /** Of type `timestamp`. */
  readonly runTime: Sql;
}

/** A query, for whichever place it is to run in. */
export type Rows = (context: QueryContext) => Query;

/** ferryc's plan computes them once, into a temporary table; for other tools they are a subquery of each reader. */
export interface SharedRows {
  readonly name: string;
  readonly description: string;
  readonly select: Rows;
  /** For a step's own SQL, which ferryc cannot type: the step, and the columns that it must give. */
  readonly contract?: { readonly step: string; readonly columns: readonly Column[] };
}

/** A table to build, whatever builds it. Its place is that of the declaration that asks for it. */
export interface Relation extends Place {
  readonly name: RelationName;
  readonly role: "entity" | "rejects" | "reconcile" | "step" | "mart" | "rollup" | "calendar" | "quality";
  /** In the order of `select`, which gives each exactly its type. `history` adds `valid_from` and `valid_to`. */
  readonly columns: readonly Column[];
  /** Null is a key value like any other. */
  readonly key: readonly string[];
  readonly materialization: Materialization | "history";
  readonly partitionBy: readonly Partition[];
  /** It was declared to keep rows, but its source holds them all. So it is `full`, or closes the versions of lost keys. */
  readonly mirrors?: boolean;
  /** Its source is said to hold each partition whole, so rows replace theirs even if no stored key is among them. */
  readonly trustsPartitions?: boolean;
  /** Columns that keep their stored value when a row is written again. */
  readonly keepStored?: readonly string[];
  /** The keys of the stored rows, in `self`, that must go although `select` gives nothing in their place. */
  readonly outdated?: (context: QueryContext, self: Sql) => Query;
  /** The stored rows, in `self`, that `select` no longer gives and that must change, as they should now be. */
  readonly moved?: (context: QueryContext, self: Sql) => Query;
  /** For an incremental rollup. ferryc finds its outdated groups from this, and only other tools use `outdated`. */
  readonly rollsUp?: RolledUpMart;
  /** In place of `select` once the table, `self`, exists: where what it holds decides which rows to write. */
  readonly selectOver?: (context: QueryContext, self: Sql) => Query;
  /** The keys of the stored rows that `selectOver` gives again, and so must find when their partitions are emptied first. */
  readonly givenAgain?: (context: QueryContext, self: Sql) => Query;
  /** For a table that every project on a warehouse writes: which part a row is in, as text, and this project's parts. */
  readonly sharing?: { readonly partOfRow: Sql; readonly parts: readonly string[] };
  readonly select: Rows;
  readonly audits: readonly Audit[];
}

const HISTORY_COLUMNS = ["valid_from", "valid_to"].map((name) => ({ name, type: WALL_CLOCK }));

/** The columns that a relation's table has. */
export function columnsOfTable({ columns, materialization }: Relation): readonly Column[] {
  return materialization === "history" ? [...columns, ...HISTORY_COLUMNS] : columns;
}

export interface RolledUpMart {
  readonly name: RelationName;
  /** Whether a row can leave the mart merely because it has left bronze. It then stays counted in the rollup. */
  readonly forgetsRows: boolean;
  /** The mart's columns that it takes to count a row, and to tell whether it is in quarantine. */
  readonly columns: readonly string[];
  /** The keys of those of the mart's `rows` that its base now has in quarantine. */
  readonly quarantined?: (context: QueryContext, rows: Sql) => Query;
}

/** A query whose rows are violations. Its first columns say which rows are at fault. */
export interface Audit {
  readonly name: string;
  readonly blocking: boolean;
  /** What a violation is, and what to do about one. */
  readonly description: string;
  /** Whether it reads only what the relation is built from, so that ferryc can run it first. */
  readonly beforeBuild?: boolean;
  /** Where it says no more than this of one column, other tools have a test of their own for it. */
  readonly assertion?: { readonly column: string } & (
    | { readonly kind: "not_null" }
    | { readonly kind: "enum"; readonly values: readonly string[]; readonly quoted: boolean }
    | { readonly kind: "holds"; readonly condition: (dialect: Dialect) => Code }
  );
  /** `self` names the audited table. */
  readonly violations: (context: QueryContext, self: Sql) => Query;
}
