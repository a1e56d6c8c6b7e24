import type { DataType, Field, PathStep } from "../../../runtime/plan/index.js";
import { remembered, type Table } from "../../core/typed/index.js";
import { postgresType } from "../../core/types/index.js";
import { digestedName, fitsIdentifier, MAX_IDENTIFIER_BYTES, type Sql, trusted } from "../../sql/index.js";
import { pathText, SYSTEM_COLUMNS } from "./names.js";

/** A staging table: what its rows are. Which columns it needs follows from what is read, in `analyse/layout.ts`. */
export type Staging = DocumentStaging | RowStaging | ElementStaging;

/** Documents, or the elements of one of their arrays: the executor walks each path and stages what it finds. */
interface DocumentStaging extends Table {
  readonly shape: "documents";
}

/** Rows of a Postgres relation: each column that is read is staged whole, in its declared type. */
interface RowStaging extends Table {
  readonly shape: "rows";
  /** Another flow writes the table, so `type` is what that flow would create, and no lock vouches for it. */
  readonly written: boolean;
  /** They come from another database than Postgres, whose connector selects them itself. */
  readonly isPlain?: boolean;
}

/** The elements of a list that SQL takes apart: one column, `_item`, holds each whole. */
interface ElementStaging extends Table {
  readonly shape: "elements";
  readonly fromBson?: boolean;
  /** The source paths that the list comes from. */
  readonly derivedFrom: readonly string[];
}

export interface StagedColumn {
  readonly name: string;
  readonly postgresType: Sql;
  /** The source path that fills it. */
  readonly source?: string;
}

/** The key in `_unfit` that reports a field which the lock lacks. No path is written so. */
export const NEW_FIELD = "new field";

/** The staged column that holds a followed document's `_id`, exactly. No path is written so. */
export const ORIGIN_COLUMN = "$origin";

/** The staged column in which an element has a copy of its record's key. No path is written so. */
export const CARRIED_KEY = "$record_key";

export function fieldsOf(type: DataType): readonly Field[] {
  return type.kind === "struct" ? type.fields : [];
}

const fieldsByName = remembered((type: DataType) => new Map(fieldsOf(type).map((field) => [field.name, field])));

export function fieldNamed(type: DataType, name: PathStep | undefined): Field | undefined {
  return typeof name === "string" ? fieldsByName(type).get(name) : undefined;
}

/**
 * What the lock says of a path in a document: its type, and how many of its steps the lock describes. If a step leads
 * nowhere, it is `unknown`, and `type` is that of the value before it.
 */
export function lockedAt(
  document: DataType,
  path: readonly PathStep[],
): { readonly type: DataType; readonly typedSteps: number; readonly unknown?: PathStep } {
  let type = document;
  let typedSteps = 0;
  for (const step of path) {
    if (type.kind === "json" || type.kind === "null") break;
    const next = typeof step === "string" ? fieldNamed(type, step)?.type : type.kind === "list" && type.element;
    if (!next) return { type, typedSteps, unknown: step };
    type = next;
    typedSteps += 1;
  }
  for (const step of path) if (typeof step === "object") type = { kind: "list", element: type };
  return { type, typedSteps };
}

/** The type that a document's value is staged in. Where only null has been seen, anything may turn up, and `json` keeps it. */
export function opened(type: DataType): DataType {
  if (type.kind === "list") return { ...type, element: opened(type.element) };
  if (type.kind !== "struct") return type.kind === "null" ? { kind: "json" } : type;
  return { ...type, fields: type.fields.map((field) => ({ ...field, type: opened(field.type) })) };
}

/** Postgres has no column without a name. */
const RESERVED = new Set([...SYSTEM_COLUMNS, "", "_record", "_unfit", "_index", "_joined_record"]);
const MAX_CHARACTER_BYTES = 4;
const OWN_NUMBERED = /^_(index|match)_\d+$/;

/** A name for a staging column that clashes with none of Postgres's, none of ferryc's own, and no other field's. */
export function stagedName(wanted: string): string {
  const name = OWN_NUMBERED.test(wanted) ? `field${wanted}` : wanted;
  return isReserved(wanted) || !fitsIdentifier(name) || looksDigested(wanted) ? digestedName(name, wanted) : name;
}

function isReserved(name: string): boolean {
  return RESERVED.has(name) || (name.startsWith("field") && OWN_NUMBERED.test(name.slice("field".length)));
}

/** Whether another name could become this one by gaining a digest: a reserved name, or one that was cut to fit. */
function looksDigested(name: string): boolean {
  const stem = /^(.*)_[0-9a-f]{8}$/s.exec(name)?.[1];
  return (
    stem !== undefined &&
    (isReserved(stem) || looksDigested(stem) || Buffer.byteLength(name) > MAX_IDENTIFIER_BYTES - MAX_CHARACTER_BYTES)
  );
}

/** The column of a document's value at this path. */
export function columnAt(path: readonly PathStep[]): string {
  return stagedName(pathText(path) || "$item");
}

/** The column that says what kind of value a document has at this path. */
export function kindColumn(path: readonly PathStep[]): string {
  return stagedName(`type_of(${pathText(path) || "$item"})`);
}

/** The key in `_unfit` that reports a path which is unnested and holds no array. */
export function arrayColumn(path: readonly PathStep[]): string {
  return stagedName(`unnest(${pathText(path) || "$item"})`);
}

/** A table that another flow writes may have been there already, with values that the field's length would cut or round. */
export function mayBeWider(staging: Staging, { declared = "" }: Field): boolean {
  return staging.shape === "rows" && staging.written && /^(character|numeric|time)[^(]*\(/.test(declared);
}

export function stagedType(field: Field): Sql {
  return field.declared === undefined ? postgresType(field.type) : trusted(field.declared);
}

// A cast to a length cuts a longer value silently, and a bare `character` or `bit` has the length 1.
export function withoutLength(type: Sql): Sql {
  const bare = type.replace(/\(-?\d+(, ?-?\d+)?\)/, "");
  return trusted(bare.replace(/^character(?=\[|$)/, "bpchar").replace(/^bit(?=\[|$)/, "varbit"));
}
