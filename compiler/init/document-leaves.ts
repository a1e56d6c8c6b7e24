// How far a document is taken apart: which of its values become columns and child tables, and which stay JSON.
import type { DataType, Field, FieldProfile } from "../../runtime/plan/index.js";
import { countOf, type Facts, isAlwaysSet } from "./document-facts.js";
import { isWritable } from "./draft.js";

/** A value that becomes a column or a child table, by its path from a record or an element. */
export interface Leaf {
  readonly path: readonly string[];
  readonly type: DataType;
  readonly kinds?: readonly string[];
  /** Why it is not taken apart further. */
  readonly note?: string;
  /** Its column only says whether the object or array is there, which nothing else would show when it is empty. */
  readonly isPresence?: boolean;
}

export interface Layout {
  /** The sigil for what a row is made from. */
  readonly whole: "$record" | "$item";
  /** By paths from there. */
  readonly facts: Facts;
  /** Arrays become child tables. Otherwise they are columns. */
  readonly splitsArrays: boolean;
}

/** Postgres allows 1,600, of which staging needs some. */
const MAX_COLUMNS = 1000;
/** A row must fit a page of 8 KiB, together with its header, its key and what staging adds. */
const MAX_ROW_BYTES = 7600;
/** Postgres moves a longer value out of its row if the row would not fit. */
const MAX_INLINE_BYTES = 24;
const TOO_WIDE = "Kept as JSON: as columns, its fields would not fit a row.";

/** The leaves of a record or an element, with embedded objects flattened as far as a row has room. */
export function leavesOf(type: DataType, layout: Layout): readonly Leaf[] {
  const whole = { path: [], type };
  const fits = (leaves: readonly Leaf[]): boolean =>
    leaves.length <= MAX_COLUMNS && bytesOf(leaves, layout) <= MAX_ROW_BYTES;
  const flat = flatten(whole, layout, new Set()).leaves;
  if (type.kind !== "struct" || fits(flat)) return flat;
  const widestFirst = type.fields
    .filter((field) => field.type.kind === "struct")
    .map((field) => ({ field, bytes: bytesOf(flatten(leafOf([], field), layout, new Set()).leaves, layout) }))
    .sort((a, b) => b.bytes - a.bytes);
  const tooWide = new Set<DataType>();
  for (const { field } of type.fields.length > MAX_COLUMNS ? [] : widestFirst) {
    const { leaves } = flatten(whole, layout, tooWide.add(field.type));
    if (fits(leaves)) return leaves;
  }
  return [{ ...whole, note: TOO_WIDE }];
}

/** Each value counts in whole words of 8 bytes, which covers the padding between them. */
function bytesOf(leaves: readonly Leaf[], { facts }: Layout): number {
  const sizes = leaves.map(({ path, type, isPresence }) => {
    if (isPresence) return type.kind === "struct" && facts(path)?.undefineds ? MAX_INLINE_BYTES : 8;
    if (["bool", "int", "float", "timestamp"].includes(type.kind)) return 8;
    const field = type.kind === "utf8" ? facts(path) : undefined;
    if (!field || countOf(field, "objectid") > 0) return MAX_INLINE_BYTES;
    return Math.min(MAX_INLINE_BYTES, 8 * Math.ceil(((field.longestText ?? 0) + 1) / 8));
  });
  return sizes.reduce((sum, size) => sum + size, 0);
}

function leafOf(path: readonly string[], { name, type, kinds }: Field): Leaf {
  return { path: [...path, name], type, kinds };
}

interface Flattened {
  readonly leaves: readonly Leaf[];
  /** The value can be there while all its columns are null and its child tables have no rows. */
  readonly canLeaveNoTrace: boolean;
}

function flatten(leaf: Leaf, layout: Layout, tooWide: ReadonlySet<DataType>): Flattened {
  const { path, type } = leaf;
  const field = layout.facts(path);
  if (type.kind === "list" && layout.splitsArrays) return withPresence(leaf, field, [leaf], !field || field.empty > 0);
  if (type.kind !== "struct") return { leaves: [leaf], canLeaveNoTrace: false };
  const note = tooWide.has(type) ? TOO_WIDE : reasonToKeepWhole(type.fields, field);
  if (note) return { leaves: [{ ...leaf, note }], canLeaveNoTrace: false };
  const inner = type.fields.map((each) => flatten(leafOf(path, each), layout, tooWide));
  const canBeBlank = !field || field.blankObjects !== undefined || inner.some((each) => each.canLeaveNoTrace);
  const hasSureTrace = type.fields.some(
    ({ name }, at) => isAlwaysSet(layout.facts([...path, name])) && !inner[at]?.canLeaveNoTrace,
  );
  const isRecord = path.length === 0 && layout.whole === "$record";
  return withPresence(
    leaf,
    field,
    inner.flatMap(({ leaves }) => leaves),
    canBeBlank && !hasSureTrace && !isRecord,
  );
}

function withPresence(
  leaf: Leaf,
  field: FieldProfile | undefined,
  leaves: readonly Leaf[],
  canLeaveNoTrace: boolean,
): Flattened {
  if (!canLeaveNoTrace || isAlwaysSet(field)) return { leaves, canLeaveNoTrace };
  return { leaves: [{ ...leaf, isPresence: true }, ...leaves], canLeaveNoTrace: false };
}

function reasonToKeepWhole(fields: readonly Field[], field: FieldProfile | undefined): string | undefined {
  if (fields.length === 0) return "Only empty objects were seen, so it is JSON.";
  if (field?.geoJson) return "Kept as JSON: it is GeoJSON.";
  return fields.every(({ name }) => isWritable(name))
    ? undefined
    : "Kept as JSON: a flow cannot name one of its fields.";
}
