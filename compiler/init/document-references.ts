// Foreign keys, from the references that the profile found.
import type { DataType, EntityProfile, FieldProfile, LeftBehind, Reference } from "../../runtime/plan/index.js";
import { count } from "../syntax/diagnostics/index.js";
import { addIndex, type DocumentTable, type Place } from "./document-tables.js";

/** Gives `references:` to the columns for which it is sure to hold, and offers it to the rest. Lists those that get none. */
export function addReferences(
  entity: EntityProfile,
  places: ReadonlyMap<string, Place>,
  tableOf: (entity: string) => DocumentTable | undefined,
): LeftBehind[] {
  const dataKeys = new Set<unknown>(entity.dataKeys);
  return entity.fields.flatMap((field) => {
    const { reference, name, path } = field;
    // The list is committed, and such a name may be private.
    if (dataKeys.has(path[0])) return [];
    const reason = reference && addReference(field, reference, places.get(name), tableOf(reference.entity));
    return reason ? { kind: "reference", name: `${entity.name}.${name} to ${reference.entity}`, reason } : [];
  });
}

/** Gives the reason if the column gets no foreign key. */
function addReference(
  field: FieldProfile,
  reference: Reference,
  place: Place | undefined,
  target: DocumentTable | undefined,
): string | undefined {
  if (!place) return "it has no column of its own";
  const { table, column } = place;
  const keyType = target?.columns.find(({ name }) => name === target.key[0])?.type;
  const expr = keyType && column.type && asKey(column.expr, column.type, keyType, field, reference);
  if (!target || !expr) return "it has no key of the same type to refer to";
  const { dangling, certain } = reference;
  if (certain && dangling === 0) {
    if (expr !== column.expr)
      Object.assign(column, { expr, type: keyType, more: undefined, instead: undefined, notes: [] });
    column.more = { ...column.more, references: target.table };
    addIndex(table, [column.name]);
    return undefined;
  }
  const reason =
    dangling > 0
      ? `${dangling} of ${count(reference.count, "value")} ${dangling === 1 ? "is" : "are"} the key of no row`
      : "some of the rows that it refers to may not load";
  // An element that is nothing but an id means nothing without it.
  const dropsRow = column.expr === "$item" || table.key.includes(column.name);
  column.notes = [...(column.notes ?? []), `It refers to ${target.table}, but ${reason}.`];
  column.instead = {
    gives: `a foreign key, ${dropsRow ? "without the rows" : "with null for the values"} that have no match`,
    expr,
    more: { references: target.table, on_missing: dropsRow ? "drop_row" : "set_null" },
  };
  return reason;
}

/** The column's values in a type that Postgres lets refer to the key, if there is one. */
function asKey(
  expr: string,
  type: DataType,
  key: DataType,
  { kinds, undefineds }: FieldProfile,
  { dangling }: Reference,
): string | undefined {
  // In JSON, `undefined` is a value, which no key equals.
  if (type.kind === "json" && undefineds > 0) return undefined;
  if (type.kind === key.kind) return ["json", "struct", "list"].includes(key.kind) ? undefined : expr;
  if (type.kind === "int" && (key.kind === "float" || key.kind === "decimal")) return `${key.kind}(${expr})`;
  // Numbers that all match whole keys are whole.
  if (key.kind === "int")
    return dangling === 0 && kinds.every(({ kind }) => kind === "number") ? `int(${expr})` : `try(int(${expr}))`;
  if (key.kind === "utf8" && type.kind === "json") return `string(${expr})`;
  return undefined;
}
