import type { EntityProfile, FieldPath, FieldProfile, ValueKind } from "../../runtime/plan/index.js";

/** What the profile says of the values at a path. Nothing if it met none there, or had too many fields to keep them all. */
export type Facts = (path: FieldPath) => FieldProfile | undefined;

export function factsOf(entity: EntityProfile | undefined): Facts {
  const fields = new Map(entity?.fields.map((field) => [pathKey(field.path), field]));
  return (path) => fields.get(pathKey(path));
}

/** The same facts, by paths that start at each element of this array. */
export function factsOfElements(facts: Facts, array: FieldPath): Facts {
  return (path) => facts([...array, { each: true }, ...path]);
}

function pathKey(path: FieldPath): string {
  return JSON.stringify(path);
}

export function countOf(field: FieldProfile, kind: ValueKind): number {
  return field.kinds.find((each) => each.kind === kind)?.count ?? 0;
}

/** Whether everything that could hold the field is known to have a value in it. */
export function isAlwaysSet(field: FieldProfile | undefined): boolean {
  return field !== undefined && field.absent + field.nulls + field.undefineds === 0;
}

/** More than the text of any number, date or id takes, with its tag if it is in JSON. */
const SMALL_VALUE_BYTES = 64;

/** About the most bytes that one of its values takes, uncompressed. Objects and arrays are not measured. */
export function mostBytes(field: FieldProfile | undefined): number {
  const sizes = field?.kinds.map(({ kind, lengths }) => {
    if (kind === "string") return field.longestText ?? 0;
    if (kind === "binary") return SMALL_VALUE_BYTES + 2 * (lengths?.max ?? 0);
    return ["object", "array", "other"].includes(kind) ? Number.POSITIVE_INFINITY : SMALL_VALUE_BYTES;
  });
  return sizes ? Math.max(0, ...sizes) : Number.POSITIVE_INFINITY;
}
