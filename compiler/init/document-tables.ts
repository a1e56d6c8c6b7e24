import type { DataType, EntityProfile, EntitySchema, FieldProfile } from "../../runtime/plan/index.js";
import { writePath } from "../syntax/grammar/index.js";
import {
  columnsOf,
  type DocumentColumn,
  keyColumn,
  leafExpression,
  leafName,
  type Mutable,
  otherFieldsColumn,
  SYSTEM_COLUMNS,
} from "./document-columns.js";
import { type Facts, factsOf, factsOfElements, isAlwaysSet } from "./document-facts.js";
import { type Layout, type Leaf, leavesOf } from "./document-leaves.js";
import type { TargetDraft } from "./draft.js";
import { type Named, Names } from "./names.js";

/** A table, which references and indexes may yet add to. */
export interface DocumentTable extends Mutable<TargetDraft> {
  readonly columns: readonly DocumentColumn[];
}

/** Each level adds a column to the key, and Postgres allows 32. Deeper arrays stay in their parent's row. */
const MAX_TABLE_DEPTH = 8;
/** The most bytes that an entry of a B-tree is sure to hold. */
export const MAX_INDEX_BYTES = 2600;

/** An entity's tables, parents first: one with its embedded objects flattened, and a child for each array. */
export function tablesOf(
  entity: string,
  schema: EntitySchema,
  profile: EntityProfile | undefined,
  { name: table, notes }: Named,
  tables: Names,
): DocumentTable[] {
  if (schema.empty) {
    const note = "It had no documents. Once it has, run `ferryc discover`, and every field becomes a column.";
    return [{ table, notes: [...notes, note], key: schema.key, star: true, columns: [] }];
  }
  const [facts, dataKeys] = [factsOf(profile), new Set(profile?.dataKeys)];
  const named = schema.fields.filter(({ name }) => !dataKeys.has(name));
  const columnsWithRest = (leaves: readonly Leaf[], names: Names, layout: Layout): DocumentColumn[] => {
    const columns = columnsOf(entity, leaves, names, layout);
    const isKeptWhole = leaves.some(({ path }) => path.length === 0);
    return profile?.dataKeys && !isKeptWhole ? [...columns, otherFieldsColumn(named, names)] : columns;
  };
  const id = schema.fields.find(({ name }) => schema.key.includes(name));
  const fault = id ? faultAsKey(facts([id.name])) : "Not every document has an `_id`";
  if (!id || fault) {
    const layout: Layout = { whole: "$record", facts, splitsArrays: false };
    const leaves = named.length === 0 && dataKeys.size > 0 ? [] : leavesOf({ kind: "struct", fields: named }, layout);
    const note = `${fault}, so this table has no key, and arrays stay in it.`;
    return [
      {
        table,
        notes: [...notes, note],
        key: [],
        columns: columnsWithRest(leaves, new Names(SYSTEM_COLUMNS), layout),
      },
    ];
  }
  const layout: Layout = { whole: "$record", facts, splitsArrays: true };
  const fields = named.filter((field) => field !== id);
  const leaves = fields.length === 0 ? [] : leavesOf({ kind: "struct", fields }, layout);
  const own = leaves.filter((leaf) => !isArray(leaf));
  const hasOwnId = own.some((leaf) => !leaf.isPresence && leafName(leaf, "") === "id");
  const key = keyColumn(entity, hasOwnId ? id.name : "id", id, facts([id.name]));
  const columns = columnsWithRest(own, new Names([...SYSTEM_COLUMNS, key.name]), layout);
  const parent = { entity, table, facts, key: [{ name: key.name, inChild: `${table}_id` }] };
  return [
    { table, notes, key: [key.name], columns: [key, ...columns] },
    ...leaves.filter(isArray).flatMap((leaf) => childTables(leaf, parent, tables)),
  ];
}

function faultAsKey(id: FieldProfile | undefined): string | undefined {
  if (id && !isAlwaysSet(id)) return "An `_id` is null";
  return (id?.longestText ?? 0) > MAX_INDEX_BYTES ? "An `_id` is too long for an index" : undefined;
}

interface Parent {
  readonly entity: string;
  readonly table: string;
  readonly facts: Facts;
  /** Its key's columns, each with the name that it should have in a child. */
  readonly key: readonly { readonly name: string; readonly inChild: string }[];
}

type ArrayLeaf = Leaf & { readonly type: Extract<DataType, { kind: "list" }> };

function isArray(leaf: Leaf): leaf is ArrayLeaf {
  return leaf.type.kind === "list" && !leaf.isPresence;
}

function childTables(array: ArrayLeaf, parent: Parent, tables: Names): DocumentTable[] {
  const { entity } = parent;
  const field = leafName(array, "items");
  const { name: table, notes } = tables.take(`${parent.table}_${field}`);
  const facts = factsOfElements(parent.facts, array.path);
  const layout: Layout = { whole: "$item", facts, splitsArrays: parent.key.length < MAX_TABLE_DEPTH };
  const leaves = leavesOf(array.type.element, layout);
  const arrays = layout.splitsArrays ? leaves.filter(isArray) : [];
  const names = new Names(SYSTEM_COLUMNS);
  // The element's own fields keep their names; the columns that are added give way.
  const own = columnsOf(entity, arrays.length > 0 ? leaves.filter((leaf) => !isArray(leaf)) : leaves, names, layout);
  const key: DocumentColumn[] = [
    ...parent.key.map(({ name, inChild }) => ({ ...names.take(inChild), expr: `$parent.${writePath([name])}` })),
    { ...names.take("position"), expr: "$index" },
  ];
  const inChildren = key.map(({ name, expr }) => ({ name, inChild: expr === "$index" ? `${field}_position` : name }));
  return [
    {
      table,
      notes,
      parent: parent.table,
      unnest: leafExpression(array, "$item"),
      key: key.map(({ name }) => name),
      columns: [...key, ...own],
    },
    ...arrays.flatMap((leaf) => childTables(leaf, { entity, table, facts, key: inChildren }, tables)),
  ];
}

export interface Place {
  readonly table: DocumentTable;
  readonly column: DocumentColumn;
}

/** Where the values of each field go, by its name in the profile. */
export function placesIn(tables: readonly DocumentTable[]): ReadonlyMap<string, Place> {
  return new Map(
    tables.flatMap((table) =>
      table.columns.flatMap((column) => (column.field ? [[column.field.name, { table, column }] as const] : [])),
    ),
  );
}

/** Adds a plain index, unless the table has a key or an index that starts with these columns. */
export function addIndex(table: DocumentTable, columns: readonly string[]): void {
  const { key, unique = [], indexes = [] } = table;
  const isServed = [key, ...unique, ...indexes].some((other) => columns.every((name, at) => other[at] === name));
  if (!isServed) table.indexes = [...indexes, columns];
}
