import { describe, expect, test } from "vitest";
import { openMetrics } from "../../project/metrics.js";
import { postgresUrl } from "../support/postgres.js";
import { faults, INGESTED, INGESTION_COLUMNS, useWarehouse } from "./warehouse.js";

const measure = (agg, expr, more = "") => `{grain: sale, additivity: additive, agg: ${agg}, expr: ${expr}, ${more}}`;
const RANGE = "{rule: range, min: 1, on_fail: quarantine}";

describe.skipIf(!postgresUrl)("a null in a ratio's denominator", () => {
  const start = useWarehouse();
  // Sale 2 has no quantity. Neither have 3 and 4, but they add nothing, and 5 is filtered out.
  const sales = ({ field = "", quality = "", agg, filter = "filter: [{dimension: id, op: lt, values: [5]}]" }) =>
    start(
      `CREATE TABLE raw (id int, paid int, qty int, day date DEFAULT '2024-01-01', ${INGESTION_COLUMNS});
       INSERT INTO raw VALUES (1, 10, 1), (2, 30, NULL), (3, 0, NULL), (4, NULL, NULL), (5, 7, NULL)`,
      {
        model: `{spec_version: 1, entities: {sale: {grain: a sale, key: [id], quarantine: {retention: 2d},
          fields: {id: {type: int}, paid: {type: int}, day: {type: date}, qty: {type: int, ${field}}}}}}`,
        raw: `{mapping_version: 1, source: raw, target: sale, key: {id: {from: $.id}}, ${INGESTED},
          fields: {paid: {from: $.paid}, day: {from: $.day}, qty: {from: $.qty, quality: [${quality}]}}}`,
        metrics: `{metrics_version: 1, metrics: {takings: ${measure("sum", "paid", filter)}, sold: ${measure(agg, "qty", filter)},
          price: {additivity: ratio, ratio: {numerator: takings, denominator: sold}}}}`,
        marts:
          "{marts_version: 1, marts: {sales: {grain: sale, base: sale, flatten: [{date: day, role: on}], measures: [takings, sold]}}}",
      },
    );
  async function price(project) {
    expect(faults(await project.run())).toEqual([]);
    const { rows } = await openMetrics(project.path("ferry"), { env: project.env }).query({ metrics: ["price"] });
    return Number(rows[0].price);
  }
  const STOPPED = [
    expect.stringMatching(/^failed mart_sales_ratios: 1 violation.*null qty.*inflate price.*\| id = 2$/),
  ];

  test("stops a build that `required` let through, unless the ratio is said to include it", async () => {
    const project = await sales({ field: "required: true", agg: "count" });
    expect(faults(await project.run())).toEqual(STOPPED);
    project.edit("metrics", "denominator: sold", "denominator: sold, includes_zero_denominator: true");
    expect(await price(project)).toBe(40);
  });

  test("stops a build that a `range` let through, until a rule keeps it out", async () => {
    const project = await sales({ quality: RANGE, agg: "sum" });
    expect(faults(await project.run())).toEqual(STOPPED);
    project.edit("raw", RANGE, `${RANGE}, {rule: not_null, on_fail: quarantine}`);
    expect(await price(project)).toBe(10);
  });
});
