import { describe, expect, test } from "vitest";
import { TRANSFORMS } from "../../compiler/models/resolve/transforms/transforms.js";
import { quoteText } from "../../runtime/postgres/quote.js";
import { postgresUrl } from "../support/postgres.js";
import { FAILS, TRANSFORM_CASES } from "./transform-cases.js";
import { faults, INGESTED, INGESTION_COLUMNS, useWarehouse } from "./warehouse.js";

const entity = (fields, more = "") =>
  `{spec_version: 1, entities: {thing: {grain: a thing, key: [id], fields: {id: {type: int}, ${fields}}, ${more}}}}`;
const mapping = (fields, more = "") =>
  `{mapping_version: 1, source: raw, target: thing, key: {id: {from: $.id}}, fields: {${fields}}, ${more}}`;

test("every transform has a case", () => {
  const chains = TRANSFORM_CASES.map(([chain]) => chain).join(" ");
  expect([...TRANSFORMS.keys()].filter((name) => !new RegExp(`\\b${name}\\b`).test(chains))).toEqual(["convert"]);
});

describe.skipIf(!postgresUrl)("values", () => {
  const start = useWarehouse();

  test("each chain gives its results, and null for null", async () => {
    const cases = TRANSFORM_CASES.map(([chain, type, results], at) => ({ name: `case_${at}`, chain, type, results }));
    const tables = cases.map(({ name, results }) => {
      const texts = [...Object.keys(results).map(quoteText), "NULL"];
      return `CREATE TABLE ${name} (v text, ${INGESTION_COLUMNS}); INSERT INTO ${name} VALUES (${texts.join("), (")});`;
    });
    const entities = cases.map(
      ({ name, type }) =>
        `${name}: {grain: a value, key: [id], fields: {id: {type: int}, v: {type: "${type}"}}, quarantine: {retention: 1d}}`,
    );
    const mappings = cases.map(({ name, chain }) => [
      name,
      `{mapping_version: 1, source: ${name}, target: ${name}, key: {id: {from: $._source_row_id}}, fields: {v: {from: $.v, transform: [${chain}]}}, ${INGESTED}}`,
    ]);
    const project = await start(tables.join("\n"), {
      model: `{spec_version: 1, entities: {${entities.join(", ")}}}`,
      ...Object.fromEntries(mappings),
    });
    expect(faults(await project.run())).toEqual([]);

    for (const { name, chain, results } of cases) {
      const rows = await project.rows(`SELECT kept.id IS NULL, kept.v FROM ${name} AS source
        LEFT JOIN silver.${name} AS kept USING (_source_row_id) ORDER BY _source_row_id`);
      const found = rows.map((row) => (row.startsWith("t") ? FAILS : row.slice(2)));
      expect
        .soft(Object.fromEntries(Object.keys(results).map((text, at) => [text, found[at]])), chain)
        .toEqual(results);
      if (!chain.includes("coalesce")) expect.soft(found.at(-1), chain).toBe("∅");
    }
  });

  test("a typed column is cast straight, or enters a chain as its text", async () => {
    const columns = {
      rounded: ["int", "$.money, transform: [{to_decimal: [9, 1]}, to_int]", "3"],
      exact: ['"decimal(20,17)"', "$.real", "0.30000000000000004"],
      instant: ["timestamp", "$.at", "2025-02-28 23:30:00"],
      utc_day: ["date", "$.at", "2025-02-28"],
      parsed: ["timestamp", "$.at, transform: [{parse_ts: ISO8601_INSTANT}]", "2025-02-28 23:30:00"],
      day_text: ["string", "$.day, transform: [{split_part: ['-', 3]}]", "09"],
      unpadded: ["string", "$.code, transform: [{concat: '!'}]", "ab!"],
      label: ["string", "$.mood, transform: [upper]", "GLAD"],
      flag: ["int", "$.yes", "1"],
      tags: ["variant", "$.tags", '["a", "b"]'],
      inner: ["variant", "$.doc.a", '{"b": "7"}'],
      deep: ["int", "$.doc.a.b", "7"],
      absent: ["string", "$.doc.z.b", "∅"],
      from_text: ["bool", "$.doc_text.ok", "t"],
      scalar: ["string", "$.word", "hi"],
      nothing: ["variant", "$.json_null", "∅"],
    };
    const each = (write) =>
      Object.entries(columns)
        .map(([name, parts]) => `${name}: ${write(parts)}`)
        .join(", ");
    const project = await start(
      `CREATE TYPE mood AS ENUM ('glad');
       CREATE TABLE raw AS SELECT 1::smallint AS id, 2.5 AS money, 0.1::float8 + 0.2 AS real, timestamptz '2025-03-01 00:30+01' AS at,
         date '2025-04-09' AS day, 'ab'::char(5) AS code, 'glad'::mood AS mood, true AS yes, ARRAY['a', 'b'] AS tags,
         '{"a": {"b": "7"}}'::json AS doc, '{"ok": true}' AS doc_text, '"hi"'::jsonb AS word, 'null'::jsonb AS json_null`,
      { model: entity(each(([type]) => `{type: ${type}}`)), raw: mapping(each(([, from]) => `{from: ${from}}`)) },
    );
    expect(faults(await project.run())).toEqual([]);
    const [row] = await project.rows(`SELECT "${Object.keys(columns).join('", "')}" FROM silver.thing`);
    expect(row.split("|")).toEqual(Object.values(columns).map(([, , result]) => result));
  });

  test("reading an instant as a wall clock is refused", async () => {
    const project = await start("CREATE TABLE raw AS SELECT 1 AS id, now() AS at", {
      model: entity("at: {type: timestamp}"),
      raw: mapping("at: {from: $.at, transform: [{parse_ts: ISO8601}]}"),
    });
    const { exit, stderr } = await project.ferryc("compile");
    expect([exit, stderr]).toEqual([4, expect.stringContaining("would fail on every row")]);
  });

  test.each([
    ["int", "$.v, transform: [{coalesce: '0'}, to_int]", "'x'", "thing.v: cannot convert to int: x"],
    [
      "timestamp",
      "$.v, transform: [{parse_ts: ISO8601}]",
      "'2025-02-30T09:00+02:00'",
      "thing.v: cannot convert to timestamp: 2025-02-30T09:00+02:00",
    ],
    ["int", "$.v, transform: [to_int]", "'1.5'", "thing.v: cannot convert to int: 1.5"],
    [
      "date",
      "$.v, transform: [{parse_date: '%d/%m/%Y'}]",
      "'31/04/2025'",
      "thing.v: cannot convert to date: 31/04/2025",
    ],
    ["bool", "$.v", "'maybe'", "thing.v: cannot convert to bool: maybe"],
    ['"decimal(4,2)"', "$.v", "'NaN'::numeric(4,2)", "thing.v: cannot convert to decimal(4,2): NaN"],
    ["string", "$.v.a", "'{oops'", "raw.v: cannot convert to variant: {oops"],
  ])("outside the quality system, a failed cast to %s stops the run", async (type, from, value, message) => {
    const project = await start(`CREATE TABLE raw AS SELECT 1 AS id, ${value} AS v`, {
      model: entity(`v: {type: ${type}}`),
      raw: mapping(`v: {from: ${from}}`),
    });
    const report = await project.run();
    expect([report.exit, ...faults(report)]).toEqual([
      7,
      `failed silver.thing: ${message}. No model table was changed`,
    ]);
    expect(await project.rows("SELECT to_regclass('silver.thing')")).toEqual(["∅"]);
  });

  test.each([
    ["a / b", "decimal(6,3)", "3.500"],
    ["a / (b - 2)", "decimal(6,3)", "∅"],
    ["-a % b * 1.5", "decimal(6,1)", "-1.5"],
    ["round(a / 3, 1) + abs(-b) + floor(a) + power(b, 3)", "decimal(6,1)", "19.3"],
    ["2000000000 * 2 + a", "int", "4000000007"],
    ["case when a between 1 and b then 'in' when s ilike 'É_X%' then upper(s) || '!' end", "string", "É-X!"],
    ["case b when 1 then 0.5 when 2 then 10 else null end", "decimal(6,1)", "10.0"],
    ["coalesce(nullif(a, 7), greatest(b, 1))", "int", "2"],
    ["a not in (1, 2) and s is not null and (a > b) is true and a is distinct from b", "bool", "t"],
    ["s < 'z' or 'B' > 'a'", "bool", "f"],
    ["lpad(substr(s, b + 1), b, '0') || cast(a as string) || left(s, 1)", "string", "0x7é"],
    ["length(s) + strpos(s, 'x') + cast('5' as int)", "int", "11"],
    ["regexp_like(s, 'x$') and starts_with(s, 'é')", "bool", "t"],
    ["greatest(x, y)", "int", "10"],
    ["case when y > 9 then s end", "string", "é-x"],
    ["s || a || concat('/', b, d)", "string", "é-x7/22025-02-27"],
    ["extract(year from d) - a", "int", "2018"],
    ["d + a", "date", "2025-03-06"],
    ["d - date_trunc('month', d) + date_part('quarter', d)", "int", "27"],
    ["mod(-a, b) + sign(-a) + sqrt(a + b) + pow(b, 2) + ceiling(a / 2)", "decimal(6,1)", "9.0"],
    ["interval '2 days' + d + interval '1' year - INTERVAL 1 Quarter", "date", "2025-12-01"],
    ["cast(d + interval '1 month' + interval '-90 minutes' as string)", "string", "2025-03-26 22:30:00"],
    ["d >= '2025-02-27'", "bool", "t"],
    ["'B' between 'A' and 'a' and upper(s) not between lower('A') and greatest('b', 'z')", "bool", "t"],
    ["upper(s) || least(s, 'z') || regexp_replace(s, 'x', lower('Y'))", "string", "É-Xzé-y"],
    ["concat_ws(b, a between 8 and null, '5%' like '5x%' escape right(s, 1))", "string", "false2true"],
  ])("the recipe %s", async (expr, type, result) => {
    const recipe = `{id: r, requires: [a, b, s, d, x, y], types: {a: int, b: int, d: date}, expr: "${expr}"}`;
    const project = await start(
      "CREATE TABLE raw AS SELECT 1 AS id, '7' AS a, 2 AS b, '9' AS x, '10' AS y, 'é-x' AS s, date '2025-02-27' AS d",
      {
        catalog: `{catalog_version: 1, vertical: tests, canonical_fields: {v: {entity: thing, type: "${type}", recipes: [${recipe}]}}}`,
        model: entity(`v: {type: "${type}", canonical: v}`),
        raw: mapping("v: {recipe: r, from: {a: $.a, b: $.b, s: $.s, d: $.d, x: $.x, y: $.y}}"),
      },
    );
    expect(faults(await project.run())).toEqual([]);
    expect(await project.rows("SELECT v FROM silver.thing")).toEqual([result]);
  });

  test("convert takes the rate in force, through a second currency too, and two rates stop the run", async () => {
    const project = await start(
      `CREATE SCHEMA silver;
       CREATE TABLE silver.fx ("from" text, "to" text, rate numeric, day date, until date);
       INSERT INTO silver.fx VALUES ('NOK', 'EUR', 0.1, '2025-01-01', '2025-02-01'), ('NOK', 'EUR', 0.2, '2025-02-01', NULL), ('EUR', 'USD', 1.5, '2025-01-01', NULL);
       CREATE TABLE raw AS SELECT * FROM (VALUES (1, '10', 'NOK', date '2025-01-31'), (2, '10', 'NOK', '2025-02-01'),
         (3, NULL, 'NOK', '2024-12-31')) AS given (id, rate, "from", day)`,
      {
        catalog:
          "{catalog_version: 1, vertical: tests, fx_rates: {relation: fx, from: from, to: to, rate: rate, valid_from: day, valid_to: until}}",
        model: entity('rate: {type: "decimal(6,2)"}, from: {type: string}, day: {type: date}'),
        raw: mapping(`from: {from: $.from}, day: {from: $.day}, rate: {from: $.rate, currency_in: {column: from},
          transform: [{to_decimal: [6, 2]}, {convert: [from, EUR, day]}, {convert: [EUR, USD, day]}]}`),
      },
    );
    expect(faults(await project.run())).toEqual([]);
    expect(await project.rows("SELECT rate FROM silver.thing ORDER BY id")).toEqual(["1.50", "3.00", "∅"]);

    await project.rows("INSERT INTO silver.fx VALUES ('NOK', 'EUR', 0.3, '2030-01-01', NULL)");
    expect(faults(await project.run())).toEqual([]);
    await project.rows("INSERT INTO silver.fx VALUES ('NOK', 'EUR', 0.3, '2025-01-15', '2025-02-01')");
    expect(faults(await project.run())).toEqual([
      expect.stringContaining("two rates to EUR are in force at once, for NOK from 2025-01-15"),
    ]);
  });
});
