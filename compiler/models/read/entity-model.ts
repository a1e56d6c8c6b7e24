import type { DataType } from "../../../runtime/plan/index.js";
import type { Located, Place } from "../../syntax/diagnostics/index.js";
import type { Expr } from "../../syntax/grammar/index.js";
import type { Cardinality, Disposition, Duration, Materialization, Partition } from "../core/index.js";

export interface EntityModel extends Place {
  /** By name. */
  readonly entities: readonly EntityDeclaration[];
  readonly relationships: readonly Relationship[];
  readonly reconciles: readonly ReconcileDeclaration[];
}

export interface EntityDeclaration extends Place {
  readonly name: string;
  readonly grain: string;
  readonly key: readonly Located<string>[];
  /** By name. */
  readonly fields: readonly FieldDeclaration[];
  readonly scd: "type1" | "type2";
  readonly partitionBy: readonly Located<Partition>[];
  readonly materialization: Materialization;
  readonly arrivalLag?: Located<Duration>;
  readonly quality: readonly RowRuleDeclaration[];
  readonly dedupe?: Dedupe;
  readonly quarantine?: Quarantine;
}

export interface FieldDeclaration extends Place {
  readonly name: string;
  readonly type: DataType;
  readonly required: boolean;
  readonly canonical?: Located<string>;
  readonly renamedFrom?: Located<string>;
  readonly assert?: AssertClause;
}

/** A YAML scalar as it was written, so that no digit is lost. */
export interface Scalar extends Place {
  readonly kind: "string" | "int" | "fraction" | "bool";
  readonly text: string;
}

export interface AssertClause extends Place {
  readonly min?: Scalar;
  readonly max?: Scalar;
  readonly notNull: boolean;
  readonly enum?: readonly Scalar[];
  readonly regex?: Located<string>;
}

export interface ExpressionRuleDeclaration extends Place {
  readonly rule: "expression";
  readonly name: string;
  readonly expr: Expr;
  readonly onFail: Disposition;
}

export interface ReferentialRuleDeclaration extends Place {
  readonly rule: "referential";
  readonly via: Located<string>;
  readonly onMissing: "unknown_member" | "quarantine" | "flag";
}

export type RowRuleDeclaration = ExpressionRuleDeclaration | ReferentialRuleDeclaration;

export interface Dedupe extends Place {
  readonly field: Located<string>;
  readonly tieBreak: readonly Located<string>[];
}

export interface Quarantine extends Place {
  readonly retention: Duration;
  readonly redact: readonly SourcePath[];
}

/** `$.column.a.b`. */
export interface SourcePath extends Place {
  readonly text: string;
  readonly column: string;
  readonly inside: readonly string[];
}

export interface Relationship extends Place {
  readonly name: string;
  readonly from: Located<string>;
  readonly to: Located<string>;
  readonly via: readonly { readonly from: Located<string>; readonly to: Located<string> }[];
  readonly cardinality: Cardinality;
}

export interface ReconcileDeclaration extends Place {
  readonly name: string;
  readonly left: Located<string>;
  readonly right: Located<string>;
  readonly tolerance: string;
  readonly onFail: "flag" | "fail";
}
