import type { DataType, PathStep } from "../../../runtime/plan/index.js";
import type { Place } from "../../syntax/diagnostics/index.js";

/** An expression whose names are resolved, and in which every change of type is written out. */
export type Typed = Literal | FieldRead | Member | Call | Operation | Conversion | Case;

/** What is known of the values of any expression. */
export interface Facts {
  readonly type: DataType;
  readonly nullable: boolean;
  /** The text or digits of a `Literal`. */
  readonly literal?: string;
  /** A decimal that has no fraction. */
  readonly isWhole?: boolean;
  /** A timestamp that has no more than so many digits of a second. */
  readonly secondDigits?: number;
  /** A `binary` read from a document. It is not of the UUID subtype, so no order of its bytes makes it one. */
  readonly fromBson?: boolean;
  /** A path inside a value, of which one can ask whether it is missing and not merely null. */
  readonly mayBeAbsent?: boolean;
  /** It gives null where it has no result. So null from operands that are not null rejects the record, for this reason. */
  readonly rejects?: string;
  /** What else rejects the record, once the operands and `rejects` have not. */
  readonly alsoFails?: readonly Failure[];
  /** Its operands and `rejects` are checked elsewhere, or need not be. */
  readonly unchecked?: boolean;
}

/** Text or a number. It takes its SQL type from its neighbours, unless it is wrapped in `exact`. */
export interface Literal extends Facts {
  readonly kind: "literal";
  readonly literal: string;
}

export interface FieldRead extends Facts {
  readonly kind: "field";
  readonly field: Field;
}

/** The value that `steps` lead to inside a struct, a list or `json`. */
export interface Member extends Facts {
  readonly kind: "member";
  readonly value: Typed;
  readonly steps: readonly PathStep[];
}

interface Applied extends Facts {
  readonly args: readonly Typed[];
  /** What the checker has settled and is no operand: a unit, a zone, a pattern. */
  readonly options?: readonly string[];
}

export interface Call extends Applied {
  readonly kind: "call";
  /** Its name in the function table. */
  readonly fn: string;
  /** Where it is written, for a dialect that has to refuse it. */
  readonly place?: Place;
  /** An argument is evaluated only if those before it are null. */
  readonly untilNotNull?: boolean;
}

export interface Operation extends Applied {
  readonly kind: "operation";
  readonly operator: Operator;
  readonly negated?: boolean;
}

/** A row of the conversion table: the one from the type of `value` to this one's. */
export interface Conversion extends Facts {
  readonly kind: "convert";
  readonly value: Typed;
  /** It has no result for a value that it would change. */
  readonly exactly?: boolean;
}

export interface Case extends Facts {
  readonly kind: "case";
  /** With a subject, each `when` is a value to compare it with. */
  readonly subject?: Typed;
  readonly arms: readonly { readonly when: Typed; readonly result: Typed }[];
  readonly otherwise?: Typed;
}

/** `lower/` has the SQL of each. */
export type Operator = WrittenOperator | Coercion | Construction | ModelOperator;

/** What only models have. */
export type ModelOperator =
  /** `+` and `-` of a time. */
  | ("add_days" | "days_between" | "add_interval")
  /** What a transform does where no function would. */
  | ("parse_time" | "to_utc" | "json_at" | "regex_group" | "at_rate")
  /** Its operand, in a form that costs nothing to repeat. */
  | "once";

/** What users write. */
type WrittenOperator =
  | ("+" | "-" | "*" | "/" | "%" | "negate" | "||")
  | ("==" | "!=" | "<" | "<=" | ">" | ">=" | "distinct" | "in" | "between" | "like" | "ilike")
  | ("and" | "or" | "not" | "is_null" | "is_true" | "is_false")
  | ("true" | "false" | "null")
  /** Its operand, or null where that would reject the record. Its option is the call as written. */
  | "try";

/** What the checker puts around an operand to make it fit. */
type Coercion =
  | ("exact" | "cast" | "unwrap" | "unwrap_each" | "read_held" | "without_json_null" | "comparable_json" | "json_order")
  | ("to_text" | "to_json" | "to_jsonb" | "to_enum" | "to_int64" | "to_float64" | "to_count")
  | ("by_code_point" | "like_pattern" | "pad_width" | "nonzero");

/** What only ferryc itself writes. */
type Construction =
  | ("untyped_null" | "given" | "object" | "json_array" | "hashed_uuid" | "now" | "run_id" | "run_start")
  /** The text by which `uuid_of` and `id_of` tell values apart. */
  | "identity_text"
  /** The first operand, a column that an earlier step has worked out from the others. */
  | "worked_out";

/** A table that is filled from a source. One object stands for each. */
export interface Table {
  /** How messages and lineage name a row: `shop.orders`, or `shop.orders.items[*]`. */
  readonly label: string;
  /** The type of a whole row. */
  readonly type: DataType;
}

/** A column that an expression reads. */
export interface Field {
  /** What the statement calls the rows. */
  readonly alias: string;
  readonly column: string;
  /** What the column holds of the source. Absent for ferryc's own, such as an index or a total. */
  readonly source?: {
    readonly table: Table;
    /** What the expression takes from the row. It may go on inside the column. */
    readonly path: readonly PathStep[];
    readonly read: "value" | "kind" | "key";
    /** The executor drops the NULs from its text. */
    readonly withoutNul?: boolean;
    /** It holds only the integers of a `json` value, or only the rest. */
    readonly only?: "integers" | "others";
  };
  /** For a document's value: what the column is called that `without_nul` reads in place of this one. */
  readonly columnWithoutNul?: string;
  /** For a document's `json`: what the two columns are called that `int` reads in place of this one. */
  readonly columnsOfInt?: Readonly<Record<"integers" | "others" | "othersWithoutNul", string>>;
  /** The source paths that it comes from, if they are other than `source` says. */
  readonly derivedFrom?: readonly string[];
}

/** One way in which a record is rejected. */
export type Failure = Cause & {
  /** The same for every record, such as `int(qty): not an int64`. */
  readonly reason: string;
  /** What must all be true for evaluation to get this far. */
  readonly reachedIf?: readonly Typed[];
};

export type Cause =
  /** The executor could not stage this column of a document. */
  | { readonly kind: "unfit"; readonly alias: string; readonly column: string }
  /** The expression is null though its operands are not. */
  | { readonly kind: "no_result"; readonly of: Typed }
  | { readonly kind: "null" | "not_null" | "beyond_int64" | "not_object"; readonly of: Typed }
  /** Inside a struct or a list, the value at `steps` or one on the way there is not of its locked type. */
  | { readonly kind: "misfit"; readonly of: Typed; readonly steps: readonly PathStep[] }
  /** A column of the Postgres type `declared` would cut or round the value. */
  | { readonly kind: "too_wide"; readonly of: Typed; readonly declared: string }
  | { readonly kind: "other_fields"; readonly of: Typed; readonly known: readonly string[] };
