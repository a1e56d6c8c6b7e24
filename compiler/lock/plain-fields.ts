// Some fields of documents can be locked in two ways: see `EntitySchema.plainFields`. `init` takes the plain one, and
// `discover` stays with the one that a lock has, so that it changes no column's type while the source stands still.
import {
  type CsvLayout,
  type DataType,
  type EntitySchema,
  type Field,
  fieldPositions,
  innermost,
  withNamesKept,
} from "../../runtime/plan/index.js";

export function plainSchema({ plainFields, ...schema }: EntitySchema): EntitySchema {
  return { ...schema, fields: plainFields ?? schema.fields };
}

/** What was discovered, with each field read in the way that `locked` reads it. */
export function schemaAsLocked(
  { plainFields, ...schema }: EntitySchema,
  locked: EntitySchema | undefined,
): EntitySchema {
  if (schema.csv && locked?.csv) return csvAsLocked(schema, withNamesKept(schema.csv, locked.csv), locked);
  return plainFields && locked
    ? { ...schema, fields: chooseFields(schema.fields, plainFields, locked.fields) }
    : schema;
}

/** A CSV file declares no key and no types, so the lock's stand. So does what it says of rows to pass over. */
function csvAsLocked(schema: EntitySchema, found: CsvLayout, locked: EntitySchema): EntitySchema {
  const csv: CsvLayout = {
    ...found,
    units: found.units ?? locked.csv?.units,
    subtotals: locked.csv?.subtotals ?? (locked.csv?.total === false ? undefined : found.subtotals),
    total: locked.csv?.total === false ? false : (found.total ?? locked.csv?.total),
    footer: locked.csv?.footer,
  };
  const names = [...fieldPositions(csv).keys()];
  const readings = new Map(locked.fields.map(({ name, type, format }) => [name, { type, format }]));
  const fields = schema.fields.map((field, at) => {
    const name = names[at] ?? field.name;
    return { ...field, name, ...readings.get(name) };
  });
  const foundKey = fields.filter((_, at) => schema.key.includes(schema.fields[at]!.name)).map(({ name }) => name);
  return { ...schema, csv, fields, key: locked.key.every((name) => names.includes(name)) ? locked.key : foundKey };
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
