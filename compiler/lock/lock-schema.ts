import { closed } from "../config/schemas/index.js";
import type { Schema } from "../syntax/yaml/index.js";

const TEXT: Schema = { type: "string" };
const TEXTS: Schema = { type: "array", items: TEXT };
const FIELD = closed(
  {
    type: TEXT,
    nullable: { type: "boolean" },
    declared: TEXT,
    format: TEXT,
    labels: TEXTS,
    kinds: TEXTS,
    new: { type: "boolean" },
  },
  "type",
);
const CSV = closed(
  {
    separator: TEXT,
    header_line: { type: "integer", minimum: 0 },
    padded: { type: "boolean" },
    headers: { type: "array", items: { anyOf: [TEXT, { type: "boolean" }], title: "a header, or `false`" } },
    names: { type: "array", items: { type: "string" } },
    units: TEXTS,
    subtotals: { type: "boolean" },
    total: { anyOf: [TEXT, { type: "boolean" }], title: "the total's label, or `false`" },
    footer: TEXT,
  },
  "separator",
  "header_line",
  "headers",
);
const ENTITY = closed(
  {
    relation: closed({ schema: TEXT, name: TEXT }, "name"),
    includes: TEXTS,
    csv: CSV,
    key: TEXTS,
    empty: { type: "boolean" },
    fields: { type: "object", additionalProperties: { anyOf: [TEXT, FIELD], title: "a type, or `{type, ...}`" } },
  },
  "key",
  "fields",
);

/** The shape of `sources.lock.yaml`. */
export const LOCK_SCHEMA = closed(
  {
    lock_version: {},
    listed: { type: "object", additionalProperties: TEXTS },
    copied_schema: { type: "object", additionalProperties: { type: "object", additionalProperties: TEXT } },
    entities: { type: "object", additionalProperties: ENTITY },
  },
  "entities",
);
