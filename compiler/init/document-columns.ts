import { type DataType, type Field, type FieldProfile, innermost, type MapKeys } from "../../runtime/plan/index.js";
import { UTF8 } from "../core/types/index.js";
import { writePath } from "../syntax/grammar/index.js";
import { countOf, isAlwaysSet } from "./document-facts.js";
import type { Layout, Leaf } from "./document-leaves.js";
import type { ColumnDraft } from "./draft.js";
import { describeKinds, settlingExpression } from "./mixed-kinds.js";
import { type Names, snakeCase } from "./names.js";

export const SYSTEM_COLUMNS = ["tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"];

/** A column, which references and rules may yet add to. */
export interface DocumentColumn extends Mutable<ColumnDraft> {
  /** The field whose values it holds, if the profile has it. */
  readonly field?: FieldProfile;
  /** What `expr` gives, where it holds a field. */
  type?: DataType;
  /** No row would have a null in it. */
  readonly isNeverNull?: boolean;
}

export type Mutable<T> = { -readonly [Key in keyof T]: T[Key] };

export function leafName({ path }: Leaf, fallback: string): string {
  return snakeCase(path.join(" ")) || fallback;
}

/** `whole` is the sigil for the record or element itself. */
export function leafExpression({ path }: Leaf, whole: string): string {
  return path.length > 0 ? writePath(path) : whole;
}

export function columnsOf(entity: string, leaves: readonly Leaf[], names: Names, layout: Layout): DocumentColumn[] {
  const fallback = layout.whole === "$item" ? "value" : "document";
  const wantedBy = (leaf: Leaf): string => leafName(leaf, leaf.path.length > 0 ? "field" : fallback);
  // The source's own fields choose first.
  const own = leaves.flatMap((leaf) =>
    leaf.isPresence ? [] : { leaf, wanted: wantedBy(leaf), spelled: leaf.path.join(".") },
  );
  const named = new Map(names.takeAll(own).map((each) => [each.leaf, each]));
  return leaves.map((leaf) => {
    const { name, notes } = named.get(leaf) ?? names.take(`has_${wantedBy(leaf)}`);
    const column = leaf.isPresence ? presenceColumn(leaf, layout) : valueColumn(entity, leaf, layout);
    return { ...column, name, notes: [...(column.notes ?? []), ...notes] };
  });
}

/** `without` takes 100 arguments. */
const MOST_KEYS_LEFT_OUT = 99;

/** All of a record but the `named` fields, for one whose other keys are data. If those are many, it keeps them too. */
export function otherFieldsColumn(named: readonly Field[], names: Names): DocumentColumn {
  const { name, notes } = names.take("other_fields");
  // An object's columns are of today's fields, so one that it gains would otherwise be lost.
  const whole = named.filter(({ name, type }) => name === "_id" || innermost(type).kind !== "struct");
  const keys = whole.map((field) => `'${field.name.replaceAll("'", "''")}'`);
  const aboutObjects =
    whole.length < named.length ? ["It has the embedded objects too, for the fields they may gain."] : [];
  return {
    name,
    expr: keys.length > 0 && keys.length <= MOST_KEYS_LEFT_OUT ? `without($record, ${keys.join(", ")})` : "$record",
    notes: ["Kept as JSON: the documents' other keys are data, such as ids or dates.", ...aboutObjects, ...notes],
  };
}

function presenceColumn(leaf: Leaf, { whole, facts }: Layout): Omit<DocumentColumn, "name"> {
  const [value, kind] = [leafExpression(leaf, whole), leaf.type.kind === "list" ? "array" : "object"];
  // `type_of` costs less than reading the object, but takes BSON's `undefined` for one.
  const expr =
    kind === "object" && facts(leaf.path)?.undefineds !== 0 ? `${value} != null` : `type_of(${value}) == '${kind}'`;
  return { expr, notes: [`Tells an empty ${kind} from none.`] };
}

function valueColumn(entity: string, leaf: Leaf, { whole, facts }: Layout): Omit<DocumentColumn, "name"> {
  const { path, type, kinds } = leaf;
  const [expr, field] = [leafExpression(leaf, whole), facts(path)];
  const onTheWay = Array.from({ length: path.length + 1 }, (_, length) => facts(path.slice(0, length)));
  const isNeverNull = onTheWay.slice(whole === "$record" ? 1 : 0).every(isAlwaysSet);
  return {
    expr,
    more: kinds && { type: "json" },
    field,
    type,
    isNeverNull,
    ...choiceOfType(entity, leaf, expr, field),
  };
}

const MAP_KEYS: Readonly<Record<MapKeys, string>> = {
  ids: "ids",
  hashes: "hashes",
  dates: "dates",
  numbers: "numbers",
  emoji: "emoji",
  addresses: "addresses",
  many: "too many for columns",
};

function choiceOfType(
  entity: string,
  { type, note }: Leaf,
  expr: string,
  field: FieldProfile | undefined,
): Pick<ColumnDraft, "notes" | "instead"> {
  if (note) return { notes: [note] };
  if (type.kind === "null") return { notes: ["No value was seen, so it is JSON."] };
  const [first, second] = field?.kinds ?? [];
  if (field && second && type.kind === "utf8")
    return { notes: [`It mixes ${describeKinds(entity, field)}, so it is text.`] };
  if (type.kind !== "json") return { notes: [] };
  if (field && (second || first?.kind === "number")) {
    const mix = second ? `It mixes ${describeKinds(entity, field)}` : "No one type holds every number in it exactly";
    const settled = settlingExpression(expr, field);
    const nulls = /^(try|case when type_of\(.*'object')/.test(settled) ? ", with null for what does not fit" : "";
    return { notes: [`${mix}, so it is JSON.`], instead: { gives: `one type${nulls}`, expr: settled } };
  }
  if (field?.map) return { notes: [`Kept as JSON: it is a map, whose keys are ${MAP_KEYS[field.map.keys]}.`] };
  return {
    notes: [
      first?.kind === "binary"
        ? "Kept as JSON: its subtypes differ."
        : "Kept as JSON: no other type holds all its values.",
    ],
  };
}

const KINDS_WITH_PLAIN_TEXT = ["number", "string", "objectid"];

/** The column for `_id`, which is one value even where it is an object. */
export function keyColumn(entity: string, name: string, id: Field, field: FieldProfile | undefined): DocumentColumn {
  const { type, kinds } = id;
  const expr = writePath([id.name]);
  const column = { name, expr, field, type, isNeverNull: true };
  if (!kinds) return { ...column, notes: choiceOfType(entity, { path: [id.name], type }, expr, field).notes };
  const mix =
    field && field.kinds.length > 1 ? `It mixes ${describeKinds(entity, field)}` : "No one type holds it exactly";
  if (!kinds.every((kind) => KINDS_WITH_PLAIN_TEXT.includes(kind))) {
    return { ...column, more: { type: "json" }, notes: [`${mix}, so it is JSON.`] };
  }
  if (field && mayRepeatAsText(field)) {
    return { ...column, more: { type: "json" }, notes: [`${mix}. As text two might be equal, so it is JSON.`] };
  }
  return { ...column, expr: `string(${expr})`, type: UTF8, notes: [`${mix}, so it is made text.`] };
}

/** `7` and `"7"` are two keys in the source, as are an ObjectId and its hex. */
function mayRepeatAsText(field: FieldProfile): boolean {
  if (countOf(field, "number") > 0 && field.numerals) return true;
  return countOf(field, "objectid") > 0 && field.hexIds > 0 && field.distinct !== field.total;
}
