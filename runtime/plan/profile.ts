import type { EntitySchema } from "./data-type.js";
import type { LeftBehind } from "./survey.js";

/**
 * What is in a source, as plain JSON. A count is exact for the records that were read, unless it is said to be a least
 * count. Names and values are the user's text: values are cut short, but nothing is escaped.
 */
export interface Profile {
  /** By name. */
  readonly entities: readonly EntityProfile[];
  /** In the order of their entities and fields. */
  readonly findings: readonly Finding[];
  /** Views, and whatever could not be read. */
  readonly skipped: readonly LeftBehind[];
}

export interface EntityProfile {
  /** As the source lists it. In a project it is as a flow names it, after its connection. */
  readonly name: string;
  readonly shape: "documents" | "rows";
  /** How many were read, less the unreadable ones. */
  readonly records: number;
  /** Records were left unread, so nothing that is said of it is certain. */
  readonly sampled: boolean;
  /** Records that are no documents at all, such as a malformed line. A run rejects them. */
  readonly unreadable: number;
  /** What `discover` gives for the same records. For a CSV file, what `init` does. */
  readonly schema: EntitySchema;
  /** A field comes before those inside it, and siblings are ordered as in `schema`. */
  readonly fields: readonly FieldProfile[];
  /** It has more fields than a profile keeps, so those met last are not listed. */
  readonly hasMoreFields: boolean;
  /** For documents: those fields of `schema` whose names are data, such as ids or dates. Absent if none is. */
  readonly dataKeys?: readonly string[];
  /** All but the index of its key. */
  readonly indexes: readonly SourceIndex[];
  readonly validator?: Validator;
}

/** From a record to a value: the name of a field, or each element of an array. */
export type FieldPath = readonly (string | { readonly each: true })[];

/** As `type_of` names them, with `uuid` apart from `binary`, and `other` for BSON's rarer types and Postgres's. */
export type ValueKind =
  "bool" | "number" | "string" | "date" | "objectid" | "uuid" | "binary" | "object" | "array" | "other";

/**
 * A field is counted once for each object that could hold it, and an element once each, so
 * `absent + nulls + undefineds + the kinds' counts = total`.
 */
export interface FieldProfile {
  readonly path: FieldPath;
  /** The path as an expression writes it, such as `items[*].bookId`. It names the field elsewhere in a profile. */
  readonly name: string;
  readonly total: number;
  readonly absent: number;
  readonly nulls: number;
  /** BSON's `undefined`. */
  readonly undefineds: number;
  /** `""`, `[]` and `{}`. They are counted under their kinds too. */
  readonly empty: number;
  /** Its objects that hold nothing but nulls, `{}` among them. Absent if there is none, like the next two. */
  readonly blankObjects?: number;
  /** The bytes of its longest string. */
  readonly longestText?: number;
  /** How many of its strings are the text of a number. */
  readonly numerals?: number;
  /** The commonest first. */
  readonly kinds: readonly KindProfile[];
  /** How many of its strings are the hex of an ObjectId, in lower case, as an ObjectId is loaded. */
  readonly hexIds: number;
  /** How many of its strings are ISO 8601 dates or times. */
  readonly textDates: number;
  /** Its different scalars, with an ObjectId and its hex as one. Absent if it has none, or they were not counted. */
  readonly distinct?: number;
  /** Every scalar that it has, the commonest first, if they are few and short. */
  readonly values?: readonly ValueCount[];
  /** Its objects have data for keys. The fields inside them are not listed. */
  readonly map?: { readonly keys: MapKeys; readonly example: string };
  /** Every object in it is GeoJSON, of these types. The fields inside them are not listed. */
  readonly geoJson?: readonly string[];
  /** Every object in it is a DBRef. Its `$id` is listed as a field, and has the reference. */
  readonly isDbRef?: boolean;
  readonly reference?: Reference;
}

