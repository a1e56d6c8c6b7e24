import type { DataType } from "../../runtime/plan/data-type.js";
import type { Diagnostic } from "../diagnostics/diagnostic.js";
import type { Sql } from "../sql/sql.js";
import type { CallExpr, PathExpr } from "./syntax.js";

/** One way in which an expression rejects a record. */
export interface Check {
  /** True when it fails. It holds the conditions under which evaluation gets this far, and is safe beside `AND`. */
  readonly when: Sql;
  /** The same for every record, such as `int(qty): not an int64`. */
  readonly reason: string;
  /** The offending value, of type `text`. */
  readonly value: Sql;
}

/** A typed expression, as Postgres SQL. */
export interface Value {
  readonly type: DataType;
  /** Of exactly the Postgres type that `postgresType(type)` names, give or take a length; an enum is `text`. */
  readonly sql: Sql;
  /** How loosely `sql` binds, for deciding on parentheses. Absent for a name, a call or anything else that is whole. */
  readonly precedence?: number;
  readonly nullable: boolean;
  /** In the order of evaluation. They run as the arms of one `CASE`, so each may assume that those before it passed. */
  readonly checks: readonly Check[];
  /** Cheaper SQL for the same value, for rows that have passed `checks`. On any other it may raise. */
  readonly accepted?: Sql;
  /** A literal's text or digits. Inside an expression its `sql` has no cast, and takes its type from its neighbours. */
  readonly literal?: string;
  /** A decimal that is known to have no fraction. */
  readonly isWhole?: boolean;
  /** A timestamp that is known to have no more than so many digits of a second. */
  readonly secondDigits?: number;
  /** For a path inside a SQL value: true where it is missing, and not merely null. */
  readonly absent?: Sql;
  /** A `binary` read from a document. It is not of the UUID subtype, so no order of its bytes makes it one. */
  readonly fromBson?: boolean;
}

/** `value` is absent if there was an error, which may have been reported earlier: one typo gives one diagnostic. */
export interface Compiled {
  readonly value?: Value;
  readonly diagnostics: readonly Diagnostic[];
}

/** What the names in an expression mean. */
export interface Scope {
  read(path: PathExpr): Compiled;
  /** What `type_of` gives for the path, where the source knows more than its value shows (`missing`, `objectid`). */
  kindOf(path: PathExpr): Compiled | undefined;
  /** Functions that only this scope has, such as the aggregates of `expect:`. Asked before the function table. */
  call?(call: CallExpr): Compiled | undefined;
}
