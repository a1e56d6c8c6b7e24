import { describe, expect, test } from "vitest";
import { readStepRegistry } from "../../compiler/models/read/steps/read-registry.js";
import { faults, INGESTED, INGESTION_COLUMNS, useWarehouse } from "../models/warehouse.js";
import { postgresUrl } from "../support/postgres.js";

const CATALOG = `{catalog_version: 1, vertical: tests,
  fx_rates: {relation: fx, from: base, to: quote, rate: rate, valid_from: since, valid_to: until},
  canonical_fields: {total: {entity: thing, type: int, recipes: [
    {id: or_zero, requires: [a], expr: "coalesce(a, 0)"},
    {id: read, requires: [a], types: {a: string}, expr: "coalesce(cast(a as int), 0)"},
    {id: in_arm, requires: [a], types: {a: string}, expr: "case when a = 'n/a' then -1 else coalesce(cast(a as int), 0) end"},
    {id: in_test, requires: [a], types: {a: string}, expr: "case when a = 'n/a' then -1 when cast(a as int) > 5 then 1 else 0 end"},
    {id: around, requires: [a], types: {a: string}, expr: "coalesce(case a when 'n/a' then -1 when 'ten' then cast(a as int) end, 0)"},
    {id: unknown, requires: [a], types: {a: string}, expr: "case when nullif(a, 'n/a') <> '' then cast(a as int) else 7 end"},
    {id: guarded, requires: [a], types: {a: string}, expr: "case when a <> 'n/a' and cast(a as int) > 5 then 1 else 0 end"},
    {id: fallback, requires: [a], types: {a: string}, expr: "coalesce(nullif(strpos(a, '/'), 0), cast(a as int), 0)"}]}}}`;
const RATES = `CREATE SCHEMA silver; CREATE TABLE silver.fx AS
  SELECT 'NOK' AS base, 'EUR' AS quote, 0.1 AS rate, date '2024-01-02' AS since, date '2024-01-03' AS until`;
const OR_ZERO = {
  "or_zero.yaml": `{ref: or_zero, kind: sql_macro, version: 1, determinism: pure, runtime_lock: abc, accepts: {n: int},
    outputs: {out: {grain: a value, key: [v], produces: {v: {type: int}}}}}`,
  "or_zero.sql": "coalesce(:n, 0)",
};
const TOTAL = "int, canonical: total";