export interface KindProfile {
  readonly kind: ValueKind;
  readonly count: number;
  /** The first one, with no quotes. Objects and arrays have none. */
  readonly example?: string;
  /** Of numbers and dates. It is text, since JSON's numbers would round it. */
  readonly range?: { readonly min: string; readonly max: string };
  /** Characters of a string, bytes of binary, elements of an array. */
  readonly lengths?: { readonly min: number; readonly max: number };
}

export interface ValueCount {
  readonly kind: ValueKind;
  readonly value: string;
  readonly count: number;
}

/** `many` is more different names than an object's fields would have. */
export type MapKeys = "ids" | "hashes" | "dates" | "numbers" | "emoji" | "addresses" | "many";

/** A field's values are keys of an entity, which may be its own. */
export interface Reference {
  readonly entity: string;
  /** The name of that entity's key. */
  readonly key: string;
  /** Values that are not null, and how many of those no record has for its key, whatever their kind. */
  readonly count: number;
  readonly dangling: number;
  /** One that dangles. */
  readonly example?: string;
  /**
   * Both entities were read whole, and the key has no duplicate. With none dangling, a foreign key will then hold,
   * provided that both columns get one type.
   */
  readonly certain: boolean;
  /** A foreign key of the source says so. */
  readonly declared: boolean;
}

export interface SourceIndex {
  readonly name: string;
  /** `plain` is a B-tree. A hashed index counts as one. */
  readonly kind: "plain" | "text" | "geo" | "wildcard" | "other";
  readonly keys: readonly IndexKey[];
  readonly unique: boolean;
  /** It leaves out the documents that lack all its fields. */
  readonly sparse: boolean;
  /** MongoDB's `partialFilterExpression` in relaxed Extended JSON, or Postgres's predicate as `{$sql}`. */
  readonly partial?: Readonly<Record<string, unknown>>;
  /** Its collation ignores case. */
  readonly caseBlind: boolean;
  /** It is a TTL index. */
  readonly expireAfterSeconds?: number;
  /**
   * For a unique index: how many records repeat the key of an earlier one, among those that it covers and whose key
   * has no null. So 0, in an entity that is not `sampled`, means that Postgres can build it. Absent if it could not be
   * checked, as when it reaches into an array or its filter is not understood.
   */
  readonly duplicates?: number;
}

export interface IndexKey {
  /** As the source writes it, such as `items.bookId`. */
  readonly written: string;
  /** The field's `name`, such as `items[*].bookId`, or `tags[*]` for an array's elements. Absent if no record has it. */
  readonly field?: string;
  readonly descending: boolean;
}

export interface Validator {
  /** Its `required` and `enum`, at any depth. */
  readonly rules: readonly ValidatorRule[];
  /** The other keywords and operators that it has, such as `pattern` or `$expr`. They were not checked. */
  readonly unchecked: readonly string[];
}

export type ValidatorRule = {
  readonly path: FieldPath;
  /** The field's `name`. No record need have it. */
  readonly field: string;
  /** How many values break the rule. */
  readonly violations: number;
} & (
  | {
      /** A null breaks it too, as it would `NOT NULL`. Only objects that are there are asked for the field. */
      readonly kind: "required";
    }
  | {
      /** A null or an absent field does not break it, as it would not a `CHECK`. */
      readonly kind: "enum";
      readonly values: readonly (string | number | boolean | null)[];
    }
);

export type FindingKind =
  | "mixed-kinds"
  | "reference"
  | "duplicates"
  | "variants"
  | "text-dates"
  | "unstorable"
  | "unreadable"
  | "validator"
  | "map"
  | "csv";

export interface Finding {
  readonly kind: FindingKind;
  /** `note` asks for nothing, as with a reference that holds. */
  readonly severity: "warning" | "note";
  readonly entity: string;
  /** A field's `name`, or those of an index with commas. Absent for the entity as a whole. */
  readonly field?: string;
  /** The values or records at fault. */
  readonly count: number;
  /** False if the source may have another count: it was sampled, or this is a least count. `message` says so too. */
  readonly exact: boolean;
  /** One line that holds the count, to follow `entity.field: `. It has no control characters. */
  readonly message: string;
}
