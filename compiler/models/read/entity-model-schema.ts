import type { Schema } from "../../syntax/yaml/index.js";
import * as is from "./schema-parts.js";

const FIELD = is.record(
  { type: is.TYPE },
  {
    required: is.described("Every mapping must map it. This does not check for null.", is.BOOLEAN),
    canonical: is.described("The catalog's field whose unit, tax basis and currency it takes.", is.TEXT),
    renamed_from: is.TEXT,
    assert: is.described(
      "Checks on the stored values, which report and never block.",
      is.record(
        {},
        {
          min: is.BOUND,
          max: is.BOUND,
          not_null: is.BOOLEAN,
          enum: is.listOf({ type: ["string", "integer"] }, 1),
          regex: is.TEXT,
        },
      ),
    ),
  },
);

export const EXPRESSION_RULE: Schema = is.record({
  rule: { const: "expression" },
  name: is.RULE_NAME,
  expr: is.EXPRESSION,
  on_fail: is.DISPOSITION,
});

const ROW_RULE = is.tagged("rule", {
  expression: EXPRESSION_RULE,
  referential: is.record({
    rule: {},
    via: is.TEXT,
    on_missing: {
      ...is.oneWordOf(["unknown_member", "quarantine", "flag"]),
      "x-ferry-help": "to stop a run on orphans, write a `reconcile` check",
    },
  }),
});

const ENTITY = is.record(
  {
    grain: is.described("What one row is, in words.", is.TEXT),
    key: is.setOf(is.TEXT, 1),
    fields: is.mapOf(is.MEMBER, FIELD, 1),
  },
  {
    scd: is.described("`type2` keeps every version of a row.", is.oneWordOf(["type1", "type2"])),
    partition_by: is.setOf(is.PARTITION),
    materialization: is.MATERIALIZATION,
    arrival_lag: is.described("How far back SQLMesh reprocesses partitions.", is.DURATION),
    quality: is.listOf(ROW_RULE),
    dedupe: is.record({ keep: is.oneWordOf(["latest_by"]), field: is.TEXT }, { tie_break: is.setOf(is.TEXT) }),
    quarantine: is.record({ retention: is.DURATION }, { redact: is.setOf(is.PATH) }),
  },
);

const RELATIONSHIP = is.record({
  name: is.TEXT,
  from: is.TEXT,
  to: is.TEXT,
  via: is.described("Each column of `from`, with the column of `to` that it equals.", is.mapOf(is.TEXT, is.TEXT, 1)),
  cardinality: is.CARDINALITY,
});

const SIDE = is.described("`<agg>(<entity>.<column>) by <columns>`, or `<entity>.<column>`.", is.TEXT);

const RECONCILE = is.record({
  name: is.RULE_NAME,
  left: SIDE,
  right: SIDE,
  tolerance: { type: ["string", "number"] },
  on_fail: is.oneWordOf(["flag", "fail"]),
});

export const ENTITY_MODEL_SCHEMA: Schema = is.record(
  { spec_version: is.VERSION, entities: is.mapOf(is.IDENT, ENTITY) },
  { relationships: is.listOf(RELATIONSHIP), reconcile: is.listOf(RECONCILE) },
);
