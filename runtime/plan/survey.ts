import type { DataType, EntitySchema } from "./data-type.js";

/** A schema, divided into what flows can say and what they cannot. */
export interface Survey {
  readonly schema: string;
  /** By name. A partition is not among them, since its rows are read through its parent. */
  readonly tables: readonly SurveyedTable[];
  readonly leftBehind: readonly LeftBehind[];
  /** What had to be guessed or could not be, for the user to look at. */
  readonly remarks?: readonly LeftBehind[];
}

export interface SurveyedTable {
  readonly name: string;
  /** As a flow names it, less the connection's name. */
  readonly entity: string;
  readonly schema: EntitySchema;
  /** Each is from one column to the whole key of a table in the survey. */
  readonly references: readonly { readonly column: string; readonly table: string }[];
  readonly indexes: readonly (readonly string[])[];
  readonly unique: readonly (readonly string[])[];
  /** Identity and serial columns. */
  readonly identities: readonly string[];
  readonly defaults: readonly { readonly column: string; readonly value: ColumnDefault }[];
  /** In place of `references`, from a source that leaves it to `init` which of them a flow can say. */
  readonly foreignKeys?: readonly SurveyedForeignKey[];
  readonly conversions?: readonly ProposedConversion[];
}

/** Without one, a change that would break the key is refused. */
export type ForeignKeyAction = "cascade" | "set_null" | "set_default" | "restrict";

export interface SurveyedForeignKey {
  readonly name: string;
  readonly columns: readonly string[];
  /** The `name` of the table that it refers to. */
  readonly table: string;
  readonly toColumns: readonly string[];
  readonly onDelete?: ForeignKeyAction;
  readonly onUpdate?: ForeignKeyAction;
  readonly isDeferred?: boolean;
  /** How many rows have no match as Postgres compares values. Absent if they were not counted. */
  readonly orphans?: number;
}

/** How a column that cannot be copied as it is should be read. `init` writes it into the flow. */
export interface ProposedConversion {
  readonly column: string;
  /** An expression, given the column's name as a flow writes it. Without it, the column itself. */
  readonly expr?: (column: string) => string;
  /** The type of the target's column. With `exact`, the flow converts to it; otherwise the expression has it. */
  readonly gives: DataType;
  readonly exact?: boolean;
  /** The schema gives the field this type already, so the rest holds only if it is locked as text after all. */
  readonly isLocked?: boolean;
  /** Its text can be read as two different values, between which only the user can choose. */
  readonly isAmbiguous?: boolean;
  /** For a column of dates that is locked as text: how the source prints the zero date, which becomes null. */
  readonly zero?: string;
  /** `false` keeps a `NOT NULL`, which a column that is not a plain copy would lose. */
  readonly nullable?: false;
  /** A sentence that says why, which becomes a comment. */
  readonly note: string;
}

export interface LeftBehind {
  /** A singular noun: `view`, `trigger`, `check`, `function`, `index`… */
  readonly kind: string;
  readonly name: string;
  /** Why, where its kind does not say. */
  readonly reason?: string;
}

/** A default that a flow can state. `text` is the value itself, with no quotes. */
export type ColumnDefault =
  { readonly kind: "now" } | { readonly kind: "text" | "number" | "bool"; readonly text: string };

/** A database's schemas, whose definitions come from `pg_dump`. */
export interface DatabaseSurvey {
  readonly schemas: readonly string[];
  /** Those whose rows are copied. A partitioned table stands for its partitions, if they are all copied. */
  readonly tables: readonly DumpedTable[];
  readonly dump: SchemaDump;
  /** Whether these schemas may refer to large objects, which belong to the whole database. */
  readonly largeObjects: boolean;
  readonly leftBehind: readonly LeftBehind[];
}

export interface DumpedTable extends Pick<SurveyedTable, "entity" | "schema"> {
  readonly relation: { readonly schema: string; readonly name: string };
  /** The columns that Postgres computes. */
  readonly generated: readonly string[];
  /** The columns that are read as text, each with the type of its values or their elements, as in SQL. */
  readonly ownTypes: readonly { readonly column: string; readonly schema: string; readonly type: string }[];
  /** The log names its rows by their key. */
  readonly canBeFollowed: boolean;
}

export interface SchemaDump {
  /** What `pg_dump` prints for the sections before and after the rows. */
  readonly preData: string;
  readonly postData: string;
  /** Those that it needs and leaves out, as a dump of some schemas does. */
  readonly extensions: readonly { readonly name: string; readonly schema: string }[];
  /** What has only the comment that it is created with, as `COMMENT ON` names it. */
  readonly stockComments: readonly string[];
  /** The functions with no search path of their own that run as rows are loaded, indexed or put in a materialized view. */
  readonly calledFunctions: readonly {
    /** With its schema, as the dump prints it. */
    readonly name: string;
    /** The schemas in which it looks for names on the source. Present if it names something that is not in `public`. */
    readonly neededPath?: readonly string[];
  }[];
  /** Checks that count as valid, and that rows have come to break. All but `comment` is SQL. */
  readonly brokenChecks: readonly {
    readonly name: string;
    readonly holderKind: "TABLE" | "DOMAIN";
    readonly holder: string;
    readonly definition: string;
    readonly comment: string | null;
  }[];
}

/** A foreign key. `to` is named as a plan's targets are, and without `toColumns` its key is meant. */
export interface TableLink {
  readonly columns: readonly string[];
  readonly to: string;
  readonly toColumns?: readonly string[];
}

/** The most digits that a column's values have before the point, and after it. */
export interface NumberSpread {
  readonly whole: number;
  readonly scale: number;
  readonly hasNonFinite: boolean;
}

/** A flow's target as the sink has it. */
export interface LandedTable {
  readonly columns: readonly string[];
  readonly key: readonly string[];
  readonly links: readonly TableLink[];
  /** For each column of floats or decimals that has a value. */
  readonly numbers: ReadonlyMap<string, NumberSpread>;
  /** The `json` columns with a value that `jsonb` cannot hold. */
  readonly beyondJsonb: readonly string[];
}
