import type { DataType, PlanFlow } from "../../runtime/plan/index.js";
import type { Located, Place } from "../syntax/diagnostics/index.js";
import type { Expr } from "../syntax/grammar/index.js";

// A flow as loaded: defaults filled in, expressions parsed, and every rule checked that needs no source lock.
// The place of a flow, target or column is its name's.

export interface FlowConfig extends Place {
  readonly name: string;
  readonly driver: EntityConfig;
  /** Those under `from:`, and then those of each target. */
  readonly joins: readonly JoinConfig[];
  /** Each may read those before it. */
  readonly lets: readonly NamedExpression[];
  readonly sink: Located<string>;
  readonly mode: "insert" | "upsert";
  readonly newFields: "ignore" | "reject";
  readonly where: readonly NamedExpression[];
  /** By name. */
  readonly dependsOn: readonly Located<string>[];
  readonly runtime: PlanFlow["runtime"];
  /** In write order: parents first, and otherwise by name. */
  readonly targets: readonly TargetConfig[];
  readonly expect: readonly NamedExpression[];
}

export interface EntityConfig extends Place {
  readonly connection: string;
  readonly entity: string;
  readonly alias: string;
  /** Present if the rows of tables that inherit from it are left out. */
  readonly only?: Place;
}

export interface JoinConfig extends EntityConfig {
  readonly cardinality: "one" | "many";
  readonly strategy: Located<"auto" | "co_partition" | "stage">;
  /** The `table` of the target for each of whose rows it is made. Absent if it is made for each record. */
  readonly target?: string;
  /** By path. */
  readonly keys: readonly JoinKeyConfig[];
}

/** A path in the joined entity, and what it must equal. That is read as a column if there is one, whatever its name holds. */
export interface JoinKeyConfig {
  readonly path: Located<readonly string[]>;
  readonly other: Located<string>;
  /** `other` as `<alias>.<column>`, if it begins with the alias of the driver or of an earlier `one` join. */
  readonly column?: { readonly alias: string; readonly path: readonly string[] };
  /** `other` as an expression, if it is one. */
  readonly expr?: Expr;
}

/** A predicate without a name is named by its text. */
export interface NamedExpression {
  readonly name: string;
  readonly expr: Expr;
}

export interface TargetConfig extends Place {
  /** As written under `to:`. */
  readonly name: string;
  /** What tells it from the sink's other tables: its name, after its schema and a dot if it has a `relation`. */
  readonly table: string;
  /** Present if it is in another schema than the connection's. */
  readonly relation?: { readonly schema: string; readonly name: string };
  readonly shared?: Place;
  /** The `table` of another target. */
  readonly parent?: Located<string>;
  readonly unnest?: Expr;
  readonly key: readonly Located<string>[];
  readonly where: readonly NamedExpression[];
  /** Present under `columns: "*"` or a `"*": "*"` entry, which is not among `columns`. */
  readonly star?: Place & { readonly except: readonly Located<string>[] };
  readonly columns: readonly ColumnConfig[];
  readonly indexes: readonly (readonly Located<string>[])[];
  readonly unique: readonly (readonly Located<string>[])[];
  readonly distinct?: Place & { readonly orderBy?: readonly Ordering<Located<string>>[] };
  readonly ingestionMetadata?: Place;
}

export interface Ordering<T> {
  readonly by: T;
  readonly descending: boolean;
}

export type ColumnConfig = ExpressionColumnConfig | NestColumnConfig;

export interface ExpressionColumnConfig extends Place {
  readonly kind: "expression";
  readonly name: string;
  readonly expr: Expr;
  readonly type?: Located<DataType>;
  readonly nullable?: boolean;
  readonly allowLossy: boolean;
  /** A conversion to `type` that would change the value rejects its record. */
  readonly exact: boolean;
  /** The `table` of a target. */
  readonly references?: Located<string>;
  /** Absent for `fail`. */
  readonly onMissing?: Located<"set_null" | "drop_row" | "reject">;
  readonly onDelete?: Located<"cascade" | "set_null" | "restrict">;
  /** Present if null takes the table's default. */
  readonly ifNull?: Place;
  readonly identity: boolean;
  /** A literal, perhaps negated, or the call `now()`. */
  readonly default?: Expr;
}

export interface NestColumnConfig extends Place {
  readonly kind: "nest";
  readonly name: string;
  readonly alias: Located<string>;
  readonly orderBy: readonly Ordering<Expr>[];
  readonly where: readonly NamedExpression[];
  readonly columns: readonly ColumnConfig[];
}

/** What `ingestion_metadata` adds to every row of a target, and a model's `dedupe` or `quarantine` needs. */
export const INGESTION_COLUMNS: readonly string[] = ["_load_id", "_ingested_at", "_source_row_id"];
