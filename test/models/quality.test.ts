import { describe, expect, test } from "vitest";
import { postgresUrl } from "../support/postgres.js";
import { faults, INGESTED, INGESTION_COLUMNS, useWarehouse } from "./warehouse.js";

const FIELDS = "id: {type: int}, n: {type: int}, s: {type: string}, d: {type: date}";
const KEPT = "quarantine: {retention: 2d}";
const LATEST = "dedupe: {keep: latest_by, field: d, tie_break: [_load_id]}";
const STORED = "SELECT id, n, _quality_flags FROM silver.thing ORDER BY id";
const REJECTS = "SELECT _source_row_id, failed_rules, resolved_at IS NOT NULL FROM silver.thing__reject ORDER BY 1";

describe.skipIf(!postgresUrl)("the quality system", () => {
  const start = useWarehouse();
  const things = (rows, { entity = KEPT, fields = FIELDS, n = "", s = "", d = "", unmapped = INGESTED } = {}) =>
    start(
      `CREATE TABLE raw (id text, n text, s text, d text, note text DEFAULT 'private', ${INGESTION_COLUMNS}); INSERT INTO raw VALUES ${rows}`,
      {
        model: `{spec_version: 1, entities: {thing: {grain: a thing, key: [id], fields: {${fields}}, ${entity}}}}`,
        raw: `{mapping_version: 1, source: raw, target: thing, key: {id: {from: $.id}}, ${unmapped},
        fields: {n: {from: $.n, quality: [${n}]}, s: {from: $.s, quality: [${s}]}, d: {from: $.d, quality: [${d}]}}}`,
      },
    );

  test("every rule is evaluated, named and sorted, and null breaks only not_null", async () => {
    const project = await things(
      "(1, 5, 'ab', '2025-01-01'), (2, 11, 'é😀éé', '2024-12-31'), (3, NULL, NULL, NULL), (4, 'x', 'A', '2025-06-01')",
      {
        entity: `${KEPT}, quality: [{rule: expression, name: odd, expr: n % 2 = 1 and n < 10, on_fail: flag}]`,
        n: `{rule: coercible, on_fail: flag}, {rule: range, max: 10.5, on_fail: flag}, {rule: range, max: 10, on_fail: flag},
        {rule: in_set, values: [5, "6"], on_fail: flag}`,
        s: `{rule: not_null, on_fail: flag}, {rule: length, min: 2, max: 4, on_fail: flag}, {rule: pattern, regex: '^[a-z]+$|^A$', on_fail: flag}`,
        d: "{rule: range, min: 2025-01-01, on_fail: flag}",
      },
    );
    expect(faults(await project.run())).toEqual([]);
    expect(await project.rows(STORED)).toEqual([
      "1|5|{}",
      "2|11|{d_range_min,n_in_set,n_range_max,n_range_max_2,odd,s_pattern}",
      "3|∅|{s_not_null}",
      "4|∅|{n_coercible,s_length}",
    ]);
  });

  test("unique looks within a partition, after dedupe, and fails every row that shares a value", async () => {
    const project = await things(
      "(1, 1, 'a', '2025-01-01'), (2, 2, 'a', '2025-01-31'), (3, 3, 'a', '2025-02-01'), (4, 4, NULL, '2025-02-01'), (5, 5, NULL, '2025-02-01'), (3, 6, 'a', '2025-02-02')",
      { entity: `${KEPT}, ${LATEST}, partition_by: ["months(d)"]`, s: "{rule: unique, on_fail: flag}" },
    );
    await project.run();
    expect(await project.rows(STORED)).toEqual(["1|1|{s_unique}", "2|2|{s_unique}", "3|6|{}", "4|4|{}", "5|5|{}"]);
  });

  test("dedupe may sort on the key, and Postgres can convert and sort its rows in parallel", async () => {
    const project = await things("(1, 1, 'a', '2025-01-02'), (1, 2, 'a', '2025-01-01'), (1, 3, 'a', '2025-01-02')", {
      entity: `${KEPT}, dedupe: {keep: latest_by, field: id, tie_break: [d, s]}`,
    });
    await project.run();
    expect(await project.rows(STORED)).toEqual(["1|3|{}"]);
    await project.ferryc("compile");
    const [compute] = /^CREATE TEMP[^;]*/m.exec(project.read("compiled/models/silver/thing.sql"));
    await project.rows(project.read("compiled/models/functions.sql"));
    const free = ["min_parallel_table_scan_size", "parallel_setup_cost", "parallel_tuple_cost"];
    const plan = await project.rows(`${free.map((name) => `SET LOCAL ${name} = 0;`).join("")} EXPLAIN ${compute}`);
    expect(plan.join(" ")).toMatch(/Gather Merge.*Sort.*Parallel Seq Scan/);
  });

  test("a bad newest row is rejected, and no older one takes its place", async () => {
    const project = await things(
      "(1, 1, 'a', '2025-01-01'), (1, 'x', 'a', '2025-01-02'), (NULL, 2, 'a', NULL), (NULL, 3, 'a', NULL)",
      { entity: `${KEPT}, ${LATEST}` },
    );
    await project.run();
    expect(await project.rows(`${STORED}; ${REJECTS}`)).toEqual(["∅|3|{}", "2|{n_coercible}|f"]);
    expect(
      await project.rows(
        "SELECT rows_evaluated, rows_quarantined, rows_deduped, mapping FROM gold.mart_data_quality WHERE rule = '(entity)'",
      ),
    ).toEqual(["2|1|2|raw->thing"]);
  });

  test("a reject keeps what is read or listed, less what is redacted, and its first sighting", async () => {
    const project = await things("(1, 'x', 'a', NULL)", { unmapped: INGESTED.replace("]", ", $.note]") });
    await project.run();
    expect(
      await project.rows("SELECT raw - '_ingested_at', key_values, mapping_version FROM silver.thing__reject"),
    ).toEqual([
      '{"d": null, "n": "x", "s": "a", "id": "1", "note": "private", "_load_id": "L1", "_source_row_id": 1}|{"id": 1}|1',
    ]);
    project.edit("model", "2d", "2d, redact: [$.note.inner]");
    await project.rows("UPDATE raw SET _ingested_at = '2024-02-01Z', _load_id = 'L2'");
    await project.run();
    expect(
      await project.rows("SELECT raw ? 'note', _load_id, first_seen::date, last_seen::date FROM silver.thing__reject"),
    ).toEqual(["f|L2|2024-01-01|2024-02-01"]);
  });

  test("asserts report and never block", async () => {
    const asserted = FIELDS.replace("n: {type: int", "n: {type: int, assert: {min: 2, max: 3, not_null: true}").replace(
      "s: {type: string",
      "s: {type: string, assert: {enum: [a], regex: b}",
    );
    const project = await things("(1, 1, 'a', NULL), (2, NULL, 'abc', NULL)", { fields: asserted, entity: "" });
    const report = await project.run();
    expect([report.exit, ...faults(report)]).toEqual([
      0,
      "warned thing_n_not_null: 1 violation. `n` should not be null | id = 2, n = null",
      "warned thing_n_min: 1 violation. `n` should be at least 2 | id = 1, n = 1",
      "warned thing_s_enum: 1 violation. `s` should be one of a | id = 2, s = abc",
      "warned thing_s_regex: 1 violation. `s` should match b | id = 1, s = a",
    ]);
  });

  test.each([
    ["INSERT INTO raw VALUES (1, 2)", /^failed thing_key_unique: 1 violation.* \| id = 1$/],
    [
      "INSERT INTO raw VALUES (2, 100, 'a', 'x')",
      /^failed thing_n_range_max: .* \| id = 2, n = 100, _source_row_id = 2$/,
    ],
    [
      "INSERT INTO raw (id, _source_row_id) VALUES (2, 1)",
      /^failed thing_ingestion_metadata: .* \| _source_row_id = 1/,
    ],
    ["INSERT INTO raw (id, _load_id) VALUES (2, NULL)", /^failed thing_ingestion_metadata: .* \| _source_row_id = 2/],
  ])("after %s, a blocking audit names the rows and leaves every table as it was", async (change, fault) => {
    const project = await things("(1, 1, 'a', NULL)", { n: "{rule: range, max: 99, on_fail: fail}" });
    await project.run();
    const everything = "TABLE silver.thing; TABLE silver.thing__reject; TABLE gold.mart_data_quality";
    const before = await project.rows(everything);
    await project.rows(`${change}; INSERT INTO raw (id, n, _source_row_id) VALUES (8, 'x', 8), (9, 9, 9)`);
    const report = await project.run();
    expect([report.exit, ...faults(report)]).toEqual([7, expect.stringMatching(fault)]);
    expect(await project.rows(everything)).toEqual(before);
  });

  test("a fail rule also stops a run for a stored row that an earlier one only flagged", async () => {
    const project = await things("(1, 100)", {
      entity: `${KEPT}, materialization: incremental_by_key`,
      n: "{rule: range, max: 99, on_fail: flag}",
    });
    await project.run();
    await project.rows("UPDATE raw SET id = 2, n = 1");
    project.edit("raw", "flag", "fail");
    expect(faults(await project.run())).toEqual([expect.stringMatching(/^failed thing_n_range_max: .* id = 1/)]);
  });

  test("a quarantined parent is missing, and replay takes parents first", async () => {
    const project = await start(
      `CREATE TABLE shops (id int, size int, ${INGESTION_COLUMNS}); INSERT INTO shops VALUES (1, 5), (2, -1);
       CREATE TABLE bills (id int, shop numeric, ${INGESTION_COLUMNS}); INSERT INTO bills VALUES (1, 1), (2, 2), (3, NULL), (4, 9)`,
      {
        model: `{spec_version: 1, relationships: [{name: At Shop, from: bill, to: shop, via: {shop: id}, cardinality: many_to_one}], entities: {
          bill: {grain: a bill, key: [id], fields: {id: {type: int}, shop: {type: int}}, ${KEPT}, quality: [{rule: referential, via: At Shop, on_missing: quarantine}]},
          shop: {grain: a shop, key: [id], fields: {id: {type: int}, size: {type: int}}, ${KEPT}}}}`,
        shops: `{mapping_version: 1, source: shops, target: shop, key: {id: {from: $.id}}, ${INGESTED}, fields: {size: {from: $.size, quality: [{rule: range, min: 0, on_fail: quarantine}]}}}`,
        bills: `{mapping_version: 1, source: bills, target: bill, key: {id: {from: $.id}}, ${INGESTED}, fields: {shop: {from: $.shop}}}`,
      },
    );
    await project.run();
    expect(await project.rows("SELECT id FROM silver.bill ORDER BY 1")).toEqual(["1", "3"]);
    project.edit("shops", "min: 0", "min: -1");
    await project.replay();
    expect(
      await project.rows(
        "SELECT id FROM silver.bill ORDER BY 1; SELECT failed_rules FROM silver.bill__reject WHERE resolved_at IS NULL",
      ),
    ).toEqual(["1", "2", "3", "{at_shop_referential}"]);
  });

  test("replay writes one passer per key, only over a row that it outranks", async () => {
    const project = await things(
      "(1, -1, 'a', '2025-01-05'), (2, -1, 'a', '2025-01-05'), (3, -1, 'a', '2025-01-05'), (4, -9, '', '2025-01-05')",
      {
        entity: `${KEPT}, ${LATEST}, materialization: incremental_by_key`,
        n: "{rule: range, min: 0, on_fail: quarantine}",
      },
    );
    await project.run();
    await project.rows(
      "DELETE FROM raw; INSERT INTO raw VALUES (1, 10, 'a', '2025-01-04'), (2, 20, 'a', '2025-01-06'), (3, -2, 'a', '2025-01-06')",
    );
    await project.run();
    project.edit("raw", "min: 0", "min: -5");
    project.edit("raw", "$.s, quality: [", "$.s, quality: [{rule: length, min: 1, on_fail: flag}");
    const expected = [
      "1|-1|{}",
      "2|20|{}",
      "3|-2|{}",
      "1|{n_range_min}|t",
      "2|{(superseded)}|f",
      "3|{(superseded)}|f",
      "4|{n_range_min,s_length_min}|f",
      "7|{n_range_min}|t",
    ];
    const report = await project.replay();
    expect(report.models.map(({ effect, rows }) => `${rows} ${effect}`)).toEqual(["2 resolved", "3 still quarantined"]);
    expect(await project.rows(`${STORED}; ${REJECTS}`)).toEqual(expected);
    await project.replay();
    expect(await project.rows(`${STORED}; ${REJECTS}`)).toEqual(expected);
  });

  test("replay holds unique against the stored rows, and opens a version of a type2 row", async () => {
    const project = await things("(1, 1, 'a', NULL), (2, 2, 'b', NULL)", {
      entity: `${KEPT}, scd: type2`,
      n: "{rule: range, min: 0, on_fail: quarantine}",
      s: "{rule: unique, on_fail: quarantine}",
    });
    await project.run();
    await project.rows("DELETE FROM raw; INSERT INTO raw VALUES (1, -1, 'a'), (3, -1, 'b')");
    await project.run();
    project.edit("raw", "min: 0", "min: -5");
    expect(faults(await project.replay())).toEqual([]);
    expect(
      await project.rows(`SELECT id, n, valid_to IS NULL FROM silver.thing ORDER BY id, valid_from; ${REJECTS}`),
    ).toEqual(["1|1|f", "1|-1|t", "2|2|t", "3|{n_range_min}|t", "4|{s_unique}|f"]);
  });

  test("prune goes by the time of resolution, or else of the last sighting", async () => {
    const project = await things("(1, 'x'), (2, 'x'), (3, 'x'), (4, 'x')");
    expect(await project.prune()).toEqual([]);
    await project.run();
    await project.rows(`UPDATE silver.thing__reject SET
      last_seen = now() AT TIME ZONE 'UTC' - interval '1 hour' * (ARRAY[47, 49, 100, 1])[_source_row_id],
      resolved_at = now() AT TIME ZONE 'UTC' - interval '1 hour' * (ARRAY[NULL, NULL, 47, 49])[_source_row_id]`);
    expect(await project.prune()).toEqual([{ table: "silver.thing__reject", retention: "2d", deleted: 2 }]);
    expect(await project.rows("SELECT _source_row_id FROM silver.thing__reject ORDER BY 1")).toEqual(["1", "3"]);
  });

  test("each source of a merge answers to its own enum_map, and is replayed by its own mapping", async () => {
    const source = (name, pairs) =>
      `{mapping_version: 1, source: ${name}, target: thing, key: {id: {from: $.id}}, ${INGESTED},
        fields: {s: {from: $.s, transform: [{enum_map: [${pairs}]}], quality: [{rule: in_enum, on_fail: quarantine}]}}}`;
    const project = await start(
      `CREATE TABLE a (id int, s text, ${INGESTION_COLUMNS}); INSERT INTO a VALUES (1, 'n'), (2, 'used');
       CREATE TABLE b (id int, s text, ${INGESTION_COLUMNS}); INSERT INTO b VALUES (3, 'u'), (4, 'new')`,
      {
        model: `{spec_version: 1, entities: {thing: {grain: a thing, key: [id], fields: {${FIELDS}}, ${KEPT}}}}`,
        a: source("a", "n, new"),
        b: source("b", "u, used"),
      },
    );
    expect(faults(await project.run())).toEqual([]);
    project.edit("b", "u, used", "u, used, n, new");
    await project.replay();
    expect(
      await project.rows(
        "SELECT id, s, _source FROM silver.thing ORDER BY 1; SELECT DISTINCT mapping FROM gold.mart_data_quality",
      ),
    ).toEqual(["1|new|a", "3|used|b", "4|new|b", "a->thing,b->thing"]);
  });
});