describe.skipIf(!postgresUrl)("a value that cannot be read", () => {
  const start = useWarehouse();

  // The field's type and mapping; the column's type, with a bad value and a good one; what the good one and null give.
  test.each([
    [
      "timestamp",
      "from: $.v, transform: [{parse_ts: ISO8601}, {to_utc: Asia/Tokyo}]",
      "text",
      "2024-01-01T10:00Z",
      "2024-01-01T10:00",
      ["2024-01-01 01:00:00", "∅"],
      "ISO8601_INSTANT",
    ],
    [
      "timestamp",
      "from: $.v, transform: [{parse_ts: ISO8601}]",
      "text",
      "2024-01-01T10:00+01",
      "2024-01-01T10:00",
      ["2024-01-01 10:00:00", "∅"],
      "read it with `{parse_ts: ISO8601_INSTANT}`",
    ],
    [
      "timestamp",
      "from: $.v, transform: [{parse_ts: ISO8601_INSTANT}]",
      "text",
      "2024-01-01T10:00",
      "2024-01-01T10:00+01",
      ["2024-01-01 09:00:00", "∅"],
      "read it with `{parse_ts: ISO8601}`",
    ],
    [
      '"decimal(4,1)"',
      "from: $.v, currency_in: NOK, transform: [{to_decimal: [4, 1]}, {convert: [NOK, EUR, day]}]",
      "text",
      "10",
      "20",
      ["2.0", "∅"],
      "no exchange rate from NOK to EUR at 2024-01-01",
    ],
    ["int", "from: $.v, transform: [to_int, {coalesce: 0}]", "text", "ten", "10", ["10", "0"], "to int: ten"],
    ["int", "from: $.v, transform: [{nullif: n/a}, to_int]", "text", "ten", "n/a", ["∅", "∅"], "to int: ten"],
    [
      "int",
      "from: $.v, transform: [{nullif: n/a}, to_int, {coalesce: 0}, abs]",
      "text",
      "ten",
      "n/a",
      ["0", "0"],
      "to int: ten",
    ],
    ["string", "from: $.v.a, transform: [{coalesce: none}]", "text", "{", "{}", ["none", "none"], "to variant: {"],
    [TOTAL, "recipe: or_zero, from: {a: $.v}", "text", "ten", "10", ["10", "0"], "to decimal: ten"],
    [TOTAL, "recipe: read, from: {a: $.v}", "text", "ten", "10", ["10", "0"], "to int: ten"],
    // The good value never reaches the cast.
    [TOTAL, "recipe: in_arm, from: {a: $.v}", "text", "ten", "n/a", ["-1", "0"], "to int: ten"],
    [TOTAL, "recipe: in_test, from: {a: $.v}", "text", "ten", "n/a", ["-1", "0"], "to int: ten"],
    [TOTAL, "recipe: around, from: {a: $.v}", "text", "ten", "n/a", ["-1", "0"], "to int: ten"],
    [TOTAL, "recipe: unknown, from: {a: $.v}", "text", "ten", "n/a", ["7", "7"], "to int: ten"],
    [TOTAL, "recipe: guarded, from: {a: $.v}", "text", "ten", "n/a", ["0", "0"], "to int: ten"],
    [TOTAL, "recipe: fallback, from: {a: $.v}", "text", "ten", "n/a", ["2", "0"], "to int: ten"],
    [TOTAL, "recipe: or_zero, from: {a: $.v}", "numeric", "2.5", "2.0", ["2", "0"], "to int: 2.5"],
    ["int", "from: $.v", "float8", "2.5", "2", ["2", "∅"], "to int: 2.5"],
  ])(
    "as %s by {%s}, from %s, stops the run or is quarantined",
    async (type, mapped, column, bad, good, stored, words) => {
      const project = await start(
        `${RATES}; CREATE TABLE raw (id int, v ${column}, day date, ${INGESTION_COLUMNS});
       INSERT INTO raw VALUES (1, '${bad}', '2024-01-01'), (2, '${good}', '2024-01-02'), (3, NULL, NULL)`,
        {
          catalog: CATALOG,
          model: `{spec_version: 1, entities: {thing: {grain: a thing, key: [id], fields: {id: {type: int}, day: {type: date}, v: {type: ${type}}}}}}`,
          raw: `{mapping_version: 1, source: raw, target: thing, key: {id: {from: $.id}}, ${INGESTED}, fields: {day: {from: $.day}, v: {${mapped}}}}`,
        },
      );
      expect(await project.ferryc("run")).toMatchObject({ exit: 7, output: expect.stringContaining(words) });

      project.edit("model", "key:", "quarantine: {retention: 1d}, key:");
      expect(faults(await project.run())).toEqual([]);
      expect(
        await project.rows(
          "SELECT v FROM silver.thing ORDER BY id; SELECT key_values, failed_rules FROM silver.thing__reject",
        ),
      ).toEqual([...stored, '{"id": 1}|{v_coercible}']);
    },
  );

  test("is not hidden by a macro that replaces null", async () => {
    const project = await start(
      `CREATE TABLE raw (id int, v text, ${INGESTION_COLUMNS}); INSERT INTO raw VALUES (1, 'ten'), (2, NULL)`,
      {
        model: `{spec_version: 1, entities: {thing: {grain: a thing, key: [id], quarantine: {retention: 1d}, fields: {id: {type: int}, v: {type: int}}}}}`,
        raw: `{mapping_version: 1, source: raw, target: thing, key: {id: {from: $.id}}, ${INGESTED},
          fields: {v: {from: $.v, transform: [to_int, {step: or_zero@1}]}}}`,
      },
      { steps: readStepRegistry(new Map(Object.entries(OR_ZERO))).registry },
    );
    expect(faults(await project.run())).toEqual([]);
    expect(await project.rows("SELECT id, v FROM silver.thing; SELECT failed_rules FROM silver.thing__reject")).toEqual(
      ["2|0", "{v_coercible}"],
    );
  });
});
