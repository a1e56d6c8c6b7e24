import type { EntitySchema, LeftBehind, ProposedConversion, Profile } from "../../runtime/plan/index.js";

// What `init` proposes, before it is YAML. A `note` says what had to be chosen, and becomes a comment.

export interface Draft {
  /** What was found in a source of documents. */
  readonly profile?: Profile;
  readonly flows: readonly FlowDraft[];
  readonly leftBehind: readonly LeftBehind[];
  /** What the user should look at in the flows. */
  readonly remarks?: readonly LeftBehind[];
  /** What flows cannot say, by path. */
  readonly scripts?: ReadonlyMap<string, string>;
  readonly whole?: WholeSchema;
}

/** For flows that fill tables which scripts create. */
export interface WholeSchema {
  /** The scripts, and the file of owners and grants, by path. */
  readonly files: ReadonlyMap<string, string>;
  /** The statements that differ from the source's, or that may hold a secret. */
  readonly remarks: readonly LeftBehind[];
  readonly schemas: readonly string[];
  readonly largeObjects: boolean;
  /** The entities that cannot be followed. */
  readonly reload: readonly string[];
}

export interface FlowDraft {
  /** Less the connection's name. */
  readonly entity: string;
  readonly schema: EntitySchema;
  /** How its survey would read the columns that cannot be copied as they are. */
  readonly conversions?: readonly ProposedConversion[];
  /** Without the rows of tables that inherit from it. */
  readonly only?: boolean;
  /** Its columns name each field of a record, so a field that appears later would have none. */
  readonly rejectsNewFields?: boolean;
  /** Parents first. The flow is named after the first. */
  readonly targets: readonly TargetDraft[];
}

export interface TargetDraft {
  readonly table: string;
  /** If it is not the sink's. */
  readonly schema?: string;
  readonly notes: readonly string[];
  readonly parent?: string;
  readonly unnest?: string;
  readonly where?: string;
  readonly key: readonly string[];
  readonly indexes?: readonly (readonly string[])[];
  readonly unique?: readonly (readonly string[])[];
  /** Every field is copied, and `columns` are those that need more said. */
  readonly star?: boolean;
  readonly except?: readonly string[];
  readonly columns: readonly ColumnDraft[];
}

export interface ColumnDraft {
  readonly name: string;
  readonly expr: string;
  /** The column's other keys, such as `references`. */
  readonly more?: Readonly<Record<string, string | boolean>>;
  readonly notes?: readonly string[];
  /** What the user may prefer, as a line that is commented out. `gives` follows "For". */
  readonly instead?: Pick<ColumnDraft, "expr" | "more"> & { readonly gives: string };
}

/** That of the connection `warehouse`. */
export const SINK_SCHEMA = "public";

export const UNWRITABLE = "a flow cannot hold `${`";

/** A flow takes `${` for a variable wherever it stands, and refuses it. */
export function isWritable(text: string): boolean {
  return !text.includes("${");
}
