import type { DataType, EntitySchema, Field } from "../../runtime/plan/index.js";

/** Marks the fields that `locked` lacks or has marked. A struct that has fields is marked by way of them. */
export function markNewFields(found: EntitySchema, locked: EntitySchema): EntitySchema {
  return { ...found, fields: marked(found.fields, locked.fields) };
}

function marked(fields: readonly Field[], locked: readonly Field[]): readonly Field[] {
  const known = new Map(locked.map((field) => [field.name, field]));
  return fields.map((field) => {
    const before = known.get(field.name);
    const isNew = !before || before.isNew;
    const own = membersOf(field.type);
    if (!own?.length) return isNew ? { ...field, isNew } : field;
    const members = isNew ? [] : membersOf(before.type);
    // What was `json` could hold any field, so none in it is new.
    return members ? { ...field, type: withMembers(field.type, marked(own, members)) } : field;
  });
}

function membersOf(type: DataType): readonly Field[] | undefined {
  if (type.kind === "list") return membersOf(type.element);
  return type.kind === "struct" ? type.fields : type.kind === "null" ? [] : undefined;
}

function withMembers(type: DataType, fields: readonly Field[]): DataType {
  return type.kind === "list" ? { ...type, element: withMembers(type.element, fields) } : { kind: "struct", fields };
}
