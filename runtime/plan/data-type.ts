/** The type of a source field, an expression or a target column. */
export type DataType =
  | { readonly kind: "bool" | "utf8" | "binary" | "date" | "uuid" | "json" }
  /** Only null was seen: it fits any type, and is `json` when nothing says which. */
  | { readonly kind: "null" }
  | { readonly kind: "int"; readonly bits: 8 | 16 | 32 | 64; readonly signed: boolean }
  | { readonly kind: "float"; readonly bits: 32 | 64 }
  /** Unbounded without `digits`. */
  | { readonly kind: "decimal"; readonly digits?: { readonly precision: number; readonly scale: number } }
  /** An instant with a zone, a wall clock without. */
  | { readonly kind: "timestamp"; readonly zone?: string }
  | {
      readonly kind: "list";
      readonly element: DataType;
      /** For an embedding, which only models have. */
      readonly vector?: { readonly scalar: "float32" | "float16"; readonly dimensions: number };
    }
  | { readonly kind: "struct"; readonly fields: readonly Field[] }
  /** A Postgres type that can be copied, compared for equality and made text. */
  | { readonly kind: "native"; readonly name: string }
  /** A Postgres enum: text in staging and in expressions, created on the sink for a column that is copied. */
  | { readonly kind: "enum"; readonly name: string; readonly labels: readonly string[] };

export interface Field {
  readonly name: string;
  readonly type: DataType;
  /** False only where the source enforces it, which a document store never does. */
  readonly nullable: boolean;
  /**
   * A Postgres column's built-in type as `format_type` prints it, where `type` alone would lose something
   * (`character varying(45)`, `json`, `jsonb[]`). A domain gives its base type's. Absent for enum, extension and
   * composite types, which are read as text.
   */
  readonly declared?: string;
  /** How a CSV file writes its numbers or times, such as `1.234,5` or `%d.%m.%Y`, unless that is as Postgres does. */
  readonly format?: string;
  /** The `type_of` kinds seen, where the field is `json` only because its scalars are mixed. */
  readonly kinds?: readonly string[];
  /** It appeared after a flow with `new_fields: reject` was written, and nobody has said that it may stay behind. */
  readonly isNew?: boolean;
}

/** What `discover` finds out about an entity, and the lock keeps. */
export interface EntitySchema {
  /** A table's columns in its own order; a document's fields with `_id` first and the rest by code point. */
  readonly fields: readonly Field[];
  /**
   * The same fields as `init` locks them, if that differs: `undefined` counts as null, ObjectIds mixed with strings are
   * text, and an object with data for keys, like binary of several subtypes, is `json`. A lock holds only one of the two.
   */
  readonly plainFields?: readonly Field[];
  /** The fields that identify a record; none if it has no key. */
  readonly key: readonly string[];
  /** No document was seen, so any path is only-null. */
  readonly empty?: boolean;
  /** The Postgres relation that the entity's name resolved to. `schema` is absent for the connection's own. */
  readonly relation?: { readonly schema?: string; readonly name: string };
  /** Tables that inherit from it, whose rows are read with its own. */
  readonly includes?: readonly string[];
  /** For a CSV file. It makes the entity one of plain rows, though its connection also has documents. */
  readonly csv?: CsvLayout;
}

/** What discovery worked out about a CSV file, so that a run guesses nothing. */
export interface CsvLayout {
  readonly separator: string;
  /** What is above it is not read. 0 if the file has no header. */
  readonly headerLine: number;
  /** Spaces around a field without quotes are no part of it. */
  readonly padded?: boolean;
  /** One for each field of a row, which is named after it. Null for one that has neither a header nor any value. */
  readonly headers: readonly (string | null)[];
  /** Each field's name, by position, where some keep one from an earlier layout that their headers would not give. */
  readonly names?: readonly string[];
  /** The line below the header is not read if it has just these fields. */
  readonly units?: readonly string[];
  /** Whether labelled rows that add up a group above them are passed over, or loaded. Absent, a file that has any is refused. */
  readonly subtotals?: boolean;
  /** The label of a last row that is not read if it adds up the others. `false` loads one that only looks so. */
  readonly total?: string | false;
  /** The label of a last row that is not read, whatever its numbers. */
  readonly footer?: string;
}

/** The type inside any number of lists. */
export function innermost(type: DataType): DataType {
  return type.kind === "list" ? innermost(type.element) : type;
}
