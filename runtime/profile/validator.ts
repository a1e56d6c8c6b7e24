import type { FieldPath, Validator, ValidatorRule } from "../plan/index.js";
import { FORM, Scalar } from "./scalar.js";
import { fieldName, type Tally } from "./tally.js";

export function isObject(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

type Allowed = Extract<ValidatorRule, { kind: "enum" }>["values"][number];

/** Keywords that ask nothing of a document. */
const REMARKS = ["title", "description"];

/** The rules of a MongoDB validator, with no violations counted yet. */
export function readValidator(validator: unknown): Validator | undefined {
  if (!isObject(validator) || Object.keys(validator).length === 0) return undefined;
  const rules: ValidatorRule[] = [];
  const unchecked = new Set(Object.keys(validator).filter((name) => name !== "$jsonSchema"));
  const about = (path: FieldPath) => ({ path, field: fieldName(path), violations: 0 });
  const read = (schema: unknown, path: FieldPath): void => {
    for (const [keyword, value] of Object.entries(isObject(schema) ? schema : {})) {
      if (keyword === "required" && Array.isArray(value)) {
        for (const name of value) rules.push({ kind: "required", ...about([...path, String(name)]) });
      } else if (keyword === "enum" && Array.isArray(value) && value.every(isPlain)) {
        rules.push({ kind: "enum", ...about(path), values: value });
      } else if (keyword === "properties" && isObject(value)) {
        for (const [name, inner] of Object.entries(value)) read(inner, [...path, name]);
      } else if (keyword === "items" && isObject(value)) read(value, [...path, { each: true }]);
      else if (!REMARKS.includes(keyword)) unchecked.add(keyword);
    }
  };
  read(validator.$jsonSchema, []);
  return { rules, unchecked: [...unchecked] };
}

/** A larger number may have been rounded on its way here. */
function isPlain(value: unknown): value is Allowed {
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  return value === null || typeof value === "string" || typeof value === "boolean";
}

/** What each field with an `enum` may hold, for its tally. */
export function enumsOf(validator: Validator | undefined): Map<string, Set<string>> {
  const scalar = new Scalar();
  const stored = (value: NonNullable<Allowed>): string => {
    if (typeof value === "string") scalar.setText(Buffer.from(value));
    else if (typeof value === "number") scalar.setNumber(value);
    else scalar.setBytes(FORM.bool, Buffer.of(Number(value)));
    return scalar.stored();
  };
  const enums = validator?.rules.filter((rule) => rule.kind === "enum") ?? [];
  return new Map(enums.map(({ field, values }) => [field, new Set(values.filter((one) => one !== null).map(stored))]));
}

/** Counts the violations. A rule about a field that has no tally of its own, as in a map, becomes unchecked. */
export function checkValidator({ rules, unchecked }: Validator, root: Tally, hasMoreFields: boolean): Validator {
  const skipped = new Set(unchecked);
  const checked = rules.flatMap((rule) => {
    let [parent, tally]: (Tally | undefined)[] = [undefined, root];
    let isInMap = false;
    for (const step of rule.path) {
      isInMap ||= tally?.map !== undefined;
      [parent, tally] = [tally, typeof step === "string" ? tally?.field(step) : tally?.element];
    }
    if (isInMap || (hasMoreFields && !tally)) {
      skipped.add(rule.kind);
      return [];
    }
    const count = tally?.count ?? 0;
    return {
      ...rule,
      violations: rule.kind === "enum" ? count - (tally?.allowed ?? 0) : (parent?.objects ?? 0) - count,
    };
  });
  return { rules: checked, unchecked: [...skipped] };
}
