import type { DataType, EntitySchema } from "./data-type.js";
import type { Step } from "./step.js";

/** An entity that a flow reads, and how its records are laid out in staging. */
export type PlanInput = DocumentInput | RowInput;

interface InputBase {
  readonly connection: string;
  /** As written in the flow, less the connection's name. */
  readonly entity: string;
  /** The fields that identify a record, by the lock. */
  readonly key: readonly string[];
}

export interface DocumentInput extends InputBase {
  readonly shape: "documents";
  readonly staging: DocumentTable;
}

/** A field's name, an array's index, or every element of an array. */
export type PathStep = string | number | { readonly each: true };

/**
 * A staging table with a row per document, or per element of an array. Its binary `COPY` has these columns, in order:
 * `_record integer`, the record's position in its chunk, from 0; an `integer` index for each array on the way down,
 * outermost first; `_unfit jsonb`; with `carriesKey`, the record's key; then `columns`.
 *
 * `_unfit` is null for a clean row. Otherwise it maps the name of each column or array whose value does not fit (and
 * which is therefore null, or has no rows) to a sentence such as `items[1].sku is the string "x"`.
 */
export interface DocumentTable {
  readonly table: string;
  /** On the record's table: which of `columns` holds its whole key. */
  readonly keyColumn?: string;
  /** Each row has a copy of the record's `keyColumn`, or null if that is longer than a clean chunk's. */
  readonly carriesKey?: boolean;
  readonly columns: readonly DocumentColumn[];
  readonly arrays: readonly DocumentArray[];
  /** Under `"*"`, the fields that the row's document may have. Any other is reported in `_unfit` under `*`. */
  readonly knownFields?: readonly string[];
  /**
   * Under `new_fields: reject`, on the record's table: the fields that a document may have, at any depth. The path of
   * the first other one is reported in `_unfit` under `new field`.
   */
  readonly lockedFields?: FieldNames;
}

/** A name alone may hold anything. One with a list holds documents, or arrays of them, that have only those fields. */
export type FieldNames = readonly (string | readonly [string, FieldNames])[];

interface DocumentPath {
  /** The key in `_unfit`, and a column's name. */
  readonly name: string;
  /** From the row's document or element; empty for that value itself. */
  readonly path: readonly PathStep[];
  /**
   * How many leading steps go through a locked struct or list. There, a value that is neither null nor the document
   * or array that the step needs does not fit. Further down, inside `json`, it only makes the path missing.
   */
  readonly typedSteps: number;
}

export interface DocumentColumn extends DocumentPath {
  /**
   * `value`: the value as `type`, in that type's Postgres form; null if it is null or missing.
   * `kind`: what `type_of` gives for it, as text. It is never null and always fits.
   * `key`: the record's `source_id` as text, the same for a collection and its export. `path` is empty.
   * `origin`: the record's `_id` as `bytea`: its BSON type, and then its bytes. `path` is empty.
   */
  readonly read: "value" | "kind" | "key" | "origin";
  readonly type: DataType;
  /** The strings in the value lose their NULs, where otherwise it would not fit. */
  readonly withoutNul?: boolean;
  /** Two columns share a `json` value between them, so that an integer need not be parsed. Each is null for the other's. */
  readonly only?: "integers" | "others";
}

/** Null and missing give no rows; any other value that is not an array does not fit. */
export interface DocumentArray extends DocumentPath {
  readonly staging: DocumentTable;
}

/** Its staging table's binary `COPY` has `_record integer`, the row's position in its chunk, perhaps `_unfit`, and then `columns`. */
export interface RowInput extends InputBase {
  readonly shape: "rows";
  readonly table: string;
  /** The source columns that are read, in order. They include the key, or for a keyless entity all. */
  readonly columns: readonly string[];
  /** `SELECT … FROM <relation> AS source`, to which the connector appends a partition's `WHERE` and `ORDER BY`. Plain rows have none. */
  readonly extract?: Step;
  /**
   * Plain rows have `_unfit jsonb`, as documents do, so that a value which does not fit is an error only where an
   * expression reaches it. Without it, or in the key, such a value makes its row unreadable.
   */
  readonly notesUnfit?: boolean;
  /** The columns whose text loses its NULs, since the flow reads them only through `without_nul`. */
  readonly withoutNul?: readonly string[];
  /** What the flow was compiled against, to find drift. Absent where another flow of this plan writes the table. */
  readonly locked?: EntitySchema;
  readonly relation: NonNullable<EntitySchema["relation"]>;
  /** The rows of tables that inherit from it are left out. `extract` says `ONLY`. */
  readonly only?: boolean;
  /** Read under `"*"` or `new_fields: reject`, so that a column which `locked` lacks is drift. */
  readonly everyColumn: boolean;
}
