import type { Schema } from "../../syntax/yaml/index.js";
import { PERIODS, RESERVED_MEMBERS } from "../core/index.js";

// The pieces that the documents' JSON Schemas are put together from.

type Properties = Readonly<Record<string, Schema>>;

/** A map with these keys and no others. */
export function record(required: Properties, optional: Properties = {}): Schema {
  return {
    type: "object",
    properties: { ...required, ...optional },
    required: Object.keys(required),
    additionalProperties: false,
  };
}

export function mapOf(keys: Schema, values: Schema, minProperties: number = 0): Schema {
  return { type: "object", propertyNames: keys, additionalProperties: values, minProperties };
}

export function listOf(items: Schema, minItems: number = 0): Schema {
  return { type: "array", items, minItems };
}

/** A list without repeats. */
export function setOf(items: Schema, minItems: number = 0): Schema {
  return { ...listOf(items, minItems), uniqueItems: true };
}

export function oneWordOf(words: readonly string[]): Schema {
  return { type: "string", enum: words };
}

export function wholeNumber(minimum: number, maximum: number = Number.MAX_SAFE_INTEGER): Schema {
  return { type: "integer", minimum, maximum };
}

export function matching(pattern: string, title: string): Schema {
  return { type: "string", pattern, title };
}

export function described(description: string, schema: Schema): Schema {
  return { description, ...schema };
}

/** A map whose other keys depend on the word under `tag`. */
export function tagged(tag: string, forms: Properties): Schema {
  return {
    type: "object",
    properties: { [tag]: oneWordOf(Object.keys(forms)) },
    required: [tag],
    allOf: Object.entries(forms).map(([word, form]) =>
      when({ properties: { [tag]: { const: word } }, required: [tag] }, form),
    ),
  };
}

/** `matched` for a value that meets the condition, and `otherwise` for the rest. */
export function when(condition: Schema, matched: Schema, otherwise: Schema = {}): Schema {
  // oxlint-disable-next-line unicorn/no-thenable -- JSON Schema's keyword
  return { if: { type: "object", ...condition }, then: matched, else: otherwise };
}

export const VERSION: Schema = { const: 1, title: "`1`, the only version that this ferryc reads" };
export const BOOLEAN: Schema = { type: "boolean" };
export const TEXT: Schema = { type: "string", minLength: 1 };
export const SCALAR: Schema = { type: ["string", "number", "boolean"] };
export const BOUND: Schema = { type: ["number", "string"] };
export const EXPRESSION: Schema = { ...TEXT, description: "One scalar SQL expression over bare names." };
export const IDENT: Schema = matching("^[a-z][a-z0-9_]*$", "a name of lowercase letters, digits and `_`");
export const RULE_NAME: Schema = matching("^[a-z0-9_]+$", "a name of lowercase letters, digits and `_`");
export const CURRENCY: Schema = matching("^[A-Z]{3}$", "a currency code such as `EUR`");
export const PERIOD: Schema = oneWordOf(PERIODS);
export const CARDINALITY: Schema = oneWordOf(["many_to_one", "one_to_one", "one_to_many"]);
export const MATERIALIZATION: Schema = oneWordOf(["full", "incremental_by_key", "incremental_by_partition"]);
export const DISPOSITION: Schema = oneWordOf(["flag", "quarantine", "fail"]);
export const STEP_REF: Schema = matching("^[a-z][a-z0-9_]*@[1-9][0-9]*$", "a step and its version, such as `tidy@2`");
export const PATH: Schema = matching(
  '^\\$\\.([A-Za-z_][A-Za-z0-9_]*|"([^"]|"")+")(\\.[A-Za-z_][A-Za-z0-9_]*)*$',
  "a path such as `$.total` or `$.meta.hue`",
);

export const TYPE: Schema = {
  type: "string",
  description: "string, int, bool, date, timestamp, variant, decimal(p,s) or vector(float32|float16, n)",
};

export const DURATION: Schema = {
  ...matching("^[1-9][0-9]{0,4}[hdw]$", "a duration such as `6h`, `90d` or `2w`"),
  "x-ferry-help": "the units are hours, days and weeks; months and years have no fixed length",
};

export const PARTITION: Schema = matching(
  "^([^()]+|(hours|days|months|years)\\([^()]+\\))$",
  "a column, or `hours`, `days`, `months` or `years` of one, such as `days(sold_at)`",
);

/** The name of a field, a metric or a role. */
export const MEMBER: Schema = {
  ...matching(`^(?!(${RESERVED_MEMBERS.join("|")})$)[^\\u0000-\\u001f]+$`, "a name that ferryc does not reserve"),
  "x-ferry-help": `these are reserved: ${RESERVED_MEMBERS.join(", ")}`,
};
