import type { DataType } from "./data-type.js";

/** A table that a sink already has, for `init --into` to map onto. */
export interface ExistingTable {
  /** Absent for the connection's own. */
  readonly schema?: string;
  readonly name: string;
  /** Its primary key. */
  readonly key: readonly string[];
  /** All that an `INSERT` may name, so no generated ones. */
  readonly columns: readonly ExistingColumn[];
}

export interface ExistingColumn {
  readonly name: string;
  /** Under any domains. An enum is named as SQL writes it, and an extension's type is `native` unless it is text. */
  readonly type: DataType;
  /** Its type under any domains, as SQL. */
  readonly declared: string;
  readonly notNull: boolean;
  /** It or its type has a default, or it is an identity. */
  readonly hasDefault: boolean;
  /** That default comes from a sequence. */
  readonly isSerial: boolean;
  /** What its foreign keys make it equal, be they of one column or of several. */
  readonly references: readonly { readonly schema?: string; readonly table: string; readonly column: string }[];
}
