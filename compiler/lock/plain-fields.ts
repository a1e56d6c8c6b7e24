// Some fields of documents can be locked in two ways: see `EntitySchema.plainFields`. `init` takes the plain one, and
// `discover` stays with the one that a lock has, so that it changes no column's type while the source stands still.
import { type DataType, type EntitySchema, type Field, innermost } from "../../runtime/plan/index.js";

export function plainSchema({ plainFields, ...schema }: EntitySchema): EntitySchema {
  return { ...schema, fields: plainFields ?? schema.fields };
}

/** What was discovered, with each field read in the way that `locked` reads it. */
export function schemaAsLocked(
  { plainFields, ...schema }: EntitySchema,
  locked: EntitySchema | undefined,
): EntitySchema {
  // A CSV file declares no key, so the lock's stands.
  const keepsKey =
    schema.csv && locked?.csv && locked.key.every((name) => schema.fields.some((field) => field.name === name));
  if (keepsKey) return { ...schema, key: locked.key };
  return plainFields && locked
    ? { ...schema, fields: chooseFields(schema.fields, plainFields, locked.fields) }
    : schema;
}

function chooseFields(found: readonly Field[], plainFields: readonly Field[], lockedFields: readonly Field[]): Field[] {
  const lockedTypes = new Map(lockedFields.map(({ name, type }) => [name, type]));
  return found.map((field, index) => {
    const [plain, locked] = [plainFields[index], lockedTypes.get(field.name)];
    if (!plain || !locked) return field;
    if (outline(field.type) === outline(plain.type))
      return { ...field, type: chooseInside(field.type, plain.type, locked) };
    return outline(locked) === outline(field.type) || innermost(locked).kind === "null" ? field : plain;
  });
}

function chooseInside(found: DataType, plain: DataType, locked: DataType): DataType {
  if (found.kind === "list" && plain.kind === "list" && locked.kind === "list") {
    return { kind: "list", element: chooseInside(found.element, plain.element, locked.element) };
  }
  if (found.kind !== "struct" || plain.kind !== "struct" || locked.kind !== "struct") return found;
  return { kind: "struct", fields: chooseFields(found.fields, plain.fields, locked.fields) };
}

/** A type less its fields and widths, such as `list of struct`. */
function outline(type: DataType): string {
  return type.kind === "list" ? `list of ${outline(type.element)}` : type.kind;
}
