// What the comment on a field of mixed kinds says.
import type { FieldProfile, ValueKind } from "../../runtime/plan/index.js";
import { count } from "../syntax/diagnostics/index.js";
import { countOf } from "./document-facts.js";
import { shownExample } from "./shown-values.js";

const NOUNS: Readonly<Record<ValueKind, string>> = {
  bool: "bool",
  number: "number",
  string: "string",
  date: "date",
  objectid: "ObjectId",
  uuid: "UUID",
  binary: "binary value",
  object: "object",
  array: "array",
  other: "rarer BSON value",
};

/** `181 numbers (such as 19) and 2 strings (such as "n/a")`. */
export function describeKinds(entity: string, field: FieldProfile): string {
  const names = [entity, ...field.path.filter((step) => typeof step === "string")];
  const parts = field.kinds.map((kind) => {
    const example = shownExample(names, kind);
    return count(kind.count, NOUNS[kind.kind]) + (example === undefined ? "" : ` (such as ${example})`);
  });
  return new Intl.ListFormat("en-GB").format(parts);
}

/** An expression that gives every value of `expr` the commonest kind, with null for those that cannot have it. */
export function settlingExpression(expr: string, field: FieldProfile): string {
  const [numbers, strings, dates] = [countOf(field, "number"), countOf(field, "string"), countOf(field, "date")];
  const total = field.kinds.reduce((sum, kind) => sum + kind.count, field.undefineds);
  const orNull = (conversion: string, fitting: number): string =>
    fitting === total ? conversion : `try(${conversion})`;
  const commonest = field.kinds[0]?.kind;
  if (countOf(field, "array") > 0 && (commonest === "array" || field.kinds.length === 2)) return `as_array(${expr})`;
  if (commonest === "object") return `case when type_of(${expr}) == 'object' then ${expr} end`;
  if (commonest === "bool") return `try(cast(${expr} as bool))`;
  if (commonest === "uuid") return `try(cast(${expr} as uuid))`;
  if (dates > 0 && dates + numbers === total) {
    return `case when type_of(${expr}) == 'number' then from_epoch(${expr}, 'ms') else cast(${expr} as timestamptz) end`;
  }
  if (commonest === "date" || (dates > 0 && field.textDates > strings / 2)) return `try(cast(${expr} as timestamptz))`;
  const numerals = field.numerals ?? 0;
  if (commonest === "number" || (numbers > 0 && numerals > strings / 2))
    return orNull(`decimal(${expr})`, numbers + numerals);
  return `string(${expr})`;
}
