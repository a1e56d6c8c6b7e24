import type { EntityProfile, Field, FieldPath, FieldProfile, ProposedConversion } from "../../../runtime/plan/index.js";
import { writePath } from "../../syntax/grammar/index.js";
import { type FlowDraft, isWritable } from "../draft.js";

/** A record, one of its fields at any depth, or the elements of one of its arrays. */
export interface SourceValue extends Omit<Field, "name"> {
  /** From the nearest array's element, or else from the record. It is empty for that element or record itself. */
  readonly path: readonly string[];
  /** What the user is told, such as `orders.items[*].sku`. */
  readonly label: string;
  /** Its entity's name, and each name on the way from there. */
  readonly names: readonly string[];
  readonly inDocument: boolean;
  /** It alone identifies its record or element. */
  readonly isKey: boolean;
  readonly profile?: FieldProfile;
  /** For a CSV file's field of text, all of whose values were read: their format, unless they are plain text. */
  readonly csv?: { readonly format?: ProposedConversion };
  /** For a table's column: how its survey would convert it. */
  readonly proposed?: ProposedConversion;
  /** An object's fields. */
  readonly fields: readonly SourceValue[];
  /** An array's elements. */
  readonly element?: SourceValue;
}

/** A flow's record, with all that is in it. */
export function recordOf({ entity, schema, conversions }: FlowDraft, profile: EntityProfile | undefined): SourceValue {
  const profiles = new Map(profile?.fields.map((field) => [writePath(field.path), field]));
  const inDocument = schema.relation === undefined && schema.csv === undefined;
  const build = (field: Omit<Field, "name">, path: readonly string[], whole: FieldPath): SourceValue => {
    const { type } = field;
    const written = writePath(whole);
    const key = whole.length > 1 ? ["_id"] : schema.key;
    return {
      ...field,
      path,
      label: written === "" ? entity : `${entity}.${written}`,
      names: [entity, ...whole.filter((step) => typeof step === "string")],
      inDocument,
      isKey: path.length === 1 && key.length === 1 && key[0] === path[0],
      profile: profiles.get(written),
      csv:
        schema.csv && type.kind === "utf8"
          ? { format: conversions?.find(({ column }) => column === path[0]) }
          : undefined,
      proposed: schema.relation && conversions?.find(({ column }) => column === path[0]),
      fields: (type.kind === "struct" ? type.fields : []).map(({ name, ...inner }) =>
        build(inner, [...path, name], [...whole, name]),
      ),
      element:
        type.kind === "list"
          ? build({ type: type.element, nullable: true }, [], [...whole, { each: true }])
          : undefined,
    };
  };
  return build({ type: { kind: "struct", fields: schema.fields }, nullable: false }, [], []);
}

/** The fields at any depth of an object, short of its arrays' elements, that a flow can name. */
export function fieldsWithin({ fields }: SourceValue): readonly SourceValue[] {
  return fields.filter(({ path }) => path.every(isWritable)).flatMap((field) => [field, ...fieldsWithin(field)]);
}

export function isScalar({ type }: SourceValue): boolean {
  return type.kind !== "struct" && type.kind !== "list";
}

export function expressionOf({ path }: SourceValue): string {
  return path.length > 0 ? writePath(path) : "$item";
}
