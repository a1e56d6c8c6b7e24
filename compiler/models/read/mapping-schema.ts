import type { Schema } from "../../syntax/yaml/index.js";
import { SOURCE_HOLDS } from "./mapping.js";
import * as is from "./schema-parts.js";

const ARGUMENT: Schema = is.SCALAR;

const TRANSFORM_STEP: Schema = {
  title: "a transform's name, or a map from its name to its arguments",
  anyOf: [is.TEXT, { ...is.mapOf(is.TEXT, { anyOf: [ARGUMENT, is.listOf(ARGUMENT)] }, 1), maxProperties: 1 }],
};

function rule(required: Record<string, Schema> = {}, optional: Record<string, Schema> = {}): Schema {
  return is.record({ rule: {}, on_fail: is.DISPOSITION, ...required }, optional);
}

const QUALITY = is.listOf(
  is.tagged("rule", {
    coercible: rule(),
    not_null: rule(),
    range: rule({}, { min: is.BOUND, max: is.BOUND }),
    length: rule({}, { min: is.wholeNumber(0), max: is.wholeNumber(0) }),
    pattern: rule({ regex: is.TEXT }),
    in_enum: rule(),
    in_set: rule({ values: is.listOf({ type: ["string", "integer"] }, 1) }),
    unique: rule(),
  }),
);

const CHAIN = {
  transform: is.listOf(TRANSFORM_STEP),
  zone_in: is.described("The zone of the source's wall clocks. It converts nothing.", is.TEXT),
  currency_in: is.described("The currency of the source's amounts, or the field that holds it.", {
    anyOf: [is.CURRENCY, is.record({ column: is.TEXT })],
  }),
};

const BINDINGS = is.mapOf(is.TEXT, is.PATH);

const FIELD = is.when(
  { required: ["recipe"] },
  is.record({ recipe: is.TEXT, from: BINDINGS }, { direct: is.PATH, quality: QUALITY }),
  is.when(
    { required: ["step"] },
    is.record({ step: is.STEP_REF }, { from: BINDINGS, parameters: is.mapOf(is.TEXT, is.SCALAR), quality: QUALITY }),
    is.record({ from: is.PATH }, { ...CHAIN, quality: QUALITY }),
  ),
);

export const MAPPING_SCHEMA: Schema = is.record(
  {
    mapping_version: is.VERSION,
    source: is.described("A flow's target, or another table on the models' connection.", is.TEXT),
    target: is.described("The entity that it builds.", is.TEXT),
    key: is.mapOf(is.MEMBER, is.record({ from: is.PATH }, CHAIN)),
  },
  {
    fields: is.mapOf(is.MEMBER, FIELD),
    unmapped: is.described("Columns that no field reads. A reject keeps them.", is.listOf(is.PATH)),
    source_holds: is.described("Whether a row that leaves the source was deleted (`all_rows`), or has aged out.", {
      enum: SOURCE_HOLDS,
    }),
    freshness: is.record({ warn_after: is.DURATION, error_after: is.DURATION }),
  },
);
