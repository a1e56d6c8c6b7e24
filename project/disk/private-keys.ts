// The lock and the plan are committed, and so are seen by people who may not see the data. A key such as an e-mail
// address or a token is data, so it gets into them only where the user has asked for it.
import type { FlowConfig } from "../../compiler/config/index.js";
import { type DataType, type EntitySchema, type Field, innermost } from "../../runtime/plan/index.js";
import { isPrivateKey } from "../../runtime/records/documents/index.js";

/** What was discovered, less the private keys that neither `locked` has nor the entity's `flows` need. */
export function withoutPrivateKeys(
  schema: EntitySchema,
  flows: readonly FlowConfig[] = [],
  locked?: EntitySchema,
): { readonly schema: EntitySchema; readonly leftOut: number } {
  if (schema.relation) return { schema, leftOut: 0 };
  const named = new Set(textsIn(flows));
  const starred = flows.flatMap(({ targets }) => targets.filter(({ star }) => star));
  const copiesEveryField = starred.length > 0;
  const copiedElements = new Set(textsIn(starred.map(({ unnest }) => unnest)));
  const isHidden = ({ name }: Field): boolean => isPrivateKey(name) && !named.has(name);
  let leftOut = 0;

  function keptFields(fields: readonly Field[], lockedFields: readonly Field[] = []): Field[] {
    const known = new Map(lockedFields.map(({ name, type }) => [name, innermost(type)]));
    const kept = fields.filter((field) => copiesEveryField || known.has(field.name) || !isHidden(field));
    leftOut += fields.length - kept.length;
    return kept.map((field) => ({ ...field, type: keptType(field.name, field.type, known.get(field.name)) }));
  }

  function keptType(name: string, type: DataType, known: DataType | undefined): DataType {
    if (type.kind === "list") return { ...type, element: keptType(name, type.element, known) };
    if (type.kind !== "struct") return type;
    if (known?.kind === "struct") return { ...type, fields: keptFields(type.fields, known.fields) };
    const isMap = type.fields.some(isHidden) && !type.fields.some((field) => named.has(field.name));
    if (!isMap) return { ...type, fields: keptFields(type.fields) };
    // A flow that came before any lock may make a column of each key, with `"*"` under `unnest:`.
    return !locked && copiedElements.has(name) ? type : { kind: "json" };
  }

  const fields = keptFields(schema.fields, locked?.fields);
  return { schema: { ...schema, fields }, leftOut };
}

/** Every name that a config spells out is among these. */
function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(textsIn) : [];
}
